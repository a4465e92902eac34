"""How a device is doing."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import ValidationError

from lipwire.agent.reports import Finding, problems_of
from lipwire.agent.wire import Fields
from lipwire.errors import DeviceError
from lipwire_host.remote.agent import ask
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


def doctor(target: str) -> list[Finding]:
    try:
        return [Finding.model_validate(finding) for finding in ask(target, "doctor")["findings"]]
    except ValidationError:
        raise DeviceError(f"{target} has another version of lipwire. Run lipwire setup {target}.") from None
