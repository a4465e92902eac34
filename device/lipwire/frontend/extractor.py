"""Feature extraction: pictures in, raw features out. The host's methods bring extractors of their own."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from lipwire.arrays import Bytes, Doubles, Int8s, Int16s
from lipwire.errors import ModelError
from lipwire.frontend.descriptors import coarse_change, light_normaliser
from lipwire.frontend.streams import StreamExtractor
from lipwire.frontend.tracker import MouthTracker, crop_mouths
from lipwire.model import Model
from lipwire.model.manifest import Motion
from lipwire.model.settings import FrontEndSettings


class RawFeatures(NamedTuple):
    """`raw` has shape (frames, features). `matches` is how much each picture looks like a mouth."""

    raw: Int16s
    matches: Doubles


class FeatureSetup(NamedTuple):
    """All that raw features depend on, besides the pictures. Training has one before it has a model."""

    settings: FrontEndSettings
    motion: Motion
    rate_hz: int
    mouths: Int16s | None
    zernike: Int8s | None
    host_tables: Mapping[str, NDArray[Any]]

    @classmethod
    def of(cls, model: Model) -> "FeatureSetup":
        manifest, tables = model.manifest, model.tables
        rate_hz = manifest.geometry.rate_hz
        return cls(manifest.front_end, manifest.motion, rate_hz, tables.mouths, tables.zernike, tables.host)

    def tracker(self) -> MouthTracker:
        assert self.mouths is not None and self.settings.tracker
        return MouthTracker(self.mouths, self.settings.tracker)

    def streams(self) -> StreamExtractor:
        return StreamExtractor(self.settings, self.motion, self.zernike, self.rate_hz)


class FeatureExtractor(Protocol):
    def reset(self) -> None: ...

    def extract(self, pictures: Bytes) -> RawFeatures:
        """The next pictures of a stream, shape (frames, height, width)."""

    def extract_clip(self, pictures: Bytes) -> RawFeatures:
        """A new stream of one utterance, which it may look through first."""


class DeviceExtractor:
    """Tracks and crops the mouth, if the settings have a tracker, and extracts their streams."""

    def __init__(self, setup: FeatureSetup) -> None:
        if setup.settings.on_host:
            raise ModelError(
                "A model of this method runs on the host only: its front end needs OpenCV and "
                "floating point, which the device does without. Train again without --method."
            )
        self._setup, self._crop = setup, setup.settings.crop
        self._tracker = setup.tracker() if setup.settings.tracker else None
        self.reset()

    def reset(self) -> None:
        if self._tracker:
            self._tracker.reset()
        self._streams = self._setup.streams()
        self.poses: Doubles | None = None  # the tracker's, in the last block of pictures

    def extract(self, pictures: Bytes) -> RawFeatures:
        if self._tracker:
            self.poses, matches = self._tracker.track(pictures)
            self._newest = crop_mouths(pictures, self.poses, self._crop)
        else:
            self._newest, matches = pictures.astype(np.float32), np.ones(len(pictures))
        return RawFeatures(self._streams.extract(self._newest), matches)

    def extract_clip(self, pictures: Bytes) -> RawFeatures:
        self.reset()
        if self._tracker:
            self._tracker.settle(pictures)
        if not self._setup.settings.whole_utterance:
            return self.extract(pictures)
        # One motion template of the whole utterance: the last, with a window as long as the clip.
        motion = self._setup.motion.model_copy(update={"window_frames": max(len(pictures) - 1, 1)})
        self._streams = self._setup._replace(motion=motion).streams()
        raw, matches = self.extract(pictures)
        return RawFeatures(raw[-1:], matches)

    def change(self, picture: Bytes) -> float:
        """How much the tracked mouth in `picture` differs from the last one extracted."""
        assert self._tracker
        crops = crop_mouths(picture[None], self._tracker.peek(picture), self._crop)
        light_normaliser(self._crop)(crops)
        return coarse_change(crops[0], self._newest[-1])
