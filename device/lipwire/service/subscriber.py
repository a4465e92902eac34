"""The subscriber's side of the MQTT protocol: pairing, freshness, acknowledgement and going safe."""

import logging
import math
import queue
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

from paho.mqtt.client import MQTTMessage

from lipwire.errors import SettingError
from lipwire.events import Command
from lipwire.service.bindings import Bindings
from lipwire.service.config.reading import validate
from lipwire.service.config.schema import ReceiverConfig
from lipwire.service.config.values import OutputId
from lipwire.service.mqtt.link import Link
from lipwire.service.mqtt.messages import (
    HEARTBEAT_SECONDS,
    MAX_SHORT_CHARACTERS,
    Ack,
    CommandMessage,
    Expired,
    HeadsetStatus,
    Heartbeat,
    Message,
    OtherStop,
    Ping,
    Pong,
    Stamped,
    Stop,
    read_stop,
    topic,
)
from lipwire.service.mqtt.session import HeadsetSession
from lipwire.service.notices import Kind, Notice, Tell, warning
from lipwire.service.pairing import PAIRING_ADVICE, Key, load_key
from lipwire.service.supervision import Watchdog

TICK_SECONDS = 0.02
MAX_WAITING_MESSAGES = 256
# A headset's status is retained, so it comes at once if there has ever been one.
UNKNOWN_HEADSET_SECONDS = 5.0
UNKNOWN_HEADSET = 'The broker knows no headset "{}" yet. If it is on, check its name, letter case included.'
MESSAGES: dict[str, type[Message]] = {
    "command": CommandMessage,
    "expired": Expired,
    "heartbeat": Heartbeat,
    "pong": Pong,
    "status": HeadsetStatus,
    "stop": Stop,
}


@dataclass(frozen=True, slots=True)
class Order:
    """A command from the paired headset. If it is a `stop`, `stale` or `unproven`, it may start nothing."""

    command: Command
    id: str
    stop: bool
    stale: str | None
    unproven: str | None


class _Received(NamedTuple):
    message: Message
    signature_problem: str | None

    def overtakes(self, earlier: CommandMessage) -> bool:
        """Whether it is a stop, or shows that one was sent after `earlier` and lost."""
        if isinstance(self.message, Stop | OtherStop):
            return True
        return isinstance(self.message, Stamped) and self.message.stops > earlier.stops


def _log_warning(notice: Notice) -> None:
    if notice.kind is Kind.WARNING:
        logging.getLogger("lipwire").warning("%s", notice.details["reason"])


