"""Keyword spotting: finds finished phrases in a stream of scores."""

from collections.abc import Container
from itertools import islice
from typing import Protocol

import numpy as np

from lipwire.arrays import Int32s
from lipwire.decoding.acceptance import Decision, EvidenceLog, Hypothesis, limited_by_margin
from lipwire.decoding.graphs import with_longer_pauses
from lipwire.decoding.viterbi import NOWHERE, Decoder, Path
from lipwire.decoding.word_margins import WordMargins
from lipwire.errors import ModelError
from lipwire.events import Reason
from lipwire.model import Model
from lipwire.model.tables import NAT, NO_WORD, START
from lipwire.scoring.scorer import MAX_COST, Scores

CLIP_PADDING_SECONDS = 0.2
CLIP_SILENCE_SECONDS = 1.0  # after that, so that a sentence which could go on is seen not to
RIVALS, MOST_TRACED = 2, 8
LIKELY_BEAM = 3 * NAT  # a path that is further behind the best seldom overtakes it within a few frames


class Spotting(Protocol):
    """A method with no HMM brings its own."""

    @property
    def ticks(self) -> int: ...

    def reset(self) -> None: ...

    def step(self, costs: Int32s, evidence: Int32s, novelty: int) -> Hypothesis | None: ...


class Spotter:
    """Offers each phrase that ends in a stream, except `answered`, a command that has fired already."""

    def __init__(self, model: Model, horizon_frames: int | None = None, once: bool = False) -> None:
        model = model if once else with_longer_pauses(model)
        horizon = horizon_frames or model.manifest.horizon_frames
        self._latest_frames = round(
            model.manifest.acceptance.latest_seconds * model.manifest.geometry.rate_hz
        )
        self._decoder = Decoder(model.tables.graph, model.first_rest, horizon, once)
        self._model, self._log = model, EvidenceLog(model, horizon)
        self._margins = WordMargins(model, horizon) if model.grammar else None
        self._ranked: tuple[tuple[int, ...], int, int] | None = None
        self._rivals: tuple[Hypothesis, ...] = ()
        self._final = NOWHERE
        self.answered: Hypothesis | None = None
        # No arc leaves the last node of a pause within a sentence.
        graph = model.tables.graph
        self._is_dead_end = np.bincount(graph.source, minlength=len(graph.emission)) == 0
        self._is_pause = (graph.emission == model.first_rest) & (graph.final == 0)
        self._is_pause[START] = False

    @property
    def ticks(self) -> int:
        return self._decoder.ticks

    @property
    def idle(self) -> bool:
        return self._decoder.at_start

    @property
    def frames_to_end(self) -> int:
        """The fewest frames in which a likely path could finish its phrase."""
        return self._decoder.frames_to_final(LIKELY_BEAM)

    def reset(self) -> None:
        self._decoder.reset()
        self._ranked, self._final = None, NOWHERE

    def step(self, costs: Int32s, evidence: Int32s, novelty: int) -> Hypothesis | None:
        """Take one frame. A phrase is offered anew on each frame for a short while after its end."""
        self._note(costs, evidence)
        final = self._final = self._decoder.advance(costs, self._latest_frames)
        path = None if final == NOWHERE or self._is_answered(final) else self._decoder.path_to(final)
        return self._with_rivals(path, novelty) if path and self.ticks <= self._deadline(path) else None

    def lost(self, novelty: int) -> Decision | None:
        """After `step`: a sentence that will never be offered, as far as its words are known."""
        if self._final != NOWHERE and (tail := self._decoder.tail_to(self._final)):
            return Decision(self._weigh(tail, novelty), Reason.TOO_LONG)
        if self._is_dead_end[best := self._decoder.best_node] and (begun := self._decoder.path_to(best)):
            return Decision(self._weigh(begun, novelty), Reason.UNFINISHED)
        return None

    def paused_after(
        self, sentences: Container[tuple[int, ...]], frames: int, novelty: int
    ) -> Hypothesis | None:
        """After `step`: one of `sentences` that could go on, followed by so many `frames` of rest."""
        if not self._is_pause[best := self._decoder.best_node]:
            return None
        path = self._decoder.path_to(best)
        return (
            self._weigh(path, novelty) if path and path.waited >= frames and path.words in sentences else None
        )

    def unsure_places(self, sentence: Hypothesis) -> list[int]:
        """Of the words of a sentence that was offered lately, those that another matches nearly as well."""
        assert self._margins and sentence.path
        margins = self._margins.of(sentence.path, self.ticks)
        return [place for place, margin in enumerate(margins) if margin < self._model.manifest.sure_lead]

    def best(self, novelty: int) -> Hypothesis | None:
        """The likeliest finished phrase, however poor."""
        final = self._decoder.cheapest_final()
        path = None if final == NOWHERE else self._decoder.path_to(final)
        return self._with_rivals(path, novelty) if path else None

    def advance(self, costs: Int32s, evidence: Int32s) -> None:
        """Take one frame, without looking for a phrase."""
        self._note(costs, evidence)
        self._decoder.advance(costs)

    def finished(self, novelty: int) -> list[Hypothesis]:
        """The likeliest phrase into each final node, however poor."""
        paths = map(self._decoder.path_to, self._decoder.reached_finals())
        return [self._weigh(path, novelty) for path in paths if path]

    def _is_answered(self, final: int) -> bool:
        path = self.answered.path if self.answered else None
        return path is not None and path.final == final and self._decoder.start_of(final) < path.end

    def _note(self, costs: Int32s, evidence: Int32s) -> None:
        self._log.note(self.ticks, evidence)
        if self._margins:
            self._margins.note(self.ticks, costs)

    def _with_rivals(self, path: Path, novelty: int) -> Hypothesis:
        """A phrase is offered on many frames, and its rivals are traced only on the first."""
        place = path.words, path.start, path.end
        if place != self._ranked:
            others = filter(None, map(self._decoder.path_to, self._decoder.reached_finals()[:MOST_TRACED]))
            overlapping = (other for other in others if other.words != path.words and other.end > path.start)
            rivals = (self._weigh(other, novelty) for other in overlapping if min(other.words) > NO_WORD)
            self._ranked, self._rivals = place, tuple(islice(rivals, RIVALS))
        return self._weigh(path, novelty, self._rivals)

    def _deadline(self, path: Path) -> int:
        return path.end + path.waited + self._latest_frames - 1

    def _weigh(self, path: Path, novelty: int, rivals: tuple[Hypothesis, ...] = ()) -> Hypothesis:
        evidence, decoy = self._log.weigh(path, novelty)
        words = tuple(word if word > NO_WORD else NO_WORD - 1 - word for word in path.words)
        decoy = decoy or words != path.words
        found = Hypothesis(
            words, path.start, path.end, evidence, decoy, self._deadline(path), path.margin, 0, rivals, path
        )
        return limited_by_margin(self._model, found)


def best_guess(model: Model, scores: Scores, novelty: int) -> Hypothesis:
    """The one phrase in a whole clip. The last frame is held until even the longest phrase can end."""
    frames, longest = len(scores.costs), model.manifest.horizon_frames
    padding = round(CLIP_PADDING_SECONDS * model.manifest.geometry.rate_hz)
    silence = round(CLIP_SILENCE_SECONDS * model.manifest.geometry.rate_hz) if model.grammar else 0
    resting = np.full_like(scores.costs[-1], MAX_COST)
    resting[model.first_rest :] = 0
    spotter = Spotter(model, frames + padding + silence + longest, once=True)
    for tick in range(frames + padding + silence + longest):
        shown = min(tick, frames - 1)
        costs = resting if 0 <= tick - frames - padding < silence else scores.costs[shown]
        spotter.step(costs, scores.evidence[shown], novelty)
        if tick >= frames + padding + max(silence - 1, 0) and (guess := spotter.best(novelty)):
            return guess
    raise ModelError("The model's graph has no phrase that can end. Retrain it.")
