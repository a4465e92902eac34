"""A device's journal, recorder and clips. The target may also be a service's state folder."""

import os
import time
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path

from lipwire.agent import records
from lipwire.agent.wire import Fields
from lipwire.errors import DeviceError, SettingError
from lipwire.journal.collecting import Collected
from lipwire_host.remote import agent


def is_folder(target: str) -> bool:
    """By its spelling, since a project's folder may well have its headset's name."""
    return "://" not in target and (target.startswith(".") or "/" in target or os.sep in target)


def replies(target: str, verb: str, **fields: object) -> records.Replies:
    fields["now"] = time.time()
    if not is_folder(target):
        yield from agent.replies(target, verb, b"", **fields)
        return
    if not Path(target).is_dir():
        raise SettingError(f"{target} is not a folder. Give the service's --state-dir, or pi@headset.local.")
    try:
        yield from records.VERBS[verb](Path(target), fields)
    except OSError as error:
        raise DeviceError(f"{target} cannot be used: {error.strerror}. Check the folder.") from error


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
