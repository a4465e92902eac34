"""The decoder's graph for a list of commands, and for a grammar."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lipwire.arrays import Int64s
from lipwire.model.tables import JUNCTION, NAT, NO_WORD, START, Graph
from lipwire_host.training.recipe import Recipe

# Closed lips at either end of a word look like rest. Staying there costs more, or they would absorb pauses.
EDGE_STATES, EDGE_STAY = 2, 3
FULL_WEIGHT = 42
# The weight of evidence rises over this share of a word, but so many states at most, and falls at its end.
RAMP_SHARE, MOST_RAMP_STATES, FADE_STATES = 0.8, 14, 2
BREAK_COST = 10.0  # in nats, for giving up a sentence that is under way

Chain = Sequence[int] | Int64s


class Step(NamedTuple):
    """An arc of a grammar: its `chain` of states, and the `word` that the decoder reports for them."""

    source: int
    target: int
    word: int
    chain: Chain


class GraphBuilder:
    def __init__(self) -> None:
        self._nodes: list[tuple[int, int, int]] = []
        self._arcs: list[tuple[int, int, int, int]] = []

    def node(self, emission: int, weight: int = 0, final: bool = False) -> int:
        self._nodes.append((emission, weight, final))
        return len(self._nodes) - 1

    def arc(self, source: int, target: int, cost: float = 0, word: int = NO_WORD) -> None:
        self._arcs.append((target, source, round(cost * NAT), word))

    def word(self, states: Chain, recipe: Recipe) -> tuple[int, int]:
        """A chain from left to right. Returns its first and last node."""
        weights = _evidence_weights(len(states))
        chain = [self.node(state, weight) for state, weight in zip(states, weights, strict=True)]
        for i, node in enumerate(chain):
            at_edge = not EDGE_STATES <= i < len(chain) - EDGE_STATES
            self.arc(node, node, recipe.stay_cost * (EDGE_STAY if at_edge else 1))
            if i >= 1:
                self.arc(chain[i - 1], node)
            if i >= 2 and recipe.skip_cost is not None:
                self.arc(chain[i - 2], node, recipe.skip_cost)
        return chain[0], chain[-1]

    def pause(self, after: int, rest: int, frames: int, final: bool) -> list[int]:
        """So many frames of rest. A `final` pause then completes the phrase, and leads to the start."""
        nodes = [self.node(rest, final=final and left == 1) for left in range(max(frames, 1), 0, -1)]
        for before, node in zip([after, *nodes], nodes, strict=False):
            self.arc(before, node)
        if final:
            self.arc(nodes[-1], nodes[-1])
            self.arc(nodes[-1], START)
        return nodes

    def junction(self, sources: Sequence[int]) -> int:
        joined = self.node(JUNCTION)
        for source in sources:
            self.arc(source, joined)
        return joined

    def build(self) -> Graph:
        return Graph.of(self._nodes, self._arcs)


def _evidence_weights(states: int) -> list[int]:
    """A word's first states mostly see what came before it, and its last ones what follows."""
    places, ramp = np.arange(states), min(MOST_RAMP_STATES, RAMP_SHARE * states)
    shares = np.minimum(places / ramp, 1) * np.minimum((states - places) / (FADE_STATES + 1), 1)
    return [round(FULL_WEIGHT * share) for share in shares] if states > 1 else [FULL_WEIGHT]


def command_graph(chains: Sequence[Chain], rest: int, recipe: Recipe, rate_hz: int) -> Graph:
    """Rest, then any one command from left to right, then a moment of rest, and round again."""
    graph = GraphBuilder()
    graph.arc(graph.node(rest), START)
    for word, chain in enumerate(chains):
        first, last = graph.word(chain, recipe)
        graph.arc(START, first, recipe.entry_cost, word)
        graph.pause(last, rest, round(recipe.hold_seconds * rate_hz), final=True)
    return graph.build()


def sentence_graph(
    steps: Sequence[Step],
    finals: frozenset[int],
    rest: int,
    recipe: Recipe,
    rate_hz: int,
    breakable: bool = False,
) -> Graph:
    """Rest, then a walk over `steps` from state 0 to a final one, with pauses between words at will.

    A `breakable` walk may be given up after any word, so that another sentence can begin at once.
    """
    graph = GraphBuilder()
    graph.arc(graph.node(rest), START)
    # Steps with the same word into the same state share their nodes.
    chains = {(step.target, step.word, tuple(step.chain)) for step in steps}
    words = {key: graph.word(key[2], recipe) for key in sorted(chains)}
    ends: Mapping[int, list[int]] = defaultdict(list)
    for (target, _, _), (_, last) in words.items():
        ends[target].append(last)
    going_on, onward = {step.source for step in steps}, {}
    for state, lasts in ends.items():
        ended = graph.junction(lasts)
        if state not in going_on:
            graph.pause(ended, rest, round(recipe.hold_seconds * rate_hz), final=True)
            continue
        final = state in finals
        frames = round((recipe.wait_seconds if final else recipe.pause_seconds) * rate_hz)
        onward[state] = graph.junction([ended, *graph.pause(ended, rest, frames, final)[:-1]])
        if breakable:
            graph.arc(onward[state], START, BREAK_COST)
    for step in steps:
        first = words[step.target, step.word, tuple(step.chain)][0]
        if step.source == 0:
            graph.arc(START, first, recipe.entry_cost, step.word)
        if step.source in onward:
            graph.arc(onward[step.source], first, word=step.word)
    return graph.build()
