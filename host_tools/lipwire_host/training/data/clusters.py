"""k-means that never leaves a cluster empty."""

import warnings

import numpy as np
from scipy.cluster.vq import kmeans2, vq

from lipwire.arrays import Floats, Int64s

SAMPLE = 4000


def cluster(points: Floats, count: int, random: np.random.Generator) -> tuple[Floats, Int64s]:
    """Up to `count` centres, and the one nearest to each point."""
    sample = points[:: len(points) // SAMPLE + 1]
    starts = sample[random.permutation(len(sample))[:count]]
    with warnings.catch_warnings(action="ignore"):  # about empty clusters, which are dropped below
        centres = kmeans2(sample, starts, iter=8, minit="matrix")[0]
    used, nearest = np.unique(vq(points, centres)[0], return_inverse=True)
    return centres[used], nearest
