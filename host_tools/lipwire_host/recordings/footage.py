"""Frames as an ordinary video file."""

import io
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from lipwire.arrays import Int16s
from lipwire.errors import RecordingError, VideoError
from lipwire.events import Frame
from lipwire.sound import SAMPLE_RATE_HZ
from lipwire.video import SENSOR_MODE_TAG
from lipwire_host.recordings.header import header_of

# A video's title is one of these and a time, if it was made in daily use: from a headset's clip, or in Talk.
CLIP_TAG, TALK_TAG = "lipwire clip ", "lipwire talk "
TIME_BASE = Fraction(1, 10_000)
JITTER_SAMPLES = SAMPLE_RATE_HZ // 40
# Close to lossless, in a profile that every browser plays.
QUALITY = {"crf": "10", "preset": "ultrafast", "threads": "1"}


def encode(frames: Sequence[Frame], title: str = "") -> bytes:
    """An MP4 file with the frames' own grey levels and timing, and their sound if they have any."""
    content = io.BytesIO()
    height, width = frames[0].luma.shape
    with av.open(content, "w", format="mp4") as container:
        if frames[0].sensor_mode:
            container.metadata["comment"] = SENSOR_MODE_TAG + frames[0].sensor_mode
        if title:
            container.metadata["title"] = title
        stream = container.add_stream("libx264", options=dict(QUALITY))
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        codec.height, codec.width = height + height % 2, width + width % 2
        codec.time_base = TIME_BASE
        track = _track(frames)
        voice = container.add_stream("aac", SAMPLE_RATE_HZ, layout="mono") if track.size else None
        no_colour = np.full((codec.height // 2, codec.width), 128, np.uint8)
        last_tick = -1
        for frame in frames:
            # Handed over as grey, the levels would be squeezed into the range of television.
            luma = np.pad(frame.luma, [(0, height % 2), (0, width % 2)], "edge")
            picture = av.VideoFrame.from_ndarray(np.vstack([luma, no_colour]), "yuv420p")
            last_tick = max(round((frame.seconds - frames[0].seconds) / TIME_BASE), last_tick + 1)
            picture.pts, picture.time_base = last_tick, TIME_BASE
            container.mux(stream.encode(picture))
        container.mux(stream.encode(None))
        if isinstance(voice, av.AudioStream):
            block = av.AudioFrame.from_ndarray(track[None], "s16", "mono")
            block.sample_rate, block.pts, block.time_base = SAMPLE_RATE_HZ, 0, Fraction(1, SAMPLE_RATE_HZ)
            container.mux([*voice.encode(block), *voice.encode(None)])
    return content.getvalue()


def captured_at(video: Path, tags: Sequence[str] = (CLIP_TAG,)) -> str | None:
    with suppress(VideoError):
        title = header_of(video).title
        return next((title.removeprefix(tag) for tag in tags if title.startswith(tag)), None)
    return None


def common_sensor_mode(videos: Iterable[Path]) -> str | None:
    """That of all the videos that name one. Videos from elsewhere, or from early versions, do not."""
    by_mode = defaultdict[str, list[Path]](list)
    for video in videos:
        with suppress(VideoError):
            if mode := header_of(video).sensor_mode:
                by_mode[mode].append(video)
    if len(by_mode) > 1:
        usual, *_, rarest = sorted(by_mode, key=lambda mode: -len(by_mode[mode]))
        first, *others = by_mode[rarest]
        raise RecordingError(
            f"{first}{f' (and {len(others)} more)' if others else ''} has the camera's sensor mode {rarest}, "
            f"but {by_mode[usual][0]} has {usual}, which is another zoom. Remove the recordings of one mode."
        )
    return next(iter(by_mode), None)


def _track(frames: Sequence[Frame]) -> Int16s:
    """From the first frame on. A gap is filled with silence; the jitter of timestamps makes none."""
    parts, length = [np.zeros(0, np.int16)], 0
    for sound in (frame.sound for frame in frames if frame.sound):
        gap = round((sound.seconds - frames[0].seconds) * SAMPLE_RATE_HZ) - length
        gap = 0 if length and abs(gap) < JITTER_SAMPLES else gap
        parts.append(np.pad(sound.samples[max(-gap, 0) :], (max(gap, 0), 0)))
        length += len(parts[-1])
    return np.concatenate(parts)
