"""The common keys of device.toml as the texts of a form, and the operation that saves the edited ones."""

import copy
from collections.abc import Mapping
from typing import NamedTuple

from lipwire.errors import LipwireError
from lipwire.service.bindings import spelt
from lipwire.service.config.reading import read_toml, validate
from lipwire.service.config.schema import HeadsetConfig
from lipwire_host.project.documents import editing
from lipwire_host.project.fields import ChangedElsewhereError, Edited, FieldError, about
from lipwire_host.project.folder import Project
from lipwire_host.project.history import Change
from lipwire_host.project.wire_checks import check_wiring
from lipwire_host.project.wire_terms import field_name, in_form_terms
from lipwire_host.project.wire_writer import BLANK_ROW, PIN_COLUMNS, WiringWriter
from lipwire_host.project.wiring import (
    check_guards_kept,
    drop_emptied,
    keys_set,
    names_in,
    role_of,
    rule_for,
    same_name,
)
from lipwire_host.remote.ssh import check_target

NEW_ROWS = tuple(f"\0new {number}" for number in range(3))  # no command can have these names
KEYS_ON_FORM = {"slots", "stop", "urgent", "confirm", "gpio", "say", "keys"}


class Row(NamedTuple):
    name: str
    slots: str
    other_keys: list[str]  # which only the file can set
    stray: bool  # the file names it, but it is no command or sentence of the project


def rows(project: Project) -> list[Row]:
    """Under a grammar, the file's tables. Otherwise the commands, and then whatever else the file names."""
    config, grammar = project.wiring.config(), project.grammar()
    commands = [] if grammar else list(project.commands())
    others = [name for name in names_in(config) if not any(same_name(name, one) for one in commands)]

    def row(name: str) -> Row:
        rule = rule_for(config, name)
        in_grammar = grammar and (rule.slots or grammar.slots_of(name.split()) is not None)
        other_keys, stray = (
            sorted(keys_set(rule) - KEYS_ON_FORM),
            name not in commands and not in_grammar,
        )
        return Row(name, spelt(rule.slots), other_keys, stray)

    return list(map(row, commands + others))


def form_texts(project: Project) -> dict[str, str]:
    """By field. A ticked box is "on"."""
    config = project.wiring.config()
    texts = {
        "name": config.name,
        "mode": config.gate.mode,
        "button": str(config.gate.button.pin) if config.gate.button else "",
        "broker": config.mqtt.url if config.mqtt else "",
        "home_assistant": "on" if config.mqtt and config.mqtt.home_assistant else "",
        "device": project.settings().device,
    }
    for row in rows(project):
        texts |= {field_name(column, row.name): text for column, text in _row_texts(config, row.name).items()}
    for name in NEW_ROWS if project.grammar() else ():
        texts |= {field_name(column, name): text for column, text in (BLANK_ROW | {"when": ""}).items()}
    return texts


def _row_texts(config: HeadsetConfig, name: str) -> dict[str, str]:
    rule = rule_for(config, name)
    texts = BLANK_ROW | {
        "role": role_of(config, name).value,
        "confirm": rule.confirm or "",
        "say": rule.say or "",
        "keys": " ".join("".join(chord.split()) for chord in rule.keys),
    }
    if len(rule.gpio) > 1:
        return {column: text for column, text in texts.items() if column not in PIN_COLUMNS}
    for pin in rule.gpio:
        seconds = pin.seconds if pin.action == "pulse" else pin.max_seconds
        texts |= {"pin": str(pin.pin), "action": pin.action, "seconds": str(seconds or "").removesuffix(".0")}
    return texts


def wiring_problem(project: Project, flashed: bool = False) -> str:
    """Why the device would refuse the file as it stands, or nothing."""
    try:
        with in_form_terms():
            check_wiring(project, read_toml(project.wiring.path), flashed)
    except LipwireError as error:
        return str(error)
    return ""


def save_wiring(project: Project, edits: Mapping[str, Edited], sending: bool = False) -> Change:
    """Writes the edited fields alone, over what the file holds now. Nothing is saved unless all can run."""
    with project.history.operation("Saved the wiring.") as change:
        before, texts = project.wiring.config(), form_texts(project)
        typed = _new_texts(edits, texts)
        device = typed.get("device", texts["device"])
        with about("device"):
            if sending and not device:
                raise FieldError("The device has no address. Give one, such as pi@headset.local.", "device")
            if sending or typed.get("device"):
                check_target(device)
            project.write_settings(change, device=device)
        with editing(change, project.wiring.path) as stored:
            original, writer = copy.deepcopy(stored), WiringWriter(stored, texts, typed)
            writer.write([row.name for row in rows(project)], NEW_ROWS if project.grammar() else ())
            drop_emptied(stored, original, kept=writer.rows if project.grammar() else ())
            with in_form_terms(typed, writer.rows):
                after = validate(HeadsetConfig, stored, project.folder)
                for name in [*writer.rows, *writer.removed]:
                    with about(field_name("pin", writer.rows.get(name, name))):
                        check_guards_kept(before, after, name)
                check_wiring(project, stored, flashed=sending)
    return change


def _new_texts(edits: Mapping[str, Edited], texts: Mapping[str, str]) -> dict[str, str]:
    """Of the fields that the user changed, where `texts` do not hold that already."""
    typed = {}
    for field, edit in edits.items():
        text, current = edit.typed.strip(), texts.get(field)
        if text in (edit.shown.strip(), current and current.strip()):
            continue
        if current is None:
            raise FieldError(
                f'The row in which you entered "{text}" was renamed or removed elsewhere. '
                "Nothing is saved. Check the rows, and save again."
            )
        if current != edit.shown:
            now = f'changed to "{current}"' if current else "cleared"
            raise ChangedElsewhereError(
                f"This was {now} elsewhere while the page was open. Save again to replace that with yours.",
                field,
                current,
            )
        typed[field] = text
    return typed
