"""Reads what is typed in the fields of the wiring form."""

import re
import unicodedata

from lipwire.errors import SettingError
from lipwire.names import MAX_NAME_LENGTH
from lipwire.service.bindings import spelt

# Spaces may stand round the plus between two keys. A plus that follows it is the key itself.
CHORD = re.compile(r"(?:[^\s+]+|\+)(?:\s*\+\s*(?:[^\s+]+|\+))*")


def pin_from(text: str) -> int:
    if found := re.fullmatch(r"(?i:gpio|bcm)? ?(\d{1,4})", unicodedata.normalize("NFKC", text)):
        return int(found[1])
    raise SettingError(f'"{text}" is no pin number. Give the BCM number, such as 17.')


def seconds_from(text: str) -> float:
    number = unicodedata.normalize("NFKC", text).removesuffix("s").strip()
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", number):
        whole, decimal = number.replace(",", ""), float(number.replace(",", "."))
        raise SettingError(f'"{text}" could be {whole} or {decimal:g} seconds. Type one of the two.')
    if not re.fullmatch(r"\d{1,9}|\d{0,9}[.,]\d+", number):
        raise SettingError(f'"{text}" is no number of seconds. Give one such as 30 or 0.5.')
    return int(number) if number.isdecimal() else float(number.replace(",", "."))


def chords_from(text: str) -> list[str]:
    return ["".join(chord.split()) for chord in CHORD.findall(text)]


def binding_from(text: str) -> tuple[str, dict[str, str]]:
    """The name and slots of a table, from a sentence or from text such as "device=pump, state=on"."""
    before, *parts = re.split(r"([\w-]+) ?=", text := " ".join(text.split())[:MAX_NAME_LENGTH])
    if not parts:
        return text, {}
    slots = {slot: value.strip(' ,;"') for slot, value in zip(parts[::2], parts[1::2], strict=True)}
    if before or not all(slots.values()) or 2 * len(slots) < len(parts):
        raise SettingError(f'"{text}" is not a list of slots. Give each once, as in "device=pump, state=on".')
    return spelt(slots), slots
