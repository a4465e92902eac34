"""Where unknown words lie: each command in turn is taken out of the model, and its examples are decoded."""

from dataclasses import replace

import numpy as np

from lipwire.arrays import Int64s
from lipwire.decoding.spotter import best_guess
from lipwire.model import Model
from lipwire.model.tables import MAX_BIAS, Linear
from lipwire.scoring.fusion import new_scorer
from lipwire.scoring.scorer import MAX_COST
from lipwire_host.training.acoustic.fit import Fitter
from lipwire_host.training.parallel import cancellable

MOST_COMMANDS, MOST_EXAMPLES = 30, 5  # more take longer, and tell no more


def without_states(model: Model, states: Int64s) -> Model:
    """The other states share the posterior that these had, as if they had never been learnt."""

    def biased(linear: Linear, bias: int) -> Linear:
        changed = linear.bias.copy()
        changed[states] = bias
        return replace(linear, bias=changed)

    gaussians, network = model.tables.gaussians, model.tables.network
    gaussians = replace(gaussians, precisions=biased(gaussians.precisions, MAX_COST))
    network = network and replace(network, output=biased(network.output, -MAX_BIAS))
    return replace(model, tables=replace(model.tables, gaussians=gaussians, network=network))


def impostor_evidence(fitter: Fitter, model: Model) -> list[int]:
    """For each example, the most evidence that it gives to another command, in 1/NAT nat."""
    corpus, chains, found = fitter.corpus, fitter.alignment.word_states, []
    recorded = sorted({example.words[0] for example in corpus.examples} & set(range(len(model.commands))))
    for word in cancellable(recorded[:: len(recorded) // (MOST_COMMANDS + 1) + 1] if chains[1:] else []):
        shared = np.concatenate([chain for other, chain in enumerate(chains) if other != word])
        masked = without_states(model, np.setdiff1d(chains[word], shared))
        scorer = new_scorer(masked)
        for example in [one for one in corpus.examples if one.words == (word,)][:MOST_EXAMPLES]:
            _, offset, stretch = corpus.stretches[example.stretch]
            frames = slice(offset + stretch.start, offset + stretch.stop)
            guess = best_guess(masked, scorer.score(fitter.stacked(frames)), novelty=0)
            others = [one.evidence for one in (guess, *guess.rivals) if one.words != (word,)]
            found += [max(others)] if others else []
    return found
