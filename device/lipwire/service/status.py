"""Reports the status of a headset or a receiver: to systemd, to the broker and in `status.json`."""

import math
import os
import time
from collections.abc import Mapping
from functools import partial
from importlib.metadata import version
from pathlib import Path

from lipwire.service.mqtt.link import Link
from lipwire.service.notices import Tell, describe, warning
from lipwire.service.outputs.worker import Worker
from lipwire.service.supervision import notify_systemd, write_status

WATCHDOG_SECONDS = 0.25
STATUS_SECONDS = 1.0


class StatusReporter:
    def __init__(self, name: str, runtime_dir: Path | None, tell: Tell) -> None:
        self._runtime_dir = runtime_dir
        self._identity = {"online": True, "name": name, "version": version("lipwire")}
        self._state: Mapping[str, object] = {}
        self._reported_at = self._watchdog_at = -math.inf
        self._writer = Worker("status", self._on_error)
        self._tell, self._warned = tell, False

    def report(self, state: Mapping[str, object], figures: Mapping[str, object], link: Link | None) -> None:
        """Call from the main loop. A change of `state` is reported at once, and `figures` each second."""
        now = time.monotonic()
        if now - self._watchdog_at >= WATCHDOG_SECONDS:
            self._watchdog_at = now
            notify_systemd("READY=1\nWATCHDOG=1")
        if state != self._state or now - self._reported_at >= STATUS_SECONDS:
            self._state, self._reported_at = state, now
            status = {**self._identity, **state, **figures}
            if link:
                link.publish_status(status)
            self._write({**status, "pid": os.getpid(), "monotonic": now})

    def close(self) -> None:
        if self._state:
            self._write({"online": False})
        self._writer.close()

    def _on_error(self, error: Exception) -> None:
        if not self._warned:
            self._warned = True
            self._tell(warning(f"No status file: {describe(error)}"))

    def _write(self, status: Mapping[str, object]) -> None:
        if self._runtime_dir:
            self._writer.post(partial(write_status, self._runtime_dir, status), replace=True)
