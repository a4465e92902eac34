"""Approximate forward-backward for two coupled left-right chains (Boyen and Koller, 1998)."""

from typing import NamedTuple

import numpy as np

from lipwire.arrays import Doubles, exact_kernel

MOVES = 3  # stay, step, skip
SOUND, LIPS = range(2)


class Expected(NamedTuple):
    """`occupancy[chain, frame, state]`, and `moves[chain, i, j, move]`, made from the pair of states (i, j).

    Both are zero, and the log likelihood is minus infinity, where no path fits the frames.
    """

    occupancy: Doubles
    moves: Doubles
    log_likelihood: float


@exact_kernel
def expect(likelihoods: Doubles, transitions: Doubles, max_lag: int) -> Expected:
    """Both chains run from their first state to their last, never more than `max_lag` states apart.

    `likelihoods` is shaped like `occupancy`. `transitions`, shaped like `moves`, holds the chance of a
    chain's move given the previous states of both.
    """
    _, frames, states = likelihoods.shape
    belief, smoothed = np.zeros(likelihoods.shape), np.zeros(likelihoods.shape)
    moves = np.zeros(transitions.shape)
    predicted = np.zeros((frames, states, states))
    predicted[0, 0, 0], log_likelihood = 1.0, 0.0
    # Forward: one exact step from the product of the marginals, of which only the marginals are kept.
    for t in range(frames):
        for i in range(states if t else 0):
            for j in range(states):
                before = belief[SOUND, t - 1, i] * belief[LIPS, t - 1, j]
                for a in range(min(MOVES, states - i)):
                    for v in range(min(MOVES, states - j)):
                        chance = transitions[SOUND, i, j, a] * transitions[LIPS, i, j, v]
                        predicted[t, i + a, j + v] += before * chance
        for i in range(states):
            for j in range(states):
                if abs(i - j) <= max_lag and (t < frames - 1 or i == j == states - 1):
                    joint = predicted[t, i, j] * likelihoods[SOUND, t, i] * likelihoods[LIPS, t, j]
                    belief[SOUND, t, i] += joint
                    belief[LIPS, t, j] += joint
        total = belief[SOUND, t].sum()
        if total < 1e-250:
            return Expected(smoothed, moves, -np.inf)
        belief[:, t] /= total
        log_likelihood += np.log(total)
    # Backward: P(pair at t | pair at t + 1, frames up to t), weighed by the smoothed marginals at t + 1.
    smoothed[:, -1] = belief[:, -1]
    for t in range(frames - 2, -1, -1):
        made = np.zeros(moves.shape)
        for i in range(states):
            for j in range(states):
                before = belief[SOUND, t, i] * belief[LIPS, t, j]
                for a in range(min(MOVES, states - i)):
                    for v in range(min(MOVES, states - j)):
                        reached = predicted[t + 1, i + a, j + v]
                        if reached > 0 and abs(i + a - j - v) <= max_lag:
                            share = (
                                before * transitions[SOUND, i, j, a] * transitions[LIPS, i, j, v] / reached
                            )
                            share *= smoothed[SOUND, t + 1, i + a] * smoothed[LIPS, t + 1, j + v]
                            made[SOUND, i, j, a] += share
                            made[LIPS, i, j, v] += share
                            smoothed[SOUND, t, i] += share
                            smoothed[LIPS, t, j] += share
        total = smoothed[SOUND, t].sum()
        smoothed[:, t] /= total
        moves += made / total
    return Expected(smoothed, moves, log_likelihood)
