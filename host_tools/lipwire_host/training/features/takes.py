"""Each recording is decoded and tracked once, and becomes raw features with its distorted copies."""

from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from lipwire.arrays import Bytes, Doubles, Int8s, Int16s
from lipwire.errors import UnseenWordsError
from lipwire.frontend.check import LOST_MATCH, measure
from lipwire.frontend.resample import held_at_ends
from lipwire.frontend.streams import RAW_STREAMS, new_describer, whole_clip_magnitudes
from lipwire.frontend.tracker import MouthTracker, crop_mouths
from lipwire.frontend.view import grey_of
from lipwire.model.manifest import Method, Motion
from lipwire.model.tables import Contours
from lipwire.video import naming
from lipwire_host.methods.extractor import HostExtractor, Learnt
from lipwire_host.recordings.find import Recording
from lipwire_host.training.cache import Arrays, Cache, file_fingerprint, fingerprint
from lipwire_host.training.data.framing import Framing
from lipwire_host.training.data.spans import Layout, Span, layout_of
from lipwire_host.training.features.augment import WHOLE, described_anew, distorted_copy
from lipwire_host.training.recipe import Recipe

COPIES_FOR_EACH_BROKEN = 3
LEAST_FLOW = 3000  # in raw units: half of what the slightest real word reaches


@dataclass(frozen=True)
class FeatureSetup:
    """All that raw features depend on, besides the recording."""

    recipe: Recipe
    framing: Framing
    motion: Motion
    zernike: Int8s
    contours: Contours | None = None

    def fingerprint(self) -> str:
        framing = self.framing
        learnt = framing.mouths, self.contours.search if self.contours else None
        return fingerprint(self.recipe.method, framing.camera, framing.geometry, *learnt, self.motion)

    @cached_property
    def host_extractor(self) -> HostExtractor:
        from lipwire_host.methods.registry import EYES  # the default method does not wait for these

        assert self.framing.mouths is not None
        return EYES[self.recipe.method](
            Learnt(self.framing.mouths, self.framing.geometry.rate_hz, self.contours)
        )


@dataclass
class Take:
    recording: Recording
    raw: Int16s
    layout: Layout
    brightness: float
    sharpness: float
    copies: list[Arrays] = field(default_factory=list)


