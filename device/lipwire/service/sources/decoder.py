"""Decodes a live camera's pictures, and JPEGs at no more than the size that the recogniser needs."""

from contextlib import suppress
from functools import partial
from typing import Any

import av
import simplejpeg

from lipwire.arrays import Bytes
from lipwire.events import EncodedFrame
from lipwire.video import MAX_PIXELS, luma_of

# A decoder can leave out a JPEG's fine detail, which halves each side up to three times.
MAX_HALVINGS = 3
EXIF_MARK, EXIF_WITHIN_BYTES = b"Exif\0\0", 64
ODD_PICTURES = 5  # in a row that only FFmpeg can read; one may just be damaged
MOST_DAMAGED = 900  # in a row, before the camera is opened again


def make_strict(decoder: av.VideoCodecContext, **options: str) -> None:
    """Makes it refuse damaged and huge pictures."""
    decoder.thread_count = 1
    decoder.options = {"err_detect": "explode", "max_pixels": str(MAX_PIXELS), **options}


def undamaged(decoder: av.VideoCodecContext, packet: "av.Packet[Any]") -> list[av.VideoFrame]:
    try:
        return decoder.decode(packet)
    except av.FFmpegError:
        return []


class JpegDecoder:
    """For one stream. libjpeg-turbo takes a third less time than FFmpeg, which is kept for odd cameras.

    Many webcams pad their pictures or leave out the end marker, which libjpeg-turbo refuses. Nor does it
    turn a picture as its Exif data says.
    """

    def __init__(self) -> None:
        self._ffmpeg: av.VideoCodecContext | None = None
        self._odd = self._damaged = self._halvings = 0

    def frame(self, jpeg: bytes, seconds: float) -> EncodedFrame:
        if self._damaged >= MOST_DAMAGED:
            raise OSError(0, "All its pictures are damaged")
        return EncodedFrame(partial(self.luma, jpeg), seconds)

    def luma(self, jpeg: bytes, least_width: float) -> Bytes | None:
        """None if the picture is damaged."""
        if self._odd < ODD_PICTURES and EXIF_MARK not in jpeg[:EXIF_WITHIN_BYTES]:
            with suppress(ValueError, KeyError):  # simplejpeg has no name for 4:4:1 sampling
                usual, self._odd, self._damaged = _by_libjpeg(jpeg, least_width), 0, 0
                return usual
        if (luma := self._by_ffmpeg(jpeg, least_width)) is None:
            self._damaged += 1
        else:
            self._odd, self._damaged = self._odd + 1, 0
        return luma

    def _by_ffmpeg(self, jpeg: bytes, least_width: float) -> Bytes | None:
        """The size is chosen when the decoder opens, so each picture gets the one that fitted the last."""
        if not self._ffmpeg:
            self._ffmpeg = av.CodecContext.create("mjpeg", "r")
            make_strict(self._ffmpeg, lowres=str(self._halvings))
        for picture in undamaged(self._ffmpeg, av.Packet(jpeg)):
            width, height = picture.width << self._halvings, picture.height << self._halvings
            if (halvings := halvings_for(width, height, least_width)) != self._halvings:
                self._halvings, self._ffmpeg = halvings, None
            return luma_of(picture)
        return None


def _by_libjpeg(jpeg: bytes, least_width: float) -> Bytes:
    height, width, *_ = simplejpeg.decode_jpeg_header(jpeg)
    if width * height > MAX_PIXELS:
        raise ValueError("The picture is too large")
    halvings = halvings_for(width, height, least_width)
    grey: Bytes = simplejpeg.decode_jpeg(
        jpeg, "GRAY", min_height=height >> halvings, min_width=width >> halvings
    )
    return grey[:, :, 0]


def halvings_for(width: int, height: int, least_width: float) -> int:
    """Only exact ones, since a rounded size would shift the ROI."""
    for halvings in range(MAX_HALVINGS, 0, -1):
        if width >> halvings >= least_width and (width | height) % (1 << halvings) == 0:
            return halvings
    return 0
