"""Integer Gaussians, joined with the network where the model has one."""

from typing import NamedTuple, Protocol

import numpy as np

from lipwire.arrays import Int8s, Int32s, exact_kernel
from lipwire.linear import apply_linear
from lipwire.model import Model
from lipwire.model.tables import GAIN_BITS, LOGIT_UNIT, NAT
from lipwire.scoring.network import NetworkRunner

MAX_COST = 1 << 16
EXP_ZERO = 14 * NAT
EXP = np.rint(2.0**22 * np.exp((np.arange(EXP_ZERO + 14 * NAT) - EXP_ZERO) / NAT)).astype(np.int64)
# From the network's unit to 1/NAT nat. A negative logit indexes it from the end.
LOGIT_NATS = np.arange(256, dtype=np.uint8).view(np.int8).astype(np.int32) * NAT // LOGIT_UNIT


class Scores(NamedTuple):
    """Both have shape (frames, states) and are in 1/NAT nat.

    `costs` steer the decoder: lower is better. `evidence` is log(posterior / prior), which decides
    whether to fire.
    """

    costs: Int32s
    evidence: Int32s


class Scorer(Protocol):
    def score(self, features: Int8s) -> Scores: ...


class IntegerScorer:
    def __init__(self, model: Model) -> None:
        self._gaussians, self._network = model.tables.gaussians, model.tables.network
        self._runner = NetworkRunner(self._network) if self._network else None
        self._divisor = model.manifest.scoring.network_divisor
        states = len(self._gaussians.means)
        flat = np.full(states, -round(NAT * np.log(states)), np.int32)
        self._log_priors = self._network.log_priors if self._network else flat

    def score(self, features: Int8s) -> Scores:
        gaussians, precisions = self._gaussians, self._gaussians.precisions
        rows = features.astype(np.int16)  # the type for which the kernels are compiled anyway
        points = apply_linear(gaussians.axes, rows)
        costs = np.empty((len(rows), len(gaussians.means)), np.int32)
        _distances(points, gaussians.means, precisions.weights, precisions.gains, precisions.bias, costs)
        evidence = np.empty_like(costs)
        if self._runner:
            _evidence(LOGIT_NATS[self._runner.logits(rows)], self._log_priors, evidence)
            return Scores(costs - evidence // self._divisor, evidence)
        _evidence(-costs, self._log_priors, evidence)
        return Scores(costs, evidence)


@exact_kernel
def _distances(
    points: Int32s, means: Int8s, precisions: Int8s, gains: Int32s, bias: Int32s, costs: Int32s
) -> None:
    point = np.empty(points.shape[1], np.int16)
    for t in range(len(points)):
        for i in range(len(point)):
            point[i] = min(max(points[t, i], -127), 127)
        for state in range(len(means)):
            total = np.int32(0)
            for i in range(len(point)):
                offset = np.int16(point[i] - means[state, i])
                total = np.int32(total + np.int32(np.int16(offset * precisions[state, i])) * np.int32(offset))
            cost = ((np.int64(total) * gains[state]) >> GAIN_BITS) + bias[state]
            costs[t, state] = min(max(cost, -MAX_COST), MAX_COST)


@exact_kernel
def _evidence(logits: Int32s, log_priors: Int32s, evidence: Int32s) -> None:
    """log softmax - log prior, by table, of as many columns as `evidence` has."""
    for t in range(len(logits)):
        peak, total = logits[t, 0], 0
        for logit in logits[t]:
            peak = max(peak, logit)
        for logit in logits[t]:
            total += EXP[max(EXP_ZERO + logit - peak, 0)]
        low, high = 0, len(EXP)
        while low < high:  # np.searchsorted, which takes long to compile
            middle = (low + high) // 2
            low, high = (middle + 1, high) if EXP[middle] < total else (low, middle)
        log_total = peak + low - EXP_ZERO
        for state in range(evidence.shape[1]):
            evidence[t, state] = logits[t, state] - log_total - log_priors[state]
