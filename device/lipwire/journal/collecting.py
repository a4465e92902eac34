"""The kept clips, each with what the journal says came after it."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lipwire.journal.clip_store import ClipStore
from lipwire.journal.reader import Reader
from lipwire.journal.segments import Entry

# A confirmation may take up to a minute.
SEQUEL_SECONDS, SEQUEL_ENTRIES = 65.0, 24


class Collected(NamedTuple):
    """`entries` begin with the clip's own, unless the journal has lost it."""

    id: str
    content: bytes
    entries: list[Entry]


def collect(state_dir: Path, now: float, known: frozenset[str] = frozenset()) -> Iterator[Collected]:
    """Oldest first. Those that are `known` come without their content."""
    store = ClipStore(state_dir)
    store.prune()
    paths = {path.stem.split("-")[1]: path for path in store.paths()}
    sequels: dict[str, list[Entry]] = {}
    later: deque[Entry] = deque(maxlen=SEQUEL_ENTRIES)
    for entry, _ in Reader(state_dir, now).newest_first():
        if len(sequels) == len(paths):
            break
        later.appendleft(entry)
        if entry.get("clip") in paths:
            until = entry["uptime"] + SEQUEL_SECONDS
            sequels[entry["clip"]] = [
                one for one in later if one["boot"] == entry["boot"] and one["uptime"] <= until
            ]
    for clip_id, path in paths.items():
        with suppress(FileNotFoundError):  # the service may have dropped it meanwhile
            yield Collected(clip_id, b"" if clip_id in known else path.read_bytes(), sequels.get(clip_id, []))
