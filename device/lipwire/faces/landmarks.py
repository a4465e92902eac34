"""The 468 landmarks of an upright, centred face, from MediaPipe's Face Mesh."""

from typing import NamedTuple

from lipwire.arrays import Floats
from lipwire.faces.network import FaceNetwork

INNER_LIPS = [13, 14]  # the middle of the upper lip's lower edge, and of the lower lip's upper edge
MOUTH_CORNERS = [61, 291]  # on the picture's left, and on its right


class Landmarks(NamedTuple):
    """`points` has shape (468, 2), in pixels of the square picture. With `logit` below 0 there is no face."""

    points: Floats
    logit: float


class Landmarker:
    def __init__(self) -> None:
        self._network = FaceNetwork("face_landmark.tflite")

    def find(self, picture: Floats) -> Landmarks:
        """`picture` has shape (SIDE, SIDE) and levels from 0 to 1. The face fills about two thirds of it."""
        points, logit = self._network.run(picture)
        return Landmarks(points.reshape(-1, 3)[:, :2], float(logit.item()))
