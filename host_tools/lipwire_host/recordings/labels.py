"""Label files of every kind, and transcripts."""

import json
import math
import re
from itertools import pairwise, takewhile
from pathlib import Path

from lipwire.errors import RecordingError
from lipwire.names import DECOY
from lipwire.text import read_text
from lipwire_host.recordings.annotations import IS_TEXTGRID, SUBTITLE_SUFFIXES, subtitle_rows, textgrid_rows
from lipwire_host.recordings.htk import htk_rows, unescaped
from lipwire_host.recordings.label import Label, Note, clean_name, unnoted
from lipwire_host.recordings.markers import REST, meaning_of, spoken_labels
from lipwire_host.recordings.tables import (
    MAX_LINE_LENGTH,
    Line,
    is_header,
    row_of,
    table_rows,
    time_of,
)

__all__ = ["Label", "clean_name", "read_labels", "write_labels"]

TICKS_A_SECOND = {".lab": 1e7, ".rec": 1e7, ".align": 25_000}
LABEL_SUFFIXES = (".txt", *TICKS_A_SECOND, ".textgrid", *SUBTITLE_SUFFIXES, ".csv", ".tsv")
PADDING = " \t,;\xa0"
MAX_LABEL_BYTES = 1 << 20
MAX_SECONDS = 3600  # of a recording. As so many ticks would hold no word, smaller times are seconds.
SHORTEST_SECONDS = 0.015
SLACK_SECONDS = 0.011  # times rounded to a hundredth may overlap by this
TRANSCRIPT_SUFFIXES = {".txt", ".lab"}
# A transcript may hold numbers. These mark a damaged row, or a header, instead.
TIME = r"(?:\d[.,:]\d|\d{5})"
SOME_COLUMNS = re.compile(
    rf"""\t | [;|]\W*\d | \d\W*[;|] | \d"?,\S | [;|,]\S.*[;|,]\S  # cells
    | ^\W*\d*{TIME} | {TIME}\d*\W+\d*{TIME}  # a time at the start, or two in a row
    | ^(?:nan|\S*[\d/?.]\S*|\W+)[ ]+\d*{TIME}  # a spoilt start before an end
    | ^\#! | ^WEBVTT | ^\{{\\rtf""",
    re.VERBOSE | re.IGNORECASE,
)
TWO_COUNTS = re.compile(r"\d+ +\d+ ")
# Subtitles, JSON from a recogniser, or a video editor's timecodes.
TIMED_TEXT = re.compile(r'--> *\d|^Dialogue:|"(?:start|begin)\w*" *: *"?\d|\b\d\d:\d\d:\d\d[:;]\d\d\b', re.M)
SNIFFED_LINES = 50
TRAILING_DECIMAL = re.compile(r"(.+) ([+-]?\d*[.,]\d+)")


def kind_of(path: Path) -> str:
    """The suffix that says how to read it. Windows hides suffixes, so take.lab gets saved as take.lab.txt."""
    suffixes = [suffix.lower() for suffix in path.suffixes[-2:]]
    return suffixes[0] if suffixes[-1:] == [".txt"] and suffixes[0] in LABEL_SUFFIXES else path.suffix.lower()


def read_labels(path: Path, note: Note = unnoted) -> tuple[Label, ...]:
    """The words of a label file in order of time, in seconds, without the silences.

    A transcript, which is one line of words with no times, gives one label of endless length.
    """
    text, kind = _text_of(path), kind_of(path)
    if kind == ".textgrid" or IS_TEXTGRID.match(text):
        rows = textgrid_rows(text, path, note)
    elif kind in SUBTITLE_SUFFIXES:
        rows = subtitle_rows(text, path, kind)
    elif len(lines := _filled_lines(text)) == 1 and (transcript := _transcript(path, *lines[0])):
        return (transcript,)
    else:
        rows = _in_seconds(_without_scores(table_rows(lines, path, note), path), kind)
    if not rows:
        raise RecordingError(f"{path} holds no labels. Give each word a line: start, end and name.")
    words = [
        word._replace(text=clean_name(word.text, f"{path}, line {word.line}"))
        for word in spoken_labels(sorted(rows), path, note)
    ]
    _check_times(words, path)
    return tuple(words)


def write_labels(labels: list[Label]) -> str:
    """In Audacity's format."""
    return "".join(f"{label.start:.3f}\t{label.end:.3f}\t{label.text}\n" for label in labels)


