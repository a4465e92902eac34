"""What `status`, `hil` and `doctor` bring back from a device."""

from enum import StrEnum
from typing import Self

from pydantic import BaseModel

from lipwire.agent.wire import Fields
from lipwire.events import Command
from lipwire.service.pairing import PAIRING_ADVICE


def problems_of(service: Fields) -> list[str]:
    """What a running service needs a person to mend, as sentences. Release 0.1 reports none."""
    problems = list(service.get("problems", []))
    if mismatch := service.get("pairing_problem"):
        problems.append(f"The headset's messages are {mismatch}, so they are not obeyed. {PAIRING_ADVICE}")
    return problems


class CheckStatus(StrEnum):
    OK = "ok"
    FAILED = "FAILED"
    SKIPPED = "skipped"


class Finding(BaseModel):
    check: str
    status: CheckStatus
    detail: str

    @classmethod
    def of(cls, check: str, detail: str, *, problem: str | None = None) -> Self:
        if problem:
            return cls(check=check, status=CheckStatus.FAILED, detail=f"{detail}. {problem}")
        return cls(check=check, status=CheckStatus.OK, detail=detail)

    @classmethod
    def skipped(cls, check: str, reason: str) -> Self:
        return cls(check=check, status=CheckStatus.SKIPPED, detail=reason)

    def as_line(self) -> str:
        return f"{self.status:<9}{self.check:<9}{self.detail}"


class TimedCommand(BaseModel):
    id: str
    command: Command
    seconds: float


class Edge(BaseModel):
    pin: int
    on: bool


class Observation(BaseModel):
    """One clip played through the service. Times are seconds from the clip's start, as they really passed.

    `carried_out` and `switched` are what the service reported. `published` is what a subscriber got,
    and `wired` what the looped-back inputs saw, under their outputs' numbers.
    """

    carried_out: list[TimedCommand] = []
    published: list[TimedCommand] = []
    switched: list[Edge] = []
    wired: list[Edge] = []
    faults: list[str] = []
    dropped: int = 0
    cpu_percent: float = 0
    memory_mb: float = 0
    celsius: float | None = None
