"""From a TOML file to a configuration, or to one line that says what is wrong with it."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from lipwire.errors import SettingError
from lipwire.service.config.schema import Table
from lipwire.text import read_text

EXPECTED = {
    "missing": "is missing. Add it.",
    "model_type": "must be a table, such as [name] or { key = value }.",
    "dict_type": "must be a table, such as [name] or { key = value }.",
    "list_type": "must be a list. Write its heading with double brackets: [[name]].",
    "bool_type": "must be true or false, without quotes.",
    "int_type": "must be a whole number, without quotes.",
    "float_type": "must be a number, without quotes.",
    "string_type": "must be text in quotes.",
}
# What pasting from a web page, a word processor or Windows' Explorer leaves in a line.
PASTING_MISTAKES = {
    "\u201c\u201d\u201e": 'Replace its curly quotes with straight ones (").',
    "\xa0\u202f\u3000\u200b": "It holds a no-break or invisible space. Type its spaces again.",
    "\\": "Write a path with / in place of each backslash.",
}

# tomllib's time and memory grow with the square of the parts of a dotted key.
LONG_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){32}""")

T = TypeVar("T", bound=Table)


def key_path(*parts: str | int) -> str:
    """A key as TOML spells it, with the entries of a list counted from 1 after the first."""
    spelt = ""
    for part in parts:
        if isinstance(part, int):
            spelt += f"[{part + 1}]" if part else ""
        else:
            spelt += "." + (part if re.fullmatch(r"[\w-]+", part) else json.dumps(part, ensure_ascii=False))
    return spelt.removeprefix(".")


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    if LONG_KEY.search(text):
        raise SettingError(f"{path} has a key of over 32 dotted parts. Is it the right file?")
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise SettingError(f"{path} is not valid TOML: {error}. {_remedy(text, error)}") from error
    except RecursionError as error:
        raise SettingError(f"{path} nests its brackets too deeply. Is it the right file?") from error


def _remedy(text: str, error: ValueError) -> str:
    """The line itself is never shown: it may hold a password."""
    place = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1 if place else -1]
    return next(
        (remedy for marks, remedy in PASTING_MISTAKES.items() if set(marks) & set(line)), "Correct that line."
    )


def validate(table: type[T], given: dict[str, Any], folder: Path) -> T:
    """`given` as a `table`, with its paths taken from `folder`."""
    try:
        return table.model_validate(given, context=folder)
    except ValidationError as error:
        raise SettingError(_explain(error.errors()[0])) from None


def _explain(problem: ErrorDetails) -> str:
    where, kind = problem["loc"], problem["type"]
    if kind == "unknown_key":
        return f"{key_path(*where, problem['ctx']['key'])} {problem['msg']}"
    if kind == "value_error":
        return f"{key_path(*where)} {problem['ctx']['error']}"
    what = EXPECTED.get(kind) or re.sub(r"^\w+ should", "must", problem["msg"]) + "."
    if where[-1] == "pin":
        what += " Use the BCM number, not the position on the header."
    return f"{key_path(*where)} {what}"
