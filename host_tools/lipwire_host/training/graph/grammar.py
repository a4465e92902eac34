"""A grammar's arcs as chains of states, each beside the decoy words that look most like it."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from lipwire.arrays import Doubles, Int64s
from lipwire.model.tables import NO_WORD
from lipwire_host.language.automaton import WordGraph
from lipwire_host.training.data.vocabulary import Vocabulary
from lipwire_host.training.graph.builder import Step

PATH_POINTS = 12
DECOY_NODES = 800  # the less alike decoys are left to the network, which knows their states too


def paths_of(chains: Sequence[Int64s], means: Doubles) -> Doubles:
    """Each chain as a unit vector: the means of its states, brought to one length."""
    picks = [own[np.linspace(0, len(own) - 1, PATH_POINTS).round().astype(int)] for own in chains]
    paths = means[picks].reshape(len(chains), -1)
    return np.asarray(paths / (np.linalg.norm(paths, axis=1, keepdims=True) + 1e-9), np.float64)


def grammar_steps(
    grammar: WordGraph, vocabulary: Vocabulary, chains: list[Int64s], means: Doubles
) -> list[Step]:
    leaving = defaultdict[int, list[Step]](list)
    for source, text, target in grammar.arcs:
        (word,) = vocabulary.numbers(text)
        leaving[source].append(Step(source, target, word, chains[word]))
    paths, first_other = paths_of(chains, means), len(vocabulary.commands)
    distances = cdist(paths[first_other:], paths[:first_other])
    rivals = []
    for steps in leaving.values():
        near = distances[:, [step.word for step in steps]]
        rivals += [(row.min(), other, steps[row.argmin()]) for other, row in enumerate(near, first_other)]
    found, nodes = [step for steps in leaving.values() for step in steps], 0
    for _, other, step in sorted(rivals, key=lambda rival: rival[0]):
        if (nodes := nodes + len(chains[other])) > DECOY_NODES:
            break
        found.append(step._replace(word=NO_WORD - 1 - step.word, chain=chains[other]))
    return found
