"""The journal's files: numbered segments of JSON lines. docs/journal.md describes the format."""

import json
import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from lipwire.errors import DeviceError
from lipwire.journal import clock

FOLDER, FORMAT = "journal", 1
SEGMENT_BYTES, KEPT_SEGMENTS = 1 << 20, 64

Entry = dict[str, Any]


def segments(state_dir: Path) -> list[Path]:
    """Oldest first."""
    return sorted((state_dir / FOLDER).glob("[0-9]" * 8 + ".jsonl"))


def as_line(entry: Entry) -> bytes:
    return json.dumps(entry, separators=(",", ":")).encode() + b"\n"


def entries_in(content: bytes, segment: Path) -> Iterator[Entry]:
    """A line that a power cut or a full disk has torn is passed over."""
    for line in content.splitlines():
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            entry = json.loads(line)
            if "event" not in entry and entry["format"] > FORMAT:
                raise DeviceError(f"{segment} is from a newer lipwire. Upgrade this one to read it.")
            clock.epoch_seconds(entry["time"])
            if math.isfinite(entry["uptime"]) and entry["boot"].isalnum() and entry["event"].isprintable():
                yield entry


def sync_folder(folder: Path) -> None:
    """So that its files' names survive a power cut. Windows cannot do this."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


class Appender:
    """Adds lines to the newest segment. After an `OSError` it can be used again."""

    def __init__(self, state_dir: Path) -> None:
        self._state_dir = state_dir
        self._unsynced: Path | None = None

    def append(self, lines: bytes) -> None:
        segment = self._open_segment()
        with segment.open("a+b") as file:
            if file.seek(0, os.SEEK_END):
                file.seek(-1, os.SEEK_END)
                start = b"" if file.read(1) == b"\n" else b"\n"
            else:
                start = as_line({"format": FORMAT})
            self._unsynced = segment
            file.write(start + lines)

    def sync(self) -> None:
        segment, self._unsynced = self._unsynced, None
        if segment:
            with segment.open("ab") as file:
                os.fsync(file.fileno())
            sync_folder(segment.parent)

    def _open_segment(self) -> Path:
        found = segments(self._state_dir)
        if found and found[-1].stat().st_size < SEGMENT_BYTES:
            return found[-1]
        self.sync()
        for old in found[: 1 - KEPT_SEGMENTS]:
            old.unlink()
        (self._state_dir / FOLDER).mkdir(parents=True, exist_ok=True)
        return self._state_dir / FOLDER / f"{int(found[-1].stem) + 1 if found else 1:08}.jsonl"
