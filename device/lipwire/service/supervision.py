"""How the service is watched: by a thread of its own, by systemd, and through its runtime directory."""

import json
import os
import socket
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

STATUS_FILE = "status.json"
# Exists from before the first pin is claimed until the last is off again.
CLAIM_FILE = "claim.json"
# The same for a PLC's coils.
PLC_FILE = "plc.json"
LOCKOUT_FILE = "lockouts.json"


def notify_systemd(state: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, suppress(OSError):
            channel.setblocking(False)
            channel.sendto(state.encode(), "\0" + address[1:] if address.startswith("@") else address)


def write_json(path: Path, content: Mapping[str, object]) -> None:
    draft = path.with_suffix(".new")
    draft.write_text(json.dumps(content))
    draft.replace(path)


def write_status(runtime_dir: Path, status: Mapping[str, object]) -> None:
    """If it cannot be written, the old one is removed: it would still say that all is well."""
    try:
        write_json(runtime_dir / STATUS_FILE, status)
    except OSError:
        with suppress(OSError):
            (runtime_dir / STATUS_FILE).unlink()
        raise


class Watchdog:
    """Calls `on_stall`, once and from its own thread, when `feed` has not been called for `seconds`."""

    def __init__(self, seconds: float, on_stall: Callable[[], None]) -> None:
        self._seconds, self._on_stall = seconds, on_stall
        self._fed_at = time.monotonic()
        self._closing = threading.Event()
        threading.Thread(target=self._watch, name="watchdog", daemon=True).start()

    def feed(self) -> bool:
        """Returns whether this came too late. The thread cannot tell if the whole process was stopped."""
        previous, self._fed_at = self._fed_at, time.monotonic()
        return self._fed_at - previous > self._seconds

    def close(self) -> None:
        self._closing.set()

    def _watch(self) -> None:
        reported = None
        while not self._closing.wait(max(self._fed_at + self._seconds - time.monotonic(), 0.1)):
            fed_at = self._fed_at
            if time.monotonic() - fed_at > self._seconds and fed_at != reported:
                reported = fed_at
                self._on_stall()
