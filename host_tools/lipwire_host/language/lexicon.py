"""How words are pronounced: the user's own file first, then the CMU Pronouncing Dictionary."""

import hashlib
import json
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
from lipwire_host.recordings.markers import is_marker

MAX_LEXICON_BYTES = 1024 * 1024
MAX_PHONES = 64
MAX_PRONUNCIATIONS = 8
DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
MAX_LINE_LENGTH = 1000
FIELD = re.compile(r'[^\s,;:="]+')
WORD_FIRST = re.compile(r'[\s,;:="]*(?P<word>[^\s,;:="]+).*')
# Several words end at a tab, or at the one mark that stands before sounds with spaces between them.
PHRASE_FIRST = re.compile(
    r'"?(?P<word>[^\s,;:="]+(?: [^\s,;:="]+)+)(?:"? *\t.*|(?:"| *[,;:=]|  )[ ,;"]*+\S+(?: \w+)+"?)'
)
# HTK's output symbol, and the probabilities of HTK, Kaldi and the Montreal aligner.
BEFORE_SOUNDS = re.compile(
    r'^[\s,;:="]*(?:\[[^\]]*\]\s*)?(?:(?:\d*\.\d+(?:e-?\d+)?|\d,\d+(?="?[\t;])|[01](?=[\t;,]\d[.,]\d+[\t;]))[\s,;"]+)*'
)
HEADER = re.compile(
    r'"?(?:word|phrase)s?\b.*\b(?:pronunciation|phone|phoneme|viseme|arpabet)s?"?', re.IGNORECASE
)
# Of the larger ARPAbet of TIMIT, Festival and BEEP.
PHONE_ALIASES = {"AX": "AH", "AXR": "ER", "IX": "IH", "UX": "UW", "OH": "AA", "DX": "D", "HV": "HH"}
PHONE_ALIASES |= {"EL": "L", "EM": "M", "EN": "N", "NX": "N", "WH": "W"}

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

    @property
    def digest(self) -> str:
        """Of the user's own pronunciations."""
        return hashlib.sha256(json.dumps(sorted(self.own.items())).encode()).hexdigest()[:16]

    def viseme(self, label: str) -> int | None:
        """The one viseme that a label stands for, unless it is a word."""
        key = name_key(label)
        is_word = key in self.own or (self.numbers_are_words and re.fullmatch("[1-9][0-9]*", key))
        return None if is_word else viseme_named(label)

    def pronunciations(self, phrase: str) -> list[Phones]:
        """Stress-free phones, the most usual first; at most MAX_PRONUNCIATIONS."""
        words, rest = [], phrase.split()
        while rest:  # the user's longest phrase first
            count = next((n for n in range(len(rest), 1, -1) if name_key(" ".join(rest[:n])) in self.own), 1)
            words.append(self._word(" ".join(rest[:count])))
            del rest[:count]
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
    return parse_lexicon(read_lexicon_text(path), str(path))


def read_lexicon_text(path: Path) -> str:
    return read_text(path, MAX_LEXICON_BYTES, SettingError, json.detect_encoding)


def parse_lexicon(text: str, source: str) -> Lexicon:
    lines = [line.partition("#")[0].partition(";;;")[0].strip(" \t,;") for line in text.splitlines()]
    weighted = any(re.search(r"\s[01]\.\d", line) for line in lines)
    own: dict[str, list[Phones]] = {}
    for number, line in enumerate(lines, 1):
        if not FIELD.search(line) or (not own and HEADER.fullmatch(line)):
            continue
        where = f"{source}, line {number}"
        word, sounds = _entry(line, weighted, where)
        if sounds and all(map(is_marker, sounds)):  # such as "<unk> spn"
            continue
        if not 0 < len(sounds) <= MAX_PHONES:
            raise SettingError(
                f'{where}: "{word[:40]}" must be followed by 1 to {MAX_PHONES} phones or visemes.'
            )
        phones = tuple(_phone(sound, where) for sound in sounds if not is_marker(sound))
        variants = own.setdefault(name_key(re.sub(r"(?<=.)\([0-9]+\)$", "", word)), [])
        if phones not in variants and len(variants) < MAX_PRONUNCIATIONS:
            variants.append(phones)
    if not own:
        raise SettingError(f'{source} has no words. Write one a line, such as "lathe L EY DH".')
    return Lexicon(own)


def _entry(line: str, weighted: bool, where: str) -> tuple[str, list[str]]:
    """The word or phrase, and its sounds. In a `weighted` file, a 1 before them is a probability too."""
    found = PHRASE_FIRST.fullmatch(line[:MAX_LINE_LENGTH]) or WORD_FIRST.fullmatch(line)
    assert found
    word, rest = found["word"].strip(), line[found.end("word") :]
    if not all(map(is_printable, [word, *FIELD.findall(rest)])):
        raise SettingError(f"{where}: there is an invisible character. Retype it.")
    sounds = FIELD.findall(BEFORE_SOUNDS.sub("", rest, 1))
    while (
        sounds[1:] and sounds[0] in ("0", "1") and not sounds[-1].isdigit() and (weighted or "\t1\t" in rest)
    ):
        del sounds[0]
    if len(sounds) > 2 and sounds[0].islower() and "".join(sounds[1:]).isupper():
        raise SettingError(
            f'{where}: "{sounds[0][:40]}" could be a word or a phone. Put a tab before the phones.'
        )
    return word, sounds


def _phone(sound: str, where: str) -> str:
    if re.fullmatch("[0-9]{1,2}", sound) and int(sound) in TYPICAL_PHONES:
        return TYPICAL_PHONES[int(sound)]
    phone = re.sub("[012]?(?:_[BIES])?$", "", sound.upper())  # its stress, and Kaldi's place in the word
    if (phone := PHONE_ALIASES.get(phone, phone)) in PHONE_VISEMES:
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
