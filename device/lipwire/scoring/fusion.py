"""The scores of the lips and of the sound, mixed by how reliable the sound is."""

import math
from dataclasses import replace

import numpy as np

from lipwire.arrays import Int8s, Int32s, exact_kernel
from lipwire.model import Model
from lipwire.model.tables import NAT, WHOLE_WEIGHT, Fusion
from lipwire.scoring.scorer import IntegerScorer, Scorer, Scores

# A bang or a stranger's voice speaks against every state. No frame of sound may cost more than this.
MOST_COST = 4 * NAT
# Sound adds its evidence beyond NEUTRAL to the lips', by its weight and within these bounds, and never
# more than half of the lips' own. So the lips keep a veto, whatever is heard and however low the threshold.
NEUTRAL, MOST_HARM, MOST_HELP = 1 * NAT, round(0.5 * NAT), round(1.5 * NAT)
# Sound that fits no state which the lips also fit is not the wearer's. By chance, the best sum of both
# streams' evidence is about log(states). The weight falls to nothing as it falls this far below that.
DISAGREEMENT = 4 * NAT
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
        self._guards = round(NAT * math.log(len(fusion.gaussians.means))), MOST_COST
        if model.manifest.hearing and model.manifest.hearing.fixed_weight is not None:
            self._guards = -UNBOUNDED, UNBOUNDED  # as published, the streams always count the same
        # Or the first voice would wait for a kernel that lips without a network never load.
        self._sound.score(np.zeros((1, fusion.gaussians.axes.weights.shape[1]), np.int8))

    def score(self, features: Int8s) -> Scores:
        lips = self._lips.score(np.ascontiguousarray(features[:, : self._lip_features]))
        weights = features[:, -1].copy()
        sound = (
            self._sound.score(np.ascontiguousarray(features[:, self._lip_features : -1]))
            if weights.any()
            else lips
        )
        return Scores(*_mix(*lips, *sound, weights, self._pairs, self._columns, *self._guards))


@exact_kernel
def _mix(
    lip_costs: Int32s,
    lip_evidence: Int32s,
    sound_costs: Int32s,
    sound_evidence: Int32s,
    weights: Int8s,
    pairs: Int32s,
    columns: int,
    agreeing: int,
    most_cost: int,
) -> tuple[Int32s, Int32s]:
    costs, evidence = np.empty((len(weights), columns), np.int32), np.empty((len(weights), columns), np.int32)
    first_rest = lip_costs.shape[1] - (columns - len(pairs))
    heard, seen = np.empty(columns, np.int32), np.empty(columns, np.int32)
    heard[: len(pairs)], seen[: len(pairs)] = pairs[:, 0], pairs[:, 1]
    seen[len(pairs) :] = np.arange(first_rest, lip_costs.shape[1])
    for t in range(len(weights)):
        # How the mouth rests says nothing of how that sounds.
        heard[len(pairs) :] = first_rest + sound_costs[t, first_rest:].argmin()
        agreement, least = agreeing - DISAGREEMENT, sound_costs[t].min()
        for column in range(columns):
            both = sound_evidence[t, heard[column]] + lip_evidence[t, seen[column]]
            agreement = max(agreement, min(both, agreeing))
        weight = weights[t] * (agreement - agreeing + DISAGREEMENT) // DISAGREEMENT
        for column in range(columns):
            sound_cost = min(sound_costs[t, heard[column]] - least, most_cost)
            mixed = weight * sound_cost + (WHOLE_WEIGHT - weight) * lip_costs[t, seen[column]]
            support = weight * (sound_evidence[t, heard[column]] - NEUTRAL) // WHOLE_WEIGHT
            costs[t, column] = mixed // WHOLE_WEIGHT
            own = lip_evidence[t, seen[column]]
            evidence[t, column] = own + max(min(support, MOST_HELP, max(own, 0) // 2), -MOST_HARM)
    return costs, evidence
