"""Whether a place changes its shape from picture to picture, as talking lips do and a hand does not."""

from collections.abc import Sequence

import cv2
import numpy as np

from lipwire.arrays import Floats
from lipwire_host.locating.lips import Sighting, median_of, upright_view

# Rows and columns of `upright_view`, in which the mouth is 46 pixels wide at (96, 125).
SURROUNDINGS, LIPS = np.s_[95:155, 56:136], np.s_[20:42, 20:60]  # the second lies within the first
FINE_SIGMA, COARSE_SIGMA = 1.5, 6
REACH = 10  # pixels by which two views are shifted to match


def movement(sightings: Sequence[Sighting]) -> float:
    """The share of the lips' detail that typically changes, beyond what changes around them."""
    usual = median_of([lips for _, lips in sightings])
    views = [
        _detail(upright_view(picture, usual._replace(x=lips.x, y=lips.y))) for picture, lips in sightings
    ]
    first, rows, columns = views[0][SURROUNDINGS], *SURROUNDINGS
    aligned = []
    for view in views:
        near = view[rows.start - REACH : rows.stop + REACH, columns.start - REACH : columns.stop + REACH]
        left, top = cv2.minMaxLoc(cv2.matchTemplate(near, first, cv2.TM_CCORR_NORMED))[3]
        aligned.append(near[top : top + first.shape[0], left : left + first.shape[1]])
    is_lips = np.zeros(first.shape, bool)
    is_lips[LIPS] = True
    change = (aligned - np.mean(aligned, axis=0)) ** 2
    beyond = change[:, is_lips].mean(1) - change[:, ~is_lips].mean(1)
    return float(np.median(beyond) / (np.square(aligned)[:, is_lips].mean() + 1e-5))


def _detail(view: Floats) -> Floats:
    logs = np.log(view + 8)
    fine, coarse = (cv2.GaussianBlur(logs, (0, 0), sigma) for sigma in (FINE_SIGMA, COARSE_SIGMA))
    return np.asarray(fine - coarse, np.float32)
