"""The names of the wiring form's fields, and refusals of the device's checks reworded with those names."""

import hashlib
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager

from lipwire.errors import LipwireError
from lipwire.names import name_key
from lipwire.service.config import evidence
from lipwire.service.config.reading import key_path
from lipwire_host.project.fields import FieldError

# By key of the file: the field, and what a message calls it.
GENERAL_KEYS = {
    "gate.mode": ("mode", "the gate"),
    "gate.wake": ("mode", "the wake phrase"),
    "gate.sleep": ("mode", "the sleep phrase"),
    "gate.button": ("button", "the button"),
    "gate.button.pin": ("button", "the pin of the button"),
    "mqtt.url": ("broker", "the broker"),
}
ROW_KEYS = {
    "": ("pin", '"{}"'),
    ".slots": ("when", 'the row "{}"'),
    ".stop": ("role", 'the stop phrase "{}"'),
    ".urgent": ("role", 'the call for help "{}"'),
    ".confirm": ("confirm", 'the confirmation of "{}"'),
    ".gpio": ("pin", 'the pin of "{}"'),
    ".gpio.pin": ("pin", 'the pin of "{}"'),
    ".gpio.action": ("action", 'the pin action of "{}"'),
    ".gpio.seconds": ("seconds", 'the seconds of "{}"'),
    ".gpio.max_seconds": ("seconds", 'the seconds of "{}"'),
    ".say": ("say", 'the speech of "{}"'),
    ".keys": ("keys", 'the key press of "{}"'),
}
# The checks advise what to write in the file.
ADVICE = {
    r'Name the wake command, or set mode to "button" or "always"\.': (
        "Give a command that purpose, or choose another gate."
    ),
    r"Add its pin: button = .*": "Give its pin.",
    r'in this mode\. Set mode = "button", or remove it\.': (
        "with this gate. Choose the button as the gate, or empty its pin."
    ),
    r'in this mode\. Set mode = "wake", or remove it\.': (
        "with this gate. Choose the wake phrase as the gate, or give it another purpose."
    ),
    r", or add shared = true to both": "",
    r"Use the keys username and password_file\.": "Put username and password_file in device.toml.",
    r"Remove it\.$": "Remove it under Wire, or change the purpose.",
    re.escape(evidence.ADVICE): (
        'Add one of three things: a phrase under "Confirm with", a button as the gate, or a model that has '
        "earned it (Train finds it reliable, with talking and chewing recorded and no look-alike of it)."
    ),
    r"would stay on for ever\. .*": "would stay on for ever. Give the most seconds that it may stay on.",
    r"has keys or text(.*) Remove them, or": r"presses keys\1 Empty that field to send, or only save, and",
    r"^name ": "The headset's name ",
}


def field_name(column: str, command: str) -> str:
    """It does not depend on the order of the rows, which may change while a page is open."""
    return f"{column}-{hashlib.sha256(name_key(command).encode()).hexdigest()[:8]}"


@contextmanager
def in_form_terms(commands: Iterable[str], edited: Collection[str] | None = None) -> Iterator[None]:
    """Of the fields that a message names, one that was `edited` is marked. Without `edited`, none is.

    As a mapping, `commands` gives the name under which each one's row has its fields.
    """
    try:
        yield
    except FieldError:
        raise
    except LipwireError as error:
        message, fields = _reworded(str(error), commands)
        if edited is None:
            raise type(error)(message) from error
        row_mates = (one for one in edited for field in fields if "-" in one and one[-9:] == field[-9:])
        field = next(iter([*(one for one in fields if one in edited), *row_mates, *fields]), "")
        raise FieldError(message, field) from error


def _reworded(message: str, commands: Iterable[str]) -> tuple[str, list[str]]:
    rows = commands if isinstance(commands, Mapping) else {name: name for name in commands}
    terms = GENERAL_KEYS | {
        key_path("commands", name) + key: (field_name(column, row), words.format(name))
        for name, row in rows.items()
        for key, (column, words) in ROW_KEYS.items()
    }
    fields = ["name"] * message.startswith("name ")

    def term(key: re.Match[str]) -> str:
        field, words = terms[key[1]]
        fields.append(field)
        return words

    keys = "|".join(map(re.escape, sorted(terms, key=len, reverse=True)))
    reworded = re.sub(rf"({keys})(?:\[\d+\])?(?![\w-]|\.\w)", term, message)
    for pattern, advice in ADVICE.items():
        reworded = re.sub(pattern, advice, reworded)
    return re.sub(r"^the ", "The ", reworded), fields
