"""Graphs that are derived from a grammar's stored one, so that models of every format have them."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from lipwire.model import Model
from lipwire.model.tables import JUNCTION, NO_WORD, START, Graph

HESITATION_SECONDS = 2.0  # the longest pause within a number of no fixed length
ANSWER_HOLD_FRAMES = 2


def with_graph(model: Model, graph: Graph) -> Model:
    return replace(model, tables=replace(model.tables, graph=graph))


def with_longer_pauses(model: Model) -> Model:
    """A sentence that is complete may still go on after a hesitation. It is offered as early as before."""
    graph, rest = model.tables.graph, model.first_rest
    target, is_pause = graph.target, graph.emission == rest
    onward = is_pause[graph.source] & (graph.emission[target] == JUNCTION)
    junction_after = dict(zip(graph.source[onward].tolist(), target[onward].tolist(), strict=True))
    completing = graph.source[graph.final[target] == 1].tolist()
    lasts = {junction_after[last]: last for last in completing if last in junction_after}
    if not lasts:
        return model
    nodes, arcs = graph.rows()
    places = [float(node) for node in range(len(nodes))]
    frames = round(HESITATION_SECONDS * model.manifest.geometry.rate_hz)
    stored_frames = Counter(junction_after.values())
    for junction, last in lasts.items():
        # The second bound keeps the decoder's size in proportion to the file's.
        for _ in range(min(frames - stored_frames[junction], 2 * stored_frames[junction])):
            arcs += [(len(nodes), last, 0, NO_WORD), (junction, len(nodes), 0, NO_WORD)]
            last = len(nodes)
            nodes.append((rest, 0, 0))
            places.append(junction - 0.5)  # a junction comes after its sources
    order = np.argsort(places, kind="stable")
    number = order.argsort().tolist()
    moved = [(number[to], number[source], cost, word) for to, source, cost, word in arcs]
    return with_graph(model, Graph.of([nodes[node] for node in order], moved))


def with_one_word(model: Model, choices: Collection[int]) -> Model:
    """Its phrases are single words. One that is not among the `choices` is a decoy."""
    graph, rest = model.tables.graph, model.first_rest
    entry_cost = int(graph.cost[(graph.source == START) & (graph.word != NO_WORD)].min())
    stored_nodes, stored_arcs = graph.rows()
    nodes, arcs, lasts = [stored_nodes[START]], [(START, START, 0, NO_WORD)], []
    for word, chain in word_chains(graph):
        shift = len(nodes) - chain.start
        label = word if word in choices or word < NO_WORD else NO_WORD - 1 - word
        arcs.append((len(nodes), START, entry_cost, label))
        entering = stored_arcs[graph.first_arc[chain.start] : graph.first_arc[chain.stop]]
        arcs += [
            (to + shift, at + shift, cost, NO_WORD)
            for to, at, cost, said in entering
            if at in chain and said == NO_WORD
        ]
        nodes += stored_nodes[chain.start : chain.stop]
        lasts.append(len(nodes) - 1)
    arcs += [(len(nodes), last, 0, NO_WORD) for last in lasts]
    nodes.append((JUNCTION, 0, 0))
    for left in range(ANSWER_HOLD_FRAMES, 0, -1):
        arcs.append((len(nodes), len(nodes) - 1, 0, NO_WORD))
        nodes.append((rest, 0, int(left == 1)))
    final = len(nodes) - 1
    return with_graph(model, Graph.of(nodes, [*arcs, (final, final, 0, NO_WORD), (START, final, 0, NO_WORD)]))


def word_chains(graph: Graph) -> Iterator[tuple[int, range]]:
    """Each word's label and nodes, once, in however many places of the grammar it stands."""
    target, said = graph.target, graph.word != NO_WORD
    ends = np.unique(graph.source[graph.emission[target] == JUNCTION])
    seen = set()
    for first, word in dict(zip(target[said].tolist(), graph.word[said].tolist(), strict=True)).items():
        chain = range(first, int(ends[np.searchsorted(ends, first)]) + 1)
        if (key := (word > NO_WORD and word + 1, graph.emission[chain].tobytes())) not in seen:
            seen.add(key)
            yield word, chain
