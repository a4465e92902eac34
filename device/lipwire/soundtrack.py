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
from lipwire.text import as_path
from lipwire.video import decoded_pictures, opened, picture_stream, read_video

MAX_CHANNELS = 8  # FFmpeg cannot mix most larger numbers down


def read_sound(path: Path | str) -> Generator[Sound, None, None]:
    """The default sound track, timed from the first frame as `read_video` is. A silent film gives nothing."""
    with opened(path) as container:
        if not container.streams.audio:
            return
        tracks = [track for track in container.streams.audio if track.codec_context]
        if not tracks:
            raise VideoError(f"{path} has sound in a format that FFmpeg cannot decode. Convert it to MP4.")
        track = max(tracks, key=lambda track: av.stream.Disposition.default in track.disposition)
        if track.codec_context.channels > MAX_CHANNELS:
            raise VideoError(f"{path} has over {MAX_CHANNELS} channels of sound. Keep the wearer's alone.")
        origin = _first_picture_seconds(path)
        resampler, seconds = av.AudioResampler("s16", "mono", SAMPLE_RATE_HZ), 0.0
        for decoded in chain(container.decode(track), [None]):
            try:
                blocks = resampler.resample(decoded)
            except ValueError as error:
                raise VideoError(f"{path} changes its sound's format midway. Convert it again.") from error
            for block in blocks:
                seconds = seconds if block.time is None else block.time - origin
                yield (sound := Sound(np.asarray(block.to_ndarray()[0], np.int16), seconds))
                seconds = sound.end_seconds


def _first_picture_seconds(path: Path | str) -> float:
    """Later than the stream's start, if the file begins between two key frames."""
    with opened(path) as container:
        stream = picture_stream(container, path)
        start = float((stream.start_time or 0) * (stream.time_base or 0))
        if container.format.name == "avi":  # it stores no presentation times
            return start
        first = next(decoded_pictures(container, stream), None)
        return start if first is None or first.time is None else first.time


def read_frames(path: Path | str, with_sound: bool) -> Iterator[Frame]:
    """As `read_video`. `with_sound`, each frame carries the sound that began since the one before."""
    return _with_sound(as_path(path)) if with_sound else read_video(path)


def _with_sound(path: Path | str) -> Iterator[Frame]:
    with closing(read_sound(path)) as blocks:
        waiting = next(blocks, None)
        for frame in read_video(path):
            due = []
            while waiting and waiting.seconds < frame.seconds:
                due.append(waiting)
                waiting = next(blocks, None)
            yield replace(frame, sound=joined(due))
