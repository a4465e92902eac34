import argparse
import json
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from lipwire.text import printable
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
    from lipwire_host.remote.records import describe_recorder

    service, (current, *_) = found["service"] or {}, found["releases"] or ["none"]
    state = "healthy" if found["healthy"] else "not healthy" if service else "not running"
    yield f"{found['target']}: {state}" + (f" ({service['fault']})" if service.get("fault") else "")
    rows = {
        "name": service.get("name"),
        "version": service.get("version"),
        "on trial": found["active"] != current and found["active"],
        "busy": found.get("busy") and "a flash, rollback, test or preview is under way",
        "commands": ", ".join(service.get("commands", [])),
        "camera": "fps" in service and f"{service['fps']} frames a second, {service['dropped']} dropped",
        "voice": service.get("microphone") and "sound is coming in",
        "broker": {True: "connected", False: "not connected", None: None}[service.get("broker")],
        "pairing": service.get("pairing") and f"key {service['pairing']}",
        "pins on": service and (", ".join(map(str, service["pins_on"])) or "none"),
        "recorder": found.get("recorder") and describe_recorder(found["recorder"]),
    }
    yield from (f"{label:<10}{value}" for label, value in rows.items() if value)
    yield from _release_lines(found)
    yield from (f"{'problem':<10}{problem}" for problem in found["problems"])


def _release_lines(found: dict[str, Any]) -> Iterator[str]:
    """The agent of release 0.1 gives only the names."""
    releases = found.get("details") or [{"name": name} for name in found["releases"] or ["none"]]
    for number, release in enumerate(releases):
        flashed = release.get("flashed") and datetime.fromisoformat(release["flashed"]).astimezone()
        date = f", flashed {flashed:%Y-%m-%d %H:%M}" if flashed else ""
        note = f': "{printable(release["note"])}"' if release.get("note") else ""
        yield f"{'earlier' if number else 'release':<10}{release['name']}{date}{note}"
        if model := release.get("model"):
            figures = "{right} right and {wrong} wrong of {examples} held out"
            tested = figures.format(**model["validation"]) if model["validation"] else "none held out"
            yield f"{'':<10}{model['commands']} commands from {model['examples']} examples; {tested}"
