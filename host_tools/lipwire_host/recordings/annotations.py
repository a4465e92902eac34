"""Praat's TextGrid and subtitle files, as rows. Their libraries skip damage, so the rows are counted too."""

import html
import re
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

from lipwire.errors import RecordingError
from lipwire.names import DECOY
from lipwire_host.recordings.label import Label, Note
from lipwire_host.recordings.markers import REST, is_marker
from lipwire_host.recordings.tiers import word_tier

SUBTITLE_SUFFIXES = (".srt", ".vtt", ".ass", ".ssa")
IS_TEXTGRID = re.compile(r'\s*File type = "ooTextFile')
STATED_INTERVALS = re.compile(r'intervals: size ?= ?(\d{1,9})|^"IntervalTier"\n".*"\n.*\n.*\n(\d{1,9})', re.M)
NEGATIVE_TIME = re.compile(r"xmin ?= ?-[0.]*[1-9]")  # praatio would drop the sign
CUE = re.compile(r"^(?:Dialogue|Comment):|--+ ?>")
ASIDE = re.compile(r"\[[^\[\]]*\]|\([^()]*\)|\*[^*]*\*|<[\d:.]+>|[♪♫]")
EDGE_MARKS = ' .,;:!¡…"“”„«»。、，！'  # noqa: RUF001
DIALOGUE_DASH = re.compile(r"^(?:[-–—]|>>) *(?=\D)")  # noqa: RUF001


def textgrid_rows(text: str, path: Path, note: Note) -> list[Label]:
    from praatio.utilities.errors import PraatioException
    from praatio.utilities.textgrid_io import parseTextgridStr

    damaged = RecordingError(f"{path} is damaged or cut short. In Praat, use Save as text file.")
    if NEGATIVE_TIME.search(text):
        raise RecordingError(f"{path} has times before 0. In Praat, shift its times to start at 0.")
    try:
        tiers = [
            (tier["name"], [Label(float(start), float(end), name) for start, end, name in tier["entries"]])
            for tier in parseTextgridStr(text.strip() + "\n", includeEmptyIntervals=True)["tiers"]
            if tier["class"] == "IntervalTier"
        ]
    except (PraatioException, ValueError, LookupError, AttributeError, TypeError) as error:
        raise damaged from error
    stated = [int(long or short) for long, short in STATED_INTERVALS.findall(text)]
    if stated != [len(rows) for _, rows in tiers]:
        raise damaged
    filled = [(name, rows) for name, rows in tiers if any(row.text for row in rows)]
    if not filled:
        raise RecordingError(f"{path} holds no labels. Give each word an interval, in an interval tier.")
    chosen = word_tier([name for name, _ in filled], path, note)
    rows = dict(filled)[chosen]
    _, *lines = _lines_holding([chosen, *(row.text for row in rows)], text)
    return [row._replace(text=row.text or REST, line=line) for row, line in zip(rows, lines, strict=True)]


def _lines_holding(names: Sequence[str], text: str) -> Iterator[int]:
    """For each name in turn, the next line on which it stands in quotes."""
    at, line = 0, 1
    for name in names:
        found = text.find('"' + name.replace('"', '""'), at)
        if found >= 0:
            line, at = line + text.count("\n", at, found), text.find("\n", found)
        yield line


def subtitle_rows(text: str, path: Path, suffix: str) -> list[Label]:
    import pysubs2

    lines = [number for number, line in enumerate(text.split("\n"), 1) if CUE.search(line)]
    damaged = RecordingError(f"{path} has a subtitle whose times cannot be read. Correct it.")
    # A cue's inner timestamps would be taken for a cue of their own.
    plain = re.sub(r"<\d[\d:.]+>", "", text)
    try:
        with warnings.catch_warnings(action="ignore"):  # about margins and layers
            cues = pysubs2.SSAFile.from_string(plain, suffix[1:])
    except (pysubs2.exceptions.Pysubs2Error, ValueError, LookupError, AttributeError) as error:
        raise damaged from error
    if len(cues) != len(lines):
        raise damaged
    return [
        Label(cue.start / 1000, cue.end / 1000, _spoken(cue.plaintext), line)
        for cue, line in zip(cues, lines, strict=True)
        if cue.is_text
    ]


def _spoken(caption: str) -> str:
    """Without a sentence's punctuation, or remarks such as "[coughs]"."""
    # pysubs2 leaves the notes of WebVTT, and the next cue's name, after a blank line.
    caption = " ".join(html.unescape(re.split(r"\n\s*\n", caption)[0]).split())
    if words := DIALOGUE_DASH.sub("", " ".join(ASIDE.sub(" ", caption).split())).strip(EDGE_MARKS):
        return words
    if is_marker(caption):
        return caption
    return DECOY if re.search(r"\w", caption) else REST
