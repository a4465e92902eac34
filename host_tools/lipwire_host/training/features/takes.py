"""Each recording is decoded and tracked once, and becomes raw features with its distorted copies."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from lipwire.arrays import Bytes, Doubles, Int8s, Int16s, Int32s
from lipwire.errors import RecordingError, UnseenWordsError
from lipwire.frontend.check import LOST_MATCH, SHARPNESS_LAG, measure
from lipwire.frontend.extractor import DeviceExtractor
from lipwire.frontend.flicker import without_flicker
from lipwire.frontend.resample import held_at_ends
from lipwire.frontend.tracker import UPSIDE_DOWN_MATCH, crop_mouths
from lipwire.frontend.view import grey_of
from lipwire.model.settings import FlowStream, FrontEndSettings
from lipwire.video import naming
from lipwire_host.methods.extractor import extractor_class
from lipwire_host.progress import Progress
from lipwire_host.recordings.copies import Sketch
from lipwire_host.recordings.find import Recording
from lipwire_host.recordings.timing import Fit, common_mistiming, has_timed_words, mistiming, named_rest
from lipwire_host.training.cache import Arrays, Cache, file_fingerprint, fingerprint
from lipwire_host.training.data.spans import Layout, Span, layout_of
from lipwire_host.training.data.vocabulary import recorded_words
from lipwire_host.training.features.augment import WHOLE, distorted_copy, image_augmenter
from lipwire_host.training.features.setup import Setup
from lipwire_host.training.features.spool import Spool
from lipwire_host.training.parallel import cancellable, parallel_map
from lipwire_host.training.recipe import Recipe
from lipwire_host.training.strategies import task_of

COPIES_FOR_EACH_BROKEN = 3
LEAST_FLOW = 3500  # in raw units: a swaying head gives up to about 3200, and the slightest real word 6000
MOST_LEFT_OUT = 0.05  # of the recordings; more than that is an error
BLOCK_FRAMES = 256
# A sentence's clip may end in its last word. Held this much longer, it shows that a still mouth of any
# shape is rest. Otherwise a sentence would never be complete until the lips had closed.
SENTENCE_REST_SECONDS = 0.4
FLOW_ONLY = FrontEndSettings(streams=(FlowStream(),), adaptation=None)  # measures how much the lips move


class Copy(NamedTuple):
    """A distorted copy of a take. Its raw `features` can be read while the spool is open."""

    features: Callable[[], Int16s]
    source: Int32s
    role: Int8s


@dataclass
class Take:
    """Its `raw` features can be read while the spool is open."""

    recording: Recording
    raw: Callable[[], Int16s]
    frames: int
    layout: Layout
    brightness: float
    sharpness: float
    sketch: Sketch  # of the whole recording, for finding footage that is used twice
    copies: list[Copy] = field(default_factory=list)


class Tracked(NamedTuple):
    footage: Bytes  # in colour, if the method uses it
    grey: Bytes
    poses: Doubles
    matches: Doubles
    sketch: Sketch


def extract_takes(
    recordings: list[Recording], setup: Setup, recipe: Recipe, cache: Cache, spool: Spool, progress: Progress
) -> tuple[list[Take], tuple[str, ...]]:
    """Also returns why recordings were left out. A few may be, if others hold all their words."""
    unseen: dict[Recording, UnseenWordsError] = {}
    fits: dict[Recording, Fit] = {}

    def extract(recording: Recording) -> list[Take]:
        maker = TakeMaker(recording, setup, recipe, cache, spool)
        try:
            return maker.takes()
        except UnseenWordsError as error:
            unseen[recording] = error
            return []
        finally:
            if maker.fit:
                fits[recording] = maker.fit

    takes = [
        take for own in parallel_map(extract, recordings, progress, "Reading recordings") for take in own
    ]
    if problem := common_mistiming([fits[one] for one in recordings if one in fits]):
        first = min(one.video for one in fits)
        raise RecordingError(f"{first} and the other takes are out of step: {problem}.")
    words_in = partial(recorded_words, sentences=task_of(recipe).sentences)
    words = words_in(recording for recording in recordings if recording not in unseen).keys()
    left_out = sorted(unseen, key=lambda recording: recording.video)
    for recording in left_out:
        if len(unseen) > MOST_LEFT_OUT * len(recordings) or not words_in([recording]).keys() <= words:
            raise unseen[recording]
    return takes, tuple(str(unseen[recording]) for recording in left_out)


class TakeMaker:
    """Decodes its video only if the cache lacks something."""

    def __init__(
        self, recording: Recording, setup: Setup, recipe: Recipe, cache: Cache, spool: Spool
    ) -> None:
        self._recording, self._recipe, self._cache, self._spool = recording, recipe, cache, spool
        (self._framing, self._setup), self._settings = setup, setup.features.settings
        on_host = self._settings.on_host
        self._host = extractor_class(recipe.method, self._settings)(self._setup) if on_host else None
        self._video = file_fingerprint(recording.video)
        rests = recording.is_clip and task_of(recipe).sentences
        self._rest_frames = round(SENTENCE_REST_SECONDS * setup.rate_hz) if rests else 0
        self._key = fingerprint(self._video, recording.is_clip, self._rest_frames, setup.fingerprint())
        self._decoding = threading.Lock()
        self._decoded: Tracked | None = None
        self.fit: Fit | None = None

    def takes(self) -> list[Take]:
        stored, rate_hz = self._cache.fetch(self._key, self._extract), self._setup.rate_hz
        raw = stored["raw"]
        self._recording.check_length(len(raw) / rate_hz)
        layout = layout_of(self._recording, stored["activity"], rate_hz, task_of(self._recipe).sentences)
        if has_timed_words(self._recording) and not self._recording.captured:
            self._check_timing(stored["activity"])
        if self._settings.tracker:
            self._check_seen(layout.spans, stored["activity"], stored["matches"])
        (brightness, sharpness), sketch = stored["picture"], Sketch(stored["seconds"], stored["frames"])
        take = Take(self._recording, self._spool.keep(raw), len(raw), layout, brightness, sharpness, sketch)
        if self._settings.whole_utterance:
            return [self._one_template(take, span) for span in layout.spans]
        key = fingerprint(
            self._key,
            self._recipe.after_rest_share,
            [span.core for span in layout.spans],
            layout.stretches,
            self._recipe.seed,
        )

        def copy(number: int) -> Copy:
            made = self._cache.fetch(fingerprint(key, number), partial(self._copy, raw, layout, number))
            return Copy(self._spool.keep(made["features"]), made["source"], made["role"])

        take.copies = parallel_map(copy, range(self._recipe.copies))
        return [take]

    def _check_timing(self, activity: Doubles) -> None:
        self.fit = Fit(self._recording.labels, activity)
        if problem := named_rest(self._recording.labels, self.fit) or mistiming(self.fit):
            raise UnseenWordsError(f"{self._recording.video} does not fit its label file: {problem}.")

    def _check_seen(self, spans: list[Span], activity: Doubles, matches: Doubles) -> None:
        """It judges by the median word. Cross-validation finds single bad words."""
        words = [slice(span.reach.start, span.reach.stop + 1) for span in spans if span.reach]
        match = np.median([np.median(matches[word]) for word in words]) if words else 1
        if match == UPSIDE_DOWN_MATCH:
            problem = "it is upside down. Turn it"
        elif match < LOST_MATCH:
            problem = "the mouth is hidden, or not in the ROI. Give a larger --roi"
        elif words and np.median([activity[word].max() for word in words]) < LEAST_FLOW:
            problem = "the lips do not move. Check it"
        else:
            return
        raise UnseenWordsError(
            f'{self._recording.video} should show "{spans[0].label.text}", but {problem}, or remove it.'
        )

    def _tracked(self) -> Tracked:
        with self._decoding:  # several threads may be making copies
            self._decoded = self._decoded or self._decode()
            return self._decoded

    def _decode(self) -> Tracked:
        footage, sketch = self._framing.sketched_pictures(self._recording)
        if self._recording.is_clip:
            rest = footage[-1:].repeat(self._rest_frames, axis=0)
            footage = np.concatenate([held_at_ends(footage, self._setup.rate_hz), rest])
        footage = without_flicker(footage, self._settings.flicker, self._setup.rate_hz)
        grey = grey_of(footage) if self._settings.colour else footage
        if not self._settings.tracker:
            return Tracked(footage, grey, np.zeros(0), np.ones(len(grey)), sketch)
        tracker = self._setup.tracker()
        if self._recording.is_clip:
            tracker.settle(grey)
        return Tracked(footage, grey, *tracker.track(grey), sketch)

    def _extract(self) -> Arrays:
        footage, grey, poses, matches, sketch = self._tracked()
        own, flow = self._setup.streams(), self._setup._replace(settings=FLOW_ONLY, zernike=None).streams()
        raws, moving = [], []
        for block in cancellable(slice(at, at + BLOCK_FRAMES) for at in range(0, len(grey), BLOCK_FRAMES)):
            if not self._settings.tracker:
                raws.append(own.extract(grey[block].astype(np.float32)))
                moving.append(raws[-1][:, :1])
                continue
            moving.append(flow.extract(crop_mouths(grey[block], poses[block])))
            if not self._host:
                raws.append(own.extract(crop_mouths(grey[block], poses[block], self._settings.crop)))
        if self._host and not self._settings.whole_utterance:
            with naming(self._recording.video):
                raws = [
                    (self._host.extract_clip if self._recording.is_clip else self._host.extract)(footage).raw
                ]
        return {
            "raw": np.vstack(raws or moving),
            "activity": np.linalg.norm(np.vstack(moving).astype(float), axis=1),
            "matches": matches,
            **sketch._asdict(),
            "picture": np.median([measure(picture, SHARPNESS_LAG) for picture in footage[::5]], axis=0),
        }

    def _random(self, number: int) -> np.random.Generator:
        return np.random.default_rng([int(self._video[:16], 16), self._recipe.seed, number])

    def _copy(self, raw: Int16s, layout: Layout, number: int) -> Arrays:
        def varied(_: list[range], timings: list[Doubles], random: np.random.Generator) -> list[Int16s]:
            assert self._host
            return [self._host.vary(raw, times, random) for times in timings]

        augment = varied if self._host else image_augmenter(*self._tracked()[1:3], self._setup)
        broken = number % (COPIES_FOR_EACH_BROKEN + 1) == 2
        return distorted_copy(
            augment, layout, self._setup, self._recipe.after_rest_share, broken, self._random(number)
        )

    def _one_template(self, take: Take, span: Span) -> Take:
        """The utterance's one vector, repeated so that each of up to three states, and rest, sees it."""
        frames, grey = np.arange(5, dtype=np.int32), self._tracked().grey
        shown = grey if self._recording.is_clip else grey[span.reach.start : span.reach.stop]
        raw = (self._host or DeviceExtractor(self._setup)).extract_clip(shown).raw.repeat(len(frames), axis=0)
        if self._host:
            raw[[0, -1]] = 0  # rest is no movement at all
        layout = Layout(
            [Span(span.label, range(1, 4), range(1, 4), range(1, 4))], np.zeros(5, bool), [range(5)]
        )
        random, whole = self._random(span.core.start), np.full(len(frames), WHOLE, np.int8)
        varied = [
            Copy(self._spool.keep(self._host.vary(raw, frames.astype(float), random)), frames, whole)
            for _ in range(self._recipe.copies)
            if self._host
        ]
        return replace(take, raw=self._spool.keep(raw), frames=len(raw), layout=layout, copies=varied)
