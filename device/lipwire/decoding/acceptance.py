"""Acceptance: a phrase's evidence, its confidence, and the decision to accept or reject it.

The runtime and cross-validation both use this. The numbers are the model's, in `manifest.acceptance`.
"""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from numbers import Real
from typing import NamedTuple

import numpy as np

from lipwire.arrays import Int32s, exact_kernel
from lipwire.decoding.viterbi import Path
from lipwire.errors import SettingError
from lipwire.events import Alternative, Command, Reason
from lipwire.model import Model
from lipwire.model.tables import NAT

DEFAULT_SENSITIVITY = 0.5
STOP_DISCOUNT = 0.35  # of the threshold, for every model: a missed stop is worse than a needless one


@dataclass(frozen=True, slots=True)
class Hypothesis:
    """A phrase over ticks `start` to `end`. `evidence` is in 1/NAT nat, like the threshold.

    After tick `deadline` it is offered no more. `margin` is how much cheaper it is than any other phrase.
    A sentence's evidence has lost `shortfall` because that margin is small. `rivals` are the next guesses.
    """

    words: tuple[int, ...]
    start: int
    end: int
    evidence: int
    decoy: bool
    deadline: int
    margin: int = 0
    shortfall: int = 0
    rivals: tuple["Hypothesis", ...] = ()
    path: Path | None = field(default=None, compare=False, repr=False)

    def continues(self, shorter: "Hypothesis") -> bool:
        return self.start < shorter.end < self.end and len(self.words) > len(shorter.words)


class Decision(NamedTuple):
    hypothesis: Hypothesis
    refusal: Reason | None


class Thresholds(NamedTuple):
    """The evidence that a phrase needs: the `usual`, unless its words have their `own`."""

    usual: float
    own: Mapping[tuple[int, ...], float]
    stops: frozenset[tuple[int, ...]]

    def of(self, hypothesis: Hypothesis) -> float:
        """A stop needs no margin over other sentences: if it may have been meant, it fires."""
        waived = hypothesis.shortfall if hypothesis.words in self.stops else 0
        return self.own.get(hypothesis.words, self.usual) - waived


class EvidenceLog:
    """Each state's evidence in the last `horizon_frames`."""

    def __init__(self, model: Model, horizon_frames: int) -> None:
        self._graph, self._rate_hz = model.tables.graph, model.manifest.geometry.rate_hz
        self._settings = model.manifest.acceptance
        self._first_decoy = model.columns - model.manifest.states.decoy
        self._frames = np.zeros((horizon_frames, model.columns), np.int32)

    def note(self, tick: int, evidence: Int32s) -> None:
        self._frames[tick % len(self._frames)] = evidence

    def weigh(self, path: Path, novelty: int) -> tuple[int, bool]:
        """The evidence for `path`, and whether the decoys have more."""
        settings, graph = self._settings, (self._graph.emission, self._graph.weight)
        limits = settings.part_nodes, settings.part_slack, settings.short_word_slack
        own, decoy = _phrase_evidence(
            path.nodes, path.word_starts, path.start, *graph, self._frames, self._first_decoy, limits
        )
        return own - self._margin_penalty(path) + self._novelty_bonus(novelty), decoy

    def _margin_penalty(self, path: Path) -> int:
        word_edges, clear = [*path.word_starts.tolist(), len(path.nodes)], self._settings.clear_margin
        shortest_frames: int = min(stop - start for start, stop in pairwise(word_edges))
        margin = max(path.margin, 0) * self._rate_hz // min(max(shortest_frames, 1), self._rate_hz)
        return self._settings.margin_penalty * max(clear - margin, 0) // clear

    def _novelty_bonus(self, novelty: int) -> int:
        settings = self._settings
        unusual = min(max(novelty - settings.usual_novelty, 0), settings.novelty_range)
        return settings.novelty_bonus * unusual // settings.novelty_range


