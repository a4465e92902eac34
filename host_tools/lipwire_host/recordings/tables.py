"""Labels in rows: of Audacity, HTK, GRID, ELAN, aligners and spreadsheets. Times are in the file's unit."""

import csv
import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lipwire.errors import RecordingError
from lipwire_host.recordings.columns import Header, header_of, name_column, start_and_end
from lipwire_host.recordings.label import Label, Note
from lipwire_host.recordings.tiers import is_word_tier, word_tier

MAX_LINE_LENGTH = 1000
SEPARATORS = "\t;,| "
NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d{1,2})?")
CLOCK = re.compile(r"(?:(\d{1,2}):)?(\d{1,3}):([0-5]\d(?:[.,]\d+)?)")
DECIMAL = re.compile(r"[+-]?\d*[.,:]\d[\d.,:]*")
SOME_TIME = re.compile(r"^\W*\d|[\t;,|]\W*\d|\d\.\d|\d{5}")  # marks a damaged row, rather than a title
DATE = re.compile(r"\b(?:\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4})\b(?:[ T]\d\d?:\d\d(?::\d\d)?)?")
ADD_HEADER = 'Add a first line that names the columns, with "start", "end" and "label" among them.'

Line = tuple[int, str]


class Row(NamedTuple):
    line: int
    cells: list[str]
    separator: str
    text: str


def time_of(cell: str) -> float | None:
    """A number, or minutes and seconds."""
    if clock := CLOCK.fullmatch(cell):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
    return float(cell.replace(",", ".")) if NUMBER.fullmatch(cell) else None


def row_of(number: int, line: str) -> Row | None:
    """Split at the first separator that gives two times, best at the start of the line."""
    if len(line) > MAX_LINE_LENGTH:
        return None
    rows = [Row(number, _cells(line, separator), separator, line) for separator in SEPARATORS]
    # Decimal commas among commas would be a guess.
    rows = [r for r in rows if r.separator != "," or sum(map(bool, r.cells)) <= 3 or re.search("[.:]", line)]
    leading = (row for row in rows if _leading_times(row.cells) >= 2)
    anywhere = (row for row in rows if row.separator != " " and sum(map(_is_time, row.cells)) >= 2)
    return next(leading, None) or next(anywhere, None)


def is_header(line: str) -> bool:
    """Words such as "start stop" could be a transcript too, so with spaces it needs a name's column."""
    found = {mark: header_of(_cells(line[:MAX_LINE_LENGTH], mark)) for mark in SEPARATORS}
    return any(header and (mark != " " or header.name is not None) for mark, header in found.items())


def table_rows(lines: Sequence[Line], path: Path, note: Note) -> list[Label]:
    rows: list[Row] = []
    titles: list[str] = []
    for number, line in lines:
        if row := row_of(number, line):
            rows.append(row)
        elif line not in titles and (rows or SOME_TIME.search(DATE.sub("", line[:MAX_LINE_LENGTH]))):
            raise _damaged(path, number, line)
        else:
            titles.append(line)
    if not rows:
        return []
    split = [_cells(title[:MAX_LINE_LENGTH], rows[0].separator) for title in reversed(titles)]
    header, width = next(((h, len(cells)) for cells in split if (h := header_of(cells))), (None, 0))
    # With spaces between the columns, a header cannot say where a name of several words ends.
    if header and any(row.separator == " " for row in rows):
        if header.name is None or header.name == width - 1 == max(header[:2]) + 1:
            rows = [row._replace(cells=_cut(row, max(header[:2]) + 1)) for row in rows]
        elif uneven := next((row for row in rows if len(row.cells) != width), None):
            raise _damaged(path, uneven.line, uneven.text)
    elif not header:
        rows = _without_padding(_cut_at_names(rows, path))
    for row in rows:
        if row.separator == "," and any(row.cells[max(width, min(len(one.cells) for one in rows[:9])) :]):
            raise RecordingError(
                f"{path}, line {row.line}: a name with a comma needs quotation marks. Add them."
            )
    return _labels(rows, header, path, note)


def _cells(line: str, separator: str) -> list[str]:
    text = line.replace("\t", " ").strip() if separator == " " else line
    return [cell.strip() for cell in next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])]


def _is_time(cell: str) -> bool:
    return time_of(cell) is not None


def _leading_times(cells: Sequence[str]) -> int:
    return len(list(takewhile(_is_time, filter(None, cells))))


def _cut(row: Row, times: int) -> list[str]:
    """A row with spaces between its cells: so many times, and then the name, which ends at a tab."""
    if row.separator != " ":
        return row.cells
    rest = "".join(row.text.split(None, times)[times:])
    return [*row.cells[:times], *(" ".join(_cells(part, " ")) for part in rest.split("\t"))]


