"""What a video file says about itself. Opening one takes a millisecond or more, so it is read only once."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import av

from lipwire.errors import VideoError
from lipwire.video import opened, picture_stream, sensor_mode_in

MOST_FILES = 1 << 15  # that are remembered
MPEG_STREAMS = ("mpeg", "mpegts")  # their clocks start anywhere


class Header(NamedTuple):
    seconds: float  # 0 if it does not say
    size: tuple[int, int]  # width and height
    title: str
    sensor_mode: str | None
    picture_delay_seconds: float  # after the start of the sound, or else of the file


def header_of(video: Path) -> Header:
    """Raises `VideoError` if the file is no video."""
    return _read(video, file_version(video))


def file_version(path: Path) -> tuple[int, ...]:
    """It changes when the file does."""
    try:
        status = path.stat()
    except OSError as error:
        raise unreadable(path, error) from error
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def unreadable(path: Path, error: OSError) -> VideoError:
    return VideoError(f"{path} cannot be read: {error.strerror}. Check the path.")


@lru_cache(MOST_FILES)
def _read(video: Path, _version: tuple[int, ...]) -> Header:
    with opened(video) as container:
        stream = picture_stream(container, video)
        picture, *sound = (
            float((one.start_time or 0) * (one.time_base or 0))
            for one in (stream, *container.streams.audio[:1])
        )
        return Header(
            (container.duration or 0) / av.time_base,
            (stream.codec_context.width, stream.codec_context.height),
            container.metadata.get("title", ""),
            sensor_mode_in(container),
            picture - sound[0] if sound else 0 if container.format.name in MPEG_STREAMS else picture,
        )
