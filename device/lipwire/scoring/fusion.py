"""Decision fusion: the scores of the lips and of the sound, weighted by how reliable the sound is."""

import math
from dataclasses import replace

import numpy as np

from lipwire.arrays import Int8s, Int32s, exact_kernel
from lipwire.model import Model
from lipwire.model.tables import NAT, WHOLE_WEIGHT, Fusion
from lipwire.scoring.scorer import IntegerScorer, Scorer, Scores

UNBOUNDED = 1 << 20


def new_scorer(model: Model) -> Scorer:
    hearing = model.tables.hearing
    return FusedScorer(model, hearing.fusion) if hearing and hearing.fusion else IntegerScorer(model)


class FusedScorer:
    """Takes the lips' features, the sound's and its weight. Scores pairs of states, then the background."""

    def __init__(self, model: Model, fusion: Fusion) -> None:
        sound_tables = replace(model.tables, gaussians=fusion.gaussians, network=fusion.network)
        self._lips, self._sound = IntegerScorer(model), IntegerScorer(replace(model, tables=sound_tables))
        self._lip_features = model.tables.gaussians.axes.weights.shape[1]
        self._pairs, self._columns = fusion.pairs, model.columns
        assert model.manifest.hearing
        bounds = model.manifest.hearing.fusion
        # By chance, the best sum of both streams' evidence is about log(states).
        guards = round(NAT * math.log(len(fusion.gaussians.means))), bounds.most_cost
        if model.manifest.hearing.fixed_weight is not None:
            guards = -UNBOUNDED, UNBOUNDED  # as published, the streams always count the same
        self._bounds = (*guards, bounds.disagreement, bounds.neutral, bounds.most_help, bounds.most_harm)
        # Loads the network's kernel now, so that the first sound does not wait for it.
        self._sound.score(np.zeros((1, fusion.gaussians.axes.weights.shape[1]), np.int8))

    def score(self, features: Int8s) -> Scores:
        lips = self._lips.score(np.ascontiguousarray(features[:, : self._lip_features]))
        weights = features[:, -1].copy()
        sound = (
            self._sound.score(np.ascontiguousarray(features[:, self._lip_features : -1]))
            if weights.any()
            else lips
        )
        return Scores(*_mix(*lips, *sound, weights, self._pairs, self._columns, self._bounds))


@exact_kernel
def _mix(
    lip_costs: Int32s,
    lip_evidence: Int32s,
    sound_costs: Int32s,
    sound_evidence: Int32s,
    weights: Int8s,
    pairs: Int32s,
    columns: int,
    bounds: tuple[int, ...],
) -> tuple[Int32s, Int32s]:
    agreeing, most_cost, disagreement, neutral, most_help, most_harm = bounds
    costs, evidence = np.empty((len(weights), columns), np.int32), np.empty((len(weights), columns), np.int32)
    first_rest = lip_costs.shape[1] - (columns - len(pairs))
    sound_state, lip_state = np.empty(columns, np.int32), np.empty(columns, np.int32)
    sound_state[: len(pairs)], lip_state[: len(pairs)] = pairs[:, 0], pairs[:, 1]
    lip_state[len(pairs) :] = np.arange(first_rest, lip_costs.shape[1])
    for t in range(len(weights)):
        # Every rest state of the lips is paired with the sound's cheapest one.
        sound_state[len(pairs) :] = first_rest + sound_costs[t, first_rest:].argmin()
        agreement, least = agreeing - disagreement, sound_costs[t].min()
        for column in range(columns):
            both = sound_evidence[t, sound_state[column]] + lip_evidence[t, lip_state[column]]
            agreement = max(agreement, min(both, agreeing))
        weight = weights[t] * (agreement - agreeing + disagreement) // disagreement
        for column in range(columns):
            sound_cost = min(sound_costs[t, sound_state[column]] - least, most_cost)
            mixed = weight * sound_cost + (WHOLE_WEIGHT - weight) * lip_costs[t, lip_state[column]]
            support = weight * (sound_evidence[t, sound_state[column]] - neutral) // WHOLE_WEIGHT
            costs[t, column] = mixed // WHOLE_WEIGHT
            # Sound adds at most half of the lips' own evidence, so a voice alone fires nothing.
            own = lip_evidence[t, lip_state[column]]
            evidence[t, column] = own + max(min(support, most_help, max(own, 0) // 2), -most_harm)
    return costs, evidence
