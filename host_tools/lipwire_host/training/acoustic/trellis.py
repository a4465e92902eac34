"""Forward-backward over a decoder's graph, for sequence training.

Nearly all arcs stay in a node, step to the next or skip one. Those form three diagonals of the transition
matrix, whose loops vectorise. Only the few others are followed one by one.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lipwire.arrays import Doubles, Flags, Floats, image_kernel
from lipwire.model.tables import JUNCTION, START, Graph

DIAGONALS = 3
Places = NDArray[np.uint32]  # unsigned, so that numba does not check each for a count from the end


class Arcs(NamedTuple):
    source: Places
    target: Places
    chances: Doubles


class Trellis(NamedTuple):
    """`diagonals[k, j]` is the chance of the arc from node j - k to node j."""

    states: Places  # that each node pays for
    emits: Doubles  # 0 for a junction, and otherwise 1
    ends: Doubles
    diagonals: Doubles
    jumps: Arcs  # the other arcs that take a frame
    joins: Arcs  # into junctions, which take none; in the order of their targets


def trellis_of(graph: Graph, chances: Doubles, ends: Flags) -> Trellis:
    """Each arc has one of the `chances`. A path may stop in the nodes that are `ends`."""
    source, target, emits = graph.source, graph.target, graph.emission != JUNCTION
    reach = target - source
    near = emits[target] & (reach >= 0) & (reach < DIAGONALS)
    diagonals = np.zeros((DIAGONALS, len(emits)))
    np.add.at(diagonals, (reach[near], target[near]), chances[near])
    jumps, joins = (
        Arcs(source[own].astype(np.uint32), target[own].astype(np.uint32), chances[own])
        for own in (emits[target] & ~near, ~emits[target])
    )
    states = np.where(emits, graph.emission, 0).astype(np.uint32)
    return Trellis(states, emits.astype(float), ends.astype(float), diagonals, jumps, joins)


@image_kernel
def state_posteriors(likelihoods: Floats, trellis: Trellis) -> Floats:
    """Shape (frames, states), from the start of the graph to its ends. All zeros if no path gets there."""
    states, emits, ends, diagonals, jumps, joins = trellis
    frames, nodes = len(likelihoods), len(states)
    forward, scales, paid = np.empty((frames + 1, nodes)), np.ones(frames), np.empty(nodes)
    forward[0] = 0
    forward[0, START] = 1
    # forward[t + 1, j] = sum over arcs i→j of forward[t, i] * chance * likelihoods[t, state of j]
    for t in range(frames):
        before, now = forward[t], forward[t + 1]
        now[:] = 0
        for k in range(DIAGONALS):
            _add_products(now[k:], before, diagonals[k, k:])
        _pass_on(before, jumps.source, now, jumps.target, jumps.chances)
        for j in range(nodes):
            now[j] *= likelihoods[t, states[j]]
        _pass_on(now, joins.source, now, joins.target, joins.chances)
        total = 1e-300
        for j in range(nodes):
            total += now[j]
        scale = scales[t] = 1 / total
        for j in range(nodes):
            now[j] *= scale
    posteriors, total = np.zeros_like(likelihoods), 0.0
    for j in range(nodes):
        total += forward[frames, j] * ends[j]
    if total <= 1e-100:
        return posteriors
    backward, shares, every = ends / total, np.empty(likelihoods.shape[1]), np.arange(nodes).astype(np.uint32)
    for t in range(frames - 1, -1, -1):
        for arc in range(len(joins.source) - 1, -1, -1):
            backward[joins.source[arc]] += backward[joins.target[arc]] * joins.chances[arc]
        for j in range(nodes):
            paid[j] = backward[j] * emits[j]
        shares[:] = 0
        _pass_on(forward[t + 1], every, shares, states, paid)
        for state in range(len(shares)):
            posteriors[t, state] = shares[state]
        for j in range(nodes):
            paid[j] *= likelihoods[t, states[j]] * scales[t]
        backward[:] = 0
        for k in range(DIAGONALS):
            _add_products(backward[: nodes - k], paid[k:], diagonals[k, k:])
        _pass_on(paid, jumps.target, backward, jumps.source, jumps.chances)
    return posteriors


@image_kernel
def _pass_on(values: Doubles, source: Places, sums: Doubles, target: Places, weights: Doubles) -> None:
    """sums[target] += values[source] * weights, in order. Each run of one target is added up first."""
    total, last = 0.0, np.uint32(0)
    for i in range(len(source)):
        if target[i] != last:
            sums[last] += total
            total, last = 0.0, target[i]
        total += values[source[i]] * weights[i]
    sums[last] += total


@image_kernel
def _add_products(sums: Doubles, first: Doubles, second: Doubles) -> None:
    for i in range(len(sums)):
        sums[i] += first[i] * second[i]
