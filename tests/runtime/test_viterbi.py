from itertools import product

import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM

from lipwire.decoding.viterbi import COST, UNREACHABLE, Decoder
from lipwire.model.tables import NAT, NO_WORD
from lipwire.scoring.scorer import MAX_COST
from lipwire_host.training.graph.builder import GraphBuilder, command_graph
from lipwire_host.training.recipe import Recipe


def decode(graph, costs, background, horizon=100):
    decoder = Decoder(graph, background, horizon)
    for row in costs.astype(np.int32):
        decoder.advance(row)
    return decoder


def dense_graph(arc_costs):
    """A start that is left at once, then nodes that all reach each other. Every arc carries a word."""
    builder, size = GraphBuilder(), arc_costs.shape[1]
    builder.arc(builder.node(size), 0, 1000)
    for node in range(size):
        builder.node(node, final=True)
    for source, target in product(range(size + 1), range(size)):
        builder.arc(source, target + 1, arc_costs[source, target], target)
    return builder.build()


@pytest.mark.parametrize("seed", range(10))
def test_viterbi_agrees_with_brute_force(seed):
    random = np.random.default_rng(seed)
    arcs, costs = random.integers(0, 9, (4, 3)), random.integers(0, 500, (6, 4))

    def total(path):
        return NAT * arcs[[0, *np.add(path[:-1], 1)], path].sum() + costs[range(6), path].sum()

    decoder = decode(dense_graph(arcs), costs, 3)
    assert decoder.path_to(decoder.cheapest_final()).words == min(product(range(3), repeat=6), key=total)


@pytest.mark.parametrize("seed", range(5))
def test_viterbi_agrees_with_hmmlearn(seed):
    random, hmm = np.random.default_rng(seed), CategoricalHMM(5, n_features=7)
    hmm.startprob_, hmm.transmat_, hmm.emissionprob_ = (
        random.dirichlet(np.ones(n), m) for n, m in ((5, None), (5, 5), (7, 5))
    )
    symbols = random.integers(0, 7, 60)
    costs = np.rint(-10 * NAT * np.log(hmm.emissionprob_.T[symbols]))
    decoder = decode(
        dense_graph(-10 * np.log([hmm.startprob_, *hmm.transmat_])), np.pad(costs, [(0, 0), (0, 1)]), 5
    )
    path = np.array(decoder.path_to(decoder.cheapest_final()).words)
    steps = [hmm.startprob_[path[0]], *hmm.transmat_[path[:-1], path[1:]], *hmm.emissionprob_[path, symbols]]
    assert np.log(steps).sum() == pytest.approx(hmm.decode(symbols[:, None])[0], abs=0.01)  # paths can tie


def test_a_phrase_is_found_with_its_frames_and_its_lead():
    graph = command_graph([range(3), range(3, 6)], 6, Recipe(stay_cost=0), 30)
    said = [6, 6, 3, 4, 4, 5, 6, 6]
    costs = np.full((len(said), 7), 900)
    costs[:, :3] = 200
    costs[range(len(said)), said] = 0
    decoder = decode(graph, costs, 6)
    path = decoder.path_to(decoder.cheapest_final())
    assert (path.words, path.start, path.end, path.margin) == ((1,), 2, 6, 4 * 200)
    assert graph.emission[path.nodes].tolist() == [3, 4, 4, 5]
    assert decode(graph, costs, 6, horizon=5).path_to(decoder.cheapest_final()) is None


def test_costs_stay_bounded_on_an_endless_extreme_stream():
    builder = GraphBuilder()
    for node in range(2):
        builder.arc(builder.node(1 - node, final=bool(node)), node)
    builder.arc(0, 1, 0, NO_WORD)
    # Unchecked, the loser's cost would pass 2**31 after 2**14 of these frames.
    decoder = decode(builder.build(), np.tile([-MAX_COST, MAX_COST], (40_000, 1)), 1)
    assert decoder._tokens[0, COST].tolist() == [UNREACHABLE, 0]
