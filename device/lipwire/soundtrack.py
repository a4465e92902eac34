"""The sound of a video file."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain
from pathlib import Path

import av
import numpy as np

from lipwire.errors import VideoError
from lipwire.events import Frame
from lipwire.sound import SAMPLE_RATE_HZ, Sound, joined
from lipwire.video import opened, picture_stream, read_video


def read_sound(path: Path | str) -> Generator[Sound, None, None]:
    """The first sound track, timed from the first frame as `read_video` is. A silent film gives nothing."""
    with opened(path) as container:
        if not container.streams.audio:
            return
        picture = picture_stream(container, path)
        origin = float((picture.start_time or 0) * (picture.time_base or 0))
        resampler, seconds = av.AudioResampler("s16", "mono", SAMPLE_RATE_HZ), 0.0
        for decoded in chain(container.decode(audio=0), [None]):
            try:
                blocks = resampler.resample(decoded)
            except ValueError as error:
                raise VideoError(f"{path} changes its sound's format midway. Convert it again.") from error
            for block in blocks:
                seconds = seconds if block.time is None else block.time - origin
                yield (sound := Sound(np.asarray(block.to_ndarray()[0], np.int16), seconds))
                seconds = sound.end_seconds


def read_frames(path: Path | str, with_sound: bool) -> Iterator[Frame]:
    """As `read_video`. `with_sound`, each frame carries the sound that began since the one before."""
    return _with_sound(path) if with_sound else read_video(path)


def _with_sound(path: Path | str) -> Iterator[Frame]:
    with closing(read_sound(path)) as blocks:
        waiting = next(blocks, None)
        for frame in read_video(path):
            due = []
            while waiting and waiting.seconds < frame.seconds:
                due.append(waiting)
                waiting = next(blocks, None)
            yield replace(frame, sound=joined(due))
