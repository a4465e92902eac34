"""Text files that people write, and text on its way to a terminal."""

import io
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from os import PathLike
from pathlib import Path
from typing import TextIO, cast

from lipwire.errors import LipwireError, SettingError

MAX_BYTES = 256 * 1024
CONTROL = re.compile("[\x00-\x08\n-\x1f\x7f-\x9f\ud800-\udfff]")  # the last range: bytes that are not UTF-8


def as_path(path: object) -> Path:
    """For the Python API: `open` would take a number for a file descriptor."""
    if not isinstance(path, str | PathLike) or "\0" in str(path):
        raise SettingError(f"{printable(repr(path)[:40])} is not a file's path. Give a str or a Path.")
    return Path(path)


def read_text(
    path: Path,
    max_bytes: int = MAX_BYTES,
    refusal: type[LipwireError] = SettingError,
    encoding_of: Callable[[bytes], str] = lambda _: "utf-8-sig",
) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise refusal(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    return decoded(content, str(path), max_bytes, refusal, encoding_of)


def decoded(
    content: bytes,
    name: str,
    max_bytes: int,
    refusal: type[LipwireError],
    encoding_of: Callable[[bytes], str],
) -> str:
    """The text of the file `name`."""
    if len(content) > max_bytes:
        raise refusal(f"{name} is larger than {max_bytes // 1024} KiB. Is it the right file?")
    try:
        return io.TextIOWrapper(io.BytesIO(content), encoding_of(content)).read()  # any line ending
    except UnicodeError as error:
        raise refusal(f"{name} is not UTF-8 text. Save it as UTF-8.") from error


def read_password(path: Path) -> str:
    """Without blank lines. Spaces on its own line may be part of it."""
    return "\n".join(line for line in read_text(path).split("\n") if line.strip())


def printable(line: str) -> str:
    """With each control character spelt as in JSON, so that a terminal shows it and does not obey it."""
    return CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", line)


class _Escaping:
    """Not a terminal to those who ask, so that they send it no colours."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.encoding = stream.encoding or "utf-8"

    def isatty(self) -> bool:
        return False

    def write(self, text: str) -> int:
        shown = "\n".join(map(printable, text.split("\n")))
        self._stream.write(shown.encode(self.encoding, "backslashreplace").decode(self.encoding))
        return len(text)

    def flush(self) -> None:
        self._stream.flush()

    def fileno(self) -> int:
        return self._stream.fileno()


@contextmanager
def printable_output() -> Iterator[None]:
    """Makes all that is printed `printable`: names and messages from elsewhere may hold escape sequences."""
    with (
        redirect_stdout(cast(TextIO, _Escaping(sys.stdout))),
        redirect_stderr(cast(TextIO, _Escaping(sys.stderr))),
    ):
        yield
