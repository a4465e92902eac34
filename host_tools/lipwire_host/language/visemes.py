"""The 14 visemes of MPEG-4, and the phones that show as each."""

import re
import tomllib
from collections.abc import Iterable

from lipwire.names import name_key
from lipwire_host.resources import data_folder

_TABLE = tomllib.loads((data_folder("models") / "visemes.toml").read_text("utf-8"))
_VISEMES = {int(number): viseme for number, viseme in _TABLE["visemes"].items()}

VISEME_NAMES: dict[int, str] = {number: viseme["name"] for number, viseme in _VISEMES.items()}
VISEME_PHONES: dict[int, list[str]] = {number: viseme["phones"] for number, viseme in _VISEMES.items()}
TYPICAL_PHONES: dict[int, str] = {number: viseme["phones"][0] for number, viseme in _VISEMES.items()}
PHONE_VISEMES: dict[str, tuple[int, ...]] = {
    **{phone: (number,) for number, viseme in _VISEMES.items() for phone in viseme["phones"]},
    **{phone: tuple(numbers) for phone, numbers in _TABLE["diphthongs"].items()},
}


def visemes_of(phones: Iterable[str]) -> tuple[int, ...]:
    """For stress-free ARPAbet phones. Equal neighbours are not merged."""
    return tuple(number for phone in phones for number in PHONE_VISEMES[phone])


def viseme_named(label: str) -> int | None:
    """The viseme that a label such as `7`, `07`, `v7` or `viseme-07` stands for.

    Only numbers count: `p` or `e` may be a word, and MPEG-4's own names differ by letter case alone.
    """
    found = re.fullmatch(r"(?:v|viseme)?[ _-]?([0-9]{1,2})", name_key(label))
    return int(found[1]) if found and int(found[1]) in VISEME_NAMES else None
