"""The time of day, and whether it can be trusted."""

import os
import time
import uuid
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path

ROOT = Path(os.environ.get("LIPWIRE_ROOT", "/"))
BOARD = ROOT / "proc/device-tree/model"
# systemd-timesyncd makes this file. The units may not ask the kernel, since that call can also set the clock.
SYNCHRONIZED = ROOT / "run/systemd/timesync/synchronized"
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


def is_set() -> bool:
    """A Pi starts from the time that it saved last. Other computers have a clock with a battery."""
    return SYNCHRONIZED.exists() or not BOARD.exists()


def iso_time(epoch_seconds: float) -> str:
    """In ISO 8601, with this computer's offset."""
    return datetime.fromtimestamp(epoch_seconds).astimezone().isoformat(timespec="milliseconds")


def epoch_seconds(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def stamp() -> dict[str, object]:
    # Asked first, so that a time from before the clock was set never passes for sure.
    doubt = {} if is_set() else {"time_unsure": True}
    return {"time": iso_time(time.time()), **doubt}


@cache
def boot_id() -> str:
    """Times on `time.monotonic` can be compared where this is the same."""
    with suppress(OSError):
        return BOOT_ID.read_text("ascii")[:8]
    return uuid.uuid4().hex[:8]
