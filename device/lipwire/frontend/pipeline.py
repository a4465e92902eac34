"""The front end: from pictures to int8 features, as a model's settings say."""

from typing import NamedTuple

import numpy as np

from lipwire.arrays import Bytes, Doubles, Int8s, Int16s, Int32s
from lipwire.frontend.extractor import DeviceExtractor, FeatureExtractor, FeatureSetup
from lipwire.frontend.flicker import FlickerFilter, without_flicker
from lipwire.frontend.novelty import Novelty
from lipwire.frontend.projection import Projector, RunningMean
from lipwire.model import Model


class FrameFeatures(NamedTuple):
    """The features of a block of frames. `matches` is how much each looks like a mouth."""

    features: Int8s
    novelty: Int32s
    matches: Doubles


class FrontEnd:
    def __init__(self, model: Model, adapt: bool = True, extractor: FeatureExtractor | None = None) -> None:
        self._manifest, self._tables = model.manifest, model.tables
        self._extractor = extractor or DeviceExtractor(FeatureSetup.of(model))
        self._adaptation = model.manifest.front_end.adaptation if adapt else None
        self.reset()

    def reset(self) -> None:
        """Forget the stream so far, and all that was adapted to it."""
        manifest, tables = self._manifest, self._tables
        rate_hz = manifest.geometry.rate_hz
        self._extractor.reset()
        self._flicker = manifest.front_end.flicker and FlickerFilter(manifest.front_end.flicker, rate_hz)
        self._projector = Projector(manifest.features, tables.projection, manifest.front_end.adaptation)
        self.restart_adaptation()

    def restart_adaptation(self) -> None:
        manifest, tables, rate_hz = self._manifest, self._tables, self._manifest.geometry.rate_hz
        if self._adaptation:
            self._mean = RunningMean(len(tables.mean), self._adaptation, rate_hz)
            spread = manifest.enrolment.appearance_spread
            self._novelty = Novelty(manifest.front_end, tables.mean, spread, rate_hz)

    def push(self, pictures: Bytes) -> FrameFeatures:
        """The next pictures of a stream, shape (frames, height, width)."""
        pictures = self._flicker.clean(pictures) if self._flicker else pictures
        return self._observe(*self._extractor.extract(pictures))

    def whole_clip(self, pictures: Bytes) -> FrameFeatures:
        """One utterance. A first pass lets the extractor and the mean settle on it."""
        return self.clip_features(*self.clip_raw(pictures))

    def clip_raw(self, pictures: Bytes) -> tuple[Int16s, Doubles]:
        """The image stages of `whole_clip`."""
        self.reset()
        pictures = without_flicker(
            pictures, self._manifest.front_end.flicker, self._manifest.geometry.rate_hz
        )
        raw, matches = self._extractor.extract_clip(pictures)
        return raw, matches

    def clip_features(self, raw: Int16s, matches: Doubles) -> FrameFeatures:
        """Its integer stages."""
        if self._adaptation:
            self._mean.settle(raw.mean(0).astype(np.int16))
        return self._observe(raw, matches)

    def _observe(self, raw: Int16s, matches: Doubles) -> FrameFeatures:
        if self._adaptation:
            centred, novelty = self._mean.centre(raw), self._novelty.push(raw)
        else:
            centred, novelty = raw - self._tables.mean, np.zeros(len(raw), np.int32)
        return FrameFeatures(self._projector.stack(self._projector.project(centred)), novelty, matches)
