"""Decodes a live camera's pictures, and JPEGs at no more than the size that the recogniser needs."""

import math
from collections.abc import Callable
from typing import Any

import av

from lipwire.video import MAX_PIXELS

# FFmpeg's `lowres`: it leaves out a JPEG's fine detail, which halves each side up to three times.
MAX_HALVINGS = 3

# The narrowest frame that would do just now.
LeastWidth = Callable[[], float]


def full_width() -> float:
    return math.inf


def make_strict(decoder: av.VideoCodecContext, **options: str) -> None:
    """Makes it refuse damaged and huge pictures."""
    decoder.thread_count = 1
    decoder.options = {"err_detect": "explode", "max_pixels": str(MAX_PIXELS), **options}


def decoded(decoder: av.VideoCodecContext, packet: "av.Packet[Any]") -> list[av.VideoFrame]:
    try:
        return decoder.decode(packet)
    except av.FFmpegError:  # a corrupt frame
        return []


class JpegDecoder:
    def __init__(self, least_width: LeastWidth) -> None:
        self._least_width = least_width
        self._open(halvings=0)

    def decode(self, packet: "av.Packet[Any]") -> list[av.VideoFrame]:
        pictures = decoded(self._decoder, packet)
        for picture in pictures:
            width, height = picture.width << self._halvings, picture.height << self._halvings
            if (halvings := halvings_for(width, height, self._least_width())) != self._halvings:
                self._open(halvings)
        return pictures

    def _open(self, halvings: int) -> None:
        self._halvings, self._decoder = halvings, av.CodecContext.create("mjpeg", "r")
        make_strict(self._decoder, lowres=str(halvings))


def halvings_for(width: int, height: int, least_width: float) -> int:
    """Only exact ones, since a rounded size would shift the ROI."""
    fitting = (
        halvings
        for halvings in range(MAX_HALVINGS, 0, -1)
        if width >> halvings >= least_width and (width | height) % (1 << halvings) == 0
    )
    return next(fitting, 0)
