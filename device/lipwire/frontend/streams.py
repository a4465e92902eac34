"""The raw int16 features of a stream of crops: each of the model's feature streams, side by side."""

import numpy as np

from lipwire.arrays import Floats, Int8s, Int16s
from lipwire.frontend.descriptors import cell_pooling, hog, intensity, light_normaliser, optical_flow
from lipwire.frontend.motion import MotionTemplate, zernike_features
from lipwire.model.manifest import Motion
from lipwire.model.settings import FlowStream, FrontEndSettings, HogStream


class StreamExtractor:
    """Use a new one for each video stream."""

    def __init__(
        self, settings: FrontEndSettings, motion: Motion, zernike: Int8s | None, rate_hz: int
    ) -> None:
        self._shape, self._zernike, self._rate_hz = settings.crop.shape, zernike, rate_hz
        self._normalise = light_normaliser(settings.crop) if settings.tracker else None
        firsts = [columns.start for columns in settings.columns.values()]
        self._streams = list(zip(settings.streams, firsts, strict=True))
        self._size = settings.size
        self._template = MotionTemplate(motion, 0 if zernike is None else zernike.shape[1])
        grids = {stream.cells for stream in settings.streams if isinstance(stream, HogStream | FlowStream)}
        self._poolings = {cells: cell_pooling(settings.crop.shape, cells) for cells in grids}
        self._previous: Floats | None = None

    def extract(self, crops: Floats) -> Int16s:
        """Shape (frames, height, width) to (frames, features). Tracked `crops` are normalised in place."""
        if self._normalise:
            self._normalise(crops)
        before = crops[0] if self._previous is None else self._previous
        self._previous = crops[-1]
        sums = {cells: pool(crops, before) for cells, pool in self._poolings.items()}
        templates = self._template.push(crops, before)
        raw = np.empty((len(crops), self._size), np.int16)
        for stream, first in self._streams:
            if stream.kind == "hog":
                hog(sums[stream.cells], stream.unit, raw, first)
            elif stream.kind == "flow":
                shaping = stream.unit, stream.damping, stream.knee
                optical_flow(sums[stream.cells], self._rate_hz, *shaping, raw, first)
            elif stream.kind == "intensity":
                intensity(self._shape, stream.block)(crops, stream.unit, raw, first)
            elif stream.kind == "zernike" and self._zernike is not None:
                zernike_features(templates, self._zernike, stream.unit, stream.signed, raw, first)
        return raw
