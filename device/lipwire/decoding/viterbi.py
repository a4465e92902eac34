"""Integer Viterbi over a graph, one frame at a time, with bounded traceback."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from lipwire.arrays import Int32s, exact_kernel, inner_kernel
from lipwire.model.grammar import MAX_WORDS
from lipwire.model.tables import JUNCTION, NO_WORD, START, Graph

# Costs are relative to the best node's and never above this, so an endless stream cannot overflow them.
UNREACHABLE = 1 << 28
# A token: its cost, the tick of its first word, a hash of its words, and its lead over the best other words.
COST, BEGAN, PHRASE, LEAD = range(4)
NOWHERE = -1
HASH_SPAN = 0x7FFFFFFF
LOOK_AHEAD_FRAMES = 12
TICK_SPAN = 1 << 31  # ticks are stored modulo this, which is over two years


class Path(NamedTuple):
    """One phrase. `nodes[i]` is the node at tick `start + i`; the rest after the phrase is left out.

    Word k begins at `nodes[word_starts[k]]`. `margin` is how much cheaper the phrase is than any other over
    the same frames, finished or not, and `waited` is how many frames of rest it took to complete.
    `states` are the nodes' emissions, and `final` is the node that it was traced back from.
    """

    words: tuple[int, ...]
    word_starts: Int32s
    start: int
    nodes: Int32s
    margin: int
    waited: int
    states: Int32s
    final: int

    @property
    def end(self) -> int:
        return self.start + len(self.nodes)


class Decoder:
    """Columns of costs from `background` on are rest and decoys: a node at rest pays the least of them.

    With `once`, no path returns to the start, so the frames hold exactly one phrase.
    """

    def __init__(self, graph: Graph, background: int, horizon_frames: int, once: bool = False) -> None:
        self._graph, self._background = graph, background
        arc_cost = graph.cost.copy()
        if once:
            into_start = slice(graph.first_arc[START], graph.first_arc[START + 1])
            arc_cost[into_start][graph.source[into_start] != START] = UNREACHABLE
        # Only at a junction can different words meet, and one of them be forgotten.
        words_meet = bool((graph.emission == JUNCTION).any())
        near_costs, near_arcs, others = _chain_arcs(graph, arc_cost)
        if words_meet:
            others = np.arange(len(graph.emission), dtype=np.int32)
        arcs = graph.first_arc, graph.source, arc_cost, graph.word
        self._layout = (graph.emission, graph.final, *arcs, near_costs, near_arcs, others, words_meet)
        self._trail = np.zeros((horizon_frames, len(graph.emission)), np.int32)
        self._tokens = np.zeros((2, 4, len(graph.emission)), np.int32)
        self.reset()

    def reset(self) -> None:
        self.ticks = 0
        self._tokens[:] = 0
        self._tokens[0, COST, START + 1 :] = self._tokens[:, LEAD] = UNREACHABLE

    def advance(self, costs: Int32s, recent_frames: int = 0) -> int:
        """Take one frame. Returns the final node that the best path was at within `recent_frames`."""
        self.ticks += 1
        return _advance(
            *self._layout, costs, self._background, self._tokens, self._trail, self.ticks - 1, recent_frames
        )

    @property
    def at_start(self) -> bool:
        """Whether the best path has no word under way."""
        return not self._tokens[self.ticks % 2, COST, START]

    @property
    def best_node(self) -> int:
        return int(self._tokens[self.ticks % 2, COST].argmin())

    def frames_to_final(self, beam: int) -> int:
        """The fewest frames in which a path within `beam` of the best can end, up to the look-ahead."""
        return int(self._distances[self._tokens[self.ticks % 2, COST] <= beam].min())

    @cached_property
    def _distances(self) -> Int32s:
        graph, target = self._graph, self._graph.target
        distances = np.where(graph.final, 0, LOOK_AHEAD_FRAMES).astype(np.int32)
        frames = graph.emission[target] != JUNCTION
        for _ in range(2 * LOOK_AHEAD_FRAMES):  # Bellman-Ford; every second arc may enter a junction
            np.minimum.at(distances, graph.source, distances[target] + frames)
        distances[graph.final == 1] = LOOK_AHEAD_FRAMES  # those have arrived, and linger
        return distances

    def reached_finals(self) -> list[int]:
        """The final nodes that any path is at, cheapest first."""
        costs = self._tokens[self.ticks % 2, COST]
        finals = np.flatnonzero(self._graph.final & (costs < UNREACHABLE))
        return [int(node) for node in finals[costs[finals].argsort(kind="stable")]]

    def cheapest_final(self) -> int:
        return next(iter(self.reached_finals()), NOWHERE)

    def path_to(self, final: int) -> Path | None:
        """The best phrase that ends in node `final` now, unless it began beyond the horizon."""
        frames = self._frames_to(final)
        return self._traced(final, frames) if frames <= len(self._trail) else None

    def tail_to(self, final: int) -> Path | None:
        """What the horizon holds of that phrase, if it did begin beyond it."""
        return self._traced(final, len(self._trail)) if self._frames_to(final) > len(self._trail) else None

    def start_of(self, final: int) -> int:
        """The tick at which the best phrase that ends in node `final` now began."""
        return self.ticks - self._frames_to(final)

    def _frames_to(self, node: int) -> int:
        return (self.ticks - int(self._tokens[self.ticks % 2, BEGAN, node])) % TICK_SPAN

    def _traced(self, final: int, frames: int) -> Path | None:
        graph, tokens, start = self._graph, self._tokens[self.ticks % 2], self.ticks - frames
        layout = graph.emission, graph.final, graph.source, graph.word, self._background
        nodes, words, word_starts, margin, waited = _trace(
            *layout, tokens, self._trail, start, self.ticks, final
        )
        said, states = tuple(words.tolist()), graph.emission[nodes]
        path = Path(said, word_starts, start, nodes, margin, waited, states, final)
        return path if len(words) else None


def _chain_arcs(graph: Graph, arc_cost: Int32s) -> tuple[Int32s, Int32s, Int32s]:
    """Most nodes are entered only from themselves and the two before them, with no word.

    Returns the cost and the number of those arcs, shape (3, nodes), and then all the other nodes.
    """
    target = graph.target
    back = target - graph.source
    near = (back >= 0) & (back < 3) & (graph.word == NO_WORD) & (target >= 2)
    costs = np.full((3, len(graph.emission)), UNREACHABLE, np.int32)
    arcs = np.tile(graph.first_arc[:-1], (3, 1))
    costs[back[near], target[near]], arcs[back[near], target[near]] = arc_cost[near], np.flatnonzero(near)
    others = np.flatnonzero((costs < UNREACHABLE).sum(0) < np.diff(graph.first_arc))
    return costs, arcs, others.astype(np.int32)


@inner_kernel
def _with_word(phrase: int, word: int) -> int:
    return phrase if word == NO_WORD else (phrase * 48271 + word + 1009) % HASH_SPAN


@inner_kernel
def _is_one_word_more(longer: int, phrase: int) -> bool:
    """Labels, those of decoys too, lie within `MAX_WORDS + 1` of zero."""
    return (longer - _with_word(phrase, -MAX_WORDS - 1)) % HASH_SPAN <= 2 * MAX_WORDS


@inner_kernel
def _along_chains(old: Int32s, new: Int32s, taken: Int32s, costs: Int32s, arcs: Int32s) -> None:
    """The step of `_advance` for every node's near arcs, with no branch, so that it vectorises."""
    stay, step, skip = slice(2, None), slice(1, -1), slice(None, -2)
    cost, back = new[COST, stay], np.empty(len(taken) - 2, np.int32)
    here, last, before = old[COST, stay], old[COST, step], old[COST, skip]
    staying, stepping, skipping = costs[0, stay], costs[1, stay], costs[2, stay]
    for i in range(len(cost)):
        stayed = np.int32(here[i] + staying[i])
        stepped = np.int32(last[i] + stepping[i])
        skipped = np.int32(before[i] + skipping[i])
        cost[i] = min(stayed, stepped, skipped)
        back[i] = 2 if skipped <= min(stayed, stepped) else 1 if stepped <= stayed else 0
    _pick(back, arcs[0, stay], arcs[1, stay], arcs[2, stay], taken[stay])
    for part in (BEGAN, PHRASE):
        _pick(back, old[part, stay], old[part, step], old[part, skip], new[part, stay])


