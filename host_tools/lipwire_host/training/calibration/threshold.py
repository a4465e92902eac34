"""How much evidence a command needs to fire, in 1/NAT nat."""

import math

import numpy as np

from lipwire.model import Model
from lipwire.model.tables import NAT
from lipwire_host.training.acoustic.fit import WORD_SHARE
from lipwire_host.training.calibration.validation import FoldResult, as_trial, peaks
from lipwire_host.trials import tally

# The strictest threshold, in nats, kept between two shares of the most evidence that a model can give.
STRICTEST_NATS, CERTAINTY_SHARES = 4.35, (0.68, 0.82)
# A long phrase is hard to imitate by chance. From a word's states to a phrase's, it needs this much less.
WORD_AND_PHRASE_STATES, PHRASE_ALLOWANCE_NATS = (18, 45), 1.8
# Unknown words lie at this quantile of the impostors, plus IMPOSTOR_MARGIN_NATS / the number of commands:
# a few commands show little of what other words can look like.
IMPOSTOR_QUANTILE, IMPOSTOR_MARGIN_NATS = 0.9, 7
EXAMPLE_QUANTILE = 0.12


def strictest_threshold(word_states: int) -> float:
    certainty = math.log(word_states / WORD_SHARE)  # log(1 / prior)
    return NAT * float(np.clip(STRICTEST_NATS, *np.multiply(CERTAINTY_SHARES, certainty)))


def impostor_level(impostors: list[int], commands: int) -> float:
    """The evidence that few unknown words reach."""
    if not impostors:
        return math.inf
    return float(np.quantile(impostors, IMPOSTOR_QUANTILE)) + NAT * IMPOSTOR_MARGIN_NATS / commands


def threshold_range(strictest: float, impostors: float, lengths: list[int]) -> tuple[float, float]:
    """The highest and the lowest threshold for commands of these `lengths`, in states.

    Their length and the level of the `impostors` tell about equally well where unknown words lie.
    """
    allowance = np.interp(np.quantile(lengths, 0.25), WORD_AND_PHRASE_STATES, (0, PHRASE_ALLOWANCE_NATS))
    by_length = strictest - NAT * float(allowance)
    level = (by_length + impostors) / 2
    return min(strictest, max(by_length, level)), level


def unknown_accepted(model: Model, impostors: list[int]) -> float | None:
    """The expected share of unknown words that fire, by the rule of succession."""
    reach = model.manifest.threshold - NAT * IMPOSTOR_MARGIN_NATS / len(model.commands) / 2
    return (sum(one >= reach for one in impostors) + 1) / (len(impostors) + 2) if impostors else None


def example_level(model: Model, results: list[FoldResult]) -> float:
    """The evidence that most held-out examples reach. A lower threshold would gain little."""
    own = []
    for result in results:
        guesses = peaks(model, result)
        for said in (model.words_of(label.text) for label in result.labels):
            own += sorted(guess.evidence for guess in guesses if guess.words == said)[-1:]
    return float(np.quantile(own, EXAMPLE_QUANTILE)) if own else math.inf


def choose_threshold(
    model: Model, strictest: float, level: float, results: list[FoldResult], tested_share: float
) -> int:
    """From `strictest` down to `level`, as far as cross-validation has earned.

    A model with none, or whose best guess is wrong for half of the words, keeps the strictest.
    Words beyond the `tested_share`, which have too few examples to hold one out, count as wrong.
    """
    known = tally((as_trial(model, result) for result in results), model.knows).known
    right = [
        (model.words_of(one.nearest.command) or ())[place : place + 1] == (word,) if one.nearest else False
        for one in known
        for place, word in enumerate(model.words_of(one.label.text) or ())
    ]
    earned = max(2 * tested_share * sum(right) / len(right) - 1, 0) if right else 0
    return round(strictest - earned * max(strictest - level, 0))
