"""Command names: any text in any script."""

import unicodedata
from functools import lru_cache

MAX_NAME_LENGTH = 200
DECOY = "_ignore"
ANY_VALUE = "*"  # of a slot
SENSOR_MODE = r"[1-9][0-9]{1,4}x[1-9][0-9]{1,4}"  # a Pi camera's modes are named by their size


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """What two spellings of one command share: letter case, spacing and Unicode form do not count.

    Nor do invisible marks, or the curl that an editor gives an apostrophe.
    """
    visible = "".join(letter for letter in name if unicodedata.category(letter) != "Cf")
    # Folding the case can undo the normal form.
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", visible).casefold())
    return " ".join(folded.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").split())


def is_printable(name: str) -> bool:
    """Whether a name shows as something, and cannot steer a terminal."""
    return bool(name_key(name)) and not any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name)
