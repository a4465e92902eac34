"""Writes the journal on a thread of its own, so that a slow or full disk delays nothing."""

import math
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from lipwire.journal import clock
from lipwire.journal.segments import Appender, Entry, as_line

MAX_WAITING = 5000
# How long an entry may stay in memory. Talk at a closed gate makes many, and each flush wears the card.
SYNC_SECONDS, CHATTER_SYNC_SECONDS = 1.0, 30.0
CHATTER = ("utterance", "movement", "ignored")
MOMENT = ("time", "time_unsure", "boot", "uptime")
POLL_SECONDS = 5.0  # for the clock to be set
CLOSE_SECONDS = 2.0


class Journal:
    def __init__(self, state_dir: Path, constants: Mapping[str, object], warn: Callable[[str], None]) -> None:
        """Every entry gets the `constants`. `warn` is told when writing begins to fail."""
        self._appender, self._constants, self._warn = Appender(state_dir), constants, warn
        self._waiting: list[Entry] = []
        self._change = threading.Condition()
        self._lost, self._sync_at = 0, math.inf
        self._closed = self._failing = False
        self._clock_is_set = clock.is_set()
        self._thread = threading.Thread(target=self._work, name="journal", daemon=True)
        self._thread.start()

    def write(self, event: str, details: Mapping[str, object]) -> None:
        """Callable from any thread, and never waits for the disk."""
        with self._change:
            if len(self._waiting) < MAX_WAITING:
                self._waiting.append(self._entry(event, details))
            else:
                self._lost += 1
            self._change.notify()

    def close(self) -> None:
        with self._change:
            self._closed = True
            self._change.notify()
        self._thread.join(CLOSE_SECONDS)

    def _entry(self, event: str, details: Mapping[str, object]) -> Entry:
        moment = {"boot": clock.boot_id(), "uptime": round(time.monotonic(), 3)}
        return {"event": event, **details, **clock.stamp(), **moment, **self._constants}

    def _work(self) -> None:
        closed = False
        while not closed:
            with self._change:
                wait_seconds = min(self._sync_at - time.monotonic(), POLL_SECONDS)
                self._change.wait_for(lambda: self._waiting or self._closed, wait_seconds)
                entries, self._waiting, closed = self._waiting, [], self._closed
            # This entry dates the earlier ones of its boot.
            if not self._clock_is_set and clock.is_set():
                self._clock_is_set = True
                self.write("clock set", {})
            try:
                self._append(entries)
                if closed or time.monotonic() >= self._sync_at:
                    self._sync_at = math.inf
                    self._appender.sync()
            except OSError as error:
                if not self._failing:
                    self._failing = True
                    self._warn(f"The journal cannot be written: {error.strerror}. Commands still work.")

    def _append(self, entries: list[Entry]) -> None:
        if not entries:
            return
        with self._change:
            lost, self._lost = self._lost, 0
        moment = {key: value for key, value in entries[0].items() if key in MOMENT}
        gap = [{"event": "lost", "count": lost, **moment, **self._constants}] if lost else []
        try:
            self._appender.append(b"".join(map(as_line, [*gap, *entries])))
        except OSError:
            with self._change:
                self._lost += lost + len(entries)
            raise
        self._failing = False
        is_chatter = all(entry["event"] in CHATTER for entry in entries)
        due_at = time.monotonic() + (CHATTER_SYNC_SECONDS if is_chatter else SYNC_SECONDS)
        self._sync_at = min(self._sync_at, due_at)
