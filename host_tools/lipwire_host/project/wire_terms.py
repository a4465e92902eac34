"""The names of the wiring form's fields, and refusals of the device's checks reworded with those names."""

import hashlib
import json
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from lipwire.errors import LipwireError
from lipwire.names import name_key
from lipwire.service.config import evidence
from lipwire_host.project.fields import FieldError


class Term(NamedTuple):
    words: str
    column: str = ""  # the field to mark


GENERAL_KEYS = {
    "gate.mode": Term("the gate", "mode"),
    "gate.wake": Term("the wake phrase", "mode"),
    "gate.sleep": Term("the sleep phrase", "mode"),
    "gate.button": Term("the button", "button"),
    "gate.button.pin": Term("the pin of the button", "button"),
    "mqtt.url": Term("the broker", "broker"),
}
# A key that is not here has no field, and keeps the name that it has in the file.
ROW_KEYS = {
    "": Term('"{}"', "when"),
    ".slots": Term('the row "{}"', "when"),
    ".stop": Term('the stop phrase "{}"', "role"),
    ".urgent": Term('the call for help "{}"', "role"),
    ".confirm": Term('the confirmation of "{}"', "confirm"),
    ".gpio": Term('the pin of "{}"', "pin"),
    ".gpio.pin": Term('the pin of "{}"', "pin"),
    ".gpio.action": Term('the pin action of "{}"', "action"),
    ".gpio.seconds": Term('the seconds of "{}"', "seconds"),
    ".gpio.max_seconds": Term('the seconds of "{}"', "seconds"),
    ".say": Term('the speech of "{}"', "say"),
    ".keys": Term('the key press of "{}"', "keys"),
}
# The checks advise what to write in the file. By the text that each replaces.
ADVICE = {
    'Name the wake command, or set mode to "button" or "always".': Term(
        "Give a command that purpose, or choose another gate."
    ),
    "Add its pin: button = { pin = 23 }.": Term("Give its pin."),
    'in this mode. Set mode = "button", "both" or "either", or remove it.': Term(
        "with this gate. Choose a gate with a button, or empty its pin."
    ),
    'in this mode. Set mode = "wake", or remove it.': Term(
        "with this gate. Choose the wake phrase as the gate, or give the sleep phrase another purpose."
    ),
    ", or add shared = true to both": Term(""),
    "Set active_high alike.": Term("Choose another pin."),
    "the keys username and password_file.": Term("the keys username and password_file in device.toml."),
    "steers the gate. Remove it.": Term("steers the gate. Remove it under Wire, or change the purpose."),
    "Add max_seconds, or latch = true if you mean it.": Term("Give the most seconds for it.", "seconds"),
    "the model has no grammar. Train it with --grammar, or remove this.": Term(
        'it is for a grammar, and none is in use. Tick "Remove this row", or use the grammar again.', "remove"
    ),
    "the model has no command": Term("there is no command", "remove"),
    evidence.ADVICE: Term(
        'Add one of three things: a phrase under "Confirm with", a button as the gate, or a model that has '
        "earned it: trained with talking and chewing, reliable, and with no look-alike of this command.",
        "confirm",
    ),
}
# As `key_path` spells them.
KEY = re.compile(
    r'(?<![\w".])(?:commands\.(?P<name>[\w-]+|"(?:[^"\\]|\\.)*")|gate(?=\.\w)|mqtt(?=\.\w))'
    r"(?P<rest>(?:\.\w+|\[\d+\])*)"
)


def field_name(column: str, command: str) -> str:
    """It does not depend on the order of the rows, which may change while a page is open."""
    return f"{column}-{hashlib.sha256(name_key(command).encode()).hexdigest()[:8]}"


@contextmanager
def in_form_terms(
    edited: Collection[str] | None = None, rows: Mapping[str, str] | None = None
) -> Iterator[None]:
    """With `edited`, a refusal marks a field: where it can, one of those.

    `rows` gives the name under which a command's row has its fields, where that is not its own.
    """
    try:
        yield
    except FieldError:
        raise
    except LipwireError as error:
        message, advised = str(error), []
        for advice, term in ADVICE.items():
            if advice in message:
                message = message.replace(advice, term.words)
                advised += [term.column] if term.column else []
        message, named = _with_keys_reworded(message)
        if edited is None:
            raise type(error)(message) from error
        aliases = {name_key(name): row for name, row in (rows or {}).items()}
        named = [(column, name and aliases.get(name_key(name), name)) for column, name in named]
        raise FieldError(message, _field_to_mark(named, advised, edited)) from error


def _with_keys_reworded(message: str) -> tuple[str, list[tuple[str, str]]]:
    """And the column and command of each key. A general key has no command."""
    named = []

    def reworded(key: re.Match[str]) -> str:
        name = key["name"] or ""
        name = json.loads(name) if name.startswith('"') else name
        term = ROW_KEYS.get(re.sub(r"\[\d+\]", "", key["rest"])) if name else GENERAL_KEYS.get(key[0])
        if not term:
            return key[0]
        named.append((term.column, name))
        return term.words.format(name)

    if message.startswith("name "):
        return f"The headset's {message}", [("name", "")]
    return re.sub(r"^the ", "The ", KEY.sub(reworded, message)), named


def _field_to_mark(named: list[tuple[str, str]], advised: list[str], edited: Collection[str]) -> str:
    fields = [field_name(column, row) if row else column for column, row in named]
    rows = [row for _, row in named if row]
    to_mend = [field_name(column, row) for column in advised for row in rows[:1]]
    if to_mend and advised != ["remove"]:
        return to_mend[0]
    in_same_row = [one for one in edited for row in rows if one.endswith(field_name("", row))]
    return next(iter([*(one for one in fields if one in edited), *to_mend, *in_same_row, *fields]), "")