class Subscriber:
    """Follows one headset. Make one with `create`, enter it with `with`, and call `turn` all the time.

    `on_order` returns None, or why it refuses. With a `key`, a message that is not signed with it can lead to
    `on_safe` and to nothing else. If `turn` is not called in time, another thread calls `on_safe`.
    """

    def __init__(
        self,
        config: ReceiverConfig,
        key: Key | None,
        on_order: Callable[[Order], str | None],
        on_safe: Callable[[str], object],
        *,
        tell: Tell = lambda _: None,
        pins_on: Callable[[], list[OutputId]] = list,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.in_touch = False
        self.headset_status: HeadsetStatus | None = None
        # Why the headset's messages are not trusted, until it is in touch.
        self.pairing_problem: str | None = None
        self._name, self._settings = config.name, config.receive
        self._on_order, self._on_safe = on_order, on_safe
        self._tell, self._pins_on, self._clock = tell, pins_on, clock
        self._stop_tables = {name: rule for name, rule in config.commands.items() if rule.stop}
        self._session = HeadsetSession(clock, signed=key is not None)
        self._inbox: queue.Queue[_Received] = queue.Queue(MAX_WAITING_MESSAGES)
        self._overflowed = threading.Event()
        self._recent_ids: deque[str] = deque(maxlen=MAX_WAITING_MESSAGES)
        self._pinged_at = -math.inf
        # When to warn that the headset may be misnamed. None once it has been heard of, or after the warning.
        self._warn_at: float | None = math.inf
        self._signature_warnings: set[str] = set()
        self._watchdog: Watchdog | None = None
        handlers = {self._topic(leaf): partial(self._queue, kind) for leaf, kind in MESSAGES.items()}
        self.link = Link(config.mqtt, config.name, key, handlers, self._on_connect, tell)

    @classmethod
    def create(
        cls,
        name: str,
        headset: str,
        on_command: Callable[[Command], str | None],
        on_safe: Callable[[str], object],
        *,
        silence_seconds: float = 1.5,
        tell: Tell = _log_warning,
        **mqtt: str | Path,
    ) -> Self:
        """`on_command` gets only commands that may start something. `mqtt` takes the keys of `[mqtt]`.

        Any other new command leads to `on_safe`, because it may have meant off.
        """

        def on_order(order: Order) -> str | None:
            if order.stop:
                return None
            if not (reason := order.stale or order.unproven):
                return on_command(order.command)
            on_safe(reason)
            return reason

        receive = {"headset": headset, "silence_seconds": silence_seconds}
        config = validate(ReceiverConfig, {"name": name, "receive": receive, "mqtt": mqtt}, Path())
        if name == headset:  # the broker would disconnect the headset
            raise SettingError("name is the same as headset. Give the subscriber a name of its own.")
        return cls(config, load_key(config), on_order, on_safe, tell=tell)

    @property
    def headset_ready(self) -> bool:
        """Whether the headset is in touch and can recognise a stop."""
        return self.in_touch and self._session.ready

    def __enter__(self) -> Self:
        self.link.start()
        self._watchdog = Watchdog(self._settings.silence_seconds, partial(self.stop, "stalled"))
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._on_safe("shut down")
        finally:
            if self._watchdog:
                self._watchdog.close()
            self.link.close()

    def turn(self, wait_seconds: float = TICK_SECONDS, before: Callable[[], object] = lambda: None) -> None:
        """Waits that long at most for a message, calls `before`, and deals with all that have come."""
        batch = []
        with suppress(queue.Empty):
            batch.append(self._inbox.get(timeout=min(wait_seconds, HEARTBEAT_SECONDS)))
            batch += [self._inbox.get_nowait() for _ in range(self._inbox.qsize())]
        before()
        if self._overflowed.is_set():  # a stop may be among those that were dropped
            self._overflowed.clear()
            self.stop("too many messages")
        self._watch_heartbeat()
        for number, received in enumerate(batch):
            overtaken = isinstance(command := received.message, CommandMessage) and any(
                later.overtakes(command) for later in batch[number + 1 :]
            )
            self._on_message(*received, overtaken=overtaken)
            self._watch_heartbeat()
        if self._clock() - self._pinged_at >= HEARTBEAT_SECONDS:
            self._ping()
        if self._warn_at is not None and self._clock() > self._warn_at and self.link.connected:
            self._warn_at = None
            self._tell(warning(UNKNOWN_HEADSET.format(self._settings.headset)))
        if self._watchdog:
            self._watchdog.feed()

    def stop(self, reason: str) -> None:
        """Goes safe for a reason that the headset does not know of, and voids commands on their way."""
        self._session.note_other_stop()
        self._on_safe(reason)

    def _topic(self, leaf: str) -> str:
        return topic(self._settings.headset, leaf)

    def _queue(self, kind: type[Message], message: MQTTMessage) -> None:
        if kind is HeadsetStatus or not message.retain:
            payload = bytes(message.payload)
            parsed = read_stop(payload) if kind is Stop else kind.model_validate_json(payload)
            try:
                self._inbox.put_nowait(_Received(parsed, self.link.signature_problem(message)))
            except queue.Full:
                self._overflowed.set()

    def _on_connect(self) -> None:
        self._pinged_at = -math.inf
        if self._warn_at is not None:
            self._warn_at = self._clock() + UNKNOWN_HEADSET_SECONDS

    def _ping(self) -> None:
        self._pinged_at, nonce = self._session.new_ping()
        ping = Ping(
            receiver=self._name,
            clock=self._pinged_at,
            nonce=nonce,
            pins_on=self._pins_on(),
            stop_commands={name: rule.slots for name, rule in self._stop_tables.items()},
        )
        self.link.send(self._topic("ping"), ping.model_dump_json())

    def _watch_heartbeat(self) -> None:
        was_in_touch = self.in_touch
        self.in_touch = self.link.connected and self._session.silent_seconds <= self._settings.silence_seconds
        if self.in_touch and not was_in_touch:
            self.pairing_problem = None
            self._tell(Notice(Kind.READY))
        elif was_in_touch and not self.in_touch:
            self.stop("headset silent")

    def _on_message(self, message: Message, signature_problem: str | None, *, overtaken: bool) -> None:
        if isinstance(message, HeadsetStatus | Stamped):
            self._warn_at = None
        if isinstance(message, HeadsetStatus):
            if message.online:
                self.headset_status = message
            else:
                self._session.lose_heartbeat()
        elif isinstance(message, Stop) and not signature_problem and message.session == self._session.id:
            self._session.take_stamp(message)
            self._on_safe(message.reason)
        elif isinstance(message, Stop | OtherStop):
            self.stop(message.reason)
        elif signature_problem:
            self._on_bad_signature(message, signature_problem)
        elif isinstance(message, Stamped):
            self._on_stamped(message, overtaken=overtaken)

    def _on_stamped(self, message: Stamped, *, overtaken: bool) -> None:
        if isinstance(message, Pong) and message.receiver == self._name and self._session.take_pong(message):
            self._on_safe("headset restarted")
        if self._session.take_stamp(message):
            self._on_safe("missed a stop")
        if isinstance(message, CommandMessage):
            stale = self._session.take_command(message) or ("overtaken by a stop" if overtaken else None)
            times = message.start, message.end, message.emitted
            command = Command(message.command, *times, message.confidence, message.slots)
            stale = stale if self.in_touch else "no heartbeat"
            refusal = self._pass_on(Order(command, message.id, message.stop, stale, message.unproven))
            self._acknowledge(message, refusal)
        elif isinstance(message, Expired):
            command = Command(message.heard, 0, 0, 0, 0, message.slots)
            self._pass_on(Order(command, message.id, stop=False, stale="late", unproven=None))

    def _pass_on(self, order: Order) -> str | None:
        if order.id in self._recent_ids:
            self._tell(Notice(Kind.REFUSED, {"heard": order.command.command, "reason": "repeated"}))
            return "repeated"
        self._recent_ids.append(order.id)
        return self._on_order(order)

    def _on_bad_signature(self, message: Message, problem: str) -> None:
        self.pairing_problem = None if self.in_touch else problem
        if problem not in self._signature_warnings:
            self._signature_warnings.add(problem)
            self._tell(warning(f"Messages from {self._settings.headset} are {problem}. {PAIRING_ADVICE}"))
        if isinstance(message, CommandMessage):
            if message.stop or Bindings(self._stop_tables).find(message.command, message.slots):
                self.stop("stop command")
            self._tell(Notice(Kind.REFUSED, {"heard": message.command, "reason": problem}))
            self._acknowledge(message, problem)

    def _acknowledge(self, message: CommandMessage, refusal: str | None) -> None:
        refused = str(refusal)[:MAX_SHORT_CHARACTERS] if refusal else None
        self.link.send(
            self._topic("ack"), Ack(receiver=self._name, id=message.id, refused=refused).model_dump_json()
        )
