"""The sentences that a model knows, and the slots that each one sets."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any, NamedTuple, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, model_validator

from lipwire.errors import SettingError
from lipwire.names import name_key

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
    def _hangs_together(self) -> Self:
        if len(self._word_numbers) < len(self.words) or any(word.split() != [word] for word in self.words):
            raise ValueError("its words must be single words, all different")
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

        threads: list[tuple[int, Any]] = [(START, ())]
        for word in words:
            number = self._word_numbers.get(name_key(word), -1)
            ahead = self._ahead(threads, extend)
            threads = [(arc.target, trail) for arc, trail in ahead if arc and arc.word == number]
        trail = next((trail for arc, trail in self._ahead(threads, extend) if arc is None), None)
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

    def sentence_with(self, slots: Mapping[str, str]) -> tuple[str, ...] | None:
        """A shortest sentence that gives these slots these values (and others any), if there is one."""
        wanted = {slot: name_key(value) for slot, value in slots.items()}
        places = {slot: place for place, slot in enumerate(wanted)}
        steps = 0

        # A thread notes what each slot still lacks, or None once it has gone astray. Such a thread
        # is kept, because it may still win over a later reading of the same words.
        def extend(lacking: tuple[str, ...] | None, arc: Arc) -> tuple[str, ...] | None:
            nonlocal steps
            steps += 1 + len(arc.tags)
            if steps > MAX_SEARCH_STEPS:
                raise SettingError("The grammar is too ambiguous to check slots against. Simplify it.")
            for slot, value in self._settings(arc):
                if lacking is not None and slot in places:
                    place, part = places[slot], name_key(value) + " "
                    if not lacking[place].startswith(part):
                        return None
                    lacking = (*lacking[:place], lacking[place][len(part) :], *lacking[place + 1 :])
            return lacking

        Threads = tuple[tuple[int, tuple[str, ...] | None], ...]  # noqa: N806
        first: Threads = ((START, tuple(value + " " for value in wanted.values())),)
        queue: deque[tuple[Threads, tuple[str, ...]]] = deque([(first, ())])
        seen: set[Threads] = set()
        while queue:
            threads, said = queue.popleft()
            moves: dict[int, list[tuple[int, tuple[str, ...] | None]]] = {}
            for arc, lacking in self._ahead(threads, extend):
                if arc and arc.word is not None:
                    moves.setdefault(arc.word, []).append((arc.target, lacking))
                elif said and lacking is not None and not any(lacking):
                    return said
            for word, moved in moves.items():
                if any(lacking is not None for _, lacking in moved) and tuple(moved) not in seen:
                    seen.add(tuple(moved))
                    queue.append((tuple(moved), (*said, self.words[word])))
        return None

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
