"""How a device is doing."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from lipwire.agent.reports import Finding, problems_of
from lipwire.agent.wire import Fields
from lipwire.errors import DeviceError
from lipwire_host.remote.agent import ask, replies
from lipwire_host.remote.fleet import read_inventory


def status(target: str) -> Fields:
    """`releases` begins with the current one; `service` is the service's own status, or None."""
    found = ask(target, "status")
    service = found["service"] or {}
    problems = problems_of(service)
    return {
        "target": target,
        "healthy": bool(service.get("healthy")) and not problems,
        "problems": problems,
        **found,
    }


def fleet_status(inventory: Path) -> Iterator[Fields]:
    """A device that does not answer has an `error`. The others are still asked."""
    for host in read_inventory(inventory):
        try:
            yield status(host.target)
        except DeviceError as error:
            yield {"target": host.target, "healthy": False, "error": str(error)}


def doctor(target: str) -> Iterator[tuple[Finding, Finding]]:
    """Each finding as it is made: in full, and without names, addresses or passwords."""
    with closing(replies(target, "diagnose")) as stream:
        for reply, _ in stream:
            if "finding" in reply:
                finding = Finding.model_validate(reply["finding"])
                yield finding, finding.model_copy(update={"detail": reply["public"]})
