"""A flashed headset has no desktop, so its keys and text are typed by a receiver, whose file is made here."""

import copy
import shlex

import tomli_w

from lipwire.service.config.schema import Broker, HeadsetConfig
from lipwire.service.pairing import is_loopback
from lipwire_host.project.folder import Project
from lipwire_host.project.history import exact_text
from lipwire_host.project.toml_text import Table

DESKTOP = "desktop.toml"
MARK = "# Each send writes this file again from device.toml. To keep your own changes, delete this line."
TYPED, MATCHED_BY = ("text", "keys"), ("slots", "stop")


def typing_commands(config: HeadsetConfig) -> list[str]:
    return [name for name, rule in config.commands.items() if rule.keys or rule.text]


def headset_part(stored: Table) -> Table:
    """The values of device.toml, without what is typed."""
    kept = copy.deepcopy(stored)
    for table in kept.get("commands", {}).values():
        for key in TYPED:
            table.pop(key, None)
    return kept


def desktop_part(stored: Table, config: HeadsetConfig) -> Table:
    """The values of a receiver's file. The headset has applied the gate and the conditions already."""
    tables = {name: stored["commands"][name] for name in typing_commands(config)}
    return {
        "name": f"{config.name}-desktop",
        "receive": {"headset": config.name},
        "mqtt": {key: value for key, value in stored["mqtt"].items() if key in Broker.model_fields},
        "commands": {
            name: {key: table[key] for key in (*MATCHED_BY, *TYPED) if key in table}
            for name, table in tables.items()
        },
    }


def write_desktop_file(project: Project, stored: Table, config: HeadsetConfig) -> str:
    """For the wiring that was just sent. Returns what the user should do, if anything."""
    path = project.folder / DESKTOP
    present, is_needed = exact_text(path), bool(typing_commands(config))
    if present is not None and MARK not in present:
        return f"{DESKTOP} is your own, and is left as it is: put the keys in it yourself." * is_needed
    if not config.mqtt or not (is_needed or present):
        return ""
    with project.history.operation(f"Wrote {DESKTOP}, for the keys that were sent.") as change:
        change.write(path, f"{MARK}\n{tomli_w.dumps(desktop_part(stored, config))}")
    if not is_needed:
        return "No command presses keys now. Close the receiver on the desktop."
    address = f"In {DESKTOP}, first give the broker's address as this computer sees it. "
    return (
        f"{address * is_loopback(config.mqtt)}For the keys, start this in a terminal here, in place of any "
        f"earlier one, and leave it running: lipwire-device receive --config {shlex.quote(str(path))}"
    )
