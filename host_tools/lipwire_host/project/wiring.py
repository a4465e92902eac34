"""The device's configuration, as far as a form can edit it. Every other key is left as it stands."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

import tomlkit

from lipwire.errors import SettingError
from lipwire.model.grammar import Grammar
from lipwire.model.manifest import MAX_NAME_LENGTH
from lipwire.names import name_key
from lipwire.service.bindings import spelt
from lipwire.service.config.command_checks import check_commands, check_spellings
from lipwire.service.config.pin_checks import check_pins
from lipwire.service.config.reading import read_toml, validate
from lipwire.service.config.schema import HeadsetCommand, HeadsetConfig
from lipwire.service.plan import blaming
from lipwire_host.project.documents import Table, editing, inline, put


class Role(StrEnum):
    ORDINARY = "ordinary"
    WAKE = "wake"
    SLEEP = "sleep"
    STOP = "stop"
    URGENT = "urgent"


GATE_ROLES, COMMAND_ROLES = (Role.WAKE, Role.SLEEP), (Role.STOP, Role.URGENT)


@dataclass(frozen=True)
class Action:
    """What one command does, as typed. `pin` is None where the file gives it several pins."""

    role: Role = Role.ORDINARY
    confirm: str = ""
    pin: str | None = ""
    action: str = "pulse"
    seconds: str = ""
    say: str = ""
    keys: str = ""
    slots: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Plan:
    """The whole form, as typed."""

    name: str
    mode: str
    button: str
    broker: str
    home_assistant: bool
    actions: Mapping[str, Action] = field(default_factory=dict)


class Wiring:
    def __init__(self, path: Path) -> None:
        self.path = path

    def config(self) -> HeadsetConfig:
        stored = read_toml(self.path)
        with blaming(self.path):
            return validate(HeadsetConfig, stored, self.path.parent)

    def source(self) -> str:
        """The device's camera, as the file spells it."""
        default = self.config().camera.source
        return str(read_toml(self.path).get("camera", {}).get("source", default))

    def choose_source(self, source: str) -> None:
        self.config()
        with editing(self.path) as document:
            put(document.setdefault("camera", tomlkit.table()), "source", source.strip())
            validate(HeadsetConfig, document.unwrap(), self.path.parent)

    def plan(self, commands: Iterable[str]) -> Plan:
        config = self.config()
        return Plan(
            name=config.name,
            mode=config.gate.mode,
            button=str(config.gate.button.pin) if config.gate.button else "",
            broker=config.mqtt.url if config.mqtt else "",
            home_assistant=bool(config.mqtt and config.mqtt.home_assistant),
            actions={name: _action_of(config, name) for name in commands},
        )

    def named(self) -> list[str]:
        """The tables and the gate's phrases: what there is to wire under a grammar."""
        config = self.config()
        names = filter(None, (config.gate.wake, config.gate.sleep, *config.commands))
        return list({name_key(name): name for name in names}.values())

    def save(self, plan: Plan, grammar: Grammar | None = None) -> None:
        """Makes the device's own checks, and changes nothing unless they pass.

        Under a grammar the plan says which tables there are, so those that it lacks are removed.
        """
        before = self.config()
        for role in GATE_ROLES:
            if len(holders := [name for name, action in plan.actions.items() if action.role is role]) > 1:
                raise SettingError(f'"{holders[0]}" and "{holders[1]}" are both the {role} phrase. Keep one.')
        if plan.mode == "wake" and all(action.role is not Role.WAKE for action in plan.actions.values()):
            raise SettingError("No command is the wake phrase. Give one that purpose, or use a button.")
        with editing(self.path) as document:
            for name in self.named() if grammar else ():
                if name not in plan.actions:
                    _write_role(document, name, Role.ORDINARY)
                    _rule(document, name).clear()
            _write_plan(document, plan)
            _tidy(document, kept=plan.actions if grammar else ())
            config = validate(HeadsetConfig, document.unwrap(), self.path.parent)
            self._check_guards_kept(before, config)
            check_spellings(config.commands)
            check_pins(config)
            check_commands(config, list(plan.actions), (), grammar)

    def _check_guards_kept(self, before: HeadsetConfig, after: HeadsetConfig) -> None:
        """Interlocks and `only_while` name pins, which the form cannot change with the commands'."""
        guards = [lock.pins for lock in before.interlocks] + [
            rule.only_while for rule in before.commands.values()
        ]
        for name in before.commands.keys() | after.commands.keys():
            old, new = ({action.pin for action in rule_for(config, name).gpio} for config in (before, after))
            if moved := (old ^ new).intersection(pin for pins in guards for pin in pins):
                raise SettingError(
                    f'Pin {min(moved)} of "{name}" is named by an interlock or only_while. '
                    f"Change both in {self.path.name}."
                )

    def assign(self, name: str, role: Role) -> None:
        self.config()
        with editing(self.path) as document:
            _write_role(document, name, role)
            _tidy(document)

    def forget(self, name: str) -> None:
        before = self.config()
        own = rule_for(before, name)
        # Restored from the trash, the command would come back without these.
        if own.stop or own.confirm or own.contexts or own.only_while:
            raise SettingError(
                f'"{name}" is a stop phrase or has a condition. Take that away first, under Wire or in '
                f"{self.path.name}."
            )
        for other, rule in before.commands.items():
            if _same(rule.confirm, name):
                raise SettingError(f'"{name}" confirms "{other}". Change that first, under Wire.')
        with editing(self.path) as document:
            _write_role(document, name, Role.ORDINARY)
            _rule(document, name).clear()
            _tidy(document)
            self._check_guards_kept(before, validate(HeadsetConfig, document.unwrap(), self.path.parent))

    def merge(self, settings: Table) -> None:
        self.config()
        with editing(self.path) as document:
            document.setdefault("gate", tomlkit.table()).update(settings["gate"])
            for name, rule in settings["commands"].items():
                _rule(document, name).update(rule)


