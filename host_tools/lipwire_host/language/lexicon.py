"""How words are pronounced: the user's own file first, then the CMU Pronouncing Dictionary."""

import re
from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec
from itertools import islice, product, takewhile
from pathlib import Path

from lipwire.errors import SettingError
from lipwire.names import is_printable, name_key
from lipwire.text import read_text
from lipwire_host.language.visemes import PHONE_VISEMES, TYPICAL_PHONES, viseme_named

MAX_LEXICON_BYTES = 1024 * 1024
MAX_PHONES = 64
MAX_PRONUNCIATIONS = 8
DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")

Phones = tuple[str, ...]


class UnknownWordError(SettingError):
    def __init__(self, word: str) -> None:
        super().__init__(
            f'"{word}" is not in the English dictionary. Give --lexicon a file with a line for it: '
            'the word, then its ARPAbet phones ("lathe L EY DH") or MPEG-4 visemes ("lathe 8 11 12 3").'
            + (f' If it is a viseme, label it "viseme-{word}".' if viseme_named(word) else "")
        )


@dataclass(frozen=True)
class Lexicon:
    own: Mapping[str, list[Phones]] = field(default_factory=dict)
    numbers_are_words: bool = False

    def viseme(self, label: str) -> int | None:
        """The one viseme that a label stands for, unless it is a word."""
        key = name_key(label)
        is_word = key in self.own or (self.numbers_are_words and re.fullmatch("[1-9][0-9]*", key))
        return None if is_word else viseme_named(label)

    def pronunciations(self, phrase: str) -> list[Phones]:
        """Stress-free phones, the most usual first; at most MAX_PRONUNCIATIONS."""
        words = [self._word(word) for word in phrase.split()]
        return [sum(choice, ()) for choice in islice(product(*words), MAX_PRONUNCIATIONS)]

    def _word(self, word: str) -> list[Phones]:
        key = name_key(word)
        if found := self.own.get(key) or _english(key):
            return found
        parts = re.findall(r"[^-_.,!?:]+", key)  # "spindle_on", "stop!"
        if parts and parts != [key]:
            return self.pronunciations(" ".join(parts))
        raise UnknownWordError(word)


def read_lexicon(path: Path | None) -> Lexicon:
    if path is None:
        return Lexicon()
    own: dict[str, list[Phones]] = {}
    for number, line in enumerate(read_text(path, MAX_LEXICON_BYTES).splitlines(), 1):
        fields = re.findall(r'[^\s,;:="]+', line.partition("#")[0].partition(";;;")[0])
        if not fields:
            continue
        where = f"{path}, line {number}"
        word, *sounds = fields
        if not all(map(is_printable, fields)):
            raise SettingError(f"{where}: there is an invisible character. Retype it.")
        if not 0 < len(sounds) <= MAX_PHONES:
            raise SettingError(
                f'{where}: "{word[:40]}" must be followed by 1 to {MAX_PHONES} phones or visemes.'
            )
        phones = tuple(_phone(sound, where) for sound in sounds)
        variants = own.setdefault(name_key(re.sub(r"(?<=.)\([0-9]+\)$", "", word)), [])
        if phones not in variants and len(variants) < MAX_PRONUNCIATIONS:
            variants.append(phones)
    if not own:
        raise SettingError(f'{path} has no words. Write one a line, such as "lathe L EY DH".')
    return Lexicon(own)


def _phone(sound: str, where: str) -> str:
    if re.fullmatch("[0-9]{1,2}", sound) and int(sound) in TYPICAL_PHONES:
        return TYPICAL_PHONES[int(sound)]
    if (phone := re.sub("[012]$", "", sound.upper())) in PHONE_VISEMES:
        return phone
    raise SettingError(
        f'{where}: "{sound[:40]}" is neither a viseme from 1 to 14 nor a phone. After one word, '
        f"write numbers or any of {' '.join(sorted(PHONE_VISEMES))}."
    )


def _english(key: str) -> list[Phones]:
    if re.fullmatch("[0-9]", key):
        key = DIGITS[int(key)]
    found = [tuple(line.split()[1:]) for start in (key + " ", key + "(") for line in _lines_from(start)]
    return sorted(found, key=lambda phones: phones != ("EY",)) if key == "a" else found  # the letter first


def _lines_from(start: str) -> list[str]:
    lines = _dictionary()
    at = bisect_left(lines, start)
    return list(takewhile(lambda line: line.startswith(start), lines[at : at + MAX_PRONUNCIATIONS]))


@cache
def _dictionary() -> list[str]:
    """CMU's own BSD-licensed copy, read as a file: none of that package's code is needed."""
    package = find_spec("pocketsphinx")
    if package is None or package.origin is None:
        raise ModuleNotFoundError(name="pocketsphinx")
    path = Path(package.origin).parent / "model" / "en-us" / "cmudict-en-us.dict"
    return sorted(path.read_text("utf-8").splitlines())
