"""One long job, such as training, on a thread of its own."""

import threading
from collections.abc import Callable

from lipwire.errors import LipwireError
from lipwire_host.project.history import Change

Work = Callable[["Job"], str]


class _OutdatedError(Exception):
    """Aborts the work at its next report of progress, so that it can start again."""


class Job:
    """`work` returns a line about its success. `step` is the page that tells the outcome.

    The work may set `change`, which that page then offers to undo.
    """

    def __init__(self, step: str, title: str, work: Work) -> None:
        self.step, self.title = step, title
        self.stage = "Starting"
        self.share: float | None = None
        self.change: Change | None = None
        self.outcome, self.failed = f"{title} met a fault in lipwire. The terminal has the details.", True
        self.running, self.restarted = True, False
        self._outdated, self._lock = False, threading.Lock()
        threading.Thread(target=self._run, args=(work,), name=title, daemon=True).start()

    def restart(self) -> bool:
        """Its input has changed. Returns False if it has ended already."""
        with self._lock:
            self._outdated = self.restarted = True
            return self.running

    def progress(self, stage: str, done: int, total: int) -> None:
        if self._outdated:
            raise _OutdatedError
        self.stage, self.share = stage, done / total if total > 1 else None

    def report(self, line: str) -> None:
        self.stage = line

    def _run(self, work: Work) -> None:
        try:
            while self.running:
                self._outdated = False
                try:
                    result = work(self), False
                except LipwireError as error:
                    result = str(error), True
                except _OutdatedError:
                    continue
                with self._lock:
                    if not self._outdated:
                        (self.outcome, self.failed), self.running = result, False
        finally:
            self.running = False
