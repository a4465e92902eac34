"""Warns, before anything is recorded, of phrases that the lips will not tell apart."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import combinations, product

from lipwire.errors import SettingError
from lipwire.model.grammar import Grammar
from lipwire.model.manifest import MAX_COMMANDS
from lipwire.names import MAX_NAME_LENGTH, is_printable, name_key
from lipwire_host.language.automaton import WordGraph, word_graph
from lipwire_host.language.lexicon import Lexicon, UnknownWordError
from lipwire_host.language.likeness import Shapes, distances, shapes_of, visibility

# In closings of the lips. docs/grammars.md shows how many real confusions fall within ALIKE.
ALIKE, FAINT = 0.6, 1.0
SAME_START_SHARE = 0.08  # of the shorter phrase's movement; or any slight word would begin every other


class Kind(StrEnum):
    ALIKE = "alike"
    START = "start"
    FAINT = "faint"
    UNCHECKED = "unchecked"


ADVICE = {
    Kind.ALIKE: "Change one of each pair, or make it longer. Sounds that close or round the lips "
    "(p, b, m, f, v, w, oo) tell phrases apart.",
    Kind.START: "The shorter may fire late, or in place of the longer if you pause. Let them differ sooner.",
    Kind.FAINT: "It is easily missed, and talk may fire it. Add a word with p, b, m, f, v, w or oo.",
    Kind.UNCHECKED: "Only English can be checked by its spelling. Training will tell how these fare.",
}


@dataclass(frozen=True)
class Concern:
    kind: Kind
    phrases: tuple[str, ...]
    distance: float | None = None

    def __str__(self) -> str:
        first, last = self.phrases[0], self.phrases[-1]
        return {
            Kind.ALIKE: f'"{first}" and "{last}" look {"alike" if self.distance else "the same"}.',
            Kind.START: f'"{first}" looks like the start of "{last}".',
            Kind.FAINT: f'"{first}" hardly moves the lips.',
            Kind.UNCHECKED: f'"{first}" is not in the dictionary, so it is unchecked.',
        }[self.kind]


def by_kind(concerns: Iterable[Concern]) -> dict[Kind, list[Concern]]:
    """The gravest first."""
    ranked = sorted(concerns, key=lambda concern: concern.distance or 0)
    return {kind: found for kind in Kind if (found := [one for one in ranked if one.kind is kind])}


def check_phrases(phrases: Iterable[str], lexicon: Lexicon) -> list[Concern]:
    names = list({name_key(phrase): " ".join(phrase.split()) for phrase in phrases}.values())
    if len(names) > MAX_COMMANDS or not all(
        is_printable(name) and len(name) <= MAX_NAME_LENGTH for name in names
    ):
        raise SettingError(
            f"Give at most {MAX_COMMANDS} phrases, each of 1 to {MAX_NAME_LENGTH} printable characters."
        )
    looks = _Looks(names, lexicon)
    concerns = [*looks.unchecked, *looks.faint(names)]
    for pair in combinations(names, 2):
        if alike := looks.alike(*pair):
            concerns.append(alike)
        else:
            concerns += [Concern(Kind.START, way) for way in (pair, pair[::-1]) if looks.begins(*way)]
    return concerns


def check_grammar(grammar: Grammar, lexicon: Lexicon) -> list[Concern]:
    """Two words matter only if swapping them turns one sentence into another."""
    graph, looks = word_graph(grammar), _Looks(grammar.words, lexicon)
    alike: dict[tuple[str, str], Concern | None] = {}
    found: dict[Concern, None] = {}
    apart: set[tuple[int, int]] = set()
    for onward in graph.leaving.values():
        for (first, one), (second, other) in combinations(onward.items(), 2):
            if (first, second) not in alike:
                alike[first, second] = looks.alike(first, second)
            if (concern := alike[first, second]) and _end_alike(graph, one, other, apart):
                found[concern] = None
    alone = [word for word, target in graph.leaving[0].items() if target in graph.finals]
    starts = [
        Concern(Kind.START, (" ".join(said), " ".join((*said, next(iter(graph.leaving[state])), "…"))))
        for state, said in graph.shortest_beginnings().items()
        if state in graph.finals and state in graph.leaving
    ]
    return [*found, *starts, *looks.faint(alone), *looks.unchecked]


def _end_alike(graph: WordGraph, first: int, second: int, apart: set[tuple[int, int]]) -> bool:
    """Whether the same words can end a sentence from both states. `apart` remembers pairs that cannot."""
    seen, stack = {(first, second)}, [(first, second)]
    while stack:
        one, other = stack.pop()
        if one == other or {one, other} <= graph.finals:
            return True
        mine, theirs = graph.leaving.get(one, {}), graph.leaving.get(other, {})
        pairs = {(mine[word], theirs[word]) for word in mine.keys() & theirs.keys()}
        stack += (new := [pair for pair in pairs if pair not in seen and pair not in apart])
        seen.update(new)
    apart |= seen
    return False


class _Looks:
    def __init__(self, phrases: Iterable[str], lexicon: Lexicon) -> None:
        self._shapes: dict[str, set[Shapes]] = {}
        self.unchecked: list[Concern] = []
        for phrase in phrases:
            try:
                self._shapes[phrase] = set(map(shapes_of, lexicon.pronunciations(phrase)))
            except UnknownWordError:
                self._shapes[phrase] = set()
                self.unchecked.append(Concern(Kind.UNCHECKED, (phrase,)))

    def faint(self, phrases: Iterable[str]) -> list[Concern]:
        return [Concern(Kind.FAINT, (phrase,)) for phrase in phrases if self._is_faint(phrase)]

    def alike(self, first: str, second: str) -> Concern | None:
        distance = round(min((row[-1] for row in self._rows(first, second, ALIKE)), default=ALIKE + 1), 2)
        return Concern(Kind.ALIKE, (first, second), distance) if distance <= ALIKE else None

    def begins(self, first: str, second: str) -> bool:
        if name_key(second).startswith(name_key(first) + " "):  # in any language
            return True
        limit = SAME_START_SHARE * max(map(visibility, self._shapes[first]), default=0)
        return not self._is_faint(first) and any(
            min(row) <= limit for row in self._rows(first, second, limit)
        )

    def _is_faint(self, phrase: str) -> bool:
        return round(max(map(visibility, self._shapes[phrase]), default=FAINT), 2) < FAINT

    def _rows(self, first: str, second: str, limit: float) -> Iterator[list[float]]:
        return (distances(*pair, limit) for pair in product(self._shapes[first], self._shapes[second]))
