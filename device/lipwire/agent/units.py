"""The running service: what it reports, and how the agent pauses it."""

import fcntl
import json
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO

from lipwire.agent import layout, releases
from lipwire.agent.wire import Fields
from lipwire.errors import DeviceError
from lipwire.service.supervision import STATUS_FILE

UNITS = ("lipwire.service", "lipwire-receiver.service")
# deploy/install.sh lets the user lipwire run exactly these.
RESTART, STOP = (("sudo", "-n", "systemctl", verb, *UNITS) for verb in ("restart", "stop"))
READ_JOURNAL = f"sudo -n journalctl --no-pager -o cat -S -1min -u {UNITS[0]} -u {UNITS[1]}".split()
STALE_SECONDS = 3.0
# After a preview, the lock is held until the service is back.
LOCK_WAIT_SECONDS = 45.0
POLL_SECONDS = 0.1
# Restarts the current release when its input closes. It is a separate process, so this also happens
# if the agent is killed.
RESTORE_SCRIPT = """
current=$1 active=$2 rehearsal=$3 clip=$4
shift 4
read -r decision
rm -rf "$rehearsal" "$clip"
ln -sfn "$current" "$active"
[ "$decision" = keep ] || exec "$@"
"""


def status() -> Fields | None:
    """What the service reports, unless it is not running."""
    for folder in layout.SERVICE_FOLDERS:
        with suppress(FileNotFoundError):
            found: Fields = json.loads((folder / STATUS_FILE).read_bytes())
            if found["online"] and 0 <= time.monotonic() - found["monotonic"] < STALE_SECONDS:
                return found
    return None


def refuse_while_on() -> None:
    """An exempt output does not count: it moves nothing, and no stop would end it."""
    now = status() or {}
    own = now.get("stoppable", now.get("pins_on", []))  # release 0.1 reports only "pins_on"
    places = {"": own} | {f" of {name}": on for name, on in now.get("receivers", {}).items()}
    for place, pins in places.items():
        if pins:
            first = f"Pin {pins[0]}" if isinstance(pins[0], int) else pins[0].capitalize()
            raise DeviceError(f"{first}{place} is on. Stop the machine, then try again.")


def last_error() -> str:
    """The service's last error message in the journal."""
    lines = subprocess.run(READ_JOURNAL, capture_output=True, text=True, errors="replace").stdout.splitlines()
    said = [line.partition(": ")[2] for line in lines if line.startswith("lipwire-device: ")]
    return said[-1].rstrip(".") if said else "see journalctl -u lipwire"


@contextmanager
def locked() -> Iterator[IO[bytes]]:
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    with layout.LOCK.open("ab") as lock:
        while True:
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            if time.monotonic() > deadline:
                raise DeviceError("Another flash, test or preview is using the device. Wait for it to end.")
            time.sleep(POLL_SECONDS)
        lock.truncate(0)
        lock.write(b"%d\n" % os.getpid())
        lock.flush()
        yield lock


def is_locked() -> bool:
    with layout.LOCK.open("ab") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


@dataclass
class ServicePause:
    """While the service is stopped, `start` runs a release. With `keep`, it goes on running afterwards."""

    keep: bool = False

    def start(self, release: releases.Release) -> None:
        releases.point(layout.ACTIVE, release.folder)
        if subprocess.run(RESTART, capture_output=True).returncode:
            raise DeviceError(f"The service did not start: {last_error()}.")


@contextmanager
def service_paused(lock: IO[bytes]) -> Iterator[ServicePause]:
    """Stops the service, and with it every output. The current release starts again however this ends."""
    refuse_while_on()
    paths = (layout.CURRENT, layout.ACTIVE, layout.REHEARSAL, layout.CLIP)
    pause = ServicePause()
    restorer = subprocess.Popen(
        ["sh", "-c", RESTORE_SCRIPT, "restorer", *paths, *RESTART],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=[lock.fileno()],
        start_new_session=True,
    )
    try:
        layout.ACTIVE.unlink(missing_ok=True)
        if subprocess.run(STOP, capture_output=True).returncode:
            raise DeviceError("The service cannot be stopped. Run lipwire setup again.")
        yield pause
    finally:
        restorer.communicate(b"keep\n" if pause.keep else b"")
