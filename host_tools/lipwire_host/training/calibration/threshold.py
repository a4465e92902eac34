"""How much evidence a command needs to fire, and how clear a lead a sentence needs."""

import math

import numpy as np

from lipwire.model import Model
from lipwire.model.tables import NAT
from lipwire_host.training.acoustic.fit import WORD_SHARE
from lipwire_host.training.calibration.validation import FoldResult, as_trial, peaks
from lipwire_host.trials import tally

# Look-alike unknown words seldom get more than ENOUGH, in nats. Few commands, or hard ones, cannot
# reach it, and very many get far more: so it is held between two shares of what examples usually get.
ENOUGH, LEAST_SHARE, MOST_SHARE = 4.35, 0.75, 0.87
# With one example of each, none can be held out, and new utterances get less.
ENOUGH_FROM_ONE, SHARE_OF_CERTAINTY = 3.55, 0.68
# A model of few examples is sure of sentences that it has got wrong. If over ALARMING_SHARE of the held-out
# ones that fire are wrong, their lead is raised from USUAL_LEAD, in nats, until BEARABLE_SHARE are.
USUAL_LEAD, LEAD_STEP, MOST_LEAD_STEPS = 2.5, 1.15, 40
ALARMING_SHARE, BEARABLE_SHARE, FEWEST_WRONG = 0.22, 0.1, 3


def choose_lead(model: Model, heard: list[FoldResult]) -> int:
    """In 1/NAT nat. `model` has its threshold."""
    for step in range(MOST_LEAD_STEPS):
        lead = round(NAT * USUAL_LEAD * LEAD_STEP**step)
        wary = model.amended(sure_lead=lead)
        counts = tally((as_trial(wary, stretch) for stretch in heard), model.knows)
        wrong = counts.wrong
        share = wrong / max(wrong + counts.right, 1)
        if share <= BEARABLE_SHARE or (not step and (share <= ALARMING_SHARE or wrong < FEWEST_WRONG)):
            break
    return lead


def choose_threshold(model: Model, word_states: int, heard: list[FoldResult]) -> int:
    """In 1/NAT nat."""
    if own := _own_evidence(model, heard):
        usual = max(float(np.median(own)), NAT)
        return round(min(max(NAT * ENOUGH, LEAST_SHARE * usual), MOST_SHARE * usual))
    return round(NAT * min(ENOUGH_FROM_ONE, SHARE_OF_CERTAINTY * math.log(word_states / WORD_SHARE)))


def _own_evidence(model: Model, heard: list[FoldResult]) -> list[int]:
    found = []
    for stretch in heard:
        guesses = peaks(model, stretch)
        for label in stretch.labels:
            said = model.words_of(label.text)
            own = [guess.evidence for guess in guesses if guess.words == said]
            found += [max(own)] if own else []
    return found
