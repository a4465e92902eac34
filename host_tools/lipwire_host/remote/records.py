"""A device's journal, recorder and clips. The target may also be a service's state folder."""

import os
import time
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path

from lipwire.agent import records
from lipwire.agent.wire import Fields
from lipwire.errors import DeviceError, SettingError
from lipwire.journal import clip_store, segments
from lipwire.journal.collecting import Collected
from lipwire_host.remote import agent


def is_folder(target: str) -> bool:
    """Decided by the spelling alone, because a folder may have the same name as a host."""
    return "://" not in target and (target.startswith(".") or "/" in target or os.sep in target)


def replies(target: str, verb: str, **fields: object) -> records.Replies:
    fields["now"] = time.time()
    if not is_folder(target):
        yield from agent.replies(target, verb, b"", **fields)
        return
    try:
        if not _is_state_folder(Path(target)):
            raise SettingError(
                f"{target} has no journal. Give the service's --state-dir, or pi@headset.local."
            )
        yield from records.VERBS[verb](Path(target), fields)
    except OSError as error:
        raise DeviceError(f"{target} cannot be used: {error.strerror}. Check the folder.") from error


def _is_state_folder(path: Path) -> bool:
    """An empty folder counts, since the recorder may be switched on before the service first starts."""
    if not path.is_dir():
        return False
    names = {entry.name for entry in path.iterdir()}
    return not names or bool(names & {segments.FOLDER, clip_store.SWITCH_FILE})


def recorder(target: str, *, erase: bool = False, **changes: object) -> Fields:
    """`changes` are fields of the `Switch`. Returns all, with the counts of clips `kept` and `erased`."""
    *_, (reply, _) = replies(target, "recorder", changes=changes, erase=erase)
    result: Fields = reply["result"]
    return result


def clips(target: str, known: Collection[str]) -> Iterator[Collected]:
    with closing(replies(target, "clips", known=list(known))) as stream:
        for reply, content in stream:
            if "clip" in reply:
                yield Collected(reply["clip"], content, reply["entries"])


def describe_recorder(state: Fields) -> str:
    kept = f"{state['kept']} clip{'s' * (state['kept'] != 1)} kept"
    limits = f"at most {state['clips']}, for {state['days']:g} days"
    return f"ON: {kept}, {limits}" if state["on"] else f"off, {kept}" if state["kept"] else "off"
