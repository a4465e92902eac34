"""Video files as streams of timestamped frames."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from lipwire.errors import VideoError
from lipwire.events import Frame

MAX_PIXELS = 8192 * 4320
# A file whose frames stop this long before its stated end was cut off.
MISSING_SECONDS = 0.5
PLANAR_8_BIT = {"gray", "nv12", "nv21"} | {f"yuv{j}{n}p" for j in ("", "j") for n in (420, 422, 444)}


def luma_of(picture: av.VideoFrame) -> NDArray[np.uint8]:
    """The upright brightness plane, without a copy where the decoder already has one."""
    plane = (picture if picture.format.name in PLANAR_8_BIT else picture.reformat(format="yuv444p")).planes[0]
    luma = np.ndarray((plane.height, plane.width), np.uint8, memoryview(plane), strides=(plane.line_size, 1))
    return _upright(luma, picture)


def colour_of(picture: av.VideoFrame) -> NDArray[np.uint8]:
    """Upright RGB, shape (height, width, 3)."""
    return _upright(np.asarray(picture.to_ndarray(format="rgb24"), np.uint8), picture)


def _upright(pixels: NDArray[np.uint8], picture: av.VideoFrame) -> NDArray[np.uint8]:
    quarter_turns = round(picture.rotation / 90)
    return np.rot90(pixels, quarter_turns) if quarter_turns else pixels


@contextmanager
def naming(path: Path | str) -> Iterator[None]:
    """Say which file an error about its frames belongs to."""
    try:
        yield
    except VideoError as error:
        if str(error).startswith(str(path)):
            raise
        raise VideoError(f"{path}: {error}") from error


def read_video(path: Path | str) -> Iterator[Frame]:
    """The frames of a video file, timed from its first one. Raises `VideoError` on a bad file."""
    with opened(path) as container:
        yield from _frames(container, path)


def stated_seconds(path: Path | str) -> float:
    """How long the file says that it is, without decoding it; 0 if it does not say."""
    with opened(path) as container:
        return (container.duration or 0) / av.time_base


@contextmanager
def opened(path: Path | str) -> Iterator[av.container.InputContainer]:
    """A media file, whose faults become `VideoError`s."""
    try:
        # An open file, not a name: FFmpeg would take "tcp:…" for a URL.
        with Path(path).open("rb") as file:
            if not file.peek(1):
                raise VideoError(f"{path} is empty. Record or copy it again.")
            with av.open(file, "r", options={"protocol_whitelist": "none"}) as container:
                yield container
    except av.FFmpegError as error:
        raise VideoError(
            f"{path} is damaged, cut short or not a video ({error.strerror}). Record or copy it again."
        ) from error
    except OSError as error:
        raise VideoError(f"{path} cannot be read: {error.strerror}. Check the path.") from error


def _frames(container: av.container.InputContainer, path: Path | str) -> Iterator[Frame]:
    if not container.streams.video:
        raise VideoError(f"{path} holds no picture. Give a video file.")
    stream = container.streams.video[0]
    if stream.width * stream.height > MAX_PIXELS:
        raise VideoError(f"{path} is {stream.width}x{stream.height}, larger than 8K. Scale it down.")
    stream.thread_count = 1
    period = 1 / float(stream.guessed_rate or 30)
    first, seconds = None, 0.0
    stamp = -period
    for picture in container.decode(stream):
        # AVI stores no presentation times, and FFmpeg's guesses at them are out of order.
        ticks = picture.dts if container.format.name == "avi" else picture.pts
        stamp = stamp + period if ticks is None or not stream.time_base else float(ticks * stream.time_base)
        first = stamp if first is None else first
        seconds = stamp - first
        yield Frame(luma_of(picture), seconds, partial(colour_of, picture))
    if first is None:
        raise VideoError(f"{path} holds no frames. Record or copy it again.")
    stated = _stated_end(container) - first
    if seconds + period < stated - MISSING_SECONDS:
        raise VideoError(
            f"{path} is cut short: it stops at {seconds:.1f} s of {stated:.1f} s. Copy it again."
        )


def _stated_end(container: av.container.InputContainer) -> float:
    """Where the header says that the picture ends, or 0 if it does not say."""
    stream = container.streams.video[0]
    if container.format.name == "avi" and stream.time_base:  # its duration is measured, not stated
        return float(stream.frames * stream.time_base)
    if stream.duration and stream.time_base:
        return float(((stream.start_time or 0) + stream.duration) * stream.time_base)
    if clock := stream.metadata.get("DURATION"):  # Matroska keeps it as a tag
        hours, minutes, seconds = map(float, clock.split(":"))
        return 3600 * hours + 60 * minutes + seconds
    return 0.0
