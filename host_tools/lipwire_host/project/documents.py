"""TOML files that both people and the program edit."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lipwire.service.config.reading import read_toml
from lipwire_host.project.history import Change
from lipwire_host.project.toml_text import Table, patched

BOM = "\ufeff"


@contextmanager
def editing(change: Change, path: Path) -> Iterator[Table]:
    """The file's values, to be changed in place. The text of those that stay is left as it is."""
    read_toml(path)  # for its message about a mistake
    text = change.read(path) or ""
    values = values_in(text)
    yield values
    change.write(path, with_values(text, values))


def values_in(text: str) -> Table:
    return tomllib.loads(_plain(text))


def with_values(text: str, values: Table) -> str:
    """Keeps the byte order mark and the line endings."""
    if (edited := patched(_plain(text), values)) == _plain(text):
        return text
    return BOM * text.startswith(BOM) + edited.replace("\n", "\r\n" if "\r\n" in text else "\n")


def _plain(text: str) -> str:
    return text.removeprefix(BOM).replace("\r\n", "\n").replace("\r", "\n")


def put(table: Table, key: str, value: object) -> None:
    """Sets a key, or removes it if `value` is empty or false. One that is false already is left."""
    if value:
        table[key] = value
    elif table.get(key):
        del table[key]
