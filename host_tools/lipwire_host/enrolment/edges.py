"""Makes the utterances of one word begin and end at the same point of its gesture.

By movement alone, one might take in the closing of the mouth and the next leave it out. So the others
are warped onto each, and it takes the median of where their edges fall.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lipwire.arrays import Doubles

CONTEXT_TICKS, REACH_TICKS = 5, 15
MOST_PEERS = 8
WARP_COST = 0.2


class Utterance(NamedTuple):
    """`features` are unit vectors, one for each tick of its whole take."""

    features: Doubles
    start: int
    stop: int


class Warp(NamedTuple):
    """`cost` is the mean for a tick. `start` and `stop` are where the peer's edges fall."""

    cost: float
    start: int
    stop: int


def agreed_edges(own: Utterance, peers: Sequence[Utterance]) -> tuple[int, int]:
    proposals = [(own.start, own.stop), *(warp(peer, own)[1:] for peer in peers[:MOST_PEERS])]
    start, stop = np.rint(np.median(proposals, axis=0)).astype(int).tolist()
    return start, stop


def warp(peer: Utterance, own: Utterance) -> Warp:
    """Subsequence dynamic time warping, in which a tick of `peer` advances `own` by 0, 1 or 2."""
    pattern = peer.features.take(range(peer.start - CONTEXT_TICKS, peer.stop + CONTEXT_TICKS), 0, mode="clip")
    first = max(own.start - REACH_TICKS, 0)
    distances = 1 - pattern @ own.features[first : own.stop + REACH_TICKS].T
    costs, steps = distances[0], []
    for row in distances[1:]:
        padded = np.append([np.inf, np.inf], costs)
        options = np.stack([costs + WARP_COST, padded[1:-1], padded[:-2] + WARP_COST])
        costs = row + options.min(0)
        steps.append(options.argmin(0))
    path = [int(costs.argmin())]
    for step in reversed(steps):
        path.insert(0, path[0] - int(step[path[0]]))
    return Warp(float(costs.min()) / len(pattern), first + path[CONTEXT_TICKS], first + path[-CONTEXT_TICKS])