def _cut_at_names(rows: list[Row], path: Path) -> list[Row]:
    """A name may begin with a number, so further numbers are columns only if they can be explained."""
    spaced = [row for row in rows if row.separator == " "]
    if not spaced:
        return rows
    most = max(min(min(_leading_times(row.cells), len(row.cells) - 1) for row in spaced), 2)
    numbers = np.array([[time_of(cell) for cell in row.cells[:most]] for row in spaced], float)
    times = next(count for count in range(most, 1, -1) if start_and_end(numbers[:, :count]))
    if times < most and all(DECIMAL.fullmatch(row.cells[times]) for row in spaced):
        raise RecordingError(
            f"{path}, line {spaced[0].line}: there are more numbers than times. {ADD_HEADER}"
        )
    return [row._replace(cells=_cut(row, times)) for row in rows]


def _without_padding(rows: list[Row]) -> list[Row]:
    """People line columns up with several tabs. A program writes as many cells in each row."""
    if len({len(row.cells) for row in rows}) == 1 and len({row.separator for row in rows}) == 1:
        places = {tuple(at for at, cell in enumerate(row.cells) if cell)[:2] for row in rows}
        if len(places) == 1:
            return rows
    return [row._replace(cells=[cell for cell in row.cells if cell]) for row in rows]


def _labels(rows: list[Row], header: Header | None, path: Path, note: Note) -> list[Label]:
    width = max(3, *(len(row.cells) for row in rows), *(1 + (at or 0) for at in (header or ())[:5]))
    columns = list(zip(*(row.cells + [""] * (width - len(row.cells)) for row in rows), strict=True))
    filled = [at for at, column in enumerate(columns) if any(column)]
    header = header or _guessed_header(rows, columns, filled, path)
    where = f"{path}, line {rows[0].line}"
    if header.counts_frames:
        raise RecordingError(f"{path} counts frames or samples. Export its times in seconds.")
    name = header.name
    if name is None or name not in filled:
        words = [at for at in filled if at not in (*header[:2], header.tier)]
        words = [at for at in words if not all(map(_is_time, columns[at]))] or words[-1:]
        if len(words) > 1 or (words and name is not None):
            raise RecordingError(f"{where}: it is not clear which column holds the names. {ADD_HEADER}")
        name = words[0] if words else None
    names = columns[name] if name is not None else [""] * len(rows)
    if len(set(names)) > 1 and all(map(DECIMAL.fullmatch, names)):  # further numbers, and no names
        raise _damaged(path, rows[0].line, rows[0].text)
    if others := [
        at for at in filled if at not in (*header[:2], name) and not all(map(_is_time, columns[at]))
    ]:
        note(
            path,
            f"the names are taken from column {(name or 0) + 1}, and column {others[0] + 1} is not read.",
        )
    labels = []
    for row, text, *cells in zip(rows, names, columns[header.start], columns[header.end], strict=True):
        start, end = map(time_of, cells)
        if start is None or end is None:
            raise _damaged(path, row.line, row.text)
        start, end = start * header.seconds_a_unit[0], end * header.seconds_a_unit[1]
        labels.append(Label(start, start + end if header.is_duration else end, text, row.line))
    if header.tier is None:
        return labels
    chosen = word_tier(dict.fromkeys(tiers := columns[header.tier]), path, note)
    return [label for label, tier in zip(labels, tiers, strict=True) if tier == chosen]


def _guessed_header(rows: list[Row], columns: list[tuple[str, ...]], filled: list[int], path: Path) -> Header:
    """Perhaps a tier, as ELAN writes it; then numbers; then the name, and perhaps remarks."""
    numeric = [at for at in filled if all(map(_is_time, columns[at]))]
    before = [at for at in filled if numeric and at < numeric[0]]
    times = list(takewhile(numeric.__contains__, filled[len(before) :]))
    if len(times) < 2 or any(_is_time(cell) for at in before for cell in columns[at]):
        odd = next((row for row in rows if _leading_times(row.cells) < 2), rows[0])
        raise _damaged(path, odd.line, odd.text)
    after = filled[len(before) + len(times) :]
    if not after and len(times) > 2:  # the names are numbers
        after = [times.pop()]
    pair = start_and_end(np.array([[time_of(cell) for cell in columns[at]] for at in times], float).T)
    doubt = RecordingError(
        f"{path}, line {rows[0].line}: it is not clear what its columns hold. {ADD_HEADER}"
    )
    if not pair or (after and name_column([columns[at] for at in after]) is None):
        raise doubt
    # A name may stand before the times too. A tier's name is told from it by staying the same.
    if before and not any(map(is_word_tier, columns[before[0]])):
        is_from_elan = len(times) > 2 or times[0] > len(before)
        if not after or not (is_from_elan or len(set(columns[before[0]])) < len(set(columns[after[0]]))):
            raise doubt
    name, tier = (found[0] if found else None for found in (after, before))
    return Header(times[pair[0]], times[pair[1]], False, name, tier, (1, 1), False)


def _damaged(path: Path, number: int, line: str) -> RecordingError:
    return RecordingError(
        f"{path}, line {number}: {line[:40]!r} is not a start, an end and a name. Correct it."
    )
