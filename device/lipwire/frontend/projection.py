"""Raw features become int8 ones: mean subtraction, PCA, gain normalisation and frame stacking."""

import numpy as np

from lipwire.arrays import Int8s, Int16s, Int32s, Int64s, exact_kernel
from lipwire.linear import apply_linear
from lipwire.model.manifest import Features
from lipwire.model.settings import Adaptation
from lipwire.model.tables import Linear

MEAN_BITS = 12  # running means are int32 in 1/4096: RAW_LIMIT * 4096 < 2**27


class RunningMean:
    """Subtracts the mean of the last second or so, which holds the light and the pose of the day."""

    def __init__(self, size: int, adaptation: Adaptation, rate_hz: int) -> None:
        self._span = round(adaptation.mean_seconds * rate_hz)
        self._mean = np.zeros(size, np.int32)
        self._seen = 0

    def settle(self, mean: Int16s) -> None:
        """Carry on as if `mean` had been in view for a long time."""
        self._mean = mean.astype(np.int32) << MEAN_BITS
        self._seen = self._span

    def centre(self, raw: Int16s) -> Int16s:
        _centre(raw, self._mean, self._seen, self._span, centred := np.empty_like(raw))
        self._seen = min(self._seen + len(raw), self._span)
        return centred


class Projector:
    """Shape (frames, raw features) to (frames, context * features).

    With `adaptation`, each stream's size is normalised: a word mouthed small then looks like the same word
    mouthed large. The floor keeps a resting mouth's noise small.
    """

    def __init__(self, features: Features, projection: Linear, adaptation: Adaptation | None) -> None:
        self._projection = projection
        self._level = (adaptation.level_gain, adaptation.level_floor) if adaptation else (0, 0)
        self._edges = np.cumsum([0, *(stream.size for stream in features.streams)], dtype=np.int64)
        self._context = np.array(features.context_frames, np.int64)
        self._past = np.zeros((max(features.context_frames) + 1, self._edges[-1]), np.int8)
        self._frames = 0

    def project(self, centred: Int16s) -> Int8s:
        """The features of each frame alone: shape (frames, features)."""
        projected = apply_linear(self._projection, centred)
        _level(projected, self._edges, *self._level, levelled := np.empty(projected.shape, np.int8))
        return levelled

    def stack(self, projected: Int8s) -> Int8s:
        stacked = np.empty((len(projected), len(self._context) * projected.shape[1]), np.int8)
        _stack(projected, self._context, self._past, self._frames, stacked)
        self._frames += len(projected)
        return stacked


@exact_kernel
def _centre(raw: Int16s, mean: Int32s, seen: int, span: int, centred: Int16s) -> None:
    for t in range(len(raw)):
        share = (1 << 16) // min(seen + t + 1, span)
        for i in range(len(mean)):
            mean[i] += (((np.int64(raw[t, i]) << MEAN_BITS) - mean[i]) * share) >> 16
            centred[t, i] = raw[t, i] - (mean[i] >> MEAN_BITS)


@exact_kernel
def _level(projected: Int32s, edges: Int64s, level: int, floor: int, out: Int8s) -> None:
    for t in range(len(projected)):
        for stream in range(len(edges) - 1):
            first, stop = edges[stream], edges[stream + 1]
            gain = 1 << 16
            if level:
                squares = np.int64(0)
                for i in range(first, stop):
                    squares += np.int64(projected[t, i]) ** 2
                # IEEE square roots are correctly rounded, so this is the same everywhere.
                gain = (level << 20) // int(np.sqrt(256.0 * (squares // (stop - first) + floor)))
            for i in range(first, stop):
                out[t, i] = min(max((projected[t, i] * gain + (1 << 15)) >> 16, -127), 127)


@exact_kernel
def _stack(projected: Int8s, context: Int64s, past: Int8s, frames_before: int, out: Int8s) -> None:
    size = projected.shape[1]
    for t in range(len(projected)):
        now = frames_before + t
        for i in range(size):
            past[now % len(past), i] = projected[t, i]
        for k in range(len(context)):
            then = past[max(now - context[k], 0) % len(past)]
            for i in range(size):
                out[t, k * size + i] = then[i]
