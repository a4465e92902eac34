"""Splits a signal of activity into a known number of bursts, by a semi-Markov Viterbi search.

Lips often keep moving between words, so no threshold separates them. The count and the rhythm do.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lipwire.arrays import Doubles, Int64s
from lipwire_host.recordings.rate import RATE_HZ

SHORTEST_WORD_TICKS, LONGEST_WORD_TICKS = round(0.2 * RATE_HZ), 4 * RATE_HZ
SHORTEST_PAUSE_TICKS, LONGEST_PAUSE_TICKS = round(0.13 * RATE_HZ), 20 * RATE_HZ
WORD_STIFFNESS, PAUSE_STIFFNESS = 8.0, 5.0
SPREAD = 0.4  # of the logarithm of a length
FIRST_WORD_SHARES = (0.35, 0.6)  # of the time from one word to the next
ROUNDS = 3


class Split(NamedTuple):
    """`bursts` has shape (count, 2): the first tick of each, and the one after its last."""

    score: float
    bursts: Int64s


def split(activity: Doubles, count: int) -> Split:
    """`activity` is positive where a word is likelier than a pause, and of about unit size."""
    active = np.flatnonzero(activity > 0)
    period = (active[-1] - active[0] + 1 if active.size else len(activity)) / count
    splits = []
    for share in FIRST_WORD_SHARES:
        word, pause = share * period, (1 - share) * period
        for _ in range(ROUNDS):
            found = _search(activity, count, word, pause)
            lengths = np.diff(found.bursts.ravel())
            word, pause = np.median(lengths[::2]), np.median(lengths[1::2]) if count > 1 else pause
        splits.append(found)
    return max(splits, key=lambda found: found.score)


def _costs(usual: float, shortest: int, longest: int, stiffness: float) -> Doubles:
    """For lengths from `longest` down to 0. The tails are heavy: people hesitate."""
    lengths = np.arange(longest, -1, -1)
    surprise = np.log(np.maximum(lengths, 1) / usual) / SPREAD
    return np.where(lengths < shortest, np.inf, stiffness * np.log1p(surprise**2 / 2))


def _extend(scores: Doubles, costs: Doubles) -> tuple[Doubles, Int64s]:
    # best[t] = max over lengths d of scores[t - d] - cost(d)
    reach = len(costs) - 1
    options = sliding_window_view(np.pad(scores, (reach, 0), constant_values=-np.inf), reach + 1) - costs
    return options.max(1), np.arange(len(scores)) - reach + options.argmax(1)


def _search(activity: Doubles, count: int, word: float, pause: float) -> Split:
    total = np.append(0, activity.cumsum())
    word_costs = _costs(word, SHORTEST_WORD_TICKS, LONGEST_WORD_TICKS, WORD_STIFFNESS)
    pause_costs = _costs(pause, SHORTEST_PAUSE_TICKS, LONGEST_PAUSE_TICKS, PAUSE_STIFFNESS)
    starts, origins = np.zeros(len(total)), []
    for _ in range(count):
        ends, began = _extend(starts - total, word_costs)
        ends += total
        starts, rested = _extend(ends, pause_costs)
        origins += [began, rested]
    edges = [int(ends.argmax())]
    for origin in reversed(origins[:-1]):
        edges.append(int(origin[edges[-1]]))
    return Split(float(ends.max()), np.reshape(edges[::-1], (count, 2)))
