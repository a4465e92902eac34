"""The machine's end: drives pins from a headset's messages, and goes safe unless they keep coming."""

import math
import queue
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial

from paho.mqtt.client import MQTTMessage

from lipwire.names import ANY_VALUE, name_key
from lipwire.service.bindings import Binding, Bindings, keyed
from lipwire.service.config.schema import PinCommand, ReceiverConfig
from lipwire.service.config.values import suggest
from lipwire.service.gpio.claim import ClaimedPins
from lipwire.service.mqtt.link import Link
from lipwire.service.mqtt.messages import (
    HEARTBEAT_SECONDS,
    Ack,
    CommandMessage,
    HeadsetStatus,
    Heartbeat,
    Message,
    Ping,
    Pong,
    Stamped,
    Stop,
    topic,
)
from lipwire.service.notices import Kind, Notice, Tell, warning
from lipwire.service.status import StatusReporter
from lipwire.service.supervision import Watchdog

TICK_SECONDS = 0.02
MAX_WAITING_MESSAGES = 256
PONGS_KEPT = 40
MESSAGES: dict[str, type[Message]] = {
    "command": CommandMessage,
    "heartbeat": Heartbeat,
    "pong": Pong,
    "status": HeadsetStatus,
    "stop": Stop,
}


class Receiver:
    """Neither end has a clock to trust. But a pong was made after its ping left here, so each pong gives
    the earliest that an `uptime` of the headset can be on our clock, and so the most that a message has aged.
    """

    def __init__(self, config: ReceiverConfig, pins: ClaimedPins, status: StatusReporter, tell: Tell) -> None:
        self._name, self._settings = config.name, config.receive
        self._pins, self._status, self._tell = pins, status, tell
        self._rules, self._bindings = config.commands, Bindings(config.commands)
        self._permit = pins.reader(config.receive.permit, absent=True)
        self._permitted = self._permit()
        self._inbox: queue.Queue[Message] = queue.Queue(MAX_WAITING_MESSAGES)
        self._session: str | None = None
        self._stops = 0
        self._offsets: deque[float] = deque(maxlen=PONGS_KEPT)
        self._pings: deque[float] = deque(maxlen=PONGS_KEPT)
        self._beat_uptime = self._order_uptime = self._pinged_at = -math.inf
        self._in_touch = False
        self._locked_until: dict[str, float] = {}
        self._presence: HeadsetStatus | None = None
        handlers = {self._topic(leaf): partial(self._queue, kind) for leaf, kind in MESSAGES.items()}
        self._link = Link(config.mqtt, config.name, handlers, self._ping, tell)

    def run(self, stopping: threading.Event) -> None:
        self._link.start()
        on_stall = partial(self._make_safe, "stalled")
        with closing(self._link), closing(Watchdog(self._settings.silence_seconds, on_stall)) as watchdog:
            try:
                while not stopping.is_set():
                    message = None
                    with suppress(queue.Empty):
                        message = self._inbox.get(timeout=TICK_SECONDS)
                    watchdog.feed()
                    self._turn(message)
            finally:
                self._make_safe("shut down")

    def _topic(self, leaf: str) -> str:
        return topic(self._settings.headset, leaf)

    def _queue(self, kind: type[Message], message: MQTTMessage) -> None:
        if kind is HeadsetStatus or not message.retain:
            with suppress(queue.Full):
                self._inbox.put_nowait(kind.model_validate_json(message.payload))

    def _ping(self) -> None:
        self._pinged_at = time.monotonic()
        self._pings.append(self._pinged_at)
        ping = Ping(receiver=self._name, clock=self._pinged_at, pins_on=self._pins.bank.pins_on)
        self._link.publish(self._topic("ping"), ping.model_dump_json())

    def _turn(self, message: Message | None) -> None:
        was_permitted, self._permitted = self._permitted, self._permit()
        if was_permitted and not self._permitted:
            self._make_safe("permit withdrawn")
        self._watch_heartbeat()
        if isinstance(message, HeadsetStatus):
            self._on_presence(message)
        elif isinstance(message, Stamped):
            self._on_stamped(message)
        self._watch_heartbeat()
        if time.monotonic() - self._pinged_at >= HEARTBEAT_SECONDS:
            self._ping()
        state = {
            "ready": self._in_touch,
            "healthy": True,
            "permit": self._permitted,
            "pins_on": self._pins.bank.pins_on,
            "broker": self._link.connected,
        }
        self._pins.check()
        self._status.report(state, {"headset": self._settings.headset}, self._link)

    def _age(self, uptime: float) -> float:
        return time.monotonic() - uptime - max(self._offsets, default=-math.inf)

    def _watch_heartbeat(self) -> None:
        was_in_touch = self._in_touch
        self._in_touch = (
            self._link.connected and self._age(self._beat_uptime) <= self._settings.silence_seconds
        )
        if self._in_touch and not was_in_touch:
            self._tell(Notice(Kind.READY))
        elif was_in_touch and not self._in_touch:
            self._make_safe("headset silent")

    def _on_presence(self, presence: HeadsetStatus) -> None:
        if not presence.online:
            self._beat_uptime = -math.inf
        elif presence.commands and presence != self._presence:
            self._presence = presence
            for name, rule in self._rules.items():
                for kind, text, known in _needs(name_key(name), rule, presence):
                    if text not in map(name_key, known):
                        self._tell(warning(f'The headset has no {kind} "{text}". {suggest(text, known)}'))

    def _on_stamped(self, message: Stamped) -> None:
        if (
            isinstance(message, Pong)
            and message.receiver == self._name
            and message.clock in tuple(self._pings)
        ):
            self._on_pong(message)
        is_current = message.session == self._session
        if isinstance(message, Stop):
            self._make_safe(message.reason)
        elif is_current and message.stops > self._stops:
            self._make_safe("missed a stop")
        if is_current:
            self._stops = max(self._stops, message.stops)
            if isinstance(message, Heartbeat):
                self._beat_uptime = max(self._beat_uptime, message.uptime)
        if isinstance(message, CommandMessage):
            self._on_order(message)

    def _on_pong(self, pong: Pong) -> None:
        if pong.session != self._session:
            if self._session:
                self._make_safe("headset restarted")
            self._session, self._stops = pong.session, pong.stops
            self._offsets.clear()
            # Whatever was sent before now may have been carried out by the process before this one.
            self._beat_uptime, self._order_uptime = -math.inf, pong.uptime
        self._offsets.append(pong.clock - pong.uptime)

    def _on_order(self, order: CommandMessage) -> None:
        # What the headset took for a stop must not switch anything on here through wider slots.
        tables = self._bindings.matching(order.command, None if order.stop else order.slots)
        rule = tables[0].rule if tables else None
        if rule and rule.stop:
            self._make_safe("stop command")
        refusal = self._refusal(order, tables) if rule and not rule.stop else None
        if refusal:
            self._tell(Notice(Kind.REFUSED, {"heard": order.command, "reason": refusal}))
        elif rule:
            if not rule.stop:
                self._order_uptime = order.uptime
                self._locked_until[tables[0].key] = time.monotonic() + rule.locked_for_seconds
                self._pins.bank.apply(rule.gpio)
            told = order.model_dump(include={"command", "slots", "id"}, exclude_none=True)
            self._tell(Notice(Kind.COMMAND, told))
        ack = Ack(receiver=self._name, id=order.id, refused=refusal)
        self._link.publish(self._topic("ack"), ack.model_dump_json())

    def _refusal(self, order: CommandMessage, tables: list[Binding[PinCommand]]) -> str | None:
        (key, rule), *others = tables
        if others:  # only a headset has the grammar with which to foresee this
            return f'both "{key[:80]}" and "{others[0].key[:80]}" match'
        if order.session != self._session or not self._in_touch:
            return "no heartbeat"
        if order.uptime <= self._order_uptime:
            return "repeated"
        if order.stops < self._stops:
            return "overtaken by a stop"
        if self._age(order.uptime) > order.ttl:
            return "late"
        if time.monotonic() < self._locked_until.get(key, -math.inf):
            return "locked out"
        return rule.unmet(self._pins.bank.pins_on) if self._permitted else "no permit"

    def _make_safe(self, reason: str) -> None:
        self._pins.bank.all_off()
        self._tell(Notice(Kind.SAFE, {"reason": reason}))


def _needs(name: str, rule: PinCommand, headset: HeadsetStatus) -> Iterator[tuple[str, str, list[str]]]:
    """What a table relies on: its kind, its text, and what the headset has of that kind."""
    slots = {name_key(slot): values for slot, values in (headset.slots or {}).items()}
    for slot, value in keyed(rule.slots).items():
        yield "slot", slot, list(slots)
        if slot in slots and value != ANY_VALUE:
            parts = " ".join(slots[slot]).split()
            yield from ((slot, part, parts) for part in value.split())
    if not rule.slots and headset.slots is None:
        yield "command", name, headset.commands
    elif not rule.slots:
        yield from (("word", word, headset.commands) for word in name.split())
