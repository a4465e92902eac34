"""Integer Viterbi over a graph, one frame at a time, with bounded traceback."""

from typing import NamedTuple

import numpy as np

from lipwire.arrays import Int32s, Int64s, exact_kernel
from lipwire.model.tables import JUNCTION, NO_WORD, START, Graph

# Costs are relative to the best node's and never above this, so an endless stream cannot overflow them.
UNREACHABLE = 1 << 28
# A token: its cost, the tick of its first word, a hash of its words, and its lead over the best other words.
COST, BEGAN, PHRASE, LEAD = range(4)
NOWHERE = -1


class Path(NamedTuple):
    """One phrase. `nodes[i]` is the node at tick `start + i`; the rest after the phrase is left out.

    Word k begins at `nodes[word_starts[k]]`. `margin` is how much cheaper the phrase is than any other over
    the same frames, finished or not, and `waited` is how many frames of rest it took to complete.
    """

    words: tuple[int, ...]
    word_starts: Int32s
    start: int
    nodes: Int32s
    margin: int
    waited: int

    @property
    def end(self) -> int:
        return self.start + len(self.nodes)


class Decoder:
    """Columns of costs from `background` on are rest and decoys: a node at rest pays the least of them.

    With `once`, no path returns to the start, so the frames hold exactly one phrase.
    """

    def __init__(self, graph: Graph, background: int, horizon_frames: int, once: bool = False) -> None:
        self._graph, self._background = graph, background
        self._arc_cost = graph.cost.copy()
        if once:
            into_start = slice(graph.first_arc[START], graph.first_arc[START + 1])
            self._arc_cost[into_start][graph.source[into_start] != START] = UNREACHABLE
        # Only at a junction can different words meet, and one of them be forgotten.
        self._words_meet = bool((graph.emission == JUNCTION).any())
        self._trail = np.zeros((horizon_frames, len(graph.emission)), np.int32)
        self._tokens = np.zeros((2, len(graph.emission), 4), np.int64)
        self.reset()

    def reset(self) -> None:
        self.ticks = 0
        self._tokens[:] = 0
        self._tokens[0, START + 1 :, COST] = self._tokens[:, :, LEAD] = UNREACHABLE

    def advance(self, costs: Int32s, recent_frames: int = 0) -> int:
        """Take one frame. Returns the final node that the best path was at within `recent_frames`."""
        graph = self._graph
        self.ticks += 1
        return _advance(
            *(graph.emission, graph.final, graph.first_arc, graph.source, self._arc_cost, graph.word),
            *(costs, self._background, self._tokens, self._trail, self.ticks - 1, recent_frames),
            self._words_meet,
        )

    def cheapest_final(self) -> int:
        finals = np.flatnonzero(self._graph.final)
        costs = self._tokens[self.ticks % 2, finals, COST]
        return int(finals[costs.argmin()]) if costs.min() < UNREACHABLE else NOWHERE

    def path_to(self, final: int) -> Path | None:
        """The best phrase that ends in node `final` now, unless it began beyond the horizon."""
        graph, tokens = self._graph, self._tokens[self.ticks % 2]
        start = int(tokens[final, BEGAN])
        if self.ticks - start > len(self._trail):
            return None
        nodes, words, word_starts, margin, waited = _trace(
            *(graph.emission, graph.final, graph.source, graph.word, self._background, tokens, self._trail),
            self.ticks,
            final,
        )
        return Path(tuple(words.tolist()), word_starts, start, nodes, margin, waited) if len(words) else None


@exact_kernel
def _with_word(phrase: int, word: int) -> int:
    return phrase if word == NO_WORD else (phrase * 2039 + word + 1019) & ((1 << 48) - 1)


@exact_kernel
def _advance(
    emission: Int32s,
    final: Int32s,
    first_arc: Int32s,
    source: Int32s,
    arc_cost: Int32s,
    word: Int32s,
    costs: Int32s,
    background: int,
    tokens: Int64s,
    trail: Int32s,
    tick: int,
    recent_frames: int,
    words_meet: bool,
) -> int:
    # cost[j] = min over arcs i→j of (cost[i] + arc) + emission[j]; a junction takes cost[i] from this frame
    now, taken = (tick + 1) % 2, trail[tick % len(trail)]
    rest, best = costs[background:].min(), START
    for node in range(len(emission)):
        then = now if emission[node] == JUNCTION else 1 - now
        chosen, cheapest = first_arc[node], 4 * UNREACHABLE
        for arc in range(first_arc[node], first_arc[node + 1]):
            cost = tokens[then, source[arc], COST] + arc_cost[arc]
            if cost < cheapest:
                chosen, cheapest = arc, cost
        origin, taken[node] = source[chosen], chosen
        if cheapest >= UNREACHABLE:
            tokens[now, node, COST] = 2 * UNREACHABLE
            continue
        paid = 0 if then == now else rest if emission[node] == background else costs[emission[node]]
        phrase = _with_word(tokens[then, origin, PHRASE], word[chosen])
        if words_meet and node != START:
            lead = UNREACHABLE
            for arc in range(first_arc[node], first_arc[node + 1]):
                behind = tokens[then, source[arc], COST] + arc_cost[arc] - cheapest
                same = _with_word(tokens[then, source[arc], PHRASE], word[arc]) == phrase
                lead = min(lead, behind + tokens[then, source[arc], LEAD] * same)
            tokens[now, node, LEAD] = lead
        tokens[now, node, COST] = cheapest + paid
        tokens[now, node, BEGAN] = tick if origin == START else tokens[then, origin, BEGAN]
        tokens[now, node, PHRASE] = 0 if node == START else phrase
        if cheapest + paid < tokens[now, best, COST]:
            best = node
    floor = tokens[now, best, COST]
    for node in range(len(emission)):
        tokens[now, node, COST] = min(tokens[now, node, COST] - floor, UNREACHABLE)
    for back in range(min(recent_frames, tick + 1, len(trail))):
        taken = trail[(tick - back) % len(trail)]
        while emission[best] == JUNCTION:
            best = source[taken[best]]
        if final[best]:
            return best
        best = source[taken[best]]
    return NOWHERE


@exact_kernel
def _trace(
    emission: Int32s,
    finals: Int32s,
    source: Int32s,
    word: Int32s,
    background: int,
    tokens: Int64s,
    trail: Int32s,
    ticks: int,
    final: int,
) -> tuple[Int32s, Int32s, Int32s, int, int]:
    start = tokens[final, BEGAN]
    nodes, words, word_starts = np.empty((3, ticks - start), np.int32)
    node, length, first_word, waited = final, 0, len(words), 0
    for i in range(len(nodes) - 1, -1, -1):
        taken = trail[(start + i) % len(trail)]
        while emission[node] == JUNCTION:
            node = source[taken[node]]
        nodes[i] = node
        if length == 0 and emission[node] != background:
            length = i + 1
        waited += length == 0 and not finals[node]
        if word[taken[node]] != NO_WORD:
            first_word -= 1
            words[first_word], word_starts[first_word] = word[taken[node]], i
        node = source[taken[node]]
    rival = min(tokens[final, COST] + tokens[final, LEAD], UNREACHABLE)
    for node in range(START + 1, len(emission)):
        if tokens[node, PHRASE] != tokens[final, PHRASE] and tokens[node, BEGAN] < start + length // 2:
            rival = min(rival, tokens[node, COST])
    said = slice(first_word if length else len(words), len(words))
    return nodes[:length], words[said], word_starts[said], rival - tokens[final, COST], waited