@exact_kernel
def _phrase_evidence(
    nodes: Int32s,
    word_starts: Int32s,
    start: int,
    emission: Int32s,
    weight: Int32s,
    evidence: Int32s,
    first_decoy: int,
    limits: tuple[int, int, int],
) -> tuple[int, bool]:
    """The evidence for a path, and whether the decoys have more.

    It is averaged within each node and then over nodes, so that one long sound cannot dominate a word.
    The lowest-scoring part and word limit it, so that a long phrase cannot hide a wrong word.
    """
    part_nodes, part_slack, short_word_slack = limits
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
            best_decoy = frame[first_decoy]
            for column in range(first_decoy, len(frame)):
                best_decoy = max(best_decoy, frame[column])
            over_decoys += weight[node] * (frame[emission[node]] - best_decoy)
        if i + 1 == len(nodes) or nodes[i + 1] != node:
            totals[visited + 1] = totals[visited] + weight[node] * run_total // run_frames
            weights[visited + 1] = weights[visited] + weight[node]
            visited, run_total, run_frames = visited + 1, 0, 0
    least = totals[visited] // max(weights[visited], 1)
    for first in range(visited + 1 - part_nodes):
        part_weight = weights[first + part_nodes] - weights[first]
        if part_weight > 0:
            least = min(least, (totals[first + part_nodes] - totals[first]) // part_weight + part_slack)
    word_edges[-1] = visited
    for word in range(len(word_starts)):
        first, stop = word_edges[word], word_edges[word + 1]
        if weights[stop] > weights[first]:
            size = 0
            for node in range(first, stop):  # np.diff would take 3 s to compile
                size += weights[node + 1] != weights[node]
            slack = short_word_slack * max(part_nodes - size, 0)
            least = min(least, (totals[stop] - totals[first]) // (weights[stop] - weights[first]) + slack)
    return least, over_decoys < 0


def limited_by_margin(model: Model, hypothesis: Hypothesis) -> Hypothesis:
    """A sentence reaches the threshold only if its margin over all others is the model's `sure_lead`."""
    if not (lead := model.manifest.sure_lead):
        return hypothesis
    unlimited = hypothesis.evidence + hypothesis.shortfall
    evidence = min(unlimited, model.manifest.threshold * hypothesis.margin // lead)
    return replace(hypothesis, evidence=evidence, shortfall=unlimited - evidence)


def confidence(model: Model, hypothesis: Hypothesis) -> float:
    """From 0 to 1, and one half at the model's threshold."""
    excess = hypothesis.evidence - model.manifest.threshold
    return 0.5 + 0.5 * math.tanh(excess / (2 * model.manifest.acceptance.confidence_slope))


def as_command(
    model: Model, needed: Thresholds, hypothesis: Hypothesis, start: float, end: float, emitted: float
) -> Command:
    guesses = hypothesis, *hypothesis.rivals
    phrases = [[model.commands[word] for word in guess.words] for guess in guesses]
    # The decoder ranks the guesses, so a later one never shows more confidence than an earlier one.
    confidences = accumulate((confidence(model, guess) for guess in guesses), min)
    ranked = tuple(map(Alternative, map(" ".join, phrases), confidences))
    slots = model.grammar.slots_of(phrases[0]) if model.grammar else None
    nats = hypothesis.evidence / NAT, needed.of(hypothesis) / NAT
    return Command(ranked[0].command, start, end, emitted, ranked[0].confidence, slots, ranked, *nats)


def thresholds(
    model: Model,
    sensitivity: float = DEFAULT_SENSITIVITY,
    sensitivities: Mapping[str, float] | None = None,
    stop_commands: Collection[str] = (),
) -> Thresholds:
    """At sensitivity s a command fires from a confidence of 1 - s."""

    def needed(value: float) -> float:
        if not isinstance(value, (float, Real)) or not 0 <= value <= 1:
            raise SettingError(f"A sensitivity of {value!r} is out of range. Give one from 0 to 1.")
        if value in (0, 1):
            return -math.inf if value else math.inf
        log_odds = math.log(value / (1 - value))
        return model.manifest.threshold - round(model.manifest.acceptance.confidence_slope * log_odds)

    if sensitivities and not isinstance(sensitivities, Mapping):
        raise SettingError('sensitivities is no mapping. Give a dict, such as {"stop": 0.7}.')
    if isinstance(stop_commands, str) or not isinstance(stop_commands, Iterable):
        stop_commands = [stop_commands]
    stops = frozenset(_words_of(model, command) for command in stop_commands)
    discount = round(STOP_DISCOUNT * abs(model.manifest.threshold))
    levels = dict.fromkeys(stops, min(needed(sensitivity), needed(DEFAULT_SENSITIVITY) - discount))
    levels |= {_words_of(model, command): needed(value) for command, value in (sensitivities or {}).items()}
    return Thresholds(needed(sensitivity), levels, stops)


def _words_of(model: Model, command: str) -> tuple[int, ...]:
    if not isinstance(command, str):
        raise SettingError(f"{command!r} is no text. Give the names of commands.")
    if (words := model.words_of(command)) is not None:
        return words
    if model.grammar:
        raise SettingError(f"The model's grammar has no sentence {command!r}. Give a whole sentence of it.")
    raise SettingError(f"The model has no command {command!r}. Use one of: {', '.join(model.commands)}.")


class Verifier:
    """Utterance verification. It accepts a phrase at once, and rejects one when it can no longer fire."""

    def __init__(self, needed: Thresholds) -> None:
        self.needed = needed
        self.fired: Hypothesis | None = None  # the last
        self._stop: Hypothesis | None = None
        self._pending: Decision | None = None

    @property
    def is_pending(self) -> bool:
        """Whether a phrase has been refused so far, but may yet fire."""
        return self._pending is not None

    def step(self, hypothesis: Hypothesis | None, ticks: int, trusted_from: float = 0) -> list[Decision]:
        """Take one frame's hypothesis. The picture has been good since tick `trusted_from`."""
        decisions = []
        if hypothesis and self._is_answered(hypothesis, trusted_from):
            hypothesis = None
        if self._pending:
            pending = self._pending.hypothesis
            if ticks > pending.deadline or (hypothesis and hypothesis.start >= pending.end):
                decisions.append(self._pending)
                self._pending = None
        if hypothesis:
            decision = Decision(hypothesis, self.refusal(hypothesis, trusted_from))
            if decision.refusal is None:
                decisions.append(decision)
                self.fired, self._pending = hypothesis, None
                if hypothesis.words in self.needed.stops:
                    self._stop = hypothesis
            elif not self._pending or hypothesis.evidence > self._pending.hypothesis.evidence:
                self._pending = decision
        return decisions

    def refusal(self, hypothesis: Hypothesis, trusted_from: float = 0) -> Reason | None:
        if hypothesis.start < trusted_from and hypothesis.words not in self.needed.stops:
            return Reason.BAD_PICTURE
        if hypothesis.decoy:
            return Reason.DECOY
        if hypothesis.evidence < self.needed.of(hypothesis):
            return Reason.UNSURE
        return None

    def _is_answered(self, hypothesis: Hypothesis, trusted_from: float) -> bool:
        """Whether it overlaps a phrase that has fired. A stop fires even so, unless it is the same."""
        if hypothesis.words in self.needed.stops and not self.refusal(hypothesis, trusted_from):
            last = self._stop
            return last is not None and hypothesis.start < last.end and not hypothesis.continues(last)
        return self.fired is not None and hypothesis.start < self.fired.end
