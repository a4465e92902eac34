"""The templates that the runtime tracks the mouth with, learnt from the wearer's own mouth."""

from functools import partial

import numpy as np
from scipy.ndimage import gaussian_filter

from lipwire.arrays import Bytes, Doubles, Floats, Int16s
from lipwire.frontend.tracker import ANGLE, DEFAULT_TRACKER, SCALE, MouthTracker, band_pass, patch_at
from lipwire.model.tables import TEMPLATE_SHAPE
from lipwire_host.training.data.clusters import cluster
from lipwire_host.training.parallel import parallel_map

MOUTH_PIXELS = 72  # a mouth's width in the model's picture
SHAPES = 6  # closed, open, rounded and so on: with one template the size would follow the opening


def generic_mouth() -> Doubles:
    """A dark level line, which is all that mouths have in common."""
    height, width = TEMPLATE_SHAPE
    v, u = np.arange(height)[:, None] - (height - 1) / 2, np.arange(width) - (width - 1) / 2
    line = -np.exp(-((u / (MOUTH_PIXELS / 4.2)) ** 4) - (v / 1.8) ** 2)
    return np.asarray(line - gaussian_filter(line, DEFAULT_TRACKER.coarse_sigma, mode="constant"), np.float64)


def as_templates(patches: Doubles | Floats) -> Int16s:
    """Faded toward the edges, where the neighbours of the lips are least to be trusted."""
    rows, columns = (np.hanning(side + 2)[1:-1] ** 0.3 for side in TEMPLATE_SHAPE)
    faded = patches * np.outer(rows, columns)
    return np.asarray(np.rint(faded * 32767 / (abs(faded).max((1, 2), keepdims=True) + 1e-9)), np.int16)


def learn_templates(footage: list[Bytes], random: np.random.Generator) -> Int16s:
    """Track, average what was tracked, and repeat. The first template is the mean of all."""
    mouths = as_templates(generic_mouth()[None])
    bands = [band_pass(picture) for pictures in footage for picture in pictures[::2]]
    for shapes in (0, 0, SHAPES, SHAPES):
        poses = np.vstack(parallel_map(partial(_poses, mouths), footage))
        poses[:, [SCALE, ANGLE]] -= np.median(poses[:, [SCALE, ANGLE]], axis=0)  # or the size would creep
        patches = np.array(
            [patch_at(band, pose, TEMPLATE_SHAPE).ravel() for band, pose in zip(bands, poses, strict=True)]
        )
        patches /= np.linalg.norm(patches, axis=1, keepdims=True) + 1e-6
        centres = [patches.mean(0), *(cluster(patches, shapes, random)[0] if shapes else [])]
        mouths = as_templates(np.reshape(centres, (-1, *TEMPLATE_SHAPE)))
    return mouths


def _poses(mouths: Int16s, pictures: Bytes) -> Doubles:
    return MouthTracker(mouths).track(pictures)[0][::2]
