"""Integer emissions against the floating-point ones that they were rounded from, through the one decoder."""

import numpy as np
from bench import SITTINGS, Bench, heading, pooled, row, tried
from scipy.special import log_softmax

from lipwire.arrays import Int8s
from lipwire.model.tables import FEATURE_UNIT, NAT
from lipwire.recognizer import device_parts
from lipwire.scoring.scorer import Scores
from lipwire_host.evaluation.figures import share
from lipwire_host.training.acoustic.fit import Fitted
from lipwire_host.training.recipe import Recipe


class FloatScorer:
    def __init__(self, fitted: Fitted) -> None:
        self._gaussians, self._network = fitted.gaussians, fitted.network
        self._divisor = fitted.model.manifest.scoring.network_divisor

    def score(self, features: Int8s) -> Scores:
        real = features / np.float32(FEATURE_UNIT)
        evidence = (log_softmax(self._network.logits(real), axis=1) - self._network.log_priors)[:, :-1]
        costs = Recipe().gaussian_weight * self._gaussians.costs(real) - evidence / self._divisor
        return Scores(*(np.rint(NAT * nats).astype(np.int32) for nats in (costs, evidence)))


def run(bench: Bench) -> None:
    heading("emissions, each model on all test takes", "right", "wrong")
    takes = bench.names(*(f"test-{sitting}" for sitting in SITTINGS))
    for name in ("integer", "floating point"):
        tallies = []
        for trained in (bench.trained(f"enrol-{sitting}") for sitting in SITTINGS):
            parts = device_parts(trained.model)
            if name != "integer":
                parts = parts._replace(scorer=FloatScorer(trained.unrounded))
            tallies.append(tried(trained.model, takes, parts=parts))
        counts = pooled(tallies)
        row(name, share(counts.right, len(counts.known)), share(counts.wrong, len(counts.known)))
