from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from scipy.special import log_softmax
from scipy.stats import norm

from lipwire.model.manifest import States
from lipwire.model.tables import (
    FEATURE_UNIT,
    GAIN_BITS,
    LOGIT_UNIT,
    MAX_GAUSSIAN_AXES,
    NAT,
    Gaussians,
    Linear,
    Network,
)
from lipwire.scoring.network import NetworkRunner
from lipwire.scoring.scorer import IntegerScorer
from lipwire_host.tflite import to_tflite
from lipwire_host.training.acoustic.network import FloatNetwork
from lipwire_host.training.acoustic.quantize import quantize_gaussians, quantize_network
from lipwire_host.training.alignment.gaussians import FloatGaussians


def features_for(columns, frames=40):
    return np.random.default_rng(0).normal(0, FEATURE_UNIT, (frames, columns)).astype(np.int8)


def with_gaussians(model, gaussians):
    manifest = model.manifest.model_copy(update={"states": States(rest=1, decoy=0)})
    return replace(model, manifest=manifest, tables=replace(model.tables, gaussians=gaussians, network=None))


def test_integer_gaussians_agree_with_scipy(model):
    random, features = np.random.default_rng(1), features_for(12)
    means, deviations = random.normal(0, 0.7, (5, 12)), random.uniform(0.7, 1.3, (5, 12))
    tables = quantize_gaussians(FloatGaussians(np.eye(12), means, deviations**-2), weight=1)
    scores = IntegerScorer(with_gaussians(model, tables)).score(features)
    likelihood = norm.logpdf(features[:, None] / FEATURE_UNIT, means, deviations).sum(2)
    assert scores.costs / NAT == pytest.approx(-likelihood - 6 * np.log(2 * np.pi), rel=0.04, abs=0.15)
    assert scores.evidence / NAT == pytest.approx(
        log_softmax(-scores.costs / NAT, axis=1) + np.log(5), abs=0.03
    )


def test_the_farthest_point_does_not_overflow_a_gaussian(model):
    def linear(weights, gain):
        return Linear(
            weights.astype(np.int8), np.full(len(weights), gain, np.int32), np.zeros(len(weights), np.int32)
        )

    size = MAX_GAUSSIAN_AXES
    far = Gaussians(
        linear(np.eye(size) * 127, 1 << 24),
        np.full((1, size), -128, np.int8),
        linear(np.full((1, size), 127), 256),
    )
    costs = IntegerScorer(with_gaussians(model, far)).score(np.full((1, size), 127, np.int8)).costs
    assert costs == 127 * 255**2 * size >> 16


@pytest.mark.parametrize("sizes", [(384, 288, 366), (61, 33, 17, 9)])
def test_the_network_gives_the_same_bits_as_litert(sizes):
    random, features = np.random.default_rng(3), features_for(sizes[0], 300)
    layers = [
        Linear(
            random.integers(-127, 128, (rows, columns), np.int8),
            (2 ** random.uniform(8, 20, rows)).astype(np.int32),
            random.integers(-5000, 5000, rows, np.int32),
        )
        for columns, rows in pairwise(sizes)
    ]
    network = Network(layers[0], layers[-1], np.zeros(sizes[-1], np.int32), *layers[1:-1])
    kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    litert = Interpreter(model_content=to_tflite(network), experimental_op_resolver_type=kernels)
    litert.allocate_tensors()
    logits = NetworkRunner(network).logits(features)
    assert len(np.unique(logits)) > 200
    for row, found in zip(features, logits, strict=True):
        litert.set_tensor(litert.get_input_details()[0]["index"], row[None])
        litert.invoke()
        assert (litert.get_tensor(litert.get_output_details()[0]["index"]) == found).all()


def test_the_network_computes_the_documented_arithmetic(model):
    network = model.tables.network
    features = features_for(network.hidden.weights.shape[1])

    def layer(linear, rows):
        return np.rint((rows @ linear.weights.T.astype(float) + linear.bias) * linear.gains / 2**GAIN_BITS)

    expected = layer(network.output, layer(network.hidden, features).clip(0, 255)).clip(-128, 127)
    assert expected.std() > 5
    assert NetworkRunner(network).logits(features) == pytest.approx(expected, abs=1)


def test_rounding_a_network_keeps_its_posteriors():
    random, features = np.random.default_rng(2), features_for(60, 200)
    weights = [random.normal(0, 0.15, shape).astype(np.float32) for shape in ((60, 80), (80, 9))]
    network = FloatNetwork(
        weights, [random.normal(0, 0.3, n).astype(np.float32) for n in (80, 9)], np.zeros(9)
    )
    inputs = features / np.float32(FEATURE_UNIT)
    logits = NetworkRunner(quantize_network(network, inputs)).logits(features) / LOGIT_UNIT
    assert log_softmax(logits, axis=1) == pytest.approx(log_softmax(network.logits(inputs), axis=1), abs=0.25)
