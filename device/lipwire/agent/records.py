"""Requests about the journal and the clips. The host also answers them itself, for a folder of its own."""

from collections.abc import Callable, Generator
from itertools import islice
from pathlib import Path

from lipwire.agent.wire import Fields
from lipwire.journal.clip_store import ClipStore, Switch
from lipwire.journal.collecting import collect
from lipwire.journal.reader import Reader

BATCH_ENTRIES = 500

# The last one has the "result".
Replies = Generator[tuple[Fields, bytes], None, None]


def logs(state_dir: Path, request: Fields) -> Replies:
    """The `past`, newest first; then the `newest` entry of all; and with `follow`, `news` for ever."""
    reader = Reader(state_dir, request["now"])
    past = reader.past(request["since"], request["count"])
    while batch := list(islice(past, BATCH_ENTRIES)):
        yield {"past": batch}, b""
    yield {"newest": next(reader.past(None, 1), {})}, b""
    if request["follow"]:
        yield from (({"news": news}, b"") for news in reader.following())
    yield {"result": {}}, b""


def recorder(state_dir: Path, request: Fields) -> Replies:
    store = ClipStore(state_dir)
    if changes := request["changes"]:
        store.set_switch(Switch.model_validate(store.switch().model_dump() | changes))
    erased = store.erase() if request["erase"] else 0
    store.prune()
    yield {"result": recorder_state(state_dir) | {"erased": erased}}, b""


def recorder_state(state_dir: Path) -> Fields:
    store = ClipStore(state_dir)
    return store.switch().model_dump() | {"kept": len(store.paths())}


def clips(state_dir: Path, request: Fields) -> Replies:
    for clip in collect(state_dir, request["now"], frozenset(request["known"])):
        yield {"clip": clip.id, "entries": clip.entries}, clip.content
    yield {"result": recorder_state(state_dir)}, b""


VERBS: dict[str, Callable[[Path, Fields], Replies]] = {"logs": logs, "recorder": recorder, "clips": clips}
