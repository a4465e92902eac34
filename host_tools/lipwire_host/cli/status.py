import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lipwire_host.cli.devices import add_target, report

HELP = "Show what a Pi is running and how it is doing. Exits 1 unless it is healthy."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group(required=True)
    add_target(where, optional=True)
    where.add_argument("--fleet", type=Path, metavar="FILE", help="an inventory of devices")
    parser.add_argument("--json", action="store_true", help="one JSON object for each device")


def run(args: argparse.Namespace) -> int:
    from lipwire_host.remote.health import fleet_status, status

    failed = False
    for found in fleet_status(args.fleet) if args.fleet else [status(args.target)]:
        report(json.dumps(found) if args.json else "\n  ".join(_lines(found)))
        failed |= not found["healthy"]
    return failed


def _lines(found: dict[str, Any]) -> Iterator[str]:
    if "error" in found:
        yield found["error"]
        return
    service, (current, *earlier) = found["service"] or {}, found["releases"] or ["none"]
    state = "healthy" if found["healthy"] else "not healthy" if service else "not running"
    yield f"{found['target']}: {state}" + (f" ({service['fault']})" if service.get("fault") else "")
    rows = {
        "name": service.get("name"),
        "version": service.get("version"),
        "release": current,
        "on trial": found["active"] != current and found["active"],
        "busy": found.get("busy") and "a flash, rollback, test or preview is under way",
        "earlier": ", ".join(earlier),
        "commands": ", ".join(service.get("commands", [])),
        "camera": "fps" in service and f"{service['fps']} frames a second, {service['dropped']} dropped",
        "voice": service.get("microphone") and "sound is coming in",
        "broker": {True: "connected", False: "not connected", None: None}[service.get("broker")],
        "pairing": service.get("pairing") and f"key {service['pairing']}",
        "pins on": service and (", ".join(map(str, service["pins_on"])) or "none"),
    }
    yield from (f"{label:<10}{value}" for label, value in rows.items() if value)
    yield from (f"{'problem':<10}{problem}" for problem in found["problems"])