def holds_times(path: Path) -> bool:
    """Whether a file of any kind seems to hold names with times, rather than a transcript or mere numbers."""
    try:
        text = read_text(path, MAX_LABEL_BYTES, RecordingError, _any_encoding)
    except RecordingError:
        return False
    if "\0" in text:  # a picture or a sound
        return False
    lines = _filled_lines(text)[:SNIFFED_LINES]
    if IS_TEXTGRID.match(text) or TIMED_TEXT.search(text) or any(is_header(line) for _, line in lines[:3]):
        return True
    rows = (row_of(*line) for line in lines)
    return any(row and any(cell and time_of(cell) is None for cell in row.cells) for row in rows)


def _any_encoding(content: bytes) -> str:
    """One that shows the digits, even of a file that is refused later for its encoding."""
    return "latin-1" if (name := json.detect_encoding(content)) == "utf-8" else name


def _text_of(path: Path) -> str:
    return read_text(path, MAX_LABEL_BYTES, RecordingError, json.detect_encoding)


def _filled_lines(text: str) -> list[Line]:
    # After "///", HTK lists its second guess. Audacity puts frequencies on a row that begins with "\".
    lines = takewhile(lambda line: line[1].strip() != "///", enumerate(text.splitlines(), 1))
    return [
        (number, line)
        for number, line in lines
        if (bare := line.strip(PADDING + '"')) and not re.match(r"# |#file:|\\(?![0-3][0-7]{2})", bare)
    ]


def _transcript(path: Path, number: int, line: str) -> Label | None:
    """The label of a file's only line, unless that line is, or once was, a row with times or a header."""
    where, words, kind = f"{path}, line {number}", line.strip(PADDING), kind_of(path)
    if kind == ".txt" and TWO_COUNTS.match(words):
        raise RecordingError(
            f"{where}: {words[:40]!r} could be times and a name, or words alone. "
            "Put tabs after the times, or spell the numbers out."
        )
    if (
        kind not in TRANSCRIPT_SUFFIXES
        or row_of(number, line)
        or is_header(words)
        or SOME_COLUMNS.search(words[:MAX_LINE_LENGTH])
        or meaning_of(words) == REST
    ):
        return None
    words = words[1:-1] if words[0] == words[-1] == '"' else words  # as a spreadsheet saves a cell
    name = clean_name(unescaped(words) if kind == ".lab" else words, where)
    return Label(0, math.inf, DECOY if meaning_of(name) == REST else meaning_of(name), number)


def _without_scores(rows: list[Label], path: Path) -> list[Label]:
    """Where spaces separate the columns, a score or a duration would end up in the name."""
    if TICKS_A_SECOND.get(kind_of(path)) == TICKS_A_SECOND[".lab"]:
        return htk_rows(rows)
    found = [match for row in rows if (match := TRAILING_DECIMAL.fullmatch(row.text))]
    if not rows or len(found) < len(rows) or "\t" + rows[0].text in _text_of(path):
        return rows
    lengths = zip((time_of(match[2]) or 0 for match in found), rows, strict=True)
    if any(abs(length - (row.end - row.start)) > SLACK_SECONDS for length, row in lengths):
        raise RecordingError(
            f"{path}, line {rows[0].line}: {found[0][2]} could be a part of the name, or a further column. "
            "Put tabs between the columns."
        )
    return [row._replace(text=match[1]) for row, match in zip(rows, found, strict=True)]


def _in_seconds(rows: list[Label], kind: str) -> list[Label]:
    ticks = TICKS_A_SECOND.get(kind, 1) if any(row.end > MAX_SECONDS for row in rows) else 1
    return [row._replace(start=row.start / ticks, end=row.end / ticks) for row in rows]


def _check_times(words: list[Label], path: Path) -> None:
    for word in words:
        where = f'{path}, line {word.line}: "{word.text}"'
        if word.start == word.end:
            raise RecordingError(f"{where} is a point label. Drag it out to cover the whole word.")
        if not 0 <= word.start < word.end < math.inf:
            raise RecordingError(
                f"{where} runs from {word.start:g} s to {word.end:g} s. Correct its times, or if the "
                'second is a length, add a first line that names the columns "start", "duration" and "label".'
            )
        if word.end - word.start < SHORTEST_SECONDS:
            raise RecordingError(
                f"{where} lasts only {word.end - word.start:.2g} s. Correct its times, which in a "
                f"{kind_of(path)} file count {TICKS_A_SECOND.get(kind_of(path), 1):,.0f} to a second."
            )
    for first, second in pairwise(words):
        if second.start < first.end - SLACK_SECONDS:
            raise RecordingError(
                f'{path}, line {second.line}: "{second.text}" starts at {second.start:.2f} s, before '
                f'"{first.text}" ends at {first.end:.2f} s. Labels must not overlap.'
            )
