"""What the service tells the wearer and the log."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum


class Kind(StrEnum):
    READY = "ready"
    AWAKE = "awake"
    ASLEEP = "asleep"
    CONFIRM = "confirm"
    ASK = "ask"
    READ_BACK = "read back"
    COMMAND = "command"
    REFUSED = "refused"
    IGNORED = "ignored"
    UNDELIVERED = "undelivered"
    PIN = "pin"
    COIL = "coil"
    REGISTER = "register"
    SAFE = "safe"
    FAULT = "fault"
    WARNING = "warning"


@dataclass(frozen=True, slots=True)
class Notice:
    """Only a `COMMAND` has the detail "command". A word that moved nothing is under "heard"."""

    kind: Kind
    details: Mapping[str, object] = field(default_factory=dict)


# Callable from any thread, and never blocks.
Tell = Callable[[Notice], None]


def warning(reason: str) -> Notice:
    return Notice(Kind.WARNING, {"reason": reason})


def undelivered(name: str, reason: str) -> Notice:
    return Notice(Kind.UNDELIVERED, {"heard": name, "reason": reason})


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
