"""Video files as streams of timestamped frames."""

import os
import re
import shlex
import struct
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from lipwire.errors import VideoError
from lipwire.events import Frame
from lipwire.names import SENSOR_MODE
from lipwire.text import as_path

MAX_PIXELS = 8192 * 4320
RUN_FRAMES, RUN_PIXELS = 48, 4_000_000
# A file whose frames stop this long before its stated end was cut off.
MISSING_SECONDS = 0.5
# How much wider than high a file's pixels are: they are made square, unless they nearly are.
MAX_STRETCH, SQUARE_ENOUGH = 4, 0.01
CLOCK = re.compile(r"(\d+):(\d+):(\d+(?:\.\d*)?)")
# In the comment of a recording from a Pi camera.
SENSOR_MODE_TAG = "lipwire sensor_mode="
# Cameras write their tags in any encoding. PyAV 18, the last for Python 3.11, has to be told to bear that.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
PLANAR_8_BIT = {"gray", "nv12", "nv21"} | {f"yuv{j}{n}p" for j in ("", "j") for n in (420, 422, 444)}

Matrix = tuple[int, ...] | None


def luma_of(picture: av.VideoFrame) -> NDArray[np.uint8]:
    """The upright brightness plane, without a copy where the decoder already has one."""
    return _upright(_stored_luma(picture, None), _display_matrix(picture))


def _stored_luma(picture: av.VideoFrame, width: int | None) -> NDArray[np.uint8]:
    ready = picture.format.name in PLANAR_8_BIT and not width
    plane = (picture if ready else picture.reformat(width, format="yuv444p", threads=1)).planes[0]
    return np.ndarray((plane.height, plane.width), np.uint8, memoryview(plane), strides=(plane.line_size, 1))


def _colour(picture: av.VideoFrame, width: int | None, matrix: Matrix) -> NDArray[np.uint8]:
    """Upright RGB, shape (height, width, 3)."""
    return _upright(np.asarray(picture.to_ndarray(width=width, format="rgb24"), np.uint8), matrix)


def _display_matrix(picture: av.VideoFrame) -> Matrix:
    """PyAV's `rotation` would take a mirror for a half turn."""
    matrix = picture.side_data.get("DISPLAYMATRIX")
    return None if matrix is None else struct.unpack_from("5i", matrix)


def _upright(pixels: NDArray[np.uint8], matrix: Matrix) -> NDArray[np.uint8]:
    """As a player shows it."""
    if matrix is None:
        return pixels
    a, b, _, c, d = matrix  # (x, y) is shown at (a x + c y, b x + d y)
    if abs(b) > abs(a):
        pixels, a, d = pixels.swapaxes(0, 1), c, b
    return pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]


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
    as_path(path)  # now, and not when the first frame is asked for

    def frames() -> Iterator[Frame]:
        with opened(path) as container:
            yield from _frames(container, path)

    return frames()


def stated_seconds(path: Path | str) -> float:
    """How long the file says that it is, without decoding it; 0 if it does not say."""
    with opened(path) as container:
        return (container.duration or 0) / av.time_base


@contextmanager
def opened(path: Path | str, **options: str) -> Iterator[av.container.InputContainer]:
    """A media file, whose faults become `VideoError`s."""
    try:
        # An open file, not a name: FFmpeg would take "tcp:…" for a URL.
        with as_path(path).open("rb") as file:
            if not file.peek(1):
                raise VideoError(f"{path} is empty. Record or copy it again.")
            options["protocol_whitelist"] = "none"
            with av.open(file, "r", options=options, **ANY_TAGS) as container:
                yield container
    except av.FFmpegError as error:
        raise VideoError(
            f"{path} is damaged, cut short or not a video ({error.strerror}). Record or copy it again."
        ) from error
    except OSError as error:
        raise VideoError(f"{path} cannot be read: {error.strerror}. Check the path.") from error


def sensor_mode_in(container: av.container.InputContainer) -> str | None:
    tagged = re.search(f"{SENSOR_MODE_TAG}({SENSOR_MODE})", container.metadata.get("comment", ""))
    return tagged[1] if tagged else None


def picture_stream(container: av.container.InputContainer, path: Path | str) -> av.VideoStream:
    """The moving picture, which cover art may come before."""
    stream = container.streams.best("video")
    if not isinstance(stream, av.VideoStream) or stream.disposition & av.stream.Disposition.attached_pic:
        raise VideoError(f"{path} holds no picture. Give a video file.")
    if stream.codec_context is None:
        raise VideoError(f"{path} is in a video format that FFmpeg cannot decode. Convert it to MP4.")
    if av.format.Flags.no_timestamps in av.format.Flags(container.format.flags):
        raise VideoError(untimed(Path(path)))
    width, height = stream.codec_context.width, stream.codec_context.height
    if width * height > MAX_PIXELS:
        raise VideoError(f"{path} is {width}x{height}, larger than 8K. Scale it down.")
    return stream


