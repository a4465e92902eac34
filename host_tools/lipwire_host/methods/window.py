"""An upright window of fixed size around a tracked mouth. A pixel's centre lies half way into it."""

import cv2
import numpy as np

from lipwire.arrays import Bytes, Doubles
from lipwire.frontend.registration import ANGLE, SCALE, X, Y

WINDOW = (104, 68)  # across and down, for a mouth of 72 pixels
LIP_LINE = np.array([52.0, 28.0])  # its middle; the jaw needs the room below


def placing(pose: Doubles) -> Doubles:
    """The affine map from the window to the picture: shape (2, 3)."""
    cos, sin = np.cos(pose[ANGLE]), np.sin(pose[ANGLE])
    turn = np.exp(pose[SCALE]) * np.array([[cos, -sin], [sin, cos]])
    return np.column_stack([turn, pose[[X, Y]] - turn @ LIP_LINE])


def by_index(affine: Doubles) -> Doubles:
    """The same map for OpenCV, where a pixel's centre lies at its index."""
    return np.column_stack([affine[:, :2], affine[:, 2] + (affine[:, :2].sum(1) - 1) / 2])


def cut_window(picture: Bytes, pose: Doubles) -> Bytes:
    """Borders repeat."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    window = cv2.warpAffine(
        picture, by_index(placing(pose)), WINDOW, flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
    return np.asarray(window, np.uint8)


def in_picture(points: Doubles, pose: Doubles) -> Doubles:
    affine = placing(pose)
    return points @ affine[:, :2].T + affine[:, 2]


def in_window(points: Doubles, pose: Doubles) -> Doubles:
    affine = placing(pose)
    return np.asarray((points - affine[:, 2]) @ np.linalg.inv(affine[:, :2]).T, np.float64)
