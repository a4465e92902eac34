"""Two chains for each word, compiled to the decoder's ordinary graph: its nodes are pairs of states."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from lipwire.arrays import Doubles, Int32s
from lipwire.errors import SettingError
from lipwire.model.tables import JUNCTION, NAT, NO_WORD, Graph
from lipwire_host.training.audio.boyen_koller import LIPS, SOUND
from lipwire_host.training.audio.coupling import MAX_LAG

MAX_NODES = 100_000
TRANSITION_WEIGHT = 0.5  # the same weight as the network's evidence has in a cost

# The cost of a move of both chains: from the lips' state, the sound's lead, and each one's move and own cost.
ArcCost = Callable[[int, int, tuple[int, int], tuple[int, int]], float]


def late_graph(graph: Graph, rest: int) -> tuple[Graph, Int32s]:
    """Free asynchrony and independent moves: a word costs the sum of two separate Viterbi searches."""
    return _product(graph, rest, MAX_NODES, lambda _state, _lead, audio, visual: (audio[1] + visual[1]) / 2)


def coupled_graph(graph: Graph, rest: int, transitions: Doubles) -> tuple[Graph, Int32s]:
    """The lips' moves keep their cost, changed by what the sound's lead does to their chances."""
    surprise = -TRANSITION_WEIGHT * NAT * np.log(transitions)
    lips = surprise[LIPS] - surprise[LIPS, :, MAX_LAG, None]
    sound = surprise[SOUND] - surprise[SOUND].min(-1, keepdims=True)

    def cost(state: int, lead: int, audio: tuple[int, int], visual: tuple[int, int]) -> float:
        at = state, MAX_LAG + lead
        return float(
            max(visual[1] + lips[*at, visual[0]], 0) + sound[*at, audio[0]] * (audio[0] != visual[0])
        )

    return _product(graph, rest, MAX_LAG, cost)


def _product(graph: Graph, rest: int, max_lag: int, arc_cost: ArcCost) -> tuple[Graph, Int32s]:
    """Also returns the (sound, lips) states of each column. The chains enter and leave a word together."""
    emission = graph.emission.tolist()
    targets = graph.target
    in_word = (graph.emission != JUNCTION) & (graph.emission != rest)
    inner = in_word[targets] & in_word[graph.source] & (graph.word == NO_WORD)
    arcs = np.column_stack([targets, graph.source, graph.cost, graph.word])
    # A word's nodes are numbered in a row, and each but the first is entered from the one before.
    goes_on = np.isin(np.arange(len(emission)), targets[inner & (graph.source == targets - 1)])
    chains = np.split(np.arange(len(emission)), np.flatnonzero(~goes_on)[1:])
    if sum(len(chain) * min(len(chain), 2 * max_lag + 1) for chain in chains) > MAX_NODES:
        raise SettingError("The commands are too many or too long for this --audio. Use --audio multistream.")
    nodes = [
        (audio, visual)
        for chain in map(np.ndarray.tolist, chains)
        for visual in chain
        for audio in chain
        if abs(audio - visual) <= max_lag
    ]
    number = {pair: index for index, pair in enumerate(nodes)}
    entering = defaultdict[int, list[tuple[int, int]]](list)
    for target, source, cost, _ in arcs[inner].tolist():
        entering[target].append((target - source, cost))
    made = [(number[to, to], number[of, of], cost, word) for to, of, cost, word in arcs[~inner].tolist()]
    for audio, visual in nodes:
        for sound_arc in entering[audio]:
            for lip_arc in entering[visual]:
                if (before := (audio - sound_arc[0], visual - lip_arc[0])) in number:
                    cost = arc_cost(emission[before[1]], before[0] - before[1], sound_arc, lip_arc)
                    made.append((number[audio, visual], number[before], round(cost), NO_WORD))
    target, source, cost, word = np.array(sorted(made), np.int32).T.copy()
    own = np.array(nodes)[:, LIPS]
    pairs, columns = np.unique(graph.emission[np.array(nodes)][in_word[own]], axis=0, return_inverse=True)
    paid = np.where(graph.emission[own] == rest, len(pairs), JUNCTION).astype(np.int32)
    paid[in_word[own]] = columns.ravel()
    first_arc = np.searchsorted(target, np.arange(len(nodes) + 1)).astype(np.int32)
    product = Graph(paid, graph.weight[own], graph.final[own], first_arc, source, cost, word)
    return product, np.ascontiguousarray(pairs, np.int32)
