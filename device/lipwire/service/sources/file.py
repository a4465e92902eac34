"""A video file, played once in real time."""

import time
from collections.abc import Callable
from pathlib import Path

from lipwire.service.sources.source import Frames
from lipwire.soundtrack import read_frames


def file_frames(path: Path, with_sound: bool, on_start: Callable[[float], None] = lambda _: None) -> Frames:
    """`on_start` is told the `time.monotonic` that the frames' times count from."""
    began = None
    for frame in read_frames(path, with_sound):
        if began is None:
            on_start(began := time.monotonic())
        time.sleep(max(0.0, began + frame.seconds - time.monotonic()))
        yield frame
