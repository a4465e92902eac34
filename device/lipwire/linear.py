"""The integer matrix product that the projection and the Gaussians share."""

import numpy as np

from lipwire.arrays import Int8s, Int16s, Int32s, exact_kernel
from lipwire.model.tables import GAIN_BITS, Linear

HALF = 1 << (GAIN_BITS - 1)


def apply_linear(linear: Linear, rows: Int8s | Int16s) -> Int32s:
    """Shape (frames, inputs) to (frames, outputs), rounded to nearest and held within the int16 range."""
    out = np.empty((len(rows), len(linear.weights)), np.int32)
    _apply(linear.weights, linear.gains, linear.bias, rows, out)
    return out


@exact_kernel
def _apply(weights: Int8s, gains: Int32s, bias: Int32s, rows: Int8s | Int16s, out: Int32s) -> None:
    for t in range(len(rows)):
        for i in range(len(weights)):
            total = np.int32(0)
            for j in range(weights.shape[1]):
                total = np.int32(total + np.int32(weights[i, j]) * np.int32(rows[t, j]))
            scaled = ((np.int64(total) * gains[i] + HALF) >> GAIN_BITS) + bias[i]
            out[t, i] = min(max(scaled, -32767), 32767)
