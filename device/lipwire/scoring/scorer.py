"""Integer Gaussians, joined with the network where the model has one."""

from typing import NamedTuple, Protocol

import numpy as np

from lipwire.arrays import Int8s, Int32s, exact_kernel
from lipwire.linear import apply_linear
from lipwire.model import Model
from lipwire.model.tables import GAIN_BITS, LOGIT_UNIT, NAT
from lipwire.scoring.litert import NetworkRunner

MAX_COST = 1 << 16
EXP_ZERO = 14 * NAT
EXP = np.rint(2.0**22 * np.exp((np.arange(EXP_ZERO + 14 * NAT) - EXP_ZERO) / NAT)).astype(np.int64)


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
        self._log_priors = np.full(states, -round(NAT * np.log(states)), np.int32)

    def score(self, features: Int8s) -> Scores:
        gaussians, precisions = self._gaussians, self._gaussians.precisions
        points = apply_linear(gaussians.axes, features)
        costs = _distances(points, gaussians.means, precisions.weights, precisions.gains, precisions.bias)
        if self._network and self._runner:
            logits = self._runner.logits(features)
            return Scores(costs, _join(costs, logits, self._network.log_priors, self._divisor))
        return Scores(costs, _evidence(-costs, self._log_priors, len(self._log_priors)))


@exact_kernel
def _distances(points: Int32s, means: Int8s, precisions: Int8s, gains: Int32s, bias: Int32s) -> Int32s:
    costs = np.empty((len(points), len(means)), np.int32)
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
    return costs


@exact_kernel
def _evidence(logits: Int32s, log_priors: Int32s, states: int) -> Int32s:
    """log softmax - log prior of the first `states` columns, by table."""
    evidence = np.empty((len(logits), states), np.int32)
    for t in range(len(logits)):
        peak, total = logits[t].max(), 0
        for logit in logits[t]:
            total += EXP[max(EXP_ZERO + logit - peak, 0)]
        log_total = peak + np.searchsorted(EXP, total) - EXP_ZERO
        for state in range(states):
            evidence[t, state] = logits[t, state] - log_total - log_priors[state]
    return evidence


@exact_kernel
def _join(costs: Int32s, logits: Int8s, log_priors: Int32s, divisor: int) -> Int32s:
    """Add the network's scores to `costs`, in place, and return its evidence."""
    scaled = np.empty(logits.shape, np.int32)
    for t in range(len(logits)):
        for i in range(logits.shape[1]):
            scaled[t, i] = logits[t, i] * NAT // LOGIT_UNIT
    evidence = _evidence(scaled, log_priors, costs.shape[1])
    for t in range(len(costs)):
        for state in range(costs.shape[1]):
            costs[t, state] -= evidence[t, state] // divisor
    return evidence
