"""The sound of a corpus, frame for frame beside its pictures, and again in many kinds of noise.

Nothing here is cached, so no trace of a voice is stored.
"""

from dataclasses import dataclass, fields, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from lipwire.arrays import Doubles, Flags, Floats, Int8s, Int16s, Int64s
from lipwire.audio.filterbank import BANDS, all_powers
from lipwire.audio.mfcc import MfccExtractor
from lipwire.errors import RecordingError
from lipwire.frontend.projection import Projector
from lipwire.frontend.resample import held_frames
from lipwire.model.manifest import Features, Stream
from lipwire.model.settings import MfccSettings
from lipwire.model.tables import FEATURE_UNIT, WINDOWS_A_TICK, Linear
from lipwire.soundtrack import read_sound
from lipwire_host.progress import Progress
from lipwire_host.training.acoustic.quantize import quantize_linear
from lipwire_host.training.audio.noise import noisy
from lipwire_host.training.features.augment import UNUSED
from lipwire_host.training.features.corpus import Corpus, history_of
from lipwire_host.training.features.takes import Take
from lipwire_host.training.recipe import Recipe

MFCC = MfccSettings()
CONTEXT_SECONDS = (0, 0.033, 0.067, 0.1, 0.133, 0.167, 0.2, 0.267)
# A little sound after a frame identifies its state far better. So the lips' features are delayed by this,
# less any lag that their labels have.
LAG_SECONDS = 0.067
WANTED_FRAMES, MOST_ROUNDS = 120_000, 32  # a smaller corpus is repeated, with other noises
SCENE_SECONDS = 2.5  # one noise lasts to the first pause after this
SYNC_WINDOWS = 3  # camera and microphone may be so far apart
VOICED_DB = 0.7  # a quarter of a spoken word stands this far above the noise
WHITENING = 0.7
PROJECTION_SAMPLE = 50_000


@dataclass(frozen=True)
class AudioCorpus:
    """`corpus` repeats the lips' frames once or more. `audible_db` is of the originals, as recorded."""

    corpus: Corpus
    audible_db: Doubles
    lag_frames: int


@dataclass(frozen=True)
class JoinedCorpus(Corpus):
    """The corpus of the voices, with the features of the `lips` before its own."""

    lips: Corpus | None = None

    @classmethod
    def of(cls, lips: Corpus, sound: Corpus) -> "JoinedCorpus":
        return cls(**{field.name: getattr(sound, field.name) for field in fields(sound)}, lips=lips)

    def stacked(self, frames: Int64s | slice) -> Int8s:
        assert self.lips
        numbers = np.arange(*frames.indices(len(self.frames))) if isinstance(frames, slice) else frames
        return np.hstack([self.lips.stacked(numbers % len(self.lips.frames)), super().stacked(numbers)])

    def stream_columns(self) -> list[Int64s]:
        assert self.lips
        seen = self.lips.stream_columns()
        return [*seen, *(columns + sum(map(len, seen)) for columns in super().stream_columns())]


def build_audio_corpus(
    lips: Corpus, recipe: Recipe, rate_hz: int, random: np.random.Generator, progress: Progress
) -> AudioCorpus:
    takes = {offset: take for take, offset, _ in lips.stretches}
    lag = max(round((LAG_SECONDS - recipe.label_lag_seconds) * rate_hz), 0)
    # The originals get no noise, so a corpus without copies needs a second round.
    fewest_rounds = 1 if len(lips.source) > len(lips.decoy) else 2
    rounds = int(np.clip(round(WANTED_FRAMES / len(lips.source)), fewest_rounds, MOST_ROUNDS))
    recorded, cleaned = [], []
    for done, take in enumerate(takes.values()):
        progress("Reading sound", done, len(takes))
        powers = _powers_of(take, lag, rate_hz)
        recorded.append(powers[lag:])
        cleaned.append(MfccExtractor(MFCC, rate_hz).push(powers))
    audible_db = np.concatenate([one.audible_db[lag:] for one in cleaned])
    spoken, usable = _spoken_and_usable(lips, audible_db)
    source, originals = np.tile(lips.source, rounds), len(audible_db)
    starts, copies = _noisy_copies(lips, np.vstack(recorded), spoken, source[originals:], rate_hz, random)
    raw = np.vstack([*(one.cepstra[lag:] for one in cleaned), *copies])
    role = np.where(usable[source], np.tile(lips.role, rounds), UNUSED).astype(np.int8)

    context = tuple(sorted({round(seconds * rate_hz) for seconds in CONTEXT_SECONDS}))
    layout = Features(streams=(Stream(name="sound", size=raw.shape[1]),), context_frames=context)
    projection = _projection(raw[role != UNUSED])
    edges = np.array([*takes, *(starts + originals), len(raw)])
    corpus = replace(
        lips,
        layout=layout,
        projection=projection,
        frames=Projector(layout, projection, None).project(raw),
        history=history_of(edges, layout),
        source=source,
        role=role,
    )
    return AudioCorpus(corpus, audible_db, lag)


