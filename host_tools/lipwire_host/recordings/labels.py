"""HTK, GRID and Audacity label files, and transcripts."""

import csv
import math
import re
import unicodedata
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from lipwire.errors import RecordingError
from lipwire.names import MAX_NAME_LENGTH, is_printable, name_key
from lipwire.text import read_text

TICKS_A_SECOND = {".lab": 1e7, ".align": 25_000, ".txt": 1}
NOT_WORDS = {"sil", "sp"}
PADDING = " \t,;\xa0"
MAX_LABEL_BYTES = 1 << 20
MAX_LINE_LENGTH = 1000
SHORTEST_SECONDS = 0.015
SLACK_SECONDS = 0.011  # times rounded to a hundredth may overlap by this
NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d{1,2})?")
SOME_TIME = re.compile(r"^\W*\d|[\t;,|]\W*\d|\d\.\d|\d{5}")  # marks a damaged row, rather than a title
HTK_SCORE = re.compile(r" -\d+\.\d{4,}(?: .*)?$")  # a log likelihood, which HTK's aligner adds
TRANSCRIPT_SUFFIXES = {".txt", ".lab"}
# A transcript may hold numbers. These mark a damaged row instead.
TIME = r"(?:\d[.,:]\d|\d{5})"
SOME_COLUMNS = re.compile(
    rf"""\t | [;|]\W*\d | \d\W*[;|] | \d"?,\S  # cells
    | ^\W*\d*{TIME} | {TIME}\d*\W+\d*{TIME}  # a time at the start, or two in a row
    | ^(?:nan|\S*[\d/?.]\S*|\W+)[ ]+\d*{TIME}  # a spoilt start before an end""",
    re.VERBOSE | re.IGNORECASE,
)
TWO_COUNTS = re.compile(r"\d+ +\d+ ")


class Label(NamedTuple):
    start: float
    end: float
    text: str
    line: int = 0


def clean_name(text: str, where: str) -> str:
    """A command's name as it is stored and shown."""
    name = unicodedata.normalize("NFC", " ".join(text.split()))
    if len(name) > MAX_NAME_LENGTH or not is_printable(name):
        raise RecordingError(f"{where}: a name needs 1 to {MAX_NAME_LENGTH} printable characters. Rename it.")
    return name


def read_labels(path: Path) -> tuple[Label, ...]:
    """The words of a label file in order of time, in seconds, without the silences.

    A transcript, which is one line of words with no times, gives one label of endless length.
    """
    lines = _filled_lines(path)
    if len(lines) == 1 and (transcript := _transcript(path, *lines[0])):
        return (transcript,)
    rows: list[Label] = []
    for number, line in lines:
        where = f"{path}, line {number}"
        if fields := _fields(line):
            start, end = (
                float(time.replace(",", ".")) / TICKS_A_SECOND[path.suffix.lower()] for time in fields[:2]
            )
            name = HTK_SCORE.sub("", fields[2]) if path.suffix.lower() == ".lab" else fields[2]
            rows.append(Label(start, end, clean_name(name, where), number))
        elif rows or SOME_TIME.search(line[:MAX_LINE_LENGTH]):
            raise RecordingError(f"{where}: {line[:40]!r} is not a start, an end and a name. Correct it.")
    if not rows:
        raise RecordingError(f"{path} holds no labels. Give each word a line: start, end and name.")
    words = sorted(row for row in rows if name_key(row.text) not in NOT_WORDS)
    _check_times(words, path)
    return tuple(words)


def write_labels(labels: list[Label]) -> str:
    """In Audacity's format."""
    return "".join(f"{label.start:.3f}\t{label.end:.3f}\t{label.text}\n" for label in labels)


def _filled_lines(path: Path) -> list[tuple[int, str]]:
    lines = enumerate(read_text(path, MAX_LABEL_BYTES, RecordingError).splitlines(), 1)
    # Audacity puts a label's frequency range on a row that begins with a backslash.
    return [
        (number, line)
        for number, line in lines
        if (bare := line.strip(PADDING + '"')) and not bare.startswith(("# ", "\\"))
    ]


def _transcript(path: Path, number: int, line: str) -> Label | None:
    """The label of a file's only line, unless that line is, or once was, a row with times."""
    where, words = f"{path}, line {number}", line.strip(PADDING)
    if path.suffix.lower() == ".txt" and TWO_COUNTS.match(words):
        raise RecordingError(
            f"{where}: {words[:40]!r} could be times and a name, or words alone. "
            "Put tabs after the times, or spell the numbers out."
        )
    if (
        path.suffix.lower() not in TRANSCRIPT_SUFFIXES
        or _fields(line)
        or SOME_COLUMNS.search(words[:MAX_LINE_LENGTH])
        or name_key(words) in NOT_WORDS
    ):
        return None
    quoted = words[0] == words[-1] == '"'  # as a spreadsheet saves a cell
    return Label(0, math.inf, clean_name(words[1:-1] if quoted else words, where), number)


def _fields(line: str) -> list[str] | None:
    """Start, end and name, by the first separator that gives two numbers."""
    if len(line) > MAX_LINE_LENGTH:
        return None
    for separator in "\t;,| ":
        text = line.replace("\t", " ").strip() if separator == " " else line.strip()
        cells = [
            cell.strip() for cell in next(csv.reader([text], delimiter=separator, skipinitialspace=True))
        ]
        cells = [cell for cell in cells if cell]
        # Further cells would be a guess: another column, or decimal commas among commas.
        if (
            len(cells) >= 2
            and all(map(NUMBER.fullmatch, cells[:2]))
            and (len(cells) <= 3 or separator == " ")
        ):
            return [*cells[:2], " ".join(cells[2:])]
    return None


def _check_times(words: list[Label], path: Path) -> None:
    for word in words:
        where = f'{path}, line {word.line}: "{word.text}"'
        if word.start == word.end:
            raise RecordingError(f"{where} is a point label. Drag it out to cover the whole word.")
        if word.start < 0 or word.end < word.start:
            raise RecordingError(f"{where} runs from {word.start:g} s to {word.end:g} s. Correct its times.")
        if word.end - word.start < SHORTEST_SECONDS:
            raise RecordingError(
                f"{where} lasts only {word.end - word.start:.2g} s. Correct its times, which in a "
                f"{path.suffix} file count {TICKS_A_SECOND[path.suffix.lower()]:,.0f} to a second."
            )
    for first, second in pairwise(words):
        if second.start < first.end - SLACK_SECONDS:
            raise RecordingError(
                f'{path}, line {second.line}: "{second.text}" starts at {second.start:.2f} s, before '
                f'"{first.text}" ends at {first.end:.2f} s. Labels must not overlap.'
            )
