"""What tells lips from a hand in front of them, which the landmark network takes for a mouth."""

from collections.abc import Sequence

import cv2
import numpy as np

from lipwire.arrays import Bytes, Floats
from lipwire_host.locating.lips import Lips, Sighting, median_of, upright_view

# Rows and columns of `upright_view`, in which the mouth is 46 pixels wide at (96, 125).
SURROUNDINGS, LIPS = np.s_[95:155, 56:136], np.s_[20:42, 20:60]  # the second lies within the first
LINE_ROWS, LINE_PARTS = np.s_[116:133], np.s_[60:68, 84:108, 124:132]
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


def line_overrun(picture: Bytes, lips: Lips) -> float:
    """How dark the lip line still is beyond both corners, against its middle. Between fingers it runs on."""
    detail = _detail(upright_view(picture, lips))
    darkness = np.diff(cv2.blur(detail, (5, 3)), 2, axis=0)[LINE_ROWS].max(0)
    left, middle, right = (float(np.median(darkness[columns])) for columns in LINE_PARTS)
    return min(left, right) / max(middle, 1e-6)


def _detail(view: Floats) -> Floats:
    logs = np.log(view + 8)
    fine, coarse = (cv2.GaussianBlur(logs, (0, 0), sigma) for sigma in (FINE_SIGMA, COARSE_SIGMA))
    return np.asarray(fine - coarse, np.float32)