@inner_kernel
def _pick(which: Int32s, first: Int32s, second: Int32s, third: Int32s, out: Int32s) -> None:
    for i in range(len(out)):
        a, b, c = first[i], second[i], third[i]
        out[i] = a if which[i] == 0 else b if which[i] == 1 else c


@exact_kernel
def _advance(
    emission: Int32s,
    final: Int32s,
    first_arc: Int32s,
    source: Int32s,
    arc_cost: Int32s,
    word: Int32s,
    near_costs: Int32s,
    near_arcs: Int32s,
    others: Int32s,
    words_meet: bool,
    costs: Int32s,
    background: int,
    tokens: Int32s,
    trail: Int32s,
    tick: int,
    recent_frames: int,
) -> int:
    # cost[j] = min over arcs i→j of (cost[i] + arc) + emission[j]; a junction takes cost[i] from this frame
    now, taken = (tick + 1) % 2, trail[tick % len(trail)]
    paid, cost = costs.copy(), tokens[now, COST]
    for column in range(background, len(costs)):
        paid[background] = min(paid[background], costs[column])
    if len(others) < len(emission):
        _along_chains(tokens[1 - now], tokens[now], taken, near_costs, near_arcs)
        for node in range(len(cost)):
            total = np.int32(cost[node] + paid[np.uint32(emission[node])])
            cost[node] = total if cost[node] < UNREACHABLE else 2 * UNREACHABLE
    for node in others:
        then = now if emission[node] == JUNCTION else 1 - now
        chosen, cheapest = first_arc[node], 4 * UNREACHABLE
        for arc in range(first_arc[node], first_arc[node + 1]):
            if tokens[then, COST, source[arc]] + arc_cost[arc] < cheapest:
                chosen, cheapest = arc, tokens[then, COST, source[arc]] + arc_cost[arc]
        origin, taken[node], cost[node] = source[chosen], chosen, 2 * UNREACHABLE
        if cheapest >= UNREACHABLE:
            continue
        cost[node] = cheapest if then == now else cheapest + paid[emission[node]]
        tokens[now, BEGAN, node] = tokens[then, BEGAN, origin]
        tokens[now, PHRASE, node] = phrase = _with_word(tokens[then, PHRASE, origin], word[chosen])
        if words_meet and node != START:
            lead = UNREACHABLE
            for arc in range(first_arc[node], first_arc[node + 1]):
                behind = tokens[then, COST, source[arc]] + arc_cost[arc] - cheapest
                same = _with_word(tokens[then, PHRASE, source[arc]], word[arc]) == phrase
                lead = min(lead, behind + tokens[then, LEAD, source[arc]] * same)
            tokens[now, LEAD, node] = lead
    tokens[now, BEGAN, START], tokens[now, PHRASE, START] = (tick + 1) % TICK_SPAN, 0
    floor = np.int32(2 * UNREACHABLE)
    for node in range(len(cost)):
        floor = min(floor, cost[node])
    for node in range(len(cost)):
        cost[node] = min(np.int32(cost[node] - floor), np.int32(UNREACHABLE))
    best = START
    while cost[best]:
        best += 1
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
    tokens: Int32s,
    trail: Int32s,
    start: int,
    ticks: int,
    final: int,
) -> tuple[Int32s, Int32s, Int32s, int, int]:
    nodes = np.empty(ticks - start, np.int32)
    words, word_starts = np.empty(len(nodes), np.int32), np.empty(len(nodes), np.int32)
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
    rival = min(tokens[COST, final] + tokens[LEAD, final], UNREACHABLE)
    for node in range(START + 1, len(emission)):
        began = ticks - ((ticks - tokens[BEGAN, node]) & (TICK_SPAN - 1))
        other = (tokens[PHRASE, node] != tokens[PHRASE, final]) & (began < start + length // 2)
        # In a pause, a further word could begin on any frame. It is no rival until it has ended.
        if other and waited and JUNCTION != emission[node] != background:
            other = not _is_one_word_more(tokens[PHRASE, node], tokens[PHRASE, final])
        rival = min(rival, tokens[COST, node] if other else UNREACHABLE)
    said = slice(first_word if length else len(words), len(words))
    return nodes[:length], words[said], word_starts[said], rival - tokens[COST, final], waited
