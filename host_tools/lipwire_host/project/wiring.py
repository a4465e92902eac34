"""A project's device.toml: reading it, and the edits that several operations share."""

import copy
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path

from lipwire.errors import LipwireError, SettingError
from lipwire.names import name_key
from lipwire.service.config.command_checks import check_commands
from lipwire.service.config.reading import read_toml, validate
from lipwire.service.config.schema import HeadsetCommand, HeadsetConfig
from lipwire.service.config.values import spelt_output
from lipwire.service.plan import blaming, check_headset
from lipwire_host.project.documents import editing, put
from lipwire_host.project.history import Change
from lipwire_host.project.toml_text import Table


class Role(StrEnum):
    ORDINARY = "ordinary"
    WAKE = "wake"
    STOP = "stop"
    URGENT = "urgent"
    SLEEP = "sleep"


ROLE_NAMES = {
    Role.ORDINARY: "Command",
    Role.WAKE: "Wake phrase",
    Role.STOP: "Stop phrase",
    Role.URGENT: "Call for help",
    Role.SLEEP: "Sleep phrase",
}
GATE_ROLES, COMMAND_ROLES = (Role.WAKE, Role.SLEEP), (Role.STOP, Role.URGENT)
FUTURE_WAKE_PHRASE = "(the wake phrase, yet to be chosen)"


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

    def write_source(self, change: Change, source: str) -> None:
        if source.strip() != self.source():
            with self.editing(change) as stored:
                put(stored.setdefault("camera", {}), "source", source.strip())

    @contextmanager
    def editing(self, change: Change) -> Iterator[Table]:
        """The file's values, to be changed in place. The block fails if it adds a mistake to them."""
        self.config()
        with editing(change, self.path) as stored:
            before = copy.deepcopy(stored)
            yield stored
            drop_emptied(stored, before)
            self.check_no_worse(before, stored)

    def check_no_worse(self, before: Table, after: Table) -> None:
        if (problem := self._problem(after)) and problem != self._problem(before):
            raise SettingError(problem)

    def _problem(self, stored: Table) -> str:
        """By those rules of `lipwire-device check` that an unfinished project can meet.

        Phrases are chosen one by one, so the wake phrase and those that the file names may be missing.
        """
        try:
            config = check_headset(stored, self.path.parent)
            wake = config.gate.wake or FUTURE_WAKE_PHRASE
            rules = {name: rule.model_copy(update={"slots": {}}) for name, rule in config.commands.items()}
            gate = config.gate.model_copy(update={"wake": wake})
            config = config.model_copy(update={"gate": gate, "commands": rules})
            check_commands(config, names_in(config), ())
        except LipwireError as error:
            return str(error)
        return ""


def role_from(text: str) -> Role:
    try:
        return Role(text)
    except ValueError:
        raise SettingError(f'There is no purpose "{text}". Choose from: {", ".join(Role)}.') from None


def names_in(config: HeadsetConfig) -> list[str]:
    """Every phrase or table that the configuration names, once."""
    confirming = (rule.confirm for rule in config.commands.values())
    spellings: dict[str, str] = {}
    for name in filter(None, (config.gate.wake, config.gate.sleep, *config.commands, *confirming)):
        spellings.setdefault(name_key(name), name)
    return list(spellings.values())


def same_name(first: str | None, second: str) -> bool:
    return first is not None and name_key(first) == name_key(second)


def rule_for(config: HeadsetConfig, name: str) -> HeadsetCommand:
    return next((rule for other, rule in config.commands.items() if same_name(other, name)), HeadsetCommand())


def keys_set(rule: HeadsetCommand) -> set[str]:
    """As the file spells them."""
    return set(rule.model_dump(exclude_unset=True, by_alias=True))


def role_of(config: HeadsetConfig, name: str) -> Role:
    roles = [role for role in GATE_ROLES if same_name(getattr(config.gate, role), name)]
    roles += [role for role in COMMAND_ROLES if getattr(rule_for(config, name), role)]
    return roles[0] if roles else Role.ORDINARY


def table_name(stored: Table, name: str) -> str:
    """A command as the file spells it."""
    return next((other for other in stored.get("commands", {}) if same_name(other, name)), name)


def table_of(stored: Table, name: str) -> Table:
    """A command's table, made if need be."""
    table: Table = stored.setdefault("commands", {}).setdefault(table_name(stored, name), {})
    return table


def write_role(stored: Table, name: str, old: Role, new: Role) -> None:
    """A second role that was written by hand stays, unless the command becomes an ordinary one."""
    gate = stored.setdefault("gate", {})
    for role in (*GATE_ROLES, *COMMAND_ROLES) if new is Role.ORDINARY else (old,):
        if role in COMMAND_ROLES:
            put(table_of(stored, name), role.value, False)
        elif same_name(gate.get(role.value), name):
            del gate[role.value]
    if new in GATE_ROLES:
        gate[new.value] = name
    elif new in COMMAND_ROLES:
        table_of(stored, name)[new.value] = True


def remove_table(stored: Table, name: str) -> None:
    """With the command's role."""
    write_role(stored, name, Role.ORDINARY, Role.ORDINARY)
    del stored["commands"][table_name(stored, name)]


def drop_emptied(stored: Table, before: Table, kept: Iterable[str] = ()) -> None:
    """Removes what an edit has left without a purpose. A table that was empty before, or is `kept`, stays."""
    if "sleep" in before.get("gate", {}) and "sleep" not in stored["gate"]:
        stored["gate"].pop("stay_awake", None)
    kept_tables: Table = {table_name(stored, name): {} for name in kept}
    commands, commands_before = stored.get("commands", {}), before.get("commands", {}) | kept_tables
    for tables, earlier in ((commands, commands_before), (stored, before)):
        for name in [name for name, table in tables.items() if table == {} != earlier.get(name)]:
            del tables[name]


def check_guards_kept(before: HeadsetConfig, after: HeadsetConfig, name: str) -> None:
    """Interlocks and `only_while` name outputs, and would guard another command if one changed hands."""
    guarded = {output for lock in before.interlocks for output in lock.outputs}
    guarded |= {condition for rule in before.commands.values() for condition in rule.only_while}
    old, new = ({action.output for action in rule_for(config, name).actions} for config in (before, after))
    if moved := (old ^ new) & guarded:
        raise SettingError(
            f'{min(map(spelt_output, moved)).capitalize()} of "{name}" is named by an interlock or '
            "only_while. Change both in device.toml."
        )
