"""The decoder and sequence training on grammars, against a search that tries every sentence in turn."""

from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest

from lipwire.decoding.viterbi import Decoder
from lipwire.decoding.word_margins import WordMargins
from lipwire.model.tables import JUNCTION, NAT, START
from lipwire_host.training.acoustic.trellis import state_posteriors, trellis_of
from lipwire_host.training.graph.builder import Step, sentence_graph
from lipwire_host.training.recipe import Recipe

CHAINS, REST = [(0, 1), (2, 3), (4, 5)], 6
# One of words 0 and 1, and then any number of 1 and 2, but at least one.
STEPS = [
    Step(source, target, word, CHAINS[word])
    for source, target, word in [(0, 1, 0), (0, 1, 1), (1, 2, 1), (1, 2, 2), (2, 2, 1), (2, 2, 2)]
]
FREE = Recipe(entry_cost=0, stay_cost=0, pause_seconds=1, wait_seconds=0.1)
GRAPH = sentence_graph(STEPS, frozenset([2]), REST, FREE, rate_hz=10)


def cheapest_alignment(words, costs):
    """Rest may follow the first word. Later words run on, since one frame of rest ends the sentence."""
    states = [REST, *CHAINS[words[0]], REST, *(state for word in words[1:] for state in CHAINS[word]), REST]
    best = np.full(len(states), np.inf)
    best[0] = 0
    for frame in costs:
        before = best.copy()
        best[1:] = np.minimum(before[1:], before[:-1])
        best[4] = min(best[4], before[2])
        best += frame[states]
    return best[-1]


@pytest.mark.parametrize("seed", range(20))
def test_the_best_sentence_and_its_lead_are_those_of_an_exhaustive_search(seed):
    costs = np.random.default_rng(seed).integers(0, 9 * NAT, (11, REST + 1), np.int32)
    costs = np.vstack([costs, [[99 * NAT] * REST + [0]] * 12]).astype(np.int32)  # so that every rival ends
    sentences = [
        (first, *later) for n in range(1, 5) for first in (0, 1) for later in product((1, 2), repeat=n)
    ]
    (least, words), (second, _) = sorted((cheapest_alignment(words, costs), words) for words in sentences)[:2]
    decoder = Decoder(GRAPH, REST, len(costs), once=True)
    for frame in costs:
        decoder.advance(frame)
    path = decoder.path_to(decoder.cheapest_final())
    assert (path.words, path.margin) == (words, second - least)
    assert GRAPH.emission[path.nodes[path.word_starts]].tolist() == [CHAINS[word][0] for word in words]


def margins_of(costs):
    decoder, geometry = Decoder(GRAPH, REST, len(costs), once=True), SimpleNamespace(rate_hz=100)
    parts = {"tables": SimpleNamespace(graph=GRAPH), "manifest": SimpleNamespace(geometry=geometry)}
    margins = WordMargins(SimpleNamespace(first_rest=REST, columns=REST + 1, **parts), len(costs))
    for tick, frame in enumerate(costs):
        decoder.advance(frame)
        margins.note(tick, frame)
    path = decoder.path_to(decoder.cheapest_final())
    return path.words, margins.of(path, len(costs))


@pytest.mark.parametrize("seed", range(10))
def test_a_words_margin_is_that_of_the_best_sentence_without_it(seed):
    costs = np.random.default_rng(seed).integers(0, 9 * NAT, (7, REST + 1), np.int32)
    costs = np.vstack([costs, [[99 * NAT] * REST + [0]] * 12]).astype(np.int32)
    sentences = [(first, *later) for n in (1, 2) for first in (0, 1) for later in product((1, 2), repeat=n)]
    totals = {words: cheapest_alignment(words, costs) for words in sentences} | {(): costs[:, REST].sum()}
    words, margins = margins_of(costs)
    for word, margin in zip(words, margins, strict=True):
        without = min(total for others, total in totals.items() if word not in others)
        assert margin == without - min(totals.values()) or words.count(word) > 1


def test_a_word_that_is_said_twice_is_doubted_only_where_it_is_unclear():
    costs = np.full((10, REST + 1), 9 * NAT, np.int32)
    costs[range(10), [0, 1, 4, 5, 4, 5, REST, REST, REST, REST]] = 0
    costs[[4, 5], [2, 3]] = NAT // 2
    assert margins_of(costs) == ((0, 2, 2), (18 * NAT, 18 * NAT, NAT))


def test_state_posteriors_agree_with_a_sum_over_every_path():
    target = np.repeat(np.arange(len(GRAPH.emission), dtype=np.int32), np.diff(GRAPH.first_arc))
    chances, ends = np.random.default_rng(0).uniform(0.2, 1, len(target)), GRAPH.final.astype(bool)
    likelihoods = np.random.default_rng(1).uniform(0.1, 1, (7, REST + 1)).astype(np.float32)

    def paths(node, frame, states, weight):
        if frame == len(likelihoods) and ends[node]:
            yield states, weight
        for arc in np.flatnonzero(GRAPH.source == node):
            state, onward = GRAPH.emission[target[arc]], weight * chances[arc]
            if state == JUNCTION:
                yield from paths(target[arc], frame, states, onward)
            elif frame < len(likelihoods):
                yield from paths(target[arc], frame + 1, (*states, state), onward * likelihoods[frame, state])

    expected = np.zeros(likelihoods.shape)
    for states, weight in paths(START, 0, (), 1.0):
        expected[range(len(states)), states] += weight
    found = state_posteriors(likelihoods, trellis_of(GRAPH, chances, ends))
    assert found == pytest.approx(expected / expected.sum(1, keepdims=True), abs=1e-5)
