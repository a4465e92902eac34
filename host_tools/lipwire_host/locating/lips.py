"""Lip landmarks from a view that may show no eyes: the lower face is blended into a drawn one."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from lipwire.arrays import Bytes, Doubles, Floats
from lipwire.faces.landmarks import INNER_LIPS, MOUTH_CORNERS, Landmarker
from lipwire.faces.network import SIDE

# The drawn face, in the network's pixels and in levels from 0 to 1.
DRAWN_MOUTH, DRAWN_MOUTH_WIDTH = (96, 125), 46
SKIN, CONTRAST = 0.55, 0.11
SHADING_SIGMA = 14
MAX_ANGLE = 0.6
# How far `doubt` pushes a guess: x, y and width in mouth widths, and the angle in radians.
PUSHES = (0.15, 0.15, 0.2, 0.25)


class Lips(NamedTuple):
    """The middle of the lips and their width, in pixels, and their clockwise tilt in radians."""

    x: float
    y: float
    width: float
    angle: float = 0.0

    def scaled(self, factor: float) -> "Lips":
        return Lips(self.x * factor, self.y * factor, self.width * factor, self.angle)

    def moved(self, across: float, down: float) -> "Lips":
        return self._replace(x=self.x + across, y=self.y + down)


class Sighting(NamedTuple):
    picture: Bytes
    lips: Lips


def lips_of(points: Doubles) -> Lips:
    """From all of a face's landmarks."""
    x, y = points[INNER_LIPS + MOUTH_CORNERS].mean(0).tolist()
    across, down = np.diff(points[MOUTH_CORNERS], axis=0)[0]
    angle = np.clip(np.arctan2(down, across), -MAX_ANGLE, MAX_ANGLE)
    return Lips(x, y, max(float(np.hypot(across, down)), 1), float(angle))


def median_of(fits: Sequence[Lips]) -> Lips:
    return Lips(*np.median(fits, axis=0).tolist())


class LipFitter:
    """Use it from one thread at a time."""

    def __init__(self) -> None:
        self._landmarker = Landmarker()

    def fit(self, picture: Bytes, guess: Lips, steps: int = 4) -> Lips:
        """The lips near `guess`. There is always an answer: `doubt` says whether to believe it."""
        for _ in range(steps):
            guess = lips_of(self._landmarks(picture, guess, eyes=True))
        return guess

    def fit_whole_face(self, picture: Bytes, guess: Lips) -> Lips | None:
        """The lips of the face around `guess`, with nothing drawn. None if there is no face."""
        for _ in range(3):
            placing = _placing(guess)
            seen, inside = _resampled(picture, placing)
            low, high = np.percentile(seen[40:170:4, 50:142:4], (2, 98))
            points, logit = self._landmarker.find(
                np.clip((seen - low) / (high - low + 8) * 0.8 + 0.1, 0, 1) * inside
            )
            guess = lips_of(points @ placing[:, :2].T + placing[:, 2])
        return guess if logit > 0 else None

    def opening(self, picture: Bytes, lips: Lips) -> float:
        """The gap between the lips, as a share of their width."""
        upper, lower = self._landmarks(picture, lips, eyes=True)[INNER_LIPS]
        return float(lower[1] - upper[1]) / lips.width

    def doubt(self, picture: Bytes, lips: Lips) -> float:
        """How much of a push away from `lips` the network fails to undo, summed over the four `PUSHES`.

        Real lips pull the landmarks back, and give about 1.5. On anything else the landmarks stay with the
        drawn face, which gives up to 4. This face has no eyes, so that the picture decides more.
        """
        sizes, total = np.multiply(PUSHES, (lips.width, lips.width, lips.width, 1)), 0.0
        for part, push in enumerate(np.diag(sizes)):
            pushed = (Lips(*(lips + side * push)) for side in (1, -1))
            ahead, behind = (lips_of(self._landmarks(picture, guess, eyes=False)) for guess in pushed)
            total += abs(ahead[part] - behind[part]) / (2 * push[part])
        return float(total)

    def _landmarks(self, picture: Bytes, guess: Lips, *, eyes: bool) -> Doubles:
        placing, face = _placing(guess), _drawn_face(eyes=eyes)
        seen, inside = _resampled(picture, placing)
        weights = _lower_face() * inside
        blended = face + (_evenly_lit(seen, weights) - face) * weights
        points = self._landmarker.find(np.clip(blended, 0, 1)).points
        return np.asarray(points @ placing[:, :2].T + placing[:, 2], np.float64)


