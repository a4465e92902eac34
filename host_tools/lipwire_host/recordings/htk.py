"""What HTK's tools add to a label's name: escapes, a score, and the word that a phone begins."""

import re
from collections.abc import Sequence

from lipwire_host.recordings.label import Label
from lipwire_host.recordings.markers import REST, meaning_of

OCTAL_ESCAPES = re.compile(r"(?:\\[0-3][0-7]{2})+")
QUOTED = re.compile(r"'(.+)'")
SCORED = re.compile(r"(?P<name>.+?) (?P<score>[-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?)(?: (?P<word>\S+).*)?")


def htk_rows(rows: Sequence[Label]) -> list[Label]:
    """An aligner writes `phone score word` where a word begins, and `phone score` for its other phones."""
    scored = [SCORED.fullmatch(row.text) for row in rows]
    # "speed 2" and "set 2.5 volts" are names. A score is a log likelihood, or else stands on every row.
    everywhere = len(rows) > 1 and all(found and set(found["score"]) & set("-.") for found in scored)
    read: list[Label] = []
    in_word = False
    for row, found in zip(rows, scored, strict=True):
        if not found or not (everywhere or re.match(r"-\d+\.", found["score"])):
            read.append(row)
            in_word = False
        elif found["word"] and (in_word or all(meaning_of(one.text) == REST for one in read[-1:])):
            silent = meaning_of(found["name"]) == REST
            read.append(row._replace(text=REST if silent else found["word"]))
            in_word = True
        elif in_word and meaning_of(found["name"]) != REST:
            read[-1] = read[-1]._replace(end=row.end)
        else:
            read.append(row._replace(text=found["name"]))
            in_word = False
    return [row._replace(text=unescaped(row.text)) for row in read]


def unescaped(name: str) -> str:
    """HTK writes each byte beyond ASCII in octal. Bytes that are not UTF-8 come out unprintable."""

    def decoded(escapes: re.Match[str]) -> str:
        return bytes(int(byte, 8) for byte in escapes[0].split("\\")[1:]).decode(errors="surrogateescape")

    quoted = QUOTED.fullmatch(name)
    return re.sub(r"""\\(['"\\])""", r"\1", OCTAL_ESCAPES.sub(decoded, quoted[1] if quoted else name))
