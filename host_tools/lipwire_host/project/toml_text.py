"""Makes TOML text hold new values, and rewrites only the statements whose values differ.

tomlkit's documents cannot do this for every layout: among dotted keys they put new keys under the wrong
heading. So statements are placed here, and tomllib confirms each result.
"""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Any, NamedTuple

import tomlkit

from lipwire_host.project.merging import Key

Table = dict[str, Any]

STRING = r""""{3}(?:\\.|[^\\])*?"{3,5}|'{3}.*?'{3,5}|"(?:\\.|[^"\\])*"|'[^']*\'"""
TOKEN = re.compile(rf"{STRING}|#[^\n]*|[\[\]{{}}\n,=]", re.DOTALL)
KEY_PART = re.compile(rf"{STRING}|[\w-]+")


class Statement(NamedTuple):
    """A heading, a key with its value, or a line of neither, whose `key` is empty."""

    head: str  # up to the value
    value: str
    tail: str  # a comment and the newline
    key: Key = ()
    heading: Key = ()  # the one that it stands under, or is

    @property
    def text(self) -> str:
        return self.head + self.value + self.tail


def patched(text: str, wanted: Table, headings: bool = True) -> str:
    """Without `headings`, new tables are written inline."""
    while difference := next(_differences(tomllib.loads(text), wanted, ()), None):
        key, value, new_name = difference
        statements = list(_statements(text if text.endswith("\n") or not text else text + "\n"))
        renamed = _renamed(statements, key, new_name) if new_name else text
        text = renamed if renamed.rstrip() != text.rstrip() else _with(statements, key, value, headings)
    return text


def _differences(current: Any, wanted: Any, key: Key) -> Iterator[tuple[Key, Any, str]]:
    """A key, its new value or None, and the new name of a table that is only renamed."""
    if isinstance(current, dict) and isinstance(wanted, dict):
        added = [name for name in wanted if name not in current]
        for name, value in current.items():
            if name in wanted:
                yield from _differences(value, wanted[name], (*key, name))
            else:
                twins = (other for other in added if isinstance(value, dict) and wanted[other] == value)
                yield (*key, name), None, next(twins, "")
        yield from (((*key, name), wanted[name], "") for name in added)
    elif _are_tables(current) and _are_tables(wanted) and len(current) == len(wanted):
        for index, pair in enumerate(zip(current, wanted, strict=True)):
            yield from _differences(*pair, (*key, index))
    elif current != wanted and repr(current) != repr(wanted):  # nan is unequal to itself
        yield key, wanted, ""


