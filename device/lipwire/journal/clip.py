"""One utterance as pictures of the mouth, and its file. docs/journal.md describes the format."""

import json
import zlib
from collections.abc import Sequence
from fractions import Fraction
from typing import Annotated, NamedTuple

import av
import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from lipwire.arrays import Bytes
from lipwire.errors import VideoError
from lipwire.video import luma_of

FORMAT = 1
CLIP_ID = "[0-9a-f]{12}"
MAX_STRIP_ROWS = 65_000  # JPEG's limit
QUANTISER = "2"

Side = Annotated[int, Field(ge=8, le=8192)]
Place = Annotated[float, Field(ge=-1, le=2)]
Seconds = Annotated[float, Field(ge=0, le=120)]


class Header(BaseModel):
    """Times count from the first picture. `box` is left, top, right and bottom, as shares of the `frame`."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    format: int = FORMAT
    id: str = Field(pattern=f"^{CLIP_ID}$")
    time: str = Field(pattern=r"^\d{4}-\d\d-\d\dT[\d:.]+[+-]\d\d:\d\d$")
    time_unsure: bool = False
    heard: str
    confidence: float
    rejected: str | None = None
    alternatives: list[str] = []
    start: Seconds
    end: Seconds
    seconds: list[Seconds] = Field(min_length=1)
    frame: tuple[Side, Side]
    sensor_mode: str | None = None
    box: tuple[Place, Place, Place, Place]


class Clip(NamedTuple):
    """`pictures` has shape (len(header.seconds), height, width)."""

    header: Header
    pictures: Bytes


def pack(header: Header, pictures: Sequence[Bytes]) -> bytes:
    """A line of JSON, one JPEG of the pictures under each other, and a checksum."""
    strip = np.vstack(pictures)
    encoder = av.CodecContext.create("mjpeg", "w")
    encoder.height, encoder.width = strip.shape
    encoder.pix_fmt, encoder.time_base, encoder.thread_count = "yuvj420p", Fraction(1), 1
    encoder.options = {"qmin": QUANTISER, "qmax": QUANTISER, "huffman": "default"}
    no_colour = np.full((len(strip) // 2, strip.shape[1]), 128, np.uint8)
    packets = encoder.encode(av.VideoFrame.from_ndarray(np.vstack([strip, no_colour]), "yuvj420p"))
    content = b"".join([header.model_dump_json().encode(), b"\n", *map(bytes, packets + encoder.encode())])
    return content + zlib.crc32(content).to_bytes(4)


def header_of(content: bytes) -> Header:
    """Raises `VideoError` unless the whole file is sound."""
    try:
        if len(content) <= 4 or zlib.crc32(content[:-4]).to_bytes(4) != content[-4:]:
            raise ValueError("it fails its checksum")
        stored = json.loads(content.partition(b"\n")[0])
        if stored["format"] > FORMAT:
            raise VideoError("A clip is from a newer lipwire. Upgrade this one to open it.")
        return Header.model_validate(stored)
    except (ValueError, LookupError, TypeError) as error:
        raise VideoError("A clip is damaged. Skip it.") from error


def unpack(content: bytes) -> Clip:
    header = header_of(content)
    try:
        (strip,) = av.CodecContext.create("mjpeg", "r").decode(av.Packet(content[:-4].partition(b"\n")[2]))
        return Clip(header, np.array(luma_of(strip)).reshape(len(header.seconds), -1, strip.width))
    except (ValueError, av.FFmpegError) as error:
        raise VideoError("A clip's pictures are damaged. Skip it.") from error
