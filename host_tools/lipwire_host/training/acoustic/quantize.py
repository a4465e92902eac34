"""Floating-point parameters become the runtime's integer tables."""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from lipwire.arrays import Floats
from lipwire.model.tables import (
    FEATURE_UNIT,
    GAIN_BITS,
    LOGIT_UNIT,
    MAX_BIAS,
    MAX_GAIN,
    NAT,
    Gaussians,
    Linear,
    Network,
)
from lipwire_host.training.acoustic.network import FloatNetwork
from lipwire_host.training.alignment.gaussians import FloatGaussians


def quantize_linear(weights: ArrayLike, bias: ArrayLike = 0, bias_before_gain: bool = False) -> Linear:
    """Each row gets the gain that spreads it over the int8 range."""
    rows = np.asarray(weights, np.float64)
    gains = np.clip(np.ceil(abs(rows).max(1) / 127 * 2**GAIN_BITS), 1, MAX_GAIN)
    steps = gains / 2**GAIN_BITS
    offsets = np.asarray(bias) / (steps if bias_before_gain else np.ones_like(steps))
    return Linear(
        np.clip(np.rint(rows / steps[:, None]), -127, 127).astype(np.int8, order="C"),
        gains.astype(np.int32),
        np.clip(np.rint(offsets), -MAX_BIAS, MAX_BIAS).astype(np.int32),
    )


def quantize_gaussians(gaussians: FloatGaussians, weight: float) -> Gaussians:
    # Each axis spans the means and three deviations beyond them.
    units = 127 / (abs(gaussians.means) + 3 / np.sqrt(gaussians.precisions)).max(0)
    precisions = NAT * weight * 0.5 * gaussians.precisions / units**2
    return Gaussians(
        quantize_linear(gaussians.axes * units[:, None] / FEATURE_UNIT),
        np.rint(gaussians.means * units).astype(np.int8, order="C"),
        quantize_linear(precisions, NAT * weight * -0.5 * np.log(gaussians.precisions).sum(1)),
    )


def quantize_network(network: FloatNetwork, inputs: Floats) -> Network:
    """`inputs` are typical features, from which the hidden layers' ranges are taken."""
    _, *hidden, logits = network.layers(inputs)
    units = [FEATURE_UNIT, *(255 / max(1.2 * float(layer.max()), 1e-3) for layer in hidden), LOGIT_UNIT]
    # Softmax ignores a shift, so the logits are moved to where int8 has room for them.
    biases = [*network.biases[:-1], network.biases[-1] - (float(np.median(logits.max(1))) - 8)]
    first, *middle, last = (
        quantize_linear(weights.T * after / before, bias * after, True)
        for weights, bias, (before, after) in zip(network.weights, biases, pairwise(units), strict=True)
    )
    return Network(first, last, np.rint(network.log_priors * NAT).astype(np.int32), *middle)
