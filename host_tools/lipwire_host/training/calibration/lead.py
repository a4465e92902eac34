"""The lead over every other sentence that a sentence needs, so that all its words are likely to be right.

The log odds that a held-out guess is right rise linearly with its lead (Platt scaling). How steeply
depends on the model: one of few examples is often far ahead with a wrong word.
"""

import numpy as np
from scipy.special import expit, logit, logsumexp

from lipwire.model import Model
from lipwire.model.tables import NAT
from lipwire_host.training.calibration.validation import FoldResult, peaks

SURE_CHANCE = 0.85  # of the least sure sentence that fires; most are far surer
TIED_CHANCES = np.linspace(0.2, 0.5, 7)  # with no lead; the more rivals there are, the lower
MISLABELLED_SHARE = 0.01  # of examples, whose guess is wrong whatever its lead
# In nats: the leads that are tried, and a log-normal prior, which decides where few were held out.
LEADS, USUAL_LEAD, LOG_SPREAD = np.geomspace(2.5, 60, 200), 5.0, 0.7


def choose_lead(model: Model, results: list[FoldResult]) -> int:
    """In 1/NAT nat: the likeliest lead at which a sentence has the `SURE_CHANCE` of being right."""
    guesses = [
        (guess.margin / NAT, any(model.words_of(label.text) == guess.words for label in result.labels))
        for result in results
        if all(model.knows(label.text) for label in result.labels)
        for guess in peaks(model, result)
        if not guess.decoy and guess.evidence >= model.manifest.threshold
    ]
    margins, right = np.reshape(guesses, (-1, 2)).T
    tied = logit(TIED_CHANCES)[:, None, None]
    log_odds = tied + (logit(SURE_CHANCE) - tied) * margins.clip(0) / LEADS[:, None]
    chances = (1 - MISLABELLED_SHARE) * expit(log_odds)  # shape (tied chances, leads, guesses)
    log_likelihoods = logsumexp(np.log(np.where(right, chances, 1 - chances)).sum(2), axis=0)
    log_priors = -0.5 * (np.log(LEADS / USUAL_LEAD) / LOG_SPREAD) ** 2
    return round(NAT * float(LEADS[(log_likelihoods + log_priors).argmax()]))
