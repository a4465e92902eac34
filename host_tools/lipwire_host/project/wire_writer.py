"""Sets the keys of device.toml that the edited fields of the wiring form stand for, and no others."""

from collections.abc import Iterable, Mapping

from lipwire.errors import SettingError
from lipwire_host.project.documents import put
from lipwire_host.project.fields import FieldError, about
from lipwire_host.project.toml_text import Table
from lipwire_host.project.wire_terms import field_name
from lipwire_host.project.wire_values import binding_from, chords_from, pin_from, seconds_from
from lipwire_host.project.wiring import (
    GATE_ROLES,
    ROLE_NAMES,
    Role,
    remove_table,
    role_from,
    same_name,
    table_of,
    write_role,
)

# What a row that does nothing shows, by column.
BLANK_ROW = {"role": Role.ORDINARY.value, "action": "pulse"} | dict.fromkeys(
    ("confirm", "pin", "seconds", "say", "keys", "remove"), ""
)
PIN_COLUMNS = ("pin", "action", "seconds")


class WiringWriter:
    """`texts` are the fields for `stored` as it is, and `typed` those that are to change."""

    def __init__(self, stored: Table, texts: Mapping[str, str], typed: Mapping[str, str]) -> None:
        self._stored, self._texts, self._typed = stored, texts, typed
        self._wanted = {**texts, **typed}
        # By command, the name under which its row has its fields. A new row's is a placeholder.
        self.rows: dict[str, str] = {}
        self.removed: list[str] = []

    def write(self, names: Iterable[str], placeholders: Iterable[str]) -> None:
        self._write_gate()
        self._write_mqtt()
        for name in names:
            if self._typed.get(field_name("remove", name)):
                remove_table(self._stored, name)
                self.removed.append(name)
            else:
                self._write_row(name, name)
        for placeholder in placeholders:
            self._write_new_row(placeholder)
        self._check_one_holder_of_each_gate_role()

    def _write_gate(self) -> None:
        typed, gate = self._typed, self._stored.setdefault("gate", {})
        if "mode" in typed:
            gate["mode"] = typed["mode"]
        if typed.get("button"):
            with about("button"):
                gate.setdefault("button", {})["pin"] = pin_from(typed["button"])
        elif "button" in typed:
            del gate["button"]

    def _write_mqtt(self) -> None:
        stored, typed, wanted = self._stored, self._typed, self._wanted
        if "name" in typed or typed.get("broker"):  # with a broker, the name has no default
            stored["name"] = wanted["name"]
        if wanted["broker"]:
            mqtt = stored.setdefault("mqtt", {})
            if "broker" in typed:
                mqtt["url"] = typed["broker"]
            if "home_assistant" in typed:
                put(mqtt, "home_assistant", bool(typed["home_assistant"]))
        elif wanted["home_assistant"]:
            raise FieldError("Home Assistant listens over MQTT. Give the address of its broker.", "broker")
        elif unshown := set(stored.pop("mqtt", ())) - {"url", "home_assistant"}:
            message = f"Without a broker, its {min(unshown)} would be lost. Remove [mqtt] in device.toml."
            raise FieldError(message, "broker")

    def _edited(self, row: str) -> dict[str, str]:
        fields = {column: field_name(column, row) for column in BLANK_ROW}
        return {column: self._typed[field] for column, field in fields.items() if field in self._typed}

    def _write_new_row(self, placeholder: str) -> None:
        with about(field := field_name("when", placeholder)):
            name, slots = binding_from(self._wanted[field])
            if any(same_name(name, other) for other in self.rows):
                raise SettingError(f'"{name}" has a row already. Change that one.')
            if name:
                put(table_of(self._stored, name), "slots", slots)
                self._write_row(name, placeholder)
            elif self._edited(placeholder).keys() - {"action"}:
                raise SettingError("This row has no sentence or slots. Say when it should act.")

    def _write_row(self, name: str, row: str) -> None:
        self.rows[name] = row
        if not (edited := self._edited(row)):
            return
        table = table_of(self._stored, name)
        if "role" in edited:
            with about(field := field_name("role", row)):
                write_role(self._stored, name, Role(self._texts[field]), role_from(edited["role"]))
        for key in ("confirm", "say"):
            if key in edited:
                put(table, key, edited[key])
        if "keys" in edited:
            put(table, "keys", chords_from(edited["keys"]))
        if edited.keys() & PIN_COLUMNS:
            self._write_pin(table, row, edited)

    def _write_pin(self, table: Table, row: str, edited: Mapping[str, str]) -> None:
        number, action, seconds = (self._wanted[field_name(column, row)] for column in PIN_COLUMNS)
        if not number:
            if edited.get("seconds") or "pin" not in edited:
                raise FieldError(
                    "A pin action or seconds are given, but no pin. Add it.", field_name("pin", row)
                )
            del table["gpio"]
            return
        table["gpio"] = gpio = table.get("gpio") or {}
        pin = gpio[0] if isinstance(gpio, list) else gpio
        with about(field_name("pin", row)):
            pin["pin"] = pin_from(number)
        if "action" in edited or "action" not in pin:
            was_pulse = self._texts[field_name("action", row)] == "pulse"
            pin["action"] = action
            if action in ("pulse", "off") or was_pulse:
                for key in ("seconds", "max_seconds", "latch"):
                    pin.pop(key, None)
        elif "seconds" not in edited:
            return
        with about(field_name("seconds", row)):
            if action != "off":
                _write_seconds(pin, "seconds" if action == "pulse" else "max_seconds", seconds)
            elif edited.get("seconds"):
                raise SettingError("Switching off takes no time. Empty the seconds.")

    def _check_one_holder_of_each_gate_role(self) -> None:
        for role in GATE_ROLES:
            fields = {field_name("role", row): name for name, row in self.rows.items()}
            holders = sorted(
                (one for one in fields if self._wanted[one] == role), key=self._typed.__contains__
            )
            if len(holders) > 1:
                first, second = fields[holders[0]], fields[holders[-1]]
                message = f'"{first}" and "{second}" are both the {ROLE_NAMES[role].lower()}. Keep one.'
                raise FieldError(message, holders[-1])


def _write_seconds(pin: Table, key: str, text: str) -> None:
    if not text:
        pin.pop(key, None)
        return
    pin[key] = seconds = seconds_from(text)
    put(pin, "latch", False)
    if seconds > (limit := pin.get("max_seconds", seconds)):
        raise SettingError(f"max_seconds in device.toml ends this pulse after {limit:g} s. Raise that first.")
