"""Pictures in, raw features out. The device has one eye; the host can hand it others."""

from typing import NamedTuple, Protocol

import numpy as np

from lipwire.arrays import Bytes, Doubles, Floats, Int16s
from lipwire.errors import ModelError
from lipwire.frontend.cells import coarse_change, standardise
from lipwire.frontend.describe import new_describer, whole_clip_magnitudes
from lipwire.frontend.steady import Steadier, crop_mouths
from lipwire.model import Model
from lipwire.model.manifest import Method


class Seen(NamedTuple):
    """`raw` has shape (frames, features). `matches` is how much each picture looks like a mouth."""

    raw: Int16s
    matches: Doubles


class Eye(Protocol):
    def reset(self) -> None: ...

    def see(self, pictures: Bytes) -> Seen:
        """The next pictures of a stream, shape (frames, height, width)."""

    def see_clip(self, pictures: Bytes) -> Seen:
        """A new stream of one utterance, which it may look through first."""


class DeviceEye:
    """The eye of the default method and of `stt-zernike`."""

    def __init__(self, model: Model) -> None:
        if model.tables.zernike is None:
            raise ModelError(
                f"A {model.manifest.method} model runs on the host only: its front end needs OpenCV and "
                "floating point, which the device does without. Train again without --method."
            )
        self._manifest, self._zernike = model.manifest, model.tables.zernike
        self._steadier = None if model.tables.mouths is None else Steadier(model.tables.mouths)
        self.reset()

    def reset(self) -> None:
        manifest = self._manifest
        if self._steadier:
            self._steadier.reset()
        self._describer = new_describer(
            manifest.method, manifest.motion, self._zernike, manifest.geometry.rate_hz
        )

    def see(self, pictures: Bytes) -> Seen:
        self._newest, matches = self._crops(pictures)
        return Seen(self._describer.describe(self._newest), matches)

    def change(self, picture: Bytes) -> float:
        """How far the steadied mouth in `picture` is from the last one seen. For the default method."""
        assert self._steadier
        crops = crop_mouths(picture[None], self._steadier.peek(picture))
        standardise(crops)
        return coarse_change(crops[0], self._newest[-1])

    def see_clip(self, pictures: Bytes) -> Seen:
        self.reset()
        if self._steadier:
            self._steadier.settle(pictures)
        if self._manifest.method is not Method.STT_ZERNIKE_CLIP:
            return self.see(pictures)
        crops, matches = self._crops(pictures)
        return Seen(whole_clip_magnitudes(crops, self._manifest.motion.threshold, self._zernike), matches)

    def _crops(self, pictures: Bytes) -> tuple[Floats, Doubles]:
        if self._steadier is None:
            return pictures.astype(np.float32), np.ones(len(pictures))
        poses, matches = self._steadier.track(pictures)
        return crop_mouths(pictures, poses), matches
