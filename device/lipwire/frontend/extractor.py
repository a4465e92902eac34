"""Pictures in, raw features out. The device has one eye; the host can hand it others."""

from typing import NamedTuple, Protocol

import numpy as np

from lipwire.arrays import Bytes, Doubles, Floats, Int16s
from lipwire.errors import ModelError
from lipwire.frontend.descriptors import coarse_change, standardise
from lipwire.frontend.streams import new_describer, whole_clip_magnitudes
from lipwire.frontend.tracker import MouthTracker, crop_mouths
from lipwire.model import Model
from lipwire.model.manifest import Method


class RawFeatures(NamedTuple):
    """`raw` has shape (frames, features). `matches` is how much each picture looks like a mouth."""

    raw: Int16s
    matches: Doubles


class FeatureExtractor(Protocol):
    def reset(self) -> None: ...

    def see(self, pictures: Bytes) -> RawFeatures:
        """The next pictures of a stream, shape (frames, height, width)."""

    def extract_clip(self, pictures: Bytes) -> RawFeatures:
        """A new stream of one utterance, which it may look through first."""


class DeviceExtractor:
    """The eye of the default method and of `stt-zernike`."""

    def __init__(self, model: Model) -> None:
        if model.tables.zernike is None:
            raise ModelError(
                f"A {model.manifest.method} model runs on the host only: its front end needs OpenCV and "
                "floating point, which the device does without. Train again without --method."
            )
        self._manifest, self._zernike = model.manifest, model.tables.zernike
        self._tracker = None if model.tables.mouths is None else MouthTracker(model.tables.mouths)
        self.reset()

    def reset(self) -> None:
        manifest = self._manifest
        if self._tracker:
            self._tracker.reset()
        self._describer = new_describer(
            manifest.method, manifest.motion, self._zernike, manifest.geometry.rate_hz
        )

    def see(self, pictures: Bytes) -> RawFeatures:
        self._newest, matches = self._crops(pictures)
        return RawFeatures(self._describer.describe(self._newest), matches)

    def change(self, picture: Bytes) -> float:
        """How far the steadied mouth in `picture` is from the last one seen. For the default method."""
        assert self._tracker
        crops = crop_mouths(picture[None], self._tracker.peek(picture))
        standardise(crops)
        return coarse_change(crops[0], self._newest[-1])

    def extract_clip(self, pictures: Bytes) -> RawFeatures:
        self.reset()
        if self._tracker:
            self._tracker.settle(pictures)
        if self._manifest.method is not Method.STT_ZERNIKE_CLIP:
            return self.see(pictures)
        crops, matches = self._crops(pictures)
        return RawFeatures(
            whole_clip_magnitudes(crops, self._manifest.motion.threshold, self._zernike), matches
        )

    def _crops(self, pictures: Bytes) -> tuple[Floats, Doubles]:
        if self._tracker is None:
            return pictures.astype(np.float32), np.ones(len(pictures))
        poses, matches = self._tracker.track(pictures)
        return crop_mouths(pictures, poses), matches