def untimed(path: Path) -> str:
    """The command decodes: with `-c copy`, MJPEG would get 25 frames a second and B-frames a wrong order."""
    timed = (
        path.with_name(f"{path.stem}-timed.mp4")
        if path.suffix.lower() == ".mp4"
        else path.with_suffix(".mp4")
    )
    source, target = (
        f'"{name}"' if os.name == "nt" else shlex.quote(name)
        for name in (str(one) if one.is_absolute() else f".{os.sep}{one}" for one in (path, timed))
    )
    bare = " -f rawvideo -video_size WIDTHxHEIGHT" if path.suffix.lower().startswith(".yuv") else ""
    return (
        f"{path} has no timestamps, so its speed is unknown. Give it some: "
        f"ffmpeg{bare} -r FRAMES_A_SECOND -i {source} -c:v libx264 -crf 12 {target}"
    )


def decoded_pictures(
    container: av.container.InputContainer, stream: av.VideoStream
) -> Iterator[av.VideoFrame]:
    stream.codec_context.thread_count = 1
    stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}  # the size may change in mid-file
    return container.decode(stream)


def _in_runs(pictures: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    """Decodes ahead. Taking turns for each frame, FFmpeg and the reader would empty each other's CPU caches.

    The runs start short, for those who want only the first frame.
    """
    run, length = deque[av.VideoFrame](), 1
    try:
        for picture in pictures:
            run.append(picture)
            if len(run) >= length:
                length = min(2 * length, RUN_FRAMES, RUN_PIXELS // (picture.width * picture.height))
                while run:
                    yield run.popleft()
    except av.FFmpegError:
        yield from run  # the frames before the damage
        raise
    yield from run


def _frames(container: av.container.InputContainer, path: Path | str) -> Iterator[Frame]:
    stream = picture_stream(container, path)
    stretch = float(stream.sample_aspect_ratio or 1)
    if not 1 / MAX_STRETCH <= stretch <= MAX_STRETCH:
        raise VideoError(f"{path} says that its pixels are {stretch:.2g} times as wide as high. Convert it.")
    period = 1 / float(stream.guessed_rate or 30)
    tick_seconds, is_avi = stream.time_base, container.format.name == "avi"
    numerator, denominator = (tick_seconds.numerator, tick_seconds.denominator) if tick_seconds else (0, 1)
    is_stills = container.format.name.endswith(
        "_pipe"
    )  # pictures in a row, to which FFmpeg gives 25 a second
    sensor_mode = sensor_mode_in(container)
    first, stamp, shown_ticks, matrix = None, -period, 0, None
    for picture in _in_runs(decoded_pictures(container, stream)):
        # AVI stores no presentation times, and FFmpeg's guesses at them are out of order.
        ticks, shown_ticks = picture.dts if is_avi else picture.pts, picture.duration
        stamp = stamp + period if ticks is None or not numerator else ticks * numerator / denominator
        if first is not None and is_stills:
            raise VideoError(untimed(Path(path)))
        if first is None or picture.key_frame:  # reading it is slow, and only then can it change
            matrix = _display_matrix(picture)
        first = stamp if first is None else first
        width = None if abs(stretch - 1) < SQUARE_ENOUGH else max(round(picture.width * stretch), 1)
        luma, colour = (
            _upright(_stored_luma(picture, width), matrix),
            partial(_colour, picture, width, matrix),
        )
        yield Frame(luma, stamp - first, colour, sensor_mode=sensor_mode)
    if first is None:
        raise VideoError(f"{path} holds no frames. Record or copy it again.")
    seconds, stated = stamp - first, _stated_end(container, stream) - first
    if seconds + max(period, float(shown_ticks * (tick_seconds or 0))) < stated - MISSING_SECONDS:
        raise VideoError(
            f"{path} is cut short: it stops at {seconds:.1f} s of {stated:.1f} s. Copy it again."
        )
    if container.format.name == "mpeg" and _ends_inside_a_packet(path):
        raise VideoError(f"{path} is cut short: it breaks off at {seconds:.1f} s. Copy it again.")


def _stated_end(container: av.container.InputContainer, stream: av.VideoStream) -> float:
    """Where the header says that the picture ends, or 0 if it does not say."""
    if container.format.name == "avi" and stream.time_base:  # its duration is measured, not stated
        return float(stream.frames * stream.time_base)
    if stream.duration and stream.time_base:
        return float(((stream.start_time or 0) + stream.duration) * stream.time_base)
    if clock := CLOCK.fullmatch(stream.metadata.get("DURATION", "")):  # Matroska keeps it as a tag
        hours, minutes, seconds = map(float, clock.groups())
        return 3600 * hours + 60 * minutes + seconds
    return (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0.0


def _ends_inside_a_packet(path: Path | str) -> bool:
    """An .mpg states no length, and a damaged last frame proves nothing: whole GRID files have such."""
    with opened(path, fflags="+noparse+nofillin") as container:  # the parser would drop the mark
        last = deque((packet.is_corrupt for packet in container.demux() if packet.size), maxlen=1)
    return any(last)
