"""Boyen-Koller inference against exact inference, and two chains as one graph."""

from itertools import product

import numpy as np
import pytest
from hmmlearn import _hmmc
from scipy.special import softmax

from lipwire.model.tables import NAT
from lipwire_host.training.audio.boyen_koller import expect
from lipwire_host.training.audio.coupling import LAGS, MAX_LAG
from lipwire_host.training.audio.product import coupled_graph, late_graph
from lipwire_host.training.graph.builder import command_graph
from lipwire_host.training.recipe import Recipe

STATES, FRAMES = 6, 11


def exact(likelihoods, transitions, max_lag):
    """hmmlearn's forward-backward on the product of the two chains."""
    step = np.zeros((STATES,) * 4)
    for i, j, a, v in product(range(STATES), range(STATES), range(3), range(3)):
        if i + a < STATES and j + v < STATES:
            step[i, j, i + a, j + v] = transitions[0, i, j, a] * transitions[1, i, j, v]
    step, start = step.reshape(STATES**2, -1), np.eye(STATES**2)[0]
    near = abs(np.subtract.outer(range(STATES), range(STATES))) <= max_lag
    joint = (likelihoods[0, :, :, None] * likelihoods[1, :, None] * near).reshape(FRAMES, -1)
    joint[-1, :-1] = 0
    with np.errstate(divide="ignore"):
        logs = np.log(joint)
    total, forward = _hmmc.forward_log(start, step, logs)
    backward = _hmmc.backward_log(start, step, logs)
    pairs = softmax(forward + backward, axis=1).reshape(FRAMES, STATES, STATES)
    arcs = np.exp(_hmmc.compute_log_xi_sum(forward, step, backward, logs)).reshape((STATES,) * 4)
    moves = np.zeros(transitions.shape)
    for i, j, a, v in np.argwhere(arcs):
        moves[0, i, j, a - i] += arcs[i, j, a, v]
        moves[1, i, j, v - j] += arcs[i, j, a, v]
    return np.stack([pairs.sum(2), pairs.sum(1)]), moves, total


def observed(random):
    off = (
        np.linspace(0, STATES - 1, FRAMES)[:, None]
        + random.normal(0, 0.6, (2, FRAMES, 1))
        - np.arange(STATES)
    )
    return np.exp(-(off**2))


@pytest.mark.parametrize("seed", range(5))
def test_boyen_koller_is_exact_for_independent_chains(seed):
    random = np.random.default_rng(seed)
    own = random.dirichlet([3, 3, 1], (2, STATES))
    transitions = np.stack(np.broadcast_arrays(own[0, :, None], own[1, None]))
    for found, wanted in zip(
        expect(seen := observed(random), transitions, STATES), exact(seen, transitions, STATES), strict=True
    ):
        np.testing.assert_allclose(found, wanted, atol=1e-9)


@pytest.mark.parametrize("max_lag", [1, STATES])
def test_boyen_koller_is_near_exact_for_coupled_chains(max_lag):
    random, errors = np.random.default_rng(0), []
    for _ in range(20):
        seen, transitions = observed(random), random.dirichlet([3, 3, 1], (2, STATES, STATES))
        found, (occupancy, moves, total) = (
            expect(seen, transitions, max_lag),
            exact(seen, transitions, max_lag),
        )
        np.testing.assert_allclose(found.occupancy.sum(2), 1)
        off = (
            abs(found.occupancy - occupancy).sum(2).mean() / 2,
            abs(found.moves - moves).sum() / moves.sum() / 2,
        )
        errors.append([*off, abs(found.log_likelihood - total)])
    assert (np.mean(errors, axis=0) < [0.03, 0.07, 0.15]).all(), np.mean(errors, axis=0)


def test_em_by_boyen_koller_raises_the_exact_likelihood():
    random = np.random.default_rng(1)
    words, transitions = [observed(random) for _ in range(12)], np.full((2, STATES, STATES, 3), 1 / 3)
    totals = []
    for _ in range(4):
        totals.append(sum(exact(word, transitions, 1)[2] for word in words))
        counts = sum(expect(word, transitions, 1).moves for word in words) + 1e-6
        transitions = counts / counts.sum(-1, keepdims=True)
    assert (np.diff(totals) > 0).all()
    assert totals[-1] > totals[0] + 10


def test_a_word_too_short_for_its_states_counts_for_nothing():
    found = expect(np.ones((2, 2, STATES)), np.full((2, STATES, STATES, 3), 1 / 3), 1)
    assert found.log_likelihood == -np.inf
    assert not found.moves.any()


def cheapest(graph, costs):
    """Plain Viterbi from the first node of the graph's one word to its last."""
    inside = np.flatnonzero(graph.emission < costs.shape[1])
    arcs = np.full((len(graph.emission),) * 2, np.inf)
    arcs[graph.source, np.repeat(range(len(arcs)), np.diff(graph.first_arc))] = graph.cost
    arcs, paid = arcs[np.ix_(inside, inside)], costs[:, graph.emission[inside]]
    best = np.where(inside == inside[0], paid[0], np.inf)
    for frame in paid[1:]:
        best = (best[:, None] + arcs).min(0) + frame
    return best[-1]


def test_a_late_word_costs_the_mean_of_two_separate_searches():
    graph = command_graph([range(STATES)], STATES, Recipe(), 30)
    sound, lips = np.random.default_rng(0).uniform(0, 5 * NAT, (2, FRAMES, STATES))
    late, pairs = late_graph(graph, STATES)
    both = cheapest(late, (sound[:, pairs[:, 0]] + lips[:, pairs[:, 1]]) / 2)
    assert both == pytest.approx((cheapest(graph, sound) + cheapest(graph, lips)) / 2)


def test_coupled_chains_stay_near_and_cost_the_lips_alone_no_more():
    graph = command_graph([range(STATES)], STATES, Recipe(), 30)
    random = np.random.default_rng(0)
    coupled, pairs = coupled_graph(graph, STATES, random.dirichlet([3, 3, 1], (2, STATES, LAGS)))
    assert set(pairs[:, 0] - pairs[:, 1]) == set(range(-MAX_LAG, MAX_LAG + 1))
    lips = random.uniform(0, 5 * NAT, (FRAMES, STATES))
    assert cheapest(coupled, lips[:, pairs[:, 1]]) <= cheapest(graph, lips) < np.inf
