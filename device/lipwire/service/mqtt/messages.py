"""The messages between a headset and its receivers. Unknown fields are ignored, so that they can grow."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

HEARTBEAT_SECONDS = 0.25

Short = Annotated[str, Field(max_length=200)]
Slots = Annotated[dict[Short, Annotated[str, Field(max_length=1000)]], Field(max_length=16)]


def topic(name: str, leaf: str) -> str:
    return f"lipwire/{name}/{leaf}"


class Message(BaseModel):
    # pydantic would otherwise cache thousands of ids, none of which comes twice.
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, cache_strings="keys")


class Stamped(Message):
    """From a headset. Each message counts the stops so far, so a lost stop is made up by the next one."""

    session: Short
    uptime: float
    stops: int


class Heartbeat(Stamped):
    ready: bool


class Stop(Stamped):
    reason: str


class CommandMessage(Stamped):
    """A command. It is void `ttl` seconds after `uptime`."""

    id: Short
    ttl: float
    command: str
    slots: Slots | None = None
    stop: bool = False
    start: float
    end: float
    emitted: float
    confidence: float


class Ping(Message):
    receiver: Short
    clock: float
    pins_on: Annotated[list[int], Field(max_length=32)]


class Pong(Stamped):
    receiver: Short
    clock: float


class Ack(Message):
    receiver: Short
    id: Short
    refused: Short | None = None


class HeadsetStatus(Message):
    """What a receiver reads of a headset's status."""

    online: bool
    commands: list[str] = []
    slots: dict[str, list[str]] | None = None
