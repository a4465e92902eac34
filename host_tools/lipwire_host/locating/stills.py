"""A few evenly spaced pictures from a video of any length and size."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from lipwire.arrays import Bytes
from lipwire.events import Frame

COUNT = 12  # at least, if there are so many frames, and less than twice as many
MAX_SIDE = 1280


class Stills(NamedTuple):
    """`pictures` are all of one size. A pixel of theirs is `scale` pixels of the first frame."""

    pictures: list[Bytes]
    scale: float


def stills_of(frames: Iterable[Frame]) -> Stills:
    kept: list[Bytes] = []
    stride, scale, size = 1, 1.0, [0, 0]
    for number, frame in enumerate(frames):
        if number == 0:
            scale = max(max(frame.luma.shape) / MAX_SIDE, 1)
            size = [max(round(side / scale), 1) for side in frame.luma.shape[::-1]]
        if number % stride == 0:
            luma = np.ascontiguousarray(frame.luma)
            kept.append(np.asarray(cv2.resize(luma, size, interpolation=cv2.INTER_AREA), np.uint8))
            if len(kept) == 2 * COUNT:
                kept, stride = kept[::2], 2 * stride
    return Stills(kept, scale)
