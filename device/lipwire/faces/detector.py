"""Finds whole faces, with MediaPipe's full-range BlazeFace."""

from typing import NamedTuple

import numpy as np

from lipwire.arrays import Floats
from lipwire.faces.network import SIDE, FaceNetwork

STRIDE = 4  # pixels between anchors, each of which proposes one face
RIGHT_EYE, LEFT_EYE, NOSE, MOUTH = range(4)  # the wearer's right eye is on the picture's left


class Detection(NamedTuple):
    """In pixels of the square picture. `points` has shape (6, 2): eyes, nose, mouth and ears."""

    size: float
    points: Floats
    logit: float


class FaceDetector:
    def __init__(self) -> None:
        self._network = FaceNetwork("face_detection_full_range_sparse.tflite")
        rows, columns = np.indices((SIDE // STRIDE,) * 2).reshape(2, -1)
        self._anchors = ((np.column_stack([columns, rows]) + 0.5) * STRIDE).astype(np.float32)

    def detect(self, picture: Floats, least_logit: float = 0) -> list[Detection]:
        """The faces in a picture of shape (SIDE, SIDE) with levels from 0 to 1, the likeliest first."""
        boxes, logits = self._network.run(2 * picture - 1)
        boxes, logits = boxes[0], logits.ravel()
        faces: list[Detection] = []
        for i in sorted(np.flatnonzero(logits > least_logit), key=lambda i: -logits[i]):
            points = self._anchors[i] + boxes[i, 4:].reshape(-1, 2)
            if all(np.linalg.norm(points[NOSE] - face.points[NOSE]) > face.size / 2 for face in faces):
                faces.append(Detection(float(boxes[i, 2]), points, float(logits[i])))
        return faces
