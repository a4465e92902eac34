"""The scores of the lips and of the sound, mixed by how reliable the sound is."""

from dataclasses import replace

import numpy as np

from lipwire.arrays import Int8s, Int32s, exact_kernel
from lipwire.model import Model
from lipwire.model.tables import NAT, WHOLE_WEIGHT, Fusion
from lipwire.scoring.scorer import IntegerScorer, Scorer, Scores

# A bang or a stranger's voice speaks against every state. No frame of sound may cost more than this.
MOST_COST = 5 * NAT
# Sound adds its evidence beyond NEUTRAL to the lips', by its weight and within these bounds. So the lips
# keep a veto: whatever is heard, they alone must come within MOST_HELP of the threshold.
NEUTRAL, MOST_HARM, MOST_HELP = 1 * NAT, round(0.5 * NAT), round(1.5 * NAT)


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

    def score(self, features: Int8s) -> Scores:
        lips = self._lips.score(np.ascontiguousarray(features[:, : self._lip_features]))
        weights = features[:, -1].copy()
        sound = (
            self._sound.score(np.ascontiguousarray(features[:, self._lip_features : -1]))
            if weights.any()
            else lips
        )
        return Scores(*_mix(*lips, *sound, weights, self._pairs, self._columns))


@exact_kernel
def _mix(
    lip_costs: Int32s,
    lip_evidence: Int32s,
    sound_costs: Int32s,
    sound_evidence: Int32s,
    weights: Int8s,
    pairs: Int32s,
    columns: int,
) -> tuple[Int32s, Int32s]:
    costs, evidence = np.empty((len(weights), columns), np.int32), np.empty((len(weights), columns), np.int32)
    first_rest = lip_costs.shape[1] - (columns - len(pairs))
    for t in range(len(weights)):
        weight, least = weights[t], sound_costs[t].min()
        # How the mouth rests says nothing of how that sounds.
        background = first_rest + sound_costs[t, first_rest:].argmin()
        for column in range(columns):
            heard, seen = background, first_rest + column - len(pairs)
            if column < len(pairs):
                heard, seen = pairs[column, 0], pairs[column, 1]
            sound_cost = min(sound_costs[t, heard] - least, MOST_COST)
            costs[t, column] = (
                weight * sound_cost + (WHOLE_WEIGHT - weight) * lip_costs[t, seen]
            ) // WHOLE_WEIGHT
            support = weight * (sound_evidence[t, heard] - NEUTRAL) // WHOLE_WEIGHT
            evidence[t, column] = lip_evidence[t, seen] + min(max(support, -MOST_HARM), MOST_HELP)
    return costs, evidence
