"""Three-way merges: makes the change from `base` to `wanted` in a `current` that has changed too."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any, TypeVar

T = TypeVar("T")
Key = tuple[str | int, ...]


class ConflictError(Exception):
    """Both sides changed one thing. `key` says which, in a table."""

    def __init__(self, key: Key = ()) -> None:
        self.key = key


def merge_tables(base: Any, wanted: Any, current: Any, key: Key = ()) -> Any:
    """Of values as tomllib reads them. None is a key that is absent."""
    sides = base, wanted, current
    if wanted in (base, current):
        return current
    if current == base:
        return wanted
    if all(isinstance(side, dict | None) for side in sides):
        base, wanted, current = (side or {} for side in sides)
        merged = {
            name: merge_tables(base.get(name), wanted.get(name), current.get(name), (*key, name))
            for name in current | wanted
        }
        return {name: value for name, value in merged.items() if value is not None} or None
    if all(isinstance(side, list | None) and all(isinstance(x, str) for x in side or ()) for side in sides):
        return _merge_names(*(side or [] for side in sides))
    raise ConflictError(key)


def _merge_names(base: list[str], wanted: list[str], current: list[str]) -> list[str]:
    merged = [name for name in current if name in wanted or name not in base]
    for place, name in enumerate(wanted):
        if name not in base and name not in merged:
            merged.insert(place, name)
    return merged


def merge_lines(base: str, wanted: str, current: str) -> str:
    lines = base.splitlines(keepends=True)
    ours, theirs = (_hunks(lines, text.splitlines(keepends=True)) for text in (wanted, current))
    merged: list[str] = []
    position = 0
    for start, end, replacement in sorted({*ours, *theirs}):
        if start < position:
            raise ConflictError
        merged += [*lines[position:start], *replacement]
        position = end
    merged += lines[position:]
    # A last line without its newline may no longer be the last.
    return "".join(
        [line if line.endswith(("\n", "\r")) else line + "\n" for line in merged[:-1]] + merged[-1:]
    )


def _hunks(old: Sequence[T], new: Sequence[T]) -> list[tuple[int, int, tuple[T, ...]]]:
    """The ranges of `old` that differ, each with what replaces it."""
    return [
        (start, end, tuple(new[new_start:new_end]))
        for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes()
        if kind != "equal"
    ]
