"""Where a whole face is in one frame, by the face networks. A point is a complex number, x + iy."""

import threading
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lipwire.arrays import Bytes, Floats
from lipwire.frontend.patches import Placing, cut

if TYPE_CHECKING:
    from lipwire.faces.detector import FaceDetector
    from lipwire.faces.landmarks import Landmarker

SQUARE = (192, 192)  # the networks' picture
SQUARE_CENTRE = complex(96, 96)
# Where the landmark network likes a face: the pixels between its eyes' outer corners, and to its mouth.
SQUARE_SPAN, SQUARE_DROP = 78, 30
ZOOMS = (1.0, 0.4)  # the detector misses a face that fills the picture
LEAST_DETECTOR_LOGIT = -1.0  # low, since the landmark network then confirms the face
MOST_FACES = 4
LEAST_SPAN_PIXELS = 18
MAX_TILT = 1.0  # radians
SPAN_TO_PUPILS, MOUTH_TO_SPAN = 1.42, 0.57  # in a usual face
EYE_CORNERS, UPPER_LIP, MOUTH_CORNERS = [33, 263], 13, [61, 291]  # of the landmarks, from the picture's left


class Face(NamedTuple):
    """In pixels. `span` joins the eyes' outer corners, whose size and tilt talk does not change."""

    mouth: complex
    span: complex
    mouth_width: float = 0

    def towards(self, other: "Face", share: float) -> "Face":
        mouth, span = other.mouth - self.mouth, other.span - self.span
        return Face(self.mouth + mouth * share, self.span + span * share, other.mouth_width)

    def distance(self, other: "Face") -> float:
        """Between their mouths, in spans."""
        return abs((other.mouth - self.mouth) / self.span)


class _Networks(threading.local):
    """Each thread's own. They are loaded at the first use, which on a headset never comes."""

    loaded: "tuple[FaceDetector, Landmarker] | None" = None

    def get(self) -> "tuple[FaceDetector, Landmarker]":
        from lipwire.faces.detector import FaceDetector
        from lipwire.faces.landmarks import Landmarker

        self.loaded = self.loaded or (FaceDetector(), Landmarker())
        return self.loaded


NETWORKS = _Networks()


def faces_in(luma: Bytes, zoom: float) -> list[Face]:
    """Rough places, to give to `fit_face`. With `zoom` 1 the frame fills the detector's picture."""
    height, width = luma.shape
    placing = Placing(complex(width, height) / 2, max(height, width) / SQUARE[0] / zoom)
    square = _stretched(cut(luma, placing, SQUARE), np.s_[::4, ::4])
    found = NETWORKS.get()[0].detect(square, LEAST_DETECTOR_LOGIT)[:MOST_FACES]
    points = (_in_frame(face.points[:4], placing).tolist() for face in found)
    faces = (Face(mouth, (left - right) * SPAN_TO_PUPILS) for right, left, _, mouth in points)
    return [face for face in faces if _is_whole(face, luma)]


def fit_face(luma: Bytes, guess: Face, steps: int = 1) -> Face | None:
    """The face at about `guess`, if there is one with its eyes and mouth in the frame."""
    for _ in range(steps):
        step = guess.span / SQUARE_SPAN
        placing = Placing(guess.mouth - 1j * step * SQUARE_DROP, step)
        square = _stretched(cut(luma, placing, SQUARE), np.s_[40:170:4, 50:142:4])
        found = NETWORKS.get()[1].find(square)
        points = _in_frame(found.points[[*EYE_CORNERS, *MOUTH_CORNERS, UPPER_LIP]], placing).tolist()
        first_eye, second_eye, first_corner, second_corner, lip = points
        mouth = (first_corner + second_corner + lip) / 3
        guess = Face(mouth, second_eye - first_eye, abs(second_corner - first_corner))
        if not _is_whole(guess, luma):
            return None
    return guess if found.logit > 0 else None


def _is_whole(face: Face, luma: Bytes) -> bool:
    height, width = luma.shape
    if not LEAST_SPAN_PIXELS <= abs(face.span) <= width or abs(np.angle(face.span)) > MAX_TILT:
        return False
    between_eyes = face.mouth - 0.75j * face.span
    return all(0 < point.real < width and 0 < point.imag < height for point in (face.mouth, between_eyes))


def _in_frame(points: Floats, placing: Placing) -> "np.typing.NDArray[np.complex128]":
    return np.asarray(placing.centre + (points @ (1, 1j) - SQUARE_CENTRE) * placing.step, np.complex128)


def _stretched(square: Floats, measured: tuple[slice, slice]) -> Floats:
    """With levels from 0 to 1, whatever the light."""
    levels = np.sort(square[measured], axis=None)
    low, high = levels[len(levels) // 50], levels[-len(levels) // 50]
    return np.asarray(np.clip((square - low) * (0.8 / (high - low + 8)) + 0.1, 0, 1), np.float32)