class TakeMaker:
    """Decodes its video only if the cache lacks something."""

    def __init__(self, recording: Recording, lens: FeatureSetup, cache: Cache) -> None:
        self._recording, self._lens, self._cache = recording, lens, cache
        self._rate_hz = lens.framing.geometry.rate_hz
        self._method = lens.recipe.method
        # Every method that follows the mouth finds the words in a recording as the default does.
        self._new_describer = partial(
            new_describer,
            Method.DEFAULT if self._method.on_host else self._method,
            lens.motion,
            lens.zernike,
            self._rate_hz,
        )
        self._video = file_fingerprint(recording.video)
        self._key = fingerprint(self._video, recording.is_clip, lens.fingerprint())

    def takes(self, copies: int) -> list[Take]:
        stored = self._cache.fetch(self._key, self._describe)
        raw, published = stored["raw"], self._lens.recipe.published
        self._recording.check_length(len(raw) / self._rate_hz)
        moving = raw[:, :1] if published else raw[:, RAW_STREAMS["flow"]]
        activity = np.linalg.norm(moving.astype(float), axis=1)
        layout = layout_of(self._recording, activity, self._rate_hz, self._lens.recipe.grammar is not None)
        if not published:
            self._check_seen(layout.spans, activity, stored["matches"])
        take = Take(self._recording, stored.get("own", raw), layout, *stored["picture"].tolist())
        if self._method.takes_whole:
            return [self._one_template(take, span, copies) for span in layout.spans]
        shape = fingerprint([span.core for span in layout.spans], layout.stretches)
        for number in range(copies):
            key = fingerprint(self._key, shape, self._lens.recipe.seed, number)
            take.copies.append(self._cache.fetch(key, partial(self._copy, take, number)))
        return [take]

    def _check_seen(self, spans: list[Span], activity: Doubles, matches: Doubles) -> None:
        """By the recording's typical word: cross-validation names a single odd one."""
        words = [slice(span.reach.start, span.reach.stop + 1) for span in spans if span.reach]
        if words and np.median([np.median(matches[word]) for word in words]) < LOST_MATCH:
            problem = "the mouth is not in the ROI. Give a larger --roi"
        elif words and np.median([activity[word].max() for word in words]) < LEAST_FLOW:
            problem = "the lips do not move. Check it"
        else:
            return
        raise UnseenWordsError(
            f'{self._recording.video} should show "{spans[0].label.text}", but {problem}, or remove it.'
        )

    @cached_property
    def _pictures(self) -> Bytes:
        return grey_of(self._footage) if self._method.sees_colour else self._footage

    @cached_property
    def _footage(self) -> Bytes:
        pictures = self._lens.framing.pictures(self._recording)
        return held_at_ends(pictures, self._rate_hz) if self._recording.is_clip else pictures

    @cached_property
    def _tracked(self) -> tuple[Doubles, Doubles]:
        """Poses and matches. The published method follows nothing."""
        if self._lens.framing.mouths is None:
            return np.zeros(0), np.ones(len(self._pictures))
        tracker = MouthTracker(self._lens.framing.mouths)
        if self._recording.is_clip:
            tracker.settle(self._pictures)
        return tracker.track(self._pictures)

    def _describe(self) -> Arrays:
        pictures, describer, raws = self._pictures, self._new_describer(), []
        for first in range(0, len(pictures), 256):
            block = slice(first, first + 256)
            if self._lens.recipe.published:
                raws.append(describer.describe(pictures[block].astype(np.float32)))
            else:
                raws.append(describer.describe(crop_mouths(pictures[block], self._tracked[0][block])))
        described: Arrays = {
            "raw": np.vstack(raws),
            "matches": self._tracked[1],
            "picture": np.median([measure(picture) for picture in self._footage[::5]], axis=0),
        }
        if self._method.on_host and not self._method.takes_whole:
            eye = self._lens.host_extractor
            eye.reset()
            with naming(self._recording.video):
                described["own"] = (eye.extract_clip if self._recording.is_clip else eye.see)(
                    self._footage
                ).raw
        return described

    def _random(self, number: int) -> np.random.Generator:
        return np.random.default_rng([int(self._video[:16], 16), self._lens.recipe.seed, number])

    def _copy(self, take: Take, number: int) -> Arrays:
        def varied(_: list[range], timings: list[Doubles], random: np.random.Generator) -> list[Int16s]:
            return [self._lens.host_extractor.vary(take.raw, times, random) for times in timings]

        on_host, broken = self._method.on_host, number % (COPIES_FOR_EACH_BROKEN + 1) == 2
        scenery = varied if on_host else described_anew(self._pictures, self._tracked[0], self._new_describer)
        return distorted_copy(scenery, take.layout, self._rate_hz, broken, self._random(number))

    def _one_template(self, take: Take, span: Span, copies: int) -> Take:
        """The utterance's one vector, repeated so that each of up to three states, and rest, sees it."""
        lens, frames = self._lens, np.arange(5)
        shown = self._pictures[
            slice(None) if self._recording.is_clip else slice(span.reach.start, span.reach.stop)
        ]
        if self._method.on_host:  # rest is no movement at all
            raw = np.pad(lens.host_extractor.extract_clip(shown).raw.repeat(3, axis=0), [(1, 1), (0, 0)])
        else:
            raw = whole_clip_magnitudes(shown.astype(np.float32), lens.motion.threshold, lens.zernike)
            raw = raw.repeat(len(frames), axis=0)
        layout = Layout(
            [Span(span.label, range(1, 4), range(1, 4), range(1, 4))], np.zeros(5, bool), [range(5)]
        )
        random, whole = self._random(span.core.start), np.full(len(frames), WHOLE, np.int8)
        varied: list[Arrays] = [
            {
                "features": lens.host_extractor.vary(raw, frames.astype(float), random),
                "source": frames,
                "role": whole,
            }
            for _ in range(copies)
        ]
        return Take(self._recording, raw, layout, take.brightness, take.sharpness, varied)
