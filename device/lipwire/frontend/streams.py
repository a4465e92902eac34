"""The raw int16 features of each method, for a stream of crops."""

from itertools import accumulate
from typing import Protocol

import numpy as np

from lipwire.arrays import Floats, Int8s, Int16s
from lipwire.frontend.descriptors import describe_cells, standardise
from lipwire.frontend.motion import MotionTemplate, moments
from lipwire.model.manifest import Method, Motion
from lipwire.model.tables import APPEARANCE_SIZE, FLOW_SIZE, GREYS_SIZE, MOMENTS, RAW_LIMIT

RAW_SIZES = {"appearance": APPEARANCE_SIZE, "flow": FLOW_SIZE, "moments": MOMENTS, "intensity": GREYS_SIZE}
RAW_STREAMS = {
    name: slice(stop - size, stop)
    for (name, size), stop in zip(RAW_SIZES.items(), accumulate(RAW_SIZES.values()), strict=True)
}


class Describer(Protocol):
    def describe(self, crops: Floats) -> Int16s:
        """Shape (frames, height, width) to (frames, features). May overwrite `crops`."""


class JointDescriber:
    """The default: appearance, flow, signed moments and intensity of the steadied mouth."""

    def __init__(self, motion: Motion, zernike: Int8s, rate_hz: int) -> None:
        self._template = MotionTemplate(motion, zernike.shape[1])
        self._zernike, self._rate_hz = zernike, rate_hz
        self._previous: Floats | None = None

    def describe(self, crops: Floats) -> Int16s:
        standardise(crops)
        before = crops[0] if self._previous is None else self._previous
        self._previous = crops[-1]
        raw = np.empty((len(crops), RAW_STREAMS["intensity"].stop), np.int16)
        describe_cells(crops, before, self._rate_hz, raw)
        signed = moments(self._template.push(crops, before), self._zernike)
        raw[:, RAW_STREAMS["moments"]] = np.maximum(np.minimum(signed, RAW_LIMIT), -RAW_LIMIT)
        return raw


class MagnitudeDescriber:
    """The published method: the 49 Zernike magnitudes of the motion template of the whole ROI."""

    def __init__(self, motion: Motion, zernike: Int8s) -> None:
        self._template = MotionTemplate(motion, zernike.shape[1])
        self._zernike = zernike
        self._previous: Floats | None = None

    def describe(self, crops: Floats) -> Int16s:
        before = crops[0] if self._previous is None else self._previous
        self._previous = crops[-1]
        squares = moments(self._template.push(crops, before), self._zernike).astype(np.float64) ** 2
        magnitudes = np.rint(np.sqrt(squares[:, :MOMENTS] + squares[:, MOMENTS:]))
        return np.asarray(np.minimum(magnitudes, RAW_LIMIT), np.int16)


def new_describer(method: Method, motion: Motion, zernike: Int8s, rate_hz: int) -> Describer:
    if method is Method.DEFAULT:
        return JointDescriber(motion, zernike, rate_hz)
    return MagnitudeDescriber(motion, zernike)


def whole_clip_magnitudes(crops: Floats, threshold: float, zernike: Int8s) -> Int16s:
    """The published method read literally: one template of the whole utterance. Shape (1, 49)."""
    motion = Motion.model_construct(threshold=threshold, window_frames=max(len(crops) - 1, 1))
    return MagnitudeDescriber(motion, zernike).describe(crops)[-1:]
