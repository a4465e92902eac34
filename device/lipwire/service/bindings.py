"""Which table of `[commands]` a recognised command belongs to, and what its slots put into text."""

import json
import re
from collections.abc import Mapping
from typing import Generic, NamedTuple, TypeVar

from lipwire.names import ANY_VALUE, name_key
from lipwire.service.config.schema import CommandRule, Register

# "{rpm}", "{rpm:joined}", and "{{" for a brace.
PLACEHOLDER = re.compile(r"\{\{|\{(?P<slot>[\w-]+)(?::(?P<form>\w*))?\}")
JOINED = "joined"
JSON_START = re.compile(r'\s*(\{\s*"|\[|")')
WHOLE_NUMBER = re.compile(r"-?[0-9]{1,9}")

Slots = Mapping[str, str]
Rule = TypeVar("Rule", bound=CommandRule)


class Binding(NamedTuple, Generic[Rule]):
    """`key` is the `name_key` of the table's name."""

    key: str
    rule: Rule


class Bindings(Generic[Rule]):
    def __init__(self, rules: Mapping[str, Rule]) -> None:
        tables = [Binding(name_key(name), rule) for name, rule in rules.items()]
        self._by_name = {table.key: [table] for table in tables if not table.rule.slots}
        self._by_slots = [table for table in tables if table.rule.slots]

    def matching(self, command: str, slots: Slots | None) -> list[Binding[Rule]]:
        """A stop alone, if one matches. `check` sees to it that a headset never finds two."""
        found = self._by_name.get(name_key(command), [])
        found = found + [table for table in self._by_slots if gives(slots or {}, table.rule.slots)]
        return [table for table in found if table.rule.stop][:1] or found

    def find(self, command: str, slots: Slots | None) -> Binding[Rule] | None:
        return next(iter(self.matching(command, slots)), None)


def gives(slots: Slots, wanted: Slots) -> bool:
    given = keyed(slots)
    return all(slot in given and value in (ANY_VALUE, given[slot]) for slot, value in keyed(wanted).items())


def keyed(slots: Slots) -> dict[str, str]:
    return {name_key(slot): name_key(value) for slot, value in slots.items()}


def spelt(slots: Slots) -> str:
    """For people to read."""
    return ", ".join(f"{slot}={value}" for slot, value in slots.items())


def fill(text: str, slots: Slots | None) -> str:
    """Without a grammar there are no slots, and braces mean nothing. A slot that is not set is empty."""
    if slots is None:
        return text
    values = {name_key(slot): value for slot, value in slots.items()}

    def inserted(found: re.Match[str]) -> str:
        value = values.get(name_key(found["slot"]), "") if found["slot"] else "{"
        return value.replace(" ", "") if found["form"] == JOINED else value

    return PLACEHOLDER.sub(inserted, text)


def payloads(rule: CommandRule, slots: Slots | None) -> list[tuple[str, str]]:
    """The topic and payload of each `publish`. In JSON, a slot's quotes and backslashes are escaped."""
    escaped = slots and {slot: json.dumps(value, ensure_ascii=False)[1:-1] for slot, value in slots.items()}
    return [
        (one.topic, fill(one.payload, escaped if JSON_START.match(one.payload) else slots))
        for one in rule.publish
    ]


def register_value(register: Register, slots: Slots | None) -> int:
    """Raises `ValueError`, with the reason, unless the slot's digits give a number within the bounds."""
    if register.value is not None:
        return register.value
    assert register.slot and register.min is not None and register.max is not None
    digits = keyed(slots or {}).get(name_key(register.slot), "").replace(" ", "")
    if not WHOLE_NUMBER.fullmatch(digits):
        raise ValueError(f"{register.slot[:80]} is not a whole number")
    if not register.min <= int(digits) <= register.max:
        raise ValueError(f"{register.slot[:80]} {int(digits)} is outside {register.min} to {register.max}")
    return int(digits)
