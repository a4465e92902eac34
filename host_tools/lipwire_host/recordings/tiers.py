"""Which tier of an annotation holds the words."""

import re
from collections.abc import Collection
from pathlib import Path

from lipwire.errors import RecordingError
from lipwire.names import name_key
from lipwire_host.recordings.label import Note

# Best first. The Montreal aligner may write "speaker - words", and MAUS writes "ORT-MAU".
WORD_TIERS = (re.compile(r"\b(?:command|phrase)s?$"), re.compile(r"\bwords?$|^ort\b|^wrd$"))
SOUND_TIERS = re.compile(r"\b(?:phon|phone|phoneme|phn|segment|syllable|syll|mau|mas)s?$")


def is_word_tier(name: str) -> bool:
    return any(pattern.search(_key(name)) for pattern in WORD_TIERS)


def word_tier(names: Collection[str], path: Path, note: Note) -> str:
    """`names` are of the tiers that hold labels."""
    choices = [[name for name in names if pattern.search(_key(name))] for pattern in WORD_TIERS]
    others = [name for name in names if not SOUND_TIERS.search(_key(name))]
    found = next(filter(None, choices), others)
    if len(found) != 1:
        listed = ", ".join(repr(name[:30]) for name in list(names)[:6])
        raise RecordingError(
            f'{path} has the tiers {listed}. Name one tier "commands", and put the wearer\'s words in it.'
        )
    if len(names) > 1:
        note(path, f"only the tier {found[0][:30]!r} is read.")
    return found[0]


def _key(name: str) -> str:
    return name_key(name).replace("_", " ")
