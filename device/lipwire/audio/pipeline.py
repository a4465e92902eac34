"""The stages from sound to features, and how those join the lips' features."""

import math
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from lipwire.arrays import Floats, Int8s
from lipwire.audio.filterbank import SampleBuffer, all_powers, band_powers
from lipwire.audio.mfcc import MfccExtractor
from lipwire.audio.weighting import StreamWeighting
from lipwire.errors import ModelError
from lipwire.events import Frame
from lipwire.frontend.pipeline import FrameFeatures
from lipwire.frontend.projection import Projector
from lipwire.model import Model
from lipwire.model.manifest import Audio
from lipwire.sound import Sound

HOST_MODES = {
    Audio.ONLY: "anybody's voice could fire a command",
    Audio.EARLY: "it cannot fall back to the lips, nor let them veto a voice",
    Audio.LATE: "its search grows with the square of a command's length",
}


def check_fit_for_device(model: Model) -> None:
    if (hearing := model.manifest.hearing) and hearing.mode in HOST_MODES:
        raise ModelError(
            f"A model trained with --audio {hearing.mode} stays on the host: {HOST_MODES[hearing.mode]}. "
            "Train with --audio multistream or coupled."
        )


def side_by_side(mode: Audio, lips: Int8s, sound: Int8s, weights: Int8s) -> Int8s:
    """What the scorer of a `mode` takes, for each frame."""
    if mode is Audio.ONLY:
        return sound
    return np.concatenate([lips, sound] if mode is Audio.EARLY else [lips, sound, weights[:, None]], axis=1)


class SoundCollector:
    """Keeps a clip's sound while its frames go by."""

    def __init__(self) -> None:
        self.sounds: list[Sound] = []
        self.first_seconds = math.inf

    def noting(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        for frame in frames:
            self.first_seconds = min(self.first_seconds, frame.seconds)
            if frame.sound:
                self.sounds.append(frame.sound)
            yield frame


class AudioFrontEnd:
    """For one stream, or one clip."""

    def __init__(self, model: Model) -> None:
        assert model.manifest.hearing and model.tables.hearing
        self._hearing, self._rate_hz = model.manifest.hearing, model.manifest.geometry.rate_hz
        self._buffer = SampleBuffer(self._rate_hz)
        self._mfcc = MfccExtractor(self._hearing.mfcc, self._rate_hz)
        self._projector = Projector(self._hearing.features, model.tables.hearing.projection, None)
        self._weighting = StreamWeighting(self._hearing, self._rate_hz)
        self._waiting: deque[FrameFeatures] = deque()

    def push(self, sound: Sound) -> None:
        self._buffer.push(sound)

    def tick(self, seen: FrameFeatures, seconds: float) -> FrameFeatures | None:
        """Take the lips at `seconds`, and give those of `lag_frames` ago, joined by the sound up to now."""
        self._waiting.append(seen)
        sound = self._features(band_powers(self._buffer.windows(seconds))[None])
        if len(self._waiting) <= self._hearing.lag_frames:
            return None
        seen = self._waiting.popleft()
        return seen._replace(features=side_by_side(self._hearing.mode, seen.features, *sound))

    def whole_clip(self, seen: FrameFeatures, sounds: Iterable[Sound], first_seconds: float) -> FrameFeatures:
        lips, lag = seen.features, self._hearing.lag_frames
        sound, weights = self._features(all_powers(sounds, first_seconds, len(lips) + lag, self._rate_hz))
        return seen._replace(features=side_by_side(self._hearing.mode, lips, sound[lag:], weights[lag:]))

    def _features(self, powers: Floats) -> tuple[Int8s, Int8s]:
        cepstra, audible_db = self._mfcc.push(powers)
        return self._projector.stack(self._projector.project(cepstra)), self._weighting.push(audible_db)
