"""The messages between a headset and its receivers. Unknown fields are ignored, so that they can grow."""

from contextlib import suppress
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

HEARTBEAT_SECONDS = 0.25
# The `unproven` of a command that passed a closed gate, although this receiver may not take it for a stop.
OTHERS_STOP = "another receiver declares it a stop"
MAX_SHORT_CHARACTERS = 200

Short = Annotated[str, Field(max_length=MAX_SHORT_CHARACTERS)]
Slots = Annotated[dict[Short, Annotated[str, Field(max_length=1000)]], Field(max_length=16)]


def topic(name: str, leaf: str) -> str:
    return f"lipwire/{name}/{leaf}"


class Message(BaseModel):
    # pydantic would otherwise cache thousands of ids, none of which comes twice.
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, cache_strings="keys")


class Stamped(Message):
    """From a headset. Each message counts the stops so far, so the next message reveals a lost stop."""

    session: Short
    uptime: float
    stops: int


class Heartbeat(Stamped):
    ready: bool


class Stop(Stamped):
    reason: str


class OtherStop(Message):
    """Any other message on the stop topic."""

    reason: Short = "stop message"


def read_stop(payload: bytes) -> Stop | OtherStop:
    """Never fails: anybody may stop, with any payload."""
    for kind in (Stop, OtherStop):
        with suppress(ValidationError):
            return kind.model_validate_json(payload)
    return OtherStop()


class CommandMessage(Stamped):
    """It expires `ttl` seconds after `uptime`. `unproven` is why it may not switch a pin on."""

    id: Short
    ttl: float
    command: str
    slots: Slots | None = None
    stop: bool = False
    unproven: Short | None = None
    start: float
    end: float
    emitted: float
    confidence: float


class Expired(Stamped):
    """A command that is too late to be sent. A receiver only switches off for it."""

    id: Short
    heard: str
    slots: Slots | None = None

    @property
    def command(self) -> str:
        return self.heard


class Ping(Message):
    """`stop_commands` holds the slots of each table that is a stop in the receiver's file."""

    receiver: Short
    clock: float
    nonce: Short | None = None
    stop_commands: dict[str, Slots] = {}
    pins_on: Annotated[list[int | Short], Field(max_length=256)]


class Pong(Stamped):
    receiver: Short
    clock: float
    nonce: Short | None = None


class Ack(Message):
    receiver: Short
    id: Short
    refused: Short | None = None


class HeadsetStatus(Message):
    """What a receiver reads of a headset's status."""

    online: bool
    commands: list[str] = []
    stop_commands: list[str] = []
    slots: dict[str, list[str]] | None = None
