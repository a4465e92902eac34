"""Finds finished phrases in a stream of scores, and weighs the evidence for each."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np

from lipwire.arrays import Int32s, exact_kernel
from lipwire.decoding.viterbi import NOWHERE, Decoder, Path
from lipwire.errors import ModelError
from lipwire.model import Model
from lipwire.model.tables import NAT, NO_WORD
from lipwire.scoring.scorer import MAX_COST, Scores

LATEST_SECONDS = 0.5  # a phrase that is still in doubt this long after its end never fires
# A phrase loses up to DOUBT as its lead over another one falls below CLEAR_LEAD (less for a brief word).
DOUBT, CLEAR_LEAD = round(1.5 * NAT), 20 * NAT
# In a new light or pose all evidence falls, that of unknown words too. Up to ALLOWANCE is given back,
# as the novelty rises from the first of these to the second.
ALLOWANCE, USUAL_NOVELTY, FULL_NOVELTY = round(0.7 * NAT), 30, 130
PART_NODES, PART_SLACK = 14, round(1.0 * NAT)  # about a word, and how far it may fall below the threshold
# A word in running speech may be over in three frames, which say little: its evidence may fall short by
# SHORT_WORD_SLACK for each node that it has less than PART_NODES. But a sentence never has more evidence
# than LEAD_WORTH times its lead, so that one word which could as well be another holds it back.
SHORT_WORD_SLACK, LEAD_WORTH = round(0.22 * NAT), 1.8
CLIP_PADDING_SECONDS = 0.2
CLIP_SILENCE_SECONDS = 1.0  # after that, so that a sentence which could go on is seen not to


@dataclass(frozen=True, slots=True)
class Hypothesis:
    """A phrase over ticks `start` to `end`. `evidence` is in 1/NAT nat, to be held against the threshold.

    After tick `deadline` it is offered no more.
    """

    words: tuple[int, ...]
    start: int
    end: int
    evidence: int
    decoy: bool
    deadline: int


class Spotting(Protocol):
    """A method with no HMM brings its own."""

    @property
    def ticks(self) -> int: ...

    def reset(self) -> None: ...

    def step(self, costs: Int32s, evidence: Int32s, novelty: int) -> Hypothesis | None: ...

    def best(self, novelty: int) -> Hypothesis | None: ...


class Spotter:
    def __init__(self, model: Model, horizon_frames: int | None = None, once: bool = False) -> None:
        manifest, self._graph = model.manifest, model.tables.graph
        states = model.columns
        self._first_decoy = states - manifest.states.decoy
        self._rate_hz, self._sentences = manifest.geometry.rate_hz, manifest.grammar is not None
        self._latest_frames = round(LATEST_SECONDS * self._rate_hz)
        horizon = horizon_frames or manifest.horizon_frames
        self._decoder = Decoder(self._graph, self._first_decoy - manifest.states.rest, horizon, once)
        self._evidence = np.zeros((horizon, states), np.int32)

    @property
    def ticks(self) -> int:
        return self._decoder.ticks

    @property
    def idle(self) -> bool:
        return self._decoder.at_start

    def reset(self) -> None:
        self._decoder.reset()

    def step(self, costs: Int32s, evidence: Int32s, novelty: int) -> Hypothesis | None:
        """Take one frame. A phrase is offered anew on each frame for a short while after its end."""
        self._evidence[self.ticks % len(self._evidence)] = evidence
        final = self._decoder.advance(costs, self._latest_frames)
        path = None if final == NOWHERE else self._decoder.path_to(final)
        return self._weigh(path, novelty) if path and self.ticks <= self._deadline(path) else None

    def best(self, novelty: int) -> Hypothesis | None:
        """The likeliest finished phrase, however poor."""
        final = self._decoder.cheapest_final()
        path = None if final == NOWHERE else self._decoder.path_to(final)
        return self._weigh(path, novelty) if path else None

    def _deadline(self, path: Path) -> int:
        return path.end + path.waited + self._latest_frames - 1

    def _weigh(self, path: Path, novelty: int) -> Hypothesis:
        graph = self._graph
        own, decoy = _phrase_evidence(
            path.nodes,
            path.word_starts,
            path.start,
            graph.emission,
            graph.weight,
            self._evidence,
            self._first_decoy,
        )
        shortest = min(b - a for a, b in pairwise([*path.word_starts.tolist(), len(path.nodes)]))
        lead = max(path.margin, 0) * self._rate_hz // min(max(shortest, 1), self._rate_hz)
        doubt = DOUBT * max(CLEAR_LEAD - lead, 0) // CLEAR_LEAD
        unusual = min(max(novelty, USUAL_NOVELTY), FULL_NOVELTY) - USUAL_NOVELTY
        allowance = ALLOWANCE * unusual // (FULL_NOVELTY - USUAL_NOVELTY)
        evidence = own - doubt + allowance
        if self._sentences:
            evidence = min(evidence, int(LEAD_WORTH * path.margin))
        words = tuple(word if word > NO_WORD else NO_WORD - 1 - word for word in path.words)
        decoy = decoy or words != path.words
        return Hypothesis(words, path.start, path.end, evidence, decoy, self._deadline(path))


def best_guess(model: Model, scores: Scores, novelty: int) -> Hypothesis:
    """The one phrase in a whole clip. The last frame is held until even the longest phrase can end."""
    frames, longest = len(scores.costs), model.manifest.horizon_frames
    padding = round(CLIP_PADDING_SECONDS * model.manifest.geometry.rate_hz)
    silence = round(CLIP_SILENCE_SECONDS * model.manifest.geometry.rate_hz) if model.grammar else 0
    resting = np.full_like(scores.costs[-1], MAX_COST)
    resting[-(model.manifest.states.rest + model.manifest.states.decoy) :] = 0
    spotter = Spotter(model, frames + padding + silence + longest, once=True)
    for tick in range(frames + padding + silence + longest):
        shown = min(tick, frames - 1)
        costs = resting if 0 <= tick - frames - padding < silence else scores.costs[shown]
        spotter.step(costs, scores.evidence[shown], novelty)
        if tick >= frames + padding + max(silence - 1, 0) and (guess := spotter.best(novelty)):
            return guess
    raise ModelError("The model's graph has no phrase that can end. Retrain it.")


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
