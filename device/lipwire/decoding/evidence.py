"""How much speaks for a phrase that the decoder has found. Evidence is in 1/NAT nat."""

from itertools import pairwise

import numpy as np

from lipwire.arrays import Int32s, exact_kernel
from lipwire.decoding.viterbi import Path
from lipwire.model import Model
from lipwire.model.tables import NAT

# A phrase loses up to DOUBT as its lead over another one falls below CLEAR_LEAD (less for a brief word).
DOUBT, CLEAR_LEAD = round(1.5 * NAT), 20 * NAT
# In a new light or pose all evidence falls, that of unknown words too. Up to ALLOWANCE is given back,
# as the novelty rises from the first of these to the second.
ALLOWANCE, USUAL_NOVELTY, FULL_NOVELTY = round(0.7 * NAT), 30, 130
PART_NODES, PART_SLACK = 14, round(1.0 * NAT)  # about a word, and how far it may fall below the threshold
# A word in running speech may be over in three frames, which say little: its evidence may fall short by
# SHORT_WORD_SLACK for each node that it has less than PART_NODES.
SHORT_WORD_SLACK = round(0.22 * NAT)


class EvidenceLog:
    """Each state's evidence in the last `horizon_frames`."""

    def __init__(self, model: Model, horizon_frames: int) -> None:
        self._graph, self._rate_hz = model.tables.graph, model.manifest.geometry.rate_hz
        self._first_decoy = model.columns - model.manifest.states.decoy
        self._frames = np.zeros((horizon_frames, model.columns), np.int32)

    def note(self, tick: int, evidence: Int32s) -> None:
        self._frames[tick % len(self._frames)] = evidence

    def weigh(self, path: Path, novelty: int) -> tuple[int, bool]:
        """The evidence for `path`, and whether the decoys have more."""
        emission, weight = self._graph.emission, self._graph.weight
        own, decoy = _phrase_evidence(
            path.nodes, path.word_starts, path.start, emission, weight, self._frames, self._first_decoy
        )
        return own - _doubt(path, self._rate_hz) + _allowance(novelty), decoy


def held_to_lead(model: Model, evidence: int, lead: int) -> int:
    """A sentence reaches the threshold only with the model's sure lead: no word may as well be another."""
    manifest = model.manifest
    return min(evidence, manifest.threshold * lead // manifest.sure_lead) if manifest.sure_lead else evidence


def _doubt(path: Path, rate_hz: int) -> int:
    word_edges = [*path.word_starts.tolist(), len(path.nodes)]
    shortest_frames = min(stop - start for start, stop in pairwise(word_edges))
    lead = max(path.margin, 0) * rate_hz // min(max(shortest_frames, 1), rate_hz)
    return DOUBT * max(CLEAR_LEAD - lead, 0) // CLEAR_LEAD


def _allowance(novelty: int) -> int:
    unusual = min(max(novelty, USUAL_NOVELTY), FULL_NOVELTY) - USUAL_NOVELTY
    return ALLOWANCE * unusual // (FULL_NOVELTY - USUAL_NOVELTY)


@exact_kernel
def _phrase_evidence(
    nodes: Int32s,
    word_starts: Int32s,
    start: int,
    emission: Int32s,
    weight: Int32s,
    evidence: Int32s,
    first_decoy: int,
) -> tuple[int, bool]:
    """The evidence for a path, and whether the decoys have more.

    It is averaged within each node and then over nodes, so that no one long sound carries a word,
    and is held down by the worst part and the worst word, so that no long phrase carries a wrong word.
    """
    totals, weights = np.zeros(len(nodes) + 1, np.int64), np.zeros(len(nodes) + 1, np.int64)
    visited, run_total, run_frames, over_decoys = 0, 0, 0, 0
    word_edges, word = np.zeros(len(word_starts) + 1, np.int64), 0
    for i in range(len(nodes)):
        if word < len(word_starts) and i == word_starts[word]:
            word_edges[word], word = visited, word + 1
        frame, node = evidence[(start + i) % len(evidence)], nodes[i]
        run_total += frame[emission[node]]
        run_frames += 1
        if first_decoy < len(frame):
            over_decoys += weight[node] * (frame[emission[node]] - frame[first_decoy:].max())
        if i + 1 == len(nodes) or nodes[i + 1] != node:
            totals[visited + 1] = totals[visited] + weight[node] * run_total // run_frames
            weights[visited + 1] = weights[visited] + weight[node]
            visited, run_total, run_frames = visited + 1, 0, 0
    least = totals[visited] // max(weights[visited], 1)
    for first in range(visited + 1 - PART_NODES):
        part_weight = weights[first + PART_NODES] - weights[first]
        if part_weight > 0:
            least = min(least, (totals[first + PART_NODES] - totals[first]) // part_weight + PART_SLACK)
    word_edges[-1] = visited
    for word in range(len(word_starts)):
        first, stop = word_edges[word], word_edges[word + 1]
        if weights[stop] > weights[first]:
            size = int(np.count_nonzero(np.diff(weights[first : stop + 1])))
            slack = SHORT_WORD_SLACK * max(PART_NODES - size, 0)
            least = min(least, (totals[stop] - totals[first]) // (weights[stop] - weights[first]) + slack)
    return least, over_decoys < 0