def _powers_of(take: Take, lag_frames: int, rate_hz: int) -> Floats:
    first_seconds = -held_frames(rate_hz) / rate_hz if take.recording.is_clip else 0
    sounds = read_sound(take.recording.video)
    return all_powers(sounds, first_seconds, take.frames + lag_frames, rate_hz)


def _spoken_and_usable(lips: Corpus, audible_db: Doubles) -> tuple[Flags, Flags]:
    """Of the original frames. Examples that were mouthed in silence train only the lips' scorer."""
    spoken, usable = np.zeros(len(audible_db), bool), audible_db >= 0
    silent, voiced = dict[int, Path](), set[int]()
    for example in lips.examples:
        reach = slice(example.offset + example.span.reach.start, example.offset + example.span.reach.stop)
        if example.span.reach and np.percentile(audible_db[reach], 75) >= VOICED_DB:
            spoken[reach] = True
            voiced.update(example.words)
        else:
            usable[reach] = False
            silent |= dict.fromkeys(example.words, example.take.recording.video)
    for word in sorted(silent.keys() - voiced):
        raise RecordingError(
            f'No voice says "{lips.vocabulary.words[word]}" in {silent[word]} or any other recording. '
            "Record it aloud, or train without the voice."
        )
    return spoken, usable


def _noisy_copies(
    lips: Corpus, powers: Floats, spoken: Flags, source: Int64s, rate_hz: int, random: np.random.Generator
) -> tuple[Int64s, list[Int16s]]:
    """The cepstra of each scene of `source`, and where each starts."""
    loudness, windows = powers.sum(2).mean(1), powers.reshape(-1, BANDS)
    usual = float(loudness[spoken].mean())
    talk = windows[np.repeat(spoken, WINDOWS_A_TICK)][::-1] / usual
    firsts = [offset + stretch.start for _, offset, stretch in lips.stretches]
    jumps = (np.diff(np.searchsorted(firsts, source, "right")) != 0) | (abs(np.diff(source)) > 3)
    starts = [0]
    for start in (np.flatnonzero(jumps) + 1).tolist():
        if start - starts[-1] >= SCENE_SECONDS * rate_hz:
            starts.append(start)
    places, copies = _window_places(source, jumps), []
    for start, stop in pairwise([*starts, len(source)]):
        shifted = places[start:stop].ravel() + random.integers(-SYNC_WINDOWS, SYNC_WINDOWS + 1)
        voice, shown = windows.take(shifted, axis=0, mode="clip"), source[start:stop]
        power = float(loudness[shown][spoken[shown]].mean()) if spoken[shown].any() else usual
        mixed = noisy(voice, power, talk, WINDOWS_A_TICK * rate_hz, random).reshape(-1, WINDOWS_A_TICK, BANDS)
        mixed[loudness[shown] == 0] = 0
        copies.append(MfccExtractor(MFCC, rate_hz).push(mixed).cepstra)
    return np.array(starts), copies


def _window_places(source: Int64s, jumps: Flags) -> Int64s:
    """A copy at another pace repeats or skips whole frames. Its windows move evenly instead."""
    before, after = np.roll(source, 1), np.roll(source, -1)
    flows = ~(np.append(True, jumps) | np.append(jumps, True))
    centre = np.where(flows, (before + source + after) / 3, source)
    pace = np.where(flows, (after - before) / 2, 1)
    within = np.arange(WINDOWS_A_TICK) - WINDOWS_A_TICK // 2
    places = WINDOWS_A_TICK * centre[:, None] + WINDOWS_A_TICK // 2 + pace[:, None] * within
    return np.asarray(np.rint(places), np.int64)


def _projection(raw: Int16s) -> Linear:
    sample = raw[:: len(raw) // PROJECTION_SAMPLE + 1]
    spread = sample.std(0) + 1
    gains = spread**-WHITENING
    gains *= FEATURE_UNIT / np.sqrt(((spread * gains) ** 2).mean())
    return quantize_linear(np.diag(gains), -sample.mean(0) * gains)
