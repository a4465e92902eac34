"""All takes as one run of int8 frames: the originals first, then their distorted copies."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from lipwire.arrays import Flags, Floats, Int8s, Int16s, Int32s, Int64s
from lipwire.frontend.check import GOOD_MATCH, SHARPNESS_LAG
from lipwire.frontend.novelty import Novelty
from lipwire.frontend.projection import Projector, RunningMean
from lipwire.model.manifest import Enrolment, Features, Stream
from lipwire.model.tables import FEATURE_UNIT, Linear
from lipwire_host.training.acoustic.quantize import quantize_linear
from lipwire_host.training.data.selection import enrolment_of
from lipwire_host.training.data.spans import Span
from lipwire_host.training.data.vocabulary import Vocabulary
from lipwire_host.training.features.augment import WHOLE
from lipwire_host.training.features.takes import Copy, Take
from lipwire_host.training.parallel import chunked_map
from lipwire_host.training.recipe import Recipe

PROJECTION_SAMPLE = 16_000


class Example(NamedTuple):
    """One utterance of numbered `words`. `span` counts frames from `offset`, the start of its take."""

    words: tuple[int, ...]
    take: Take
    span: Span
    offset: int
    stretch: int


@dataclass(frozen=True)
class Corpus:
    vocabulary: Vocabulary
    examples: list[Example]
    stretches: list[tuple[Take, int, range]]  # each with its take's offset
    layout: Features
    enrolment: Enrolment
    mean: Int16s
    projection: Linear
    frames: Int8s
    history: Int32s  # the frames that each frame is stacked with
    source: Int64s  # the original frame that each frame shows
    role: Int8s
    decoy: Flags  # this and the next are for the original frames only
    novelty: Int32s

    @property
    def takes(self) -> list[Take]:
        return list({offset: take for take, offset, _ in self.stretches}.values())

    @property
    def counts(self) -> list[int]:
        """How many examples each word of the vocabulary has."""
        said = Counter(word for example in self.examples for word in example.words)
        return [said[word] for word in range(len(self.vocabulary.words))]

    def whole(self, allowed: Flags) -> Flags:
        """The frames, original or copied, that show an `allowed` original frame and no broken word."""
        return np.asarray((self.role == WHOLE) & allowed[self.source], bool)

    def shows(self, example: Example) -> bool:
        """A corpus of sound lacks the words that were mouthed in silence."""
        return bool((self.role[example.offset :][example.span.reach] == WHOLE).any())

    def stacked(self, frames: Int64s | slice) -> Int8s:
        history = self.history[frames]
        return self.frames.take(history, axis=0).reshape(len(history), -1)

    def features(self, frames: Int64s | slice) -> Floats:
        return self.stacked(frames) * np.float32(1 / FEATURE_UNIT)

    def stream_columns(self) -> list[Int64s]:
        columns = np.arange(self.history.shape[1] * self.frames.shape[1]).reshape(self.history.shape[1], -1)
        edges = np.cumsum([stream.size for stream in self.layout.streams])
        return [part.ravel() for part in np.split(columns, edges[:-1], axis=1)]


def build_corpus(takes: list[Take], vocabulary: Vocabulary, recipe: Recipe, rate_hz: int) -> Corpus:
    settings, adaptation = recipe.front_end, recipe.front_end.adaptation
    offsets = np.cumsum([0, *(take.frames for take in takes)]).tolist()
    mean, spread = _mean_and_spread(takes, offsets, settings.novelty_columns)
    # The poorest picture that was enrolled must pass the picture check.
    whole = set(enrolment_of([take.recording for take in takes]))
    brightness, sharpness = np.percentile(
        [(take.brightness, take.sharpness) for take in takes if take.recording in whole], 5, axis=0
    ).tolist()
    enrolment = Enrolment(
        brightness=brightness,
        sharpness=sharpness,
        sharpness_lag=SHARPNESS_LAG,
        appearance_spread=spread,
        good_match=GOOD_MATCH,
    )

    copies = [copy for take in takes for copy in take.copies]
    sources = [
        copy.source + offset for take, offset in zip(takes, offsets, strict=False) for copy in take.copies
    ]
    role = np.concatenate([np.full(offsets[-1], WHOLE, np.int8), *(copy.role for copy in copies)])

    def centred(copy: Copy) -> Int16s:
        return copy.features() if adaptation else copy.features() - mean

    # Raw features are five times the size of projected ones, so each run is made when it is needed.
    runs = [partial(_original, take, mean, recipe, rate_hz) for take in takes]
    runs += [partial(centred, copy) for copy in copies]
    edges = np.cumsum([0, *(take.frames for take in takes), *(len(copy.role) for copy in copies)])
    layout = Features(
        streams=tuple(Stream(name=name, size=size) for name, size in recipe.streams.items()),
        context_frames=tuple(round(seconds * rate_hz) for seconds in recipe.context_seconds),
    )
    every = len(role) // PROJECTION_SAMPLE + 1
    projection = _projection(np.vstack([run()[::every].copy() for run in runs], dtype=np.float32), recipe)
    project = Projector(layout, projection, adaptation).project
    frames = np.empty((edges[-1], len(projection.weights)), np.int8)

    def fill(number: int) -> None:
        frames[edges[number] : edges[number + 1]] = project(runs[number]())

    chunked_map(fill, range(len(runs)))
    examples, stretches = _examples(takes, offsets, vocabulary, round(recipe.label_lag_seconds * rate_hz))
    novelty = np.zeros(offsets[-1], np.int32)
    if adaptation:
        novelty = np.concatenate(
            [Novelty(settings, mean, spread, rate_hz).push(take.raw()) for take in takes]
        )
    return Corpus(
        vocabulary=vocabulary,
        examples=examples,
        stretches=stretches,
        layout=layout,
        enrolment=enrolment,
        mean=mean,
        projection=projection,
        frames=frames,
        history=history_of(edges, layout),
        source=np.concatenate([np.arange(offsets[-1]), *sources]),
        role=role,
        decoy=np.concatenate([take.layout.decoy for take in takes]),
        novelty=novelty,
    )


def history_of(edges: Int64s, layout: Features) -> Int32s:
    """The frames that each frame is stacked with. None lies before the last of the `edges` between runs."""
    run_starts = np.repeat(edges[:-1].astype(np.int32), np.diff(edges))
    history = np.arange(edges[-1], dtype=np.int32)[:, None] - np.array(layout.context_frames, np.int32)
    np.maximum(history, run_starts[:, None], out=history)
    return history


def _mean_and_spread(takes: list[Take], offsets: list[int], columns: slice) -> tuple[Int16s, float]:
    """The mean of the raw features, and the summed variance of those `columns`."""
    every, sums, sample = offsets[-1] // PROJECTION_SAMPLE + 1, [], []
    for take, offset in zip(takes, offsets, strict=False):
        raw = take.raw()
        sums.append(raw.sum(0, np.int64))
        sample.append(raw[-offset % every :: every, columns].copy())
    mean = np.rint(np.sum(sums, axis=0) / offsets[-1]).astype(np.int16)
    return mean, max(float(np.vstack(sample).var(0).sum()), 1)


def _original(take: Take, mean: Int16s, recipe: Recipe, rate_hz: int) -> Int16s:
    """Centred as in a stream, where a clip would follow rest. The mean of the whole clip would flatter it."""
    raw, adaptation = take.raw(), recipe.front_end.adaptation
    if not adaptation:
        return raw - mean
    running = RunningMean(len(mean), adaptation, rate_hz)
    if take.recording.is_clip:
        running.settle(raw[0])
    return running.centre(raw)


def _projection(sample: Floats, recipe: Recipe) -> Linear:
    """PCA of each stream."""
    if recipe.whitening is None:
        return quantize_linear(np.diag(FEATURE_UNIT / (sample.std(0) + 1)))
    blocks = []
    for name, size in recipe.streams.items():
        part = sample[:, recipe.front_end.columns[name]]
        variances, directions = np.linalg.eigh((part.T @ part).astype(float) / len(part))
        variances, directions = np.maximum(variances[::-1][:size], 1), directions[:, ::-1][:, :size]
        gains = variances**-recipe.whitening
        block = np.zeros((size, sample.shape[1]))
        block[:, recipe.front_end.columns[name]] = (
            (directions * gains).T * FEATURE_UNIT / np.sqrt((variances * gains**2).mean())
        )
        blocks.append(block)
    return quantize_linear(np.vstack(blocks))


def _examples(
    takes: list[Take], offsets: list[int], vocabulary: Vocabulary, lag_frames: int
) -> tuple[list[Example], list[tuple[Take, int, range]]]:
    examples = []
    stretches: list[tuple[Take, int, range]] = []
    for take, offset in zip(takes, offsets, strict=False):
        starts = [stretch.start for stretch in take.layout.stretches]
        for span in take.layout.spans:
            stretch = len(stretches) + int(np.searchsorted(starts, span.core.start, "right")) - 1
            lagged = span.delayed(lag_frames, take.frames) if span.parts else span
            examples.append(Example(vocabulary.numbers(span.label.text), take, lagged, offset, stretch))
        stretches += [(take, offset, stretch) for stretch in take.layout.stretches]
    return examples, stretches