def _are_tables(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _top_level(text: str) -> Iterator[re.Match[str]]:
    """The comments, newlines, commas and equals signs that no string or bracket holds."""
    depth = 0
    for token in TOKEN.finditer(text):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if not depth and token[0][0] in "#\n,=":
            yield token


def _statements(text: str) -> Iterator[Statement]:
    heading: Key = ()
    lengths: dict[Key, int] = {}  # of the lists that [[headings]] make
    start, equals, comment = 0, 0, None
    for token in _top_level(text):
        if token[0] == "=":
            equals = token.end()
        elif token[0] != "\n":
            comment = token.start()
        else:
            end = start + len(text[start : token.start() if comment is None else comment].rstrip())
            middle = end - len(text[equals:end].lstrip()) if equals else end
            head, names = text[start:middle], _names(text[start:middle])
            if names and not equals:
                heading = ()
                for place, name in enumerate(names, 1):
                    heading += (name,)
                    if place == len(names) and head.lstrip().startswith("[["):
                        lengths[heading] = lengths.get(heading, 0) + 1
                    heading += (lengths[heading] - 1,) if heading in lengths else ()
            key = (*heading, *names) if equals else heading if names else ()
            yield Statement(head, text[middle:end], text[end : token.end()], key, heading)
            start, equals, comment = token.end(), 0, None


def _names(head: str) -> list[str]:
    return [next(iter(tomllib.loads(f"{part} = 0"))) for part in KEY_PART.findall(head)]


def _within(key: Key, table: Key) -> bool:
    return key[: len(table)] == table


def _renamed(statements: list[Statement], key: Key, new_name: str) -> str:
    def renamed(statement: Statement) -> str:
        place = len(key) - 1 - (len(statement.heading) if statement.value else 0)
        if place < 0 or not _within(statement.key, key):
            return statement.text
        start, end = list(KEY_PART.finditer(statement.head))[place].span()
        return statement.text[:start] + _spelt((new_name,)) + statement.text[end:]

    return "".join(map(renamed, statements))


def _with(statements: list[Statement], key: Key, value: Any, headings: bool) -> str:
    """The text with `key` set, or nearer to that: a new table gets only its heading."""
    for place, statement in enumerate(statements):
        if statement.value and _within(key, statement.key) and (statement.key != key or value is not None):
            whole = _replaced(_parsed(statement.value), key[len(statement.key) :], value)
            statements[place] = statement._replace(value=_patched_value(statement.value, whole))
            return "".join(one.text for one in statements)
    kept = [statement for statement in statements if not _within(statement.key, key)]
    if len(kept) < len(statements):
        return "".join(statement.text for statement in kept)
    for text in _insertions(statements, key, value, headings):
        with suppress(tomllib.TOMLDecodeError):
            tomllib.loads(text)
            return text
    raise AssertionError(f"no place for {key}")


def _insertions(statements: list[Statement], key: Key, value: Any, headings: bool) -> Iterator[str]:
    """The ways to add a key, best first: beside its relatives, in their style, or under a new heading."""
    lines = [statement.text for statement in statements]

    def kinship(statement: Statement) -> int:
        return sum(_within(statement.key, key[:length]) for length in range(1, len(key)))

    def beside(place: int, heading: Key) -> str:
        line = f"{_spelt(key[len(heading) :])} = {_written(value)}\n"
        return "".join([*lines[: place + 1], line, *lines[place + 1 :]])

    def under(heading: Key, line: str = "") -> str:
        return f"{''.join(lines).rstrip()}\n\n[{_spelt(heading)}]\n{line}".lstrip("\n")

    # A table of numbers alone is short enough for one line.
    is_section = isinstance(value, dict) and not (value and all(isinstance(x, float) for x in value.values()))
    if headings and is_section and len(key) == 1:
        holds_tables = value and _are_tables(list(value.values()))
        yield under((*key, next(iter(value))) if holds_tables else key)
    relatives = [
        (kinship(statement), place, statement.heading)
        for place, statement in enumerate(statements)
        if statement.key
        and _within(key[:-1], statement.heading)
        and (statement.heading == key[:-1] or kinship(statement) > len(statement.heading) or not headings)
    ]
    if relatives:
        yield beside(*max(relatives)[1:])
    if len(key) == 1 or not headings:
        yield beside(-1, ())
    yield (
        under(key)
        if is_section and len(key) == 2
        else under(key[:-1], f"{_spelt(key[-1:])} = {_written(value)}\n")
    )


def _replaced(whole: Any, key: Key, value: Any) -> Any:
    if not key:
        return value
    if len(key) == 1 and value is None:
        del whole[key[0]]
    else:
        whole[key[0]] = _replaced(whole[key[0]], key[1:], value) if key[1:] else value
    return whole


def _patched_value(text: str, wanted: Any) -> str:
    current = _parsed(text)
    if current and wanted and isinstance(current, dict) and isinstance(wanted, dict):
        # An inline table is a document with commas for newlines.
        body = text[1:-1]
        cuts = [-1, *(token.start() for token in _top_level(body) if token[0] == ","), len(body)]
        lines = "".join(f"{body[start + 1 : end].strip()}\n" for start, end in pairwise(cuts))
        entries = _statements(patched(lines, wanted, headings=False))
        return f"{{ {', '.join(entry.head + entry.value for entry in entries)} }}"
    if isinstance(current, list) and isinstance(wanted, list):
        return _patched_list(text, current, wanted)
    return _written(wanted)


def _patched_list(text: str, current: list[Any], wanted: list[Any]) -> str:
    items = tomlkit.array(text)
    matcher = SequenceMatcher(None, list(map(repr, current)), list(map(repr, wanted)), autojunk=False)
    for kind, start, end, new_start, new_end in reversed(matcher.get_opcodes()):
        values = [] if kind == "equal" else wanted[new_start:new_end]
        for place in reversed(range(start + len(values), start if kind == "equal" else end)):
            del items[place]
        for place, value in enumerate(values, start):
            if place < end:
                items[place] = tomlkit.value(_patched_value(tomlkit.item(items[place]).as_string(), value))
            else:
                items.insert(place, tomlkit.value(_written(value)))
    with suppress(tomllib.TOMLDecodeError):
        if _parsed(items.as_string()) == wanted:
            return items.as_string()
    return _written(wanted)


def _parsed(value: str) -> Any:
    return tomllib.loads(f"value = {value}")["value"]


def _spelt(key: Key) -> str:
    names = (name for name in key if isinstance(name, str))
    return ".".join(name if re.fullmatch(r"[\w-]+", name, re.ASCII) else _written(name) for name in names)


def _written(value: Any) -> str:
    if isinstance(value, dict):
        entries = ", ".join(f"{_spelt((name,))} = {_written(item)}" for name, item in value.items())
        return f"{{ {entries} }}" if entries else "{}"
    if isinstance(value, list):
        return f"[{', '.join(map(_written, value))}]"
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    return str(tomlkit.item(value).as_string())