def binding_from(text: str) -> tuple[str, dict[str, str]]:
    """The name and slots of a table, from a sentence or from text such as "device=pump, state=on"."""
    before, *parts = re.split(r"([\w-]+) ?=", text := " ".join(text.split())[:MAX_NAME_LENGTH])
    if not parts:
        return text, {}
    slots = {slot: value.strip(' ,;"') for slot, value in zip(parts[::2], parts[1::2], strict=True)}
    if before or not all(slots.values()) or 2 * len(slots) < len(parts):
        raise SettingError(f'"{text}" is not a list of slots. Give each once, as in "device=pump, state=on".')
    return spelt(slots), slots


def rule_for(config: HeadsetConfig, name: str) -> HeadsetCommand:
    return next((rule for other, rule in config.commands.items() if _same(other, name)), HeadsetCommand())


def _same(first: str | None, second: str) -> bool:
    return first is not None and name_key(first) == name_key(second)


def _action_of(config: HeadsetConfig, name: str) -> Action:
    rule = rule_for(config, name)
    roles = [role for role in GATE_ROLES if _same(getattr(config.gate, role), name)]
    roles += [role for role in COMMAND_ROLES if getattr(rule, role)]
    pin = rule.gpio[0] if len(rule.gpio) == 1 else None
    return Action(
        role=roles[0] if roles else Role.ORDINARY,
        confirm=rule.confirm or "",
        pin=str(pin.pin) if pin else None if rule.gpio else "",
        action=pin.action if pin else Action.action,
        seconds=f"{pin.on_seconds:g}" if pin and pin.on_seconds else "",
        say=rule.say or "",
        keys=" ".join("".join(chord.split()) for chord in rule.keys),
        slots=rule.slots,
    )


def _write_plan(document: Table, plan: Plan) -> None:
    document["name"] = plan.name.strip()
    gate = document.setdefault("gate", tomlkit.table())
    put(gate, "mode", plan.mode)
    if plan.mode == "button" and plan.button.strip():
        gate["button"] = inline({**gate.get("button", {}), "pin": _number(plan.button, "The button's pin")})
    else:
        gate.pop("button", None)
    if plan.broker.strip():
        put(document.setdefault("mqtt", tomlkit.table()), "url", plan.broker.strip())
        put(document["mqtt"], "home_assistant", plan.home_assistant)
    elif plan.home_assistant:
        raise SettingError("Home Assistant listens over MQTT. Give the address of its broker.")
    elif unshown := set(document.get("mqtt", ())) - {"url", "home_assistant"}:
        raise SettingError(
            f"Without a broker, mqtt.{min(unshown)} would be lost. Remove [mqtt] in the file itself."
        )
    else:
        document.pop("mqtt", None)
    for name, action in plan.actions.items():
        _write_role(document, name, action.role)
        rule = _rule(document, name)
        if action.slots and "slots" not in rule:
            rule["slots"] = inline(dict(action.slots))
        put(rule, "confirm", action.confirm.strip())
        put(rule, "say", action.say.strip())
        put(rule, "keys", action.keys.split())
        if action.pin is not None:
            _write_pin(rule, name, action)


def _write_pin(rule: Table, name: str, action: Action) -> None:
    if not (action.pin or "").strip():
        rule.pop("gpio", None)
        return
    stored = rule.get("gpio") or {}
    pin = dict(stored[0] if isinstance(stored, list) else stored)
    pin |= {"pin": _number(action.pin or "", f'The pin of "{name}"'), "action": action.action}
    latched = pin.pop("latch", False)
    pin = {key: value for key, value in pin.items() if key not in ("seconds", "max_seconds")}
    if action.seconds.strip() and action.action != "off":
        key = "seconds" if action.action == "pulse" else "max_seconds"
        pin[key] = _number(action.seconds, f'The time of "{name}"')
    elif action.action in ("on", "toggle"):
        if not latched:
            raise SettingError(
                f'"{name}" would leave its pin on for ever. Give the most seconds it may stay on.'
            )
        pin["latch"] = True
    put(rule, "gpio", inline(pin))


def _number(text: str, what: str) -> float:
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        raise SettingError(f'{what} is "{text}", which is no number. Correct it.') from None
    return int(number) if number.is_integer() else number


def _rule(document: Table, name: str) -> Table:
    rules = document.setdefault("commands", tomlkit.table(is_super_table=True))
    rule: Table = rules.setdefault(next((other for other in rules if _same(other, name)), name), {})
    return rule


def _write_role(document: Table, name: str, role: Role) -> None:
    gate = document.setdefault("gate", tomlkit.table())
    for key in GATE_ROLES:
        if key is role:
            put(gate, key.value, name)
        elif _same(gate.get(key.value), name):
            del gate[key.value]
    for key in COMMAND_ROLES:
        put(_rule(document, name), key.value, key is role)


def _tidy(document: Table, kept: Iterable[str] = ()) -> None:
    if "sleep" not in document["gate"]:
        document["gate"].pop("stay_awake", None)
    for name in [name for name, rule in document.get("commands", {}).items() if not rule]:
        if not any(_same(name, other) for other in kept):
            del document["commands"][name]
