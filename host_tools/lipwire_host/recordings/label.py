"""One label, as every kind of label file gives it."""

import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from lipwire.errors import RecordingError
from lipwire.names import MAX_NAME_LENGTH, is_printable

Note = Callable[[Path, str], None]  # takes a file, and what its owner should know about how it was used


class Label(NamedTuple):
    start: float
    end: float
    text: str
    line: int = 0


def unnoted(path: Path, remark: str) -> None:
    """Tell nobody."""


def clean_name(text: str, where: str) -> str:
    """A command's name as it is stored and shown."""
    name = unicodedata.normalize("NFC", " ".join(text.split()))
    if len(name) > MAX_NAME_LENGTH or not is_printable(name):
        raise RecordingError(f"{where}: a name needs 1 to {MAX_NAME_LENGTH} printable characters. Rename it.")
    return name
