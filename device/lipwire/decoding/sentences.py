"""Decides on a grammar's sentences, and on the answer to a question about one."""

from functools import partial
from typing import NamedTuple

import numpy as np

from lipwire.arrays import Int32s
from lipwire.decoding.acceptance import Decision, Hypothesis, Thresholds, Verifier
from lipwire.decoding.endpointer import AFTER_SECONDS, PAUSE_SECONDS, Endpointer, lacks_only_lead, rest_after
from lipwire.decoding.questions import AnswerListener, question_about
from lipwire.decoding.spotter import Spotter
from lipwire.decoding.talk import ONSET_SECONDS
from lipwire.decoding.viterbi import Path
from lipwire.events import Question, Reason
from lipwire.model import Model

QUIET_SECONDS = 0.7  # of rest after talk that was no answer, before the question is given up


class Outcome(NamedTuple):
    """A decision, with the `question` that could mend it, or the one that it `answered`."""

    hypothesis: Hypothesis
    refusal: Reason | None
    question: Question | None = None
    answered: Question | None = None


class SentenceJudge:
    """Its ticks are those of `spotter`, which must be at the start of its stream."""

    def __init__(self, model: Model, spotter: Spotter, needed: Thresholds) -> None:
        self._model, self._spotter, self._rate_hz = model, spotter, model.manifest.geometry.rate_hz
        self.endpointer = Endpointer(model, needed, partial(rest_after, model))
        self._askable: Outcome | None = None
        self._listener: AnswerListener | None = None
        self._answer_by = 0

    @property
    def question(self) -> Question | None:
        return self._listener.question if self._listener else None

    @property
    def is_busy(self) -> bool:
        """Whether ticks are being counted, so that none may be skipped."""
        return self.endpointer.is_holding or self.endpointer.is_counting_rest or self._listener is not None

    def ask(self, question: Question | None, seconds: float) -> None:
        askable, self._listener = self._askable, None
        if question and askable and askable.question == question:
            ticks, needed = self._spotter.ticks, self.endpointer.needed
            self._listener = AnswerListener(self._model, needed, question, askable.hypothesis, ticks)
            self._answer_by = ticks + round(seconds * self._rate_hz)

    def warm_up(self) -> None:
        """Loads the kernel that finds a sentence's unsure words."""
        first = np.zeros(1, np.int32)
        path = Path((0,), first, self._spotter.ticks, first, 0, 0, first, 0)
        self._spotter.unsure_places(Hypothesis(path.words, path.start, path.end, 0, False, 0, path=path))

    def withdraw_offer(self) -> None:
        """Call before each frame: a question cannot be asked later."""
        self._askable = None

    def step(
        self, offered: Hypothesis | None, costs: Int32s, evidence: Int32s, novelty: int, trusted_from: float
    ) -> list[Outcome]:
        """Call after the spotter's step, with what it has `offered`."""
        endpointer = self.endpointer
        endpointer.note(costs)
        outcomes = []
        if self._listener and (answer := self._listener.step(costs, evidence, novelty, trusted_from)):
            outcomes += self._take_answer(self._listener, answer)
        offered = offered or self._paused_stop(novelty)
        decisions = endpointer.step(offered, self._spotter.ticks, trusted_from)
        if (lost := self._spotter.lost(novelty)) and self._is_worth_telling(lost):
            decisions += endpointer.lose(lost)
        if self._listener:
            decisions = [one for one in decisions if self._is_no_answer(self._listener, one)]
            if decisions:
                self._listener = None
            elif reason := self._lapse(self._listener):
                outcomes.append(Outcome(self._listener.sentence, reason, answered=self._listener.question))
                self._listener = None
        return outcomes + list(map(self._with_question, decisions))

    def _paused_stop(self, novelty: int) -> Hypothesis | None:
        """A stop that could go on, as in `stop [pump]`, does not wait for that: other talk would hide it."""
        needed = self.endpointer.needed
        stop = self._spotter.paused_after(needed.stops, round(AFTER_SECONDS * self._rate_hz), novelty)
        return stop if stop and not Verifier(needed).refusal(stop) else None

    def _take_answer(self, listener: AnswerListener, answer: Decision) -> list[Outcome]:
        sentence, refusal = answer
        if refusal is Reason.AMONG_WORDS:  # it may be a word of a whole sentence
            return []
        onset = sentence.start - round(ONSET_SECONDS * self._rate_hz)
        is_stop = sentence.words in self.endpointer.needed.stops
        if self.endpointer.talks_between(listener.first_tick, onset) and not is_stop:
            return []
        self._listener = None
        self.endpointer.defer_to(answer)
        return [Outcome(sentence, refusal, answered=listener.question)]

    def _is_worth_telling(self, lost: Decision) -> bool:
        return lost.refusal is Reason.TOO_LONG or lacks_only_lead(lost.hypothesis, self.endpointer.needed)

    def _is_no_answer(self, listener: AnswerListener, decision: Decision) -> bool:
        """An answer is often a poor match for some sentence, or the beginning of one. That is not told."""
        sentence, refusal = decision
        if refusal is None or refusal is Reason.BAD_PICTURE:
            return True
        is_clear = refusal is not Reason.UNFINISHED and lacks_only_lead(sentence, self.endpointer.needed)
        return is_clear or (sentence.words in self.endpointer.needed.stops and not listener.is_holding)

    def _lapse(self, listener: AnswerListener) -> Reason | None:
        ticks, talked = self._spotter.ticks, self.endpointer.last_talk
        if listener.is_holding and ticks < self._answer_by + PAUSE_SECONDS * self._rate_hz:
            return None
        if ticks > self._answer_by:
            return Reason.NO_ANSWER
        is_quiet = talked is not None and ticks - talked > QUIET_SECONDS * self._rate_hz
        is_over = is_quiet and self._spotter.idle and not self.endpointer.is_holding
        return Reason.NO_ANSWER if is_over else None

    def _with_question(self, decision: Decision) -> Outcome:
        (sentence, refusal), question = decision, None
        if refusal is Reason.UNSURE and lacks_only_lead(sentence, self.endpointer.needed):
            question = question_about(self._model, sentence.words, self._spotter.unsure_places(sentence))
        outcome = Outcome(sentence, refusal, question)
        self._askable = outcome if question else None
        return outcome
