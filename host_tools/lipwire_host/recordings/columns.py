"""Which columns of a table of labels hold the start, the end and the name."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lipwire.arrays import Doubles
from lipwire.names import name_key

ROUNDING_SECONDS = 0.016  # of three times that were each rounded to a hundredth
TITLES = {
    "start": "start|begin|beginning|onset|from|in|tmin|xmin|beginn|anfang|von|début|debut|inicio|inizio",
    "end": "end|stop|finish|offset|to|out|tmax|xmax|ende|bis|fin|fine",
    "duration": "duration|dur|length|dauer|durée",
}
NAME_TITLES = ("command|phrase|befehl", "label|word|annotation|wort", "text|name|transcript|trial type")
TIER_TITLES = ("tier", "type")
FILLER = re.compile(
    r"\b(?:time|times|ss msec|hh mm ss ms|hh|mm|ss|s|sec|secs|second|seconds|ms|msec|milliseconds)\b"
)
IN_MILLISECONDS = re.compile(r"(?<!ss )\b(?:ms|msec|milliseconds)\b")
IN_FRAMES = re.compile(r"\b(?:frames?|samples?)\b")


class Header(NamedTuple):
    """Numbers of columns. `end` holds lengths if `is_duration`."""

    start: int
    end: int
    is_duration: bool
    name: int | None
    tier: int | None
    seconds_a_unit: tuple[float, float]
    counts_frames: bool


def header_of(cells: Sequence[str]) -> Header | None:
    """None unless the cells name a start, and an end or a duration."""
    titles = [
        " ".join(re.findall(r"[^\W_]+", name_key(re.sub("(?<=[a-z])(?=[A-Z])", " ", c)))) for c in cells
    ]
    bare = [" ".join(IN_FRAMES.sub("", FILLER.sub("", title)).split()) for title in titles]

    def find(*patterns: str) -> int | None:
        in_order = sorted(range(len(bare)), key=lambda column: bool(IN_FRAMES.search(titles[column])))
        hits = (at for words in patterns for at in in_order if re.fullmatch(f"(?:{words})s?", bare[at]))
        return next(hits, None)

    start, end = find(TITLES["start"]), find(TITLES["end"], TITLES["duration"])
    if start is None or end is None:
        return None
    first, second = (0.001 if IN_MILLISECONDS.search(titles[column]) else 1 for column in (start, end))
    in_frames = any(IN_FRAMES.search(titles[column]) for column in (start, end))
    is_duration = find(TITLES["end"]) is None
    return Header(start, end, is_duration, find(*NAME_TITLES), find(*TIER_TITLES), (first, second), in_frames)


def start_and_end(numbers: Doubles) -> tuple[int, int] | None:
    """Among columns of numbers, shape (rows, columns), if all the others are explained.

    Those may be the row's number, a duration, or a time again in another notation.
    """
    count = numbers.shape[1]
    numbered = numbers[0, 0].is_integer() and (np.diff(numbers[:, 0]) == 1).all()
    for first in (0, 1) if numbered else (0,):
        for end in range(first + 1, count):
            known = [numbers[:, first], numbers[:, end], numbers[:, end] - numbers[:, first]]
            if count == 2 or (
                (known[2] >= 0).all()
                and known[2].any()
                and all(_repeats(numbers[:, other], known) for other in range(first, count))
            ):
                return first, end
    return None


def _repeats(column: Doubles, times: Sequence[Doubles]) -> bool:
    return any(np.allclose(column / unit, time, 0, ROUNDING_SECONDS) for time in times for unit in (1, 1000))


def name_column(columns: Sequence[Sequence[str]]) -> int | None:
    """Of the columns after the times, the first, unless another is full too and tells more rows apart."""
    kinds = [len(set(map(name_key, column))) if all(column) else 0 for column in columns]
    first = len(set(map(name_key, columns[0])))
    return 0 if first >= max(kinds) else None