def upright_view(picture: Bytes, lips: Lips) -> Floats:
    """Shape (SIDE, SIDE), with `lips` level and at the place and size of the drawn mouth."""
    return _resampled(picture, _placing(lips))[0]


def _placing(lips: Lips) -> Doubles:
    """The affine map from the network's pixels to the picture's that puts the drawn mouth on `lips`."""
    cos, sin = lips.width / DRAWN_MOUTH_WIDTH * np.array([np.cos(lips.angle), np.sin(lips.angle)])
    turn = np.array([[cos, -sin], [sin, cos]])
    return np.column_stack([turn, lips[:2] - turn @ DRAWN_MOUTH])


def _resampled(picture: Bytes, placing: Doubles) -> tuple[Floats, Floats]:
    """The picture in the network's pixels, and a weight that fades to 0 at the picture's edge."""
    scale = float(np.hypot(*placing[:, 0]))
    thinning = max(int(scale / 2), 1)  # a large picture is sampled twice as densely as needed, then averaged
    picture, placing = picture[::thinning, ::thinning], placing / thinning
    if scale / thinning > 1.5:
        picture = np.asarray(cv2.blur(picture, (3, 3)), np.uint8)
    placing[:, 2] += placing[:, :2].sum(1) / 2 - 0.5  # OpenCV puts whole numbers at the pixels' centres
    how = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    seen = cv2.warpAffine(picture, placing, (SIDE, SIDE), flags=how, borderMode=cv2.BORDER_REPLICATE)
    inside = cv2.blur(cv2.warpAffine(np.full_like(picture, 255), placing, (SIDE, SIDE), flags=how), (7, 7))
    return seen.astype(np.float32), np.maximum(inside.astype(np.float32) * (2 / 255) - 1, 0)


def _evenly_lit(seen: Floats, weights: Floats) -> Floats:
    """With the drawn face's brightness and contrast, and without light from one side."""
    columns = np.stack([(seen * weights).sum(0), weights.sum(0) + 1e-6])
    total, area = cv2.GaussianBlur(columns, (0, 1), SHADING_SIGMA)
    detail = (seen + 4) / (total / area + 4) - 1
    deviation = np.sqrt((detail**2 * weights).sum() / columns[1].sum())
    # The gain is limited, so that a plain wall's noise does not become a face.
    return np.asarray(SKIN + detail * np.clip(CONTRAST / (deviation + 1e-6), 0.4, 2.5), np.float32)


@cache
def _lower_face() -> Floats:
    """1 below the nose and inside the jaw, and fading to 0 around that."""
    y, x = np.indices((SIDE, SIDE))
    oval = 1 - np.hypot((x - 96) / 58, (y - 110) / 62)
    return np.asarray(np.clip((y - 100) / 8, 0, 1) * np.clip(6 * oval, 0, 1), np.float32)


@cache
def _drawn_face(*, eyes: bool) -> Floats:
    face = np.full((SIDE, SIDE), 0.25, np.float32)
    cv2.ellipse(face, (96, 92), (58, 76), 0, 0, 360, (0.6,), -1)
    for side in (-1, 1):
        cv2.ellipse(face, (96 + side * 7, 105), (4, 2), 0, 0, 360, (0.25,), -1)  # a nostril
        if eyes:
            eye = (96 + side * 26, 70)
            cv2.ellipse(face, eye, (12, 5), 0, 0, 360, (0.8,), -1)
            cv2.circle(face, eye, 5, (0.12,), -1)
            cv2.ellipse(face, eye, (12, 5), 0, 180, 360, (0.2,), 1)
            cv2.ellipse(face, (96 + side * 27, 59), (16, 5), 0, 190, 350, (0.25,), 3)  # a brow
    return np.asarray(cv2.GaussianBlur(face, (0, 0), 1.2 if eyes else 2.3), np.float32)
