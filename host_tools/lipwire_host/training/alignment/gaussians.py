"""One diagonal Gaussian for each state."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import csr_array

from lipwire.arrays import Doubles, Floats, Int64s

VARIANCE_FLOOR = 0.05  # of a feature's variance over all states


@dataclass(frozen=True)
class FloatGaussians:
    """Shapes: `axes` (axes, features); `means` and `precisions` (states, axes)."""

    axes: Doubles
    means: Doubles
    precisions: Doubles

    def costs(self, features: Floats, states: Int64s | slice = slice(None)) -> Doubles:
        """Minus the log likelihood, but for a constant: shape (frames, states)."""
        points, means, precisions = features @ self.axes.T, self.means[states], self.precisions[states]
        distances = (
            points**2 @ precisions.T - 2 * points @ (means * precisions).T + (means**2 * precisions).sum(1)
        )
        return np.asarray(0.5 * (distances - np.log(precisions).sum(1)), np.float64)


def _averages(occupancy: csr_array, values: Floats) -> Doubles:
    """The mean of `values` in each state. A state that nothing occupies gets the mean of all."""
    return np.asarray(
        (occupancy.T @ values + 1e-3 * values.mean(0)) / (occupancy.sum(0)[:, None] + 1e-3), np.float64
    )


def plain_gaussians(features: Floats, occupancy: csr_array) -> FloatGaussians:
    """The M step of Baum-Welch. `occupancy` has shape (frames, states)."""
    means = _averages(occupancy, features)
    variances = np.maximum(
        _averages(occupancy, features**2) - means**2, VARIANCE_FLOOR * features.var(0) + 1e-4
    )
    return FloatGaussians(np.eye(features.shape[1]), means, 1 / variances)


def lda_gaussians(
    features: Floats, occupancy: csr_array, groups: list[Int64s], axes_each: int, shrinkage: float
) -> FloatGaussians:
    """Unit Gaussians on linear discriminants, found apart for each group of columns.

    A few examples cannot fix a variance for each state, nor how the streams covary.
    """
    means, counts = _averages(occupancy, features), occupancy.sum(0)
    axes = []
    for columns in groups:
        part, centres = features[:, columns], means[:, columns]
        within = (part.T @ part - (centres.T * counts) @ centres) / len(part)
        ridge = shrinkage / (1 - shrinkage) * np.trace(within) / len(columns) + 1e-3
        within += np.eye(len(columns)) * ridge
        spread = centres - centres.mean(0)
        _, ascending = eigh(spread.T @ spread, within * (1 - shrinkage))
        best = ascending[:, ::-1][:, : min(axes_each, len(means) - 1)]
        rows = np.zeros((best.shape[1], features.shape[1]))
        rows[:, columns] = best.T
        axes.append(rows)
    stacked = np.vstack(axes)
    return FloatGaussians(stacked, means @ stacked.T, np.ones((len(means), len(stacked))))
