"""Names that mark silence, noise or an unknown word. They never become commands."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from lipwire.errors import RecordingError
from lipwire.names import DECOY, name_key
from lipwire_host.recordings.label import Label, Note

REST = "sil"
# Of HTK, Julius, Festival, TIMIT, Kaldi, the Montreal aligner and MAUS.
SILENCES = frozenset({
    *(REST, "sp", "pau", "spau", "ssil", "sils", "silb", "sile", "sil0", "sil1", "sil2", "h#", "epi", "nsn"),
    *("brth", "!sil", "!enter", "!exit", "sent-start", "sent-end", "!sent_start", "!sent_end"),
})  # fmt: skip
UNKNOWN_WORDS = frozenset({"spn", "unk", "oov"})
# These may be commands too. They mark silence in brackets, or in a file that names every moment.
QUIET = frozenset({
    *("silence", "silent", "pause", "rest", "quiet", "noise", "background", "background noise", "breath"),
    *("none", "blank", "blank audio", "music", "stille", "silencio", "silenzio", "ap", "br", "", "#", "_"),
    *("-", "--", ".", "...", "*"),
})  # fmt: skip
QUIET_IN_BRACKETS = QUIET | SILENCES | {"eps", "epsilon", "s", "/s", "p", "p:", "sl", "ns", "nib"}
MOVING_IN_BRACKETS = UNKNOWN_WORDS | {
    "unknown",
    "laugh",
    "laughs",
    "laughter",
    "cough",
    "coughs",
    "inaudible",
}
MOVING_IN_BRACKETS |= {
    "spoken noise",
    "vocnoise",
    "vocalized noise",
    "smack",
    "hes",
    "usb",
    "other",
    "garbage",
}
MARKER = re.compile(r"\[([\w :/'-]+)\]|\{([\w -]+)\}|\+\+(\w+)\+\+")
MAYBE_MARKER = re.compile(r"<(.*)>|\((.*)\)|\*(.*)\*|_(.*?)_?|(sil|spn|nsn)_[bies]")
PLACEHOLDER = re.compile(r"sounding|(?:sound|marker|region|label|segment) ?0*(\d+)")
FEWEST_PLACEHOLDERS = 3
TOUCHING_SECONDS = 0.011


def meaning_of(name: str) -> str:
    """`REST`, `DECOY`, or else the name itself. Speech that is not spelt out is a decoy."""
    key = name_key(name)
    if key in SILENCES:
        return REST
    if key.startswith(DECOY) or key in UNKNOWN_WORDS:
        return DECOY
    sure = MARKER.fullmatch(key)
    if found := sure or MAYBE_MARKER.fullmatch(key):
        inner = found[found.lastindex or 0].replace("_", " ").strip()
        if inner in QUIET_IN_BRACKETS and (sure or inner):
            return REST
        if sure or inner in MOVING_IN_BRACKETS:
            return DECOY
    return name


def is_marker(name: str) -> bool:
    return meaning_of(name) in (REST, DECOY)


def spoken_labels(rows: Sequence[Label], path: Path, note: Note) -> list[Label]:
    """The words and decoys among `rows`, which are in order of time."""
    meanings = {row.text: meaning_of(row.text) for row in rows}
    if REST not in meanings.values() and _names_every_moment(rows):
        meanings |= {name: REST for name in meanings if name_key(name) in QUIET}
        if REST not in meanings.values():
            _check_for_unknown_silence(rows, path)
    for meaning, reading in ((REST, "rest"), (DECOY, "a decoy")):
        usual = ("", "sil", "sp", DECOY)
        if names := [name for name in meanings if meanings[name] == meaning and name_key(name) not in usual]:
            note(path, ", ".join(f'"{name}"' for name in sorted(names)[:5]) + f" is learnt as {reading}.")
    words = [row._replace(text=meanings[row.text]) for row in rows if meanings[row.text] != REST]
    _check_for_placeholders(words, path)
    return words


def _names_every_moment(rows: Sequence[Label]) -> bool:
    gaps = [rows[0].start, *(second.start - first.end for first, second in pairwise(rows))]
    return len(rows) > 1 and max(gaps) <= TOUCHING_SECONDS


def _check_for_unknown_silence(rows: Sequence[Label], path: Path) -> None:
    between, words = ({name_key(row.text) for row in rows[first::2]} for first in (0, 1))
    if len(rows) >= 3 and len(between) == 1 and not between & {*words, DECOY}:
        raise RecordingError(
            f'{path}, line {rows[0].line}: "{rows[0].text}" fills every gap between the other labels. '
            f'If it means silence, rename it "{REST}". If it is a command, leave the pauses unlabelled.'
        )


def _check_for_placeholders(words: Sequence[Label], path: Path) -> None:
    """Praat, Audacity and others name the sounds that they find, for the user to rename."""
    found = [PLACEHOLDER.fullmatch(name_key(word.text)) for word in words]
    numbers = [match[1] for match in found if match]
    counted = len(words) >= FEWEST_PLACEHOLDERS and numbers == [str(n + 1) for n in range(len(words))]
    if words and (counted or numbers == [None] * len(words)):
        raise RecordingError(
            f'{path}, line {words[0].line}: "{words[0].text}" is the name that an editor gives any sound. '
            "Name each label after its words."
        )
