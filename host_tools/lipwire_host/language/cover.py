"""A few sentences that between them hold every word of a grammar often enough to train on."""

import zlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

from lipwire.model.grammar import Grammar
from lipwire.names import name_key
from lipwire_host.language.automaton import WordGraph, word_graph

EASY_WORDS = 6  # what can be read at a glance and mouthed in one go; only a grammar's need exceeds it

Arc = tuple[int, str, int]


def word_beyond(graph: WordGraph, most_words: int) -> str | None:
    """A word that is in no sentence of at most this many."""
    before, after = graph.shortest_beginnings(), graph.words_to_end()
    within = {word for at, word, to in graph.arcs if len(before[at]) + 1 + after[to] <= most_words}
    return next((word for _, word, _ in graph.arcs if word not in within), None)


class Cover:
    """Greedy: each sentence is grown around the rarest word, from other rare words and new neighbours.

    The same grammar and the same sentences `had` give the same result.
    """

    def __init__(self, grammar: Grammar, had: Iterable[str] = ()) -> None:
        self._graph = graph = word_graph(grammar)
        self._before = {state: len(said) for state, said in graph.shortest_beginnings().items()}
        self._after = graph.words_to_end()
        self._arriving: dict[int, list[Arc]] = {}
        for arc in graph.arcs:
            self._arriving.setdefault(arc[2], []).append(arc)
        self._words = grammar.words
        self._counts, self._pairs, self._uses = Counter[str](), Counter[tuple[str, str]](), Counter[Arc]()
        spelling = {name_key(word): word for word in grammar.words}
        for sentence in had:
            words = [spelling.get(word, "") for word in name_key(sentence).split()]
            self._counts.update(words)
            self._pairs.update(pairwise(["", *words, ""]))

    def sentences(self, times: int) -> list[str]:
        """Those that bring each word to `times` examples, the rarest words first."""
        made = []
        while self._counts[rarest := min(self._words, key=self._counts.__getitem__)] < times:
            made.append(self.sentence_around(rarest, times))
        return made

    def sentence_around(self, word: str, times: int = 0) -> str:
        """Counts the sentence as had. It is no longer than it must be, but for words short of `times`."""
        places = (arc for arc in self._graph.arcs if arc[1] == word)
        seed = min(
            places,
            key=lambda arc: (max(self._shortest(arc), EASY_WORDS), self._uses[arc], self._shortest(arc)),
        )
        longest, path = max(self._shortest(seed), EASY_WORDS), [seed]
        self._counts[word] += 1
        while True:
            state, room = path[0][0], longest - len(path) - self._after[seed[2]]
            ways = {arc: self._before[arc[0]] for arc in self._arriving.get(state, ())}
            pairs = {arc: (arc[1], path[0][1]) for arc in ways}
            if not (arc := self._best(ways, pairs, room, times, may_stop=state == 0)):
                break
            path.insert(0, arc)
        while True:
            state = path[-1][2]
            ways = {
                (state, *move): self._after[move[1]] for move in self._graph.leaving.get(state, {}).items()
            }
            pairs = {arc: (path[-1][1], arc[1]) for arc in ways}
            room = longest - len(path)
            if not (arc := self._best(ways, pairs, room, times, may_stop=state in self._graph.finals)):
                break
            path.append(arc)
        words: Sequence[str] = [arc[1] for arc in path]
        self._uses.update(path)
        self._pairs.update(pairwise(["", *words, ""]))
        return " ".join(words)

    def _shortest(self, arc: Arc) -> int:
        return self._before[arc[0]] + 1 + self._after[arc[2]]

    def _best(
        self,
        ways: Mapping[Arc, int],
        pairs: Mapping[Arc, tuple[str, str]],
        room: int,
        times: int,
        may_stop: bool,
    ) -> Arc | None:
        """The next arc, counted as had. `ways` gives the fewest words that each one entails beyond itself."""

        def rank(arc: Arc) -> tuple[int, ...]:
            count, seen = self._counts[arc[1]], self._pairs[pairs[arc]]
            # Among equals, an order that differs with the neighbour, or words would move in step.
            shuffled = zlib.crc32(f"{pairs[arc]} {count}".encode())
            return (count >= times, ways[arc] * (count >= times), seen + count, seen, shuffled)

        best = min((arc for arc, more in ways.items() if more < room), key=rank, default=None)
        if best is None or (may_stop and self._counts[best[1]] >= times):
            return None
        self._counts[best[1]] += 1
        return best
