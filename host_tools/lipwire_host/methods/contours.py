"""The landmarks of the two lip contours, and the grey levels that move with them."""

import cv2
import numpy as np

from lipwire.arrays import Bytes, Doubles, Floats, image_kernel
from lipwire_host.methods.outline import INNER_SHARE, LEFT, RIGHT, heights_at

LANDMARKS, PROFILE_TAPS = 32, 9
# Each contour runs clockwise from its left corner, with the outer one first.
RING = LANDMARKS // 2
ALONG = np.sin(np.linspace(-1, 1, RING // 2 + 1)) / np.sin(1)  # closer together toward the corners
MIRRORED = np.concatenate([ring + (RING // 2 - np.arange(RING)) % RING for ring in (0, RING)])
TAPS = np.linspace(-8, 8, PROFILE_TAPS)  # pixels along a profile
_TURN = np.tile(np.arange(RING), 2) * 2 * np.pi / RING
_OUTWARD = -np.column_stack([np.cos(_TURN), 2.5 * np.sin(_TURN)])  # the normals of a mouth-shaped ellipse
OFFSETS = (_OUTWARD / np.linalg.norm(_OUTWARD, axis=1, keepdims=True))[:, None] * TAPS[:, None]
LEAST_CONTRAST = 0.2  # in log grey levels


def landmarks_of(outline: Doubles) -> Doubles:
    """Shape (LANDMARKS, 2)."""
    middle, reach = (outline[LEFT] + outline[RIGHT]) / 2, (outline[RIGHT] - outline[LEFT]) / 2
    rings = []
    for share, upper, lower in ((1, 0, 3), (outline[INNER_SHARE], 1, 2)):
        places = middle + reach * share * ALONG
        heights = heights_at(outline, places)
        rings += [np.column_stack([places, heights[:, upper]])]
        rings += [np.column_stack([places, heights[:, lower]])[-2:0:-1]]
    return np.vstack(rings)


def smooth_logs(window: Bytes) -> Floats:
    return np.asarray(cv2.GaussianBlur(np.log(window.astype(np.float32) + 8), (0, 0), 0.8), np.float32)


@image_kernel
def profiles(logs: Floats, landmarks: Doubles) -> Floats:
    """Grey levels across the contours, standardised: shape (LANDMARKS, taps). Borders repeat."""
    levels = np.empty((LANDMARKS, PROFILE_TAPS), np.float32)
    for i in range(LANDMARKS):
        for tap in range(PROFILE_TAPS):
            x = min(max(landmarks[i, 0] + OFFSETS[i, tap, 0] - 0.5, 0.0), logs.shape[1] - 1.001)
            y = min(max(landmarks[i, 1] + OFFSETS[i, tap, 1] - 0.5, 0.0), logs.shape[0] - 1.001)
            column, row = int(x), int(y)
            upper = logs[row, column] + (logs[row, column + 1] - logs[row, column]) * (x - column)
            lower = logs[row + 1, column] + (logs[row + 1, column + 1] - logs[row + 1, column]) * (x - column)
            levels[i, tap] = upper + (lower - upper) * (y - row)
    levels -= levels.mean()
    levels /= levels.std() + LEAST_CONTRAST
    return levels
