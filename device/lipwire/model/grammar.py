"""The sentences that a model knows, and the slots that each one sets."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from heapq import heappop, heappush
from typing import Annotated, Any, NamedTuple, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, model_validator

from lipwire.errors import SettingError
from lipwire.names import ANY_VALUE, is_printable, name_key

MAX_WORDS = 1000
MAX_ARCS = 10_000
MAX_TAGS = 2000
MAX_SLOTS = 16
MAX_TEXT_LENGTH = 100
MAX_SEARCH_STEPS = 1_000_000
START, END = 0, 1

Text = Annotated[str, Field(min_length=1, max_length=MAX_TEXT_LENGTH)]
Index = Annotated[int, Field(ge=0, le=2 * MAX_ARCS)]
Note = TypeVar("Note")
Lacking = tuple[str, ...] | None
Threads = tuple[tuple[int, Lacking], ...]


class Tag(NamedTuple):
    """Adds `value` to a slot; without a value, the word on its arc."""

    slot: Text
    value: Text | None


class Arc(NamedTuple):
    """`word` and `tags` index the grammar's lists. An arc with no word is taken in silence."""

    source: Index
    target: Index
    word: Index | None
    tags: Annotated[tuple[Index, ...], Field(max_length=MAX_SLOTS)]


class Grammar(BaseModel):
    """An automaton from state START to state END. Of two readings, the one with the earlier arc wins."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    words: tuple[Text, ...] = Field(min_length=1, max_length=MAX_WORDS)
    tags: tuple[Tag, ...] = Field(max_length=MAX_TAGS)
    arcs: tuple[Arc, ...] = Field(min_length=1, max_length=MAX_ARCS)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self._word_numbers) < len(self.words) or not all(map(is_one_word, self.words)):
            raise ValueError("its words must be single words, all different")
        if not all(is_printable(text) for tag in self.tags for text in tag if text):
            raise ValueError("its tags must be printable")
        if len(self.slot_names) > MAX_SLOTS:
            raise ValueError(f"it has more than {MAX_SLOTS} slots")
        for arc in self.arcs:
            if (arc.word or 0) >= len(self.words) or any(tag >= len(self.tags) for tag in arc.tags):
                raise ValueError("an arc names a word or tag that is not listed")
            if arc.source == END or (arc.word is None and any(not self.tags[tag].value for tag in arc.tags)):
                raise ValueError("an arc leaves the end, or fills a slot with no word")
        return self

    @property
    def slot_names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(tag.slot for tag in self.tags))

    def values_of(self, slot: str) -> tuple[str, ...]:
        """The words and values of which this slot's values are made."""
        found = (value for arc in self.arcs for name, value in self._settings(arc) if name == slot)
        return tuple(dict.fromkeys(found))

    def slots_of(self, words: Sequence[str]) -> dict[str, str] | None:
        """None if these words are no sentence. No words at all are never one."""

        def extend(trail: Any, arc: Arc) -> Any:
            return (trail, arc) if arc.tags else trail

        trail = next((trail for arc, trail in self._after(words, extend) if arc is None), None)
        if trail is None or not words:
            return None
        taken = []
        while trail:
            trail, arc = trail
            taken.append(arc)
        slots: dict[str, list[str]] = {}
        for arc in reversed(taken):
            for slot, value in self._settings(arc):
                slots.setdefault(slot, []).append(value)
        return {slot: " ".join(values) for slot, values in slots.items()}

    def words_after(self, words: Sequence[str]) -> tuple[str, ...]:
        """Those that may come next."""
        ahead = (arc.word for arc, _ in self._after(words, lambda trail, _: trail) if arc)
        return tuple(self.words[word] for word in dict.fromkeys(ahead) if word is not None)

    def replacements(self, words: Sequence[str], place: int) -> tuple[str, ...]:
        """The words that make a sentence in this place, with the others as they are."""
        before, after = words[:place], words[place + 1 :]
        return tuple(
            word for word in self.words_after(before) if self.slots_of([*before, word, *after]) is not None
        )

    def sentence_with(self, slots: Mapping[str, str]) -> tuple[str, ...] | None:
        return next(self.sentences_with(slots), None)

    def sentences_with(self, slots: Mapping[str, str]) -> Iterator[tuple[str, ...]]:
        """The sentences that give these slots these values, shortest first. They may never end."""
        moves, ends = self._narrowed(slots)
        to_go = steps_from(ends, ((to, at) for at, onward in enumerate(moves) for to in onward.values()))
        # By the length of the shortest completion; among equals, the one that is nearest to it.
        heap: list[tuple[int, int, tuple[int, ...], int]] = [(0, 0, (), 0)]
        while heap:
            *_, said, state = heappop(heap)
            if state in ends:
                yield tuple(self.words[word] for word in said)
            for word, target in moves[state].items():
                if target in to_go:
                    heappush(heap, (len(said) + 1 + to_go[target], to_go[target], (*said, word), target))

    def _narrowed(self, slots: Mapping[str, str]) -> tuple[list[dict[int, int]], set[int]]:
        """A deterministic automaton for `sentences_with`: each state's target by word, and the final ones."""
        wanted = {name_key(slot): name_key(value) for slot, value in slots.items()}
        places = {
            slot: [*wanted].index(name_key(slot)) for slot in self.slot_names if name_key(slot) in wanted
        }
        free = [value == ANY_VALUE for value in wanted.values()]
        steps = 0

        # A thread notes what each slot still lacks, or None once a slot has a wrong value. Such a thread
        # is kept, because it may still win over a later reading of the same words.
        def extend(lacking: Lacking, arc: Arc) -> Lacking:
            nonlocal steps
            steps += 1 + len(arc.tags)
            if steps > MAX_SEARCH_STEPS:
                raise SettingError("The grammar is too ambiguous to check slots against. Simplify it.")
            for slot, value in self._settings(arc):
                if lacking is not None and (place := places.get(slot)) is not None:
                    part = lacking[place] if free[place] else name_key(value) + " "
                    if not lacking[place].startswith(part):
                        return None
                    lacking = (*lacking[:place], lacking[place][len(part) :], *lacking[place + 1 :])
            return lacking

        states: list[Threads] = [((START, tuple(value + " " for value in wanted.values())),)]
        numbers: dict[Threads, int] = {}
        moves, ends = [], set()
        for number, threads in enumerate(states):  # `states` grows
            onward: dict[int, list[tuple[int, Lacking]]] = {}
            for arc, lacking in self._ahead(threads, extend):
                if arc and arc.word is not None:
                    onward.setdefault(arc.word, []).append((arc.target, lacking))
                elif number and lacking is not None and not any(lacking):
                    ends.add(number)
            alive = {word: tuple(to) for word, to in onward.items() if any(it is not None for _, it in to)}
            for target in alive.values():
                if numbers.setdefault(target, len(states)) == len(states):
                    states.append(target)
            moves.append({word: numbers[target] for word, target in alive.items()})
        return moves, ends

    @cached_property
    def leaving(self) -> dict[int, list[Arc]]:
        """Each state's arcs, in order of preference."""
        arcs: dict[int, list[Arc]] = {}
        for arc in self.arcs:
            arcs.setdefault(arc.source, []).append(arc)
        return arcs

    @cached_property
    def _word_numbers(self) -> dict[str, int]:
        return {name_key(word): number for number, word in enumerate(self.words)}

    def _settings(self, arc: Arc) -> Iterator[tuple[str, str]]:
        for number in arc.tags:
            slot, value = self.tags[number]
            yield slot, value or self.words[arc.word or 0]

    def _after(
        self, words: Sequence[str], extend: Callable[[Any, Arc], Any]
    ) -> Iterator[tuple[Arc | None, Any]]:
        """What lies `_ahead` once these words are said. Each note starts empty."""
        threads: list[tuple[int, Any]] = [(START, ())]
        for word in words:
            number = self._word_numbers.get(name_key(word), -1)
            ahead = self._ahead(threads, extend)
            threads = [(arc.target, note) for arc, note in ahead if arc and arc.word == number]
        return self._ahead(threads, extend)

    def _ahead(
        self, threads: Iterable[tuple[int, Note]], extend: Callable[[Note, Arc], Note]
    ) -> Iterator[tuple[Arc | None, Note]]:
        """The word arcs, and as None the end, that threads reach in silence: best first, each once.

        Each comes with its thread's note, extended by every arc on the way and by itself.
        """
        visited = set()
        stack: list[tuple[int | Arc, Note]] = [*threads][::-1]  # type: ignore[assignment]
        while stack:
            at, note = stack.pop()
            if isinstance(at, Arc):
                yield at, note
            elif at not in visited:
                visited.add(at)
                if at == END:
                    yield None, note
                for arc in reversed(self.leaving.get(at, ())):
                    stack.append((arc.target if arc.word is None else arc, extend(note, arc)))


def is_one_word(text: str) -> bool:
    return is_printable(text) and text.split() == [text] and " " not in name_key(text)


def steps_from(origins: Iterable[int], links: Iterable[tuple[int, int]]) -> dict[int, int]:
    """The fewest links from any of the origins to each state that they reach."""
    onward: dict[int, list[int]] = {}
    for source, target in links:
        onward.setdefault(source, []).append(target)
    steps = dict.fromkeys(origins, 0)
    queue = list(steps)
    for state in queue:  # breadth first: `queue` grows
        for target in onward.get(state, ()):
            if target not in steps:
                steps[target] = steps[state] + 1
                queue.append(target)
    return steps
