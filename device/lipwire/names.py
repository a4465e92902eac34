"""Command names: any text in any script."""

import unicodedata

DECOY = "_ignore"
ANY_VALUE = "*"  # of a slot


def name_key(name: str) -> str:
    """What two spellings of one command share: letter case, spacing and Unicode form do not count."""
    return unicodedata.normalize("NFKC", " ".join(name.split())).casefold()
