"""A thread for each output, so that a slow or dead one delays nothing else."""

import threading
from collections import deque
from collections.abc import Callable

MAX_JOBS = 256

Job = Callable[[], object]


class Worker:
    """Runs jobs in order. Past `MAX_JOBS` waiting, the oldest is dropped."""

    def __init__(self, name: str, on_error: Callable[[Exception], object]) -> None:
        self._on_error = on_error
        self._jobs: deque[Job] = deque(maxlen=MAX_JOBS)
        self._change = threading.Condition()
        self._busy = self._closed = False
        threading.Thread(target=self._work, name=name, daemon=True).start()

    @property
    def is_busy(self) -> bool:
        with self._change:
            return bool(self._jobs) or self._busy

    def post(self, job: Job, *, replace: bool = False) -> None:
        """With `replace`, the jobs that are still waiting are dropped."""
        with self._change:
            if replace:
                self._jobs.clear()
            self._jobs.append(job)
            self._change.notify_all()

    def close(self, wait_seconds: float = 1.0) -> None:
        with self._change:
            self._change.wait_for(lambda: not (self._jobs or self._busy), wait_seconds)
            self._closed = True
            self._change.notify_all()

    def _work(self) -> None:
        while job := self._next_job():
            try:
                job()
            except Exception as error:
                self._on_error(error)

    def _next_job(self) -> Job | None:
        with self._change:
            self._busy = False
            self._change.notify_all()
            self._change.wait_for(lambda: self._jobs or self._closed)
            self._busy = not self._closed
            return self._jobs.popleft() if self._busy else None
