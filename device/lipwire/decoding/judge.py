"""Accept or reject: each utterance gets at most one verdict."""

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

from lipwire.decoding.spotter import Hypothesis
from lipwire.errors import SettingError
from lipwire.events import Command, Reason
from lipwire.model import Model
from lipwire.model.tables import NAT

DEFAULT_SENSITIVITY = 0.5
CONFIDENCE_SLOPE = 0.4 * NAT  # this much more evidence multiplies the odds by e
STOP_DISCOUNT = 0.35  # of the threshold: a missed stop is worse than a needless one


class Verdict(NamedTuple):
    hypothesis: Hypothesis
    refusal: Reason | None


class Thresholds(NamedTuple):
    """The evidence that a phrase needs: the `usual`, unless its words have their `own`."""

    usual: float
    own: Mapping[tuple[int, ...], float]
    stops: frozenset[tuple[int, ...]]


def confidence(model: Model, hypothesis: Hypothesis) -> float:
    """From 0 to 1, and one half at the model's threshold."""
    return 0.5 + 0.5 * math.tanh((hypothesis.evidence - model.manifest.threshold) / (2 * CONFIDENCE_SLOPE))


def as_command(model: Model, hypothesis: Hypothesis, start: float, end: float, emitted: float) -> Command:
    words = [model.commands[word] for word in hypothesis.words]
    slots = model.grammar.slots_of(words) if model.grammar else None
    return Command(" ".join(words), start, end, emitted, confidence(model, hypothesis), slots)


def thresholds(
    model: Model,
    sensitivity: float = DEFAULT_SENSITIVITY,
    sensitivities: Mapping[str, float] | None = None,
    stop_commands: Collection[str] = (),
) -> Thresholds:
    """At sensitivity s a command fires from a confidence of 1 - s."""

    def needed(value: float) -> float:
        if not 0 <= value <= 1:
            raise SettingError(f"A sensitivity of {value} is out of range. Give one from 0 to 1.")
        if value in (0, 1):
            return -math.inf if value else math.inf
        return model.manifest.threshold - round(CONFIDENCE_SLOPE * math.log(value / (1 - value)))

    stops = frozenset(_words_of(model, command) for command in stop_commands)
    discount = round(STOP_DISCOUNT * abs(model.manifest.threshold))
    levels = dict.fromkeys(stops, min(needed(sensitivity), needed(DEFAULT_SENSITIVITY) - discount))
    levels |= {_words_of(model, command): needed(value) for command, value in (sensitivities or {}).items()}
    return Thresholds(needed(sensitivity), levels, stops)


def _words_of(model: Model, command: str) -> tuple[int, ...]:
    if (words := model.words_of(command)) is not None:
        return words
    if model.grammar:
        raise SettingError(f"The model's grammar has no sentence {command!r}. Give a whole sentence of it.")
    raise SettingError(f"The model has no command {command!r}. Use one of: {', '.join(model.commands)}.")


class Judge:
    """Accepts a phrase as soon as it is sure. Reports a rejection once the phrase can no longer fire."""

    def __init__(self, needed: Thresholds) -> None:
        self.needed = needed
        self._fired_until = self._stopped_until = 0
        self._doubted: Verdict | None = None

    def step(self, hypothesis: Hypothesis | None, ticks: int, trusted_from: float = 0) -> list[Verdict]:
        """Take one frame's hypothesis. The picture has been good since tick `trusted_from`."""
        verdicts = []
        if hypothesis and self._is_answered(hypothesis, trusted_from):
            hypothesis = None
        if self._doubted:
            doubted = self._doubted.hypothesis
            if ticks > doubted.deadline or (hypothesis and hypothesis.start >= doubted.end):
                verdicts.append(self._doubted)
                self._doubted = None
        if hypothesis:
            verdict = Verdict(hypothesis, self.refusal(hypothesis, trusted_from))
            if verdict.refusal is None:
                verdicts.append(verdict)
                self._fired_until, self._doubted = hypothesis.end, None
                if hypothesis.words in self.needed.stops:
                    self._stopped_until = hypothesis.end
            elif not self._doubted or hypothesis.evidence > self._doubted.hypothesis.evidence:
                self._doubted = verdict
        return verdicts

    def refusal(self, hypothesis: Hypothesis, trusted_from: float = 0) -> Reason | None:
        if hypothesis.start < trusted_from and hypothesis.words not in self.needed.stops:
            return Reason.BAD_PICTURE
        if hypothesis.decoy:
            return Reason.DECOY
        if hypothesis.evidence < self.needed.own.get(hypothesis.words, self.needed.usual):
            return Reason.UNSURE
        return None

    def _is_answered(self, hypothesis: Hypothesis, trusted_from: float) -> bool:
        """Whether it overlaps a phrase that has fired. A stop still fires after another command."""
        if hypothesis.words in self.needed.stops and not self.refusal(hypothesis, trusted_from):
            return hypothesis.start < self._stopped_until
        return hypothesis.start < self._fired_until
