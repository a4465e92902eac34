"""Reads the journal, and dates what was written before the clock was set."""

import math
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

from lipwire.journal import clock
from lipwire.journal.segments import Entry, entries_in, segments

FOLLOW_SECONDS = 0.2


class Dated(NamedTuple):
    """`latest` is the entry's time in seconds of the epoch, or if that is unsure, the latest possible."""

    entry: Entry
    latest: float


class Reader:
    """`now` is the true time in seconds of the epoch, which dates the entries of the present boot."""

    def __init__(self, state_dir: Path, now: float) -> None:
        self._state_dir = state_dir
        self._now, self._booted_at = now, {clock.boot_id(): now - time.monotonic()}
        self._segments = segments(state_dir)
        # How much of each segment the past is: whole lines only, so that `following` goes on from there.
        self._read_bytes = {last: len(_whole_lines(last)) for last in self._segments[-1:]}

    def newest_first(self) -> Iterator[Dated]:
        latest, booted_by, boot = self._now, math.inf, ""
        for segment in reversed(self._segments):
            content = _whole_lines(segment)[: self._read_bytes.get(segment)]
            for stored in reversed(list(entries_in(content, segment))):
                if stored["boot"] != boot:
                    # This boot had ended when the next one began.
                    boot, booted_by = stored["boot"], min(latest, booted_by) - stored["uptime"]
                entry = self._corrected(stored)
                if entry.get("time_unsure"):
                    latest = booted_by + entry["uptime"]
                else:
                    latest = clock.epoch_seconds(entry["time"])
                    booted_by = self._booted_at[boot] = latest - entry["uptime"]
                yield Dated(entry, latest)

    def past(self, since: float | None, count: int | None) -> Iterator[Entry]:
        """Newest first: those that may be from `since` on, and at most `count`."""
        recent = takewhile(lambda dated: since is None or dated.latest >= since, self.newest_first())
        return (dated.entry for dated in islice(recent, count))

    def news(self) -> list[Entry]:
        """What has been written since the last call, or since the reader was made."""
        found, first = list[Entry](), max(self._read_bytes, default=None)
        for segment in segments(self._state_dir):
            if first is None or segment >= first:
                offset = self._read_bytes.get(segment, 0)
                content = _whole_lines(segment, offset)
                self._read_bytes[segment] = offset + len(content)
                found += map(self._corrected, entries_in(content, segment))
        return found

    def following(self) -> Iterator[list[Entry]]:
        """The news, for ever. Most lists are empty."""
        while True:
            yield self.news()
            time.sleep(FOLLOW_SECONDS)

    def _corrected(self, entry: Entry) -> Entry:
        if not entry.get("time_unsure") or entry["boot"] not in self._booted_at:
            return entry
        sure = {key: value for key, value in entry.items() if key != "time_unsure"}
        true_time = clock.iso_time(self._booted_at[entry["boot"]] + entry["uptime"])
        return sure | {"time": true_time, "device_time": entry["time"]}


def _whole_lines(segment: Path, offset: int = 0) -> bytes:
    with suppress(FileNotFoundError), segment.open("rb") as file:  # the writer may have dropped it
        file.seek(offset)
        content = file.read()
        return content[: content.rfind(b"\n") + 1]
    return b""
