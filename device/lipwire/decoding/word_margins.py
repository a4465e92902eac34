"""How sure each word of a sentence is: the utterance is decoded again, once without each word."""

import numpy as np

from lipwire.arrays import Int32s, exact_kernel
from lipwire.decoding.viterbi import UNREACHABLE, Path
from lipwire.model import Model
from lipwire.model.tables import JUNCTION, NO_WORD, START

EARLIER_SECONDS = 0.2  # a rival sentence may begin so much before this one


class WordMargins:
    """Keeps each state's costs in the last `horizon_frames`."""

    def __init__(self, model: Model, horizon_frames: int) -> None:
        self._graph, self._first_rest = model.tables.graph, model.first_rest
        self._earlier_frames = round(EARLIER_SECONDS * model.manifest.geometry.rate_hz)
        self._costs = np.zeros((horizon_frames, model.columns), np.int32)

    def note(self, tick: int, costs: Int32s) -> None:
        self._costs[tick % len(self._costs)] = costs

    def of(self, path: Path, ticks: int) -> tuple[int, ...]:
        """For each word, how much dearer the best sentence without it is, in 1/NAT nat.

        `ticks` frames have been noted. This takes about a millisecond a word, so it is not for every frame.
        """
        graph, first = self._graph, max(path.start - self._earlier_frames, ticks - len(self._costs), 0)
        costs = self._costs[np.arange(first, ticks) % len(self._costs)]
        costs[:, self._first_rest] = costs[:, self._first_rest :].min(1)
        layout = graph.emission, graph.first_arc, graph.source, graph.cost, graph.word, costs
        best, margins = _least_cost(*layout, NO_WORD, 0, 0), []
        starts = (path.word_starts + path.start - first).tolist()
        for word, start in zip(path.words, starts, strict=True):
            # A word that is said twice is barred only as far as half way to the other.
            same = [at for other, at in zip(path.words, starts, strict=True) if other == word]
            since = max(((at + start) // 2 + 1 for at in same if at < start), default=0)
            until = min(((at + start) // 2 + 1 for at in same if at > start), default=len(costs))
            margins.append(min(_least_cost(*layout, word, since, until) - best, UNREACHABLE))
        return tuple(margins)


@exact_kernel
def _least_cost(
    emission: Int32s,
    first_arc: Int32s,
    source: Int32s,
    arc_cost: Int32s,
    word: Int32s,
    costs: Int32s,
    barred: int,
    since: int,
    until: int,
) -> int:
    """Of one sentence, finished or not, in which the `barred` word begins in no frame of `since:until`."""
    old = np.full(len(emission), 1 << 60, np.int64)
    old[START] = 0
    new = old.copy()
    for t in range(len(costs)):
        barring = since <= t < until
        new[START] = old[START] + costs[t, emission[START]]
        for node in range(START + 1, len(emission)):
            then, least = new if emission[node] == JUNCTION else old, 1 << 60
            for arc in range(first_arc[node], first_arc[node + 1]):
                if not (barring and word[arc] == barred):
                    least = min(least, then[source[arc]] + arc_cost[arc])
            new[node] = least if emission[node] == JUNCTION else least + costs[t, emission[node]]
        old, new = new, old
    return int(old.min())
