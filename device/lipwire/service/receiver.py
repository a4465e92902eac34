"""The machine's end: drives pins from a headset's messages, and goes safe unless they keep coming."""

import math
import queue
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from typing import NamedTuple

from paho.mqtt.client import MQTTMessage

from lipwire.names import ANY_VALUE, name_key
from lipwire.service.admission import Admission
from lipwire.service.bindings import Binding, Bindings, keyed
from lipwire.service.config.evidence import ADVICE, switches_on
from lipwire.service.config.schema import PinCommand, ReceiverConfig
from lipwire.service.config.values import suggest
from lipwire.service.gpio.bank import PinBank
from lipwire.service.gpio.claim import ClaimedPins
from lipwire.service.mqtt.link import Link
from lipwire.service.mqtt.messages import (
    HEARTBEAT_SECONDS,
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
from lipwire.service.pairing import PAIRING_ADVICE, Key
from lipwire.service.status import StatusReporter
from lipwire.service.supervision import Watchdog

TICK_SECONDS = 0.02
MAX_WAITING_MESSAGES = 256
MESSAGES: dict[str, type[Message]] = {
    "command": CommandMessage,
    "expired": Expired,
    "heartbeat": Heartbeat,
    "pong": Pong,
    "status": HeadsetStatus,
    "stop": Stop,
}


class Received(NamedTuple):
    message: Message
    # Why it may not be from the headset, or None.
    distrust: str | None

    def overtakes(self, earlier: CommandMessage) -> bool:
        """Whether it is a stop, or shows that one was sent after `earlier` and lost."""
        if isinstance(self.message, Stop | OtherStop):
            return True
        return isinstance(self.message, Stamped) and self.message.stops > earlier.stops


class Receiver:
    """With a `key`, a message that is not signed with it can stop the machine and do nothing else."""

    def __init__(
        self, config: ReceiverConfig, key: Key | None, bank: PinBank, admission: Admission, tell: Tell
    ) -> None:
        self._name, self._settings, self._key = config.name, config.receive, key
        self._bank, self._admission, self._tell = bank, admission, tell
        self._rules, self._bindings = config.commands, Bindings(config.commands)
        self._stop_tables = {name: rule.slots for name, rule in config.commands.items() if rule.stop}
        self._session = HeadsetSession(bank.clock, signed=key is not None)
        self._inbox: queue.Queue[Received] = queue.Queue(MAX_WAITING_MESSAGES)
        self._overflowed = threading.Event()
        self._recent_ids: deque[str] = deque(maxlen=MAX_WAITING_MESSAGES)
        self._pinged_at = -math.inf
        self._in_touch = False
        self._pairing_problem: str | None = None
        self._warned: set[str] = set()
        self._headset_status: HeadsetStatus | None = None
        handlers = {self._topic(leaf): partial(self._queue, kind) for leaf, kind in MESSAGES.items()}
        self._link = Link(config.mqtt, config.name, key, handlers, self._ping_soon, tell)

    def run(self, stopping: threading.Event, pins: ClaimedPins, status: StatusReporter) -> None:
        self._link.start()
        on_stall = partial(self._make_safe, "stalled")
        constants = {"headset": self._settings.headset, "pairing": self._key and self._key.fingerprint}
        with closing(self._link), closing(Watchdog(self._settings.silence_seconds, on_stall)) as watchdog:
            try:
                while not stopping.is_set():
                    self.turn(TICK_SECONDS)
                    watchdog.feed()
                    pins.check()
                    status.report(self._state(), constants, self._link)
            finally:
                self._make_safe("shut down")

    def turn(self, wait_seconds: float) -> None:
        """Deals with the messages that have come."""
        batch = []
        with suppress(queue.Empty):
            batch.append(self._inbox.get(timeout=wait_seconds))
            batch += [self._inbox.get_nowait() for _ in range(self._inbox.qsize())]
        if self._admission.permit_was_withdrawn():
            self._stop_for_other("permit withdrawn")
        if self._overflowed.is_set():  # a stop may be among those that were dropped
            self._overflowed.clear()
            self._stop_for_other("too many messages")
        self._watch_heartbeat()
        for number, received in enumerate(batch):
            overtaken = isinstance(command := received.message, CommandMessage) and any(
                later.overtakes(command) for later in batch[number + 1 :]
            )
            self._on_message(*received, overtaken=overtaken)
            self._watch_heartbeat()
        if self._bank.clock() - self._pinged_at >= HEARTBEAT_SECONDS:
            self._ping()

    def _state(self) -> dict[str, object]:
        clash = self._link.name_clash
        return {
            "ready": self._in_touch,
            "healthy": not clash,
            "operational": True,
            "problems": [clash] if clash else [],
            "pairing_problem": None if self._in_touch else self._pairing_problem,
            "permit": self._admission.permitted,
            "pins_on": self._bank.pins_on,
            "broker": self._link.connected,
        }

    def _topic(self, leaf: str) -> str:
        return topic(self._settings.headset, leaf)

    def _queue(self, kind: type[Message], message: MQTTMessage) -> None:
        if kind is HeadsetStatus or not message.retain:
            payload = bytes(message.payload)
            parsed = read_stop(payload) if kind is Stop else kind.model_validate_json(payload)
            try:
                self._inbox.put_nowait(Received(parsed, self._link.distrust(message)))
            except queue.Full:
                self._overflowed.set()

    def _ping_soon(self) -> None:
        self._pinged_at = -math.inf

    def _ping(self) -> None:
        self._pinged_at, nonce = self._session.new_ping()
        ping = Ping(
            receiver=self._name,
            clock=self._pinged_at,
            nonce=nonce,
            pins_on=self._bank.pins_on,
            stop_commands=self._stop_tables,
        )
        self._link.send(self._topic("ping"), ping.model_dump_json())

    def _watch_heartbeat(self) -> None:
        was_in_touch = self._in_touch
        self._in_touch = (
            self._link.connected and self._session.silent_seconds <= self._settings.silence_seconds
        )
        if self._in_touch and not was_in_touch:
            self._pairing_problem = None
            self._tell(Notice(Kind.READY))
        elif was_in_touch and not self._in_touch:
            self._stop_for_other("headset silent")

    def _on_message(self, message: Message, distrust: str | None, *, overtaken: bool) -> None:
        if isinstance(message, HeadsetStatus):
            self._on_status(message)
        elif isinstance(message, Stop) and not distrust and message.session == self._session.id:
            self._session.take_stamp(message)
            self._make_safe(message.reason)
        elif isinstance(message, Stop | OtherStop):
            self._stop_for_other(message.reason)
        elif distrust:
            self._on_untrusted(message, distrust)
        elif isinstance(message, Stamped):
            if (
                isinstance(message, Pong)
                and message.receiver == self._name
                and self._session.take_pong(message)
            ):
                self._make_safe("headset restarted")
            if self._session.take_stamp(message):
                self._make_safe("missed a stop")
            if isinstance(message, CommandMessage):
                stale = self._session.take_command(message) or ("overtaken by a stop" if overtaken else None)
                self._acknowledge(message, self._obey(message, stale if self._in_touch else "no heartbeat"))
            elif isinstance(message, Expired):
                self._obey(message, "late")

    def _on_untrusted(self, message: Message, distrust: str) -> None:
        self._pairing_problem = distrust
        self._warn_once(f"Messages from {self._settings.headset} are {distrust}. {PAIRING_ADVICE}")
        if isinstance(message, CommandMessage):
            if message.stop or any(table.rule.stop for table in self._tables(message)):
                self._stop_for_other("stop command")
            self._tell(Notice(Kind.REFUSED, {"heard": message.command, "reason": distrust}))
            self._acknowledge(message, distrust)

    def _on_status(self, status: HeadsetStatus) -> None:
        if not status.online:
            self._session.lose_heartbeat()
        elif status.commands and status != self._headset_status:
            self._headset_status = status
            for name, rule in self._rules.items():
                if switches_on(rule) and name_key(name) in status.stop_commands:
                    self._warn_once(f'"{name}" is a stop at the headset, so it cannot switch a pin on here.')
                for kind, text, known in _needs(name_key(name), rule, status):
                    if text not in map(name_key, known):
                        self._tell(warning(f'The headset has no {kind} "{text}". {suggest(text, known)}'))

    def _tables(self, message: CommandMessage | Expired) -> list[Binding[PinCommand]]:
        # What the headset took for a stop must not switch anything on here through wider slots.
        is_stop = isinstance(message, CommandMessage) and message.stop
        return self._bindings.matching(message.command, None if is_stop else message.slots)

    def _obey(self, message: CommandMessage | Expired, stale: str | None) -> str | None:
        """Returns why it was refused. A command that is `stale` or unproven still switches off."""
        if not (tables := self._tables(message)):
            return None
        table, refusal = tables[0], None
        if table.rule.stop:
            self._make_safe("stop command")
        elif len(tables) > 1:  # only a headset has the grammar with which to foresee this
            refusal = f'both "{table.key[:80]}" and "{tables[1].key[:80]}" match'
        elif message.id in self._recent_ids:
            refusal = "repeated"
        else:
            self._recent_ids.append(message.id)
            unproven = message.unproven if isinstance(message, CommandMessage) and table.rule.gpio else None
            refusal = self._switch(table, stale or unproven)
        if refusal:
            self._tell(Notice(Kind.REFUSED, {"heard": message.command, "reason": refusal}))
        else:
            slots = {} if message.slots is None else {"slots": message.slots}
            self._tell(Notice(Kind.COMMAND, {"command": message.command, **slots, "id": message.id}))
        return refusal

    def _switch(self, table: Binding[PinCommand], why_not_on: str | None) -> str | None:
        if refusal := self._admission.refusal(table):
            return why_not_on or refusal
        if why_not_on and not self._admission.only_switches_off(table.rule):
            self._bank.apply_offs(table.rule.gpio)
            return why_not_on
        self._admission.accept(table)
        if why_not_on:
            self._bank.apply_offs(table.rule.gpio)
        else:
            self._bank.apply(table.rule.gpio, table.rule.only_while)
        return None

    def _acknowledge(self, message: CommandMessage, refusal: str | None) -> None:
        if refusal and refusal == message.unproven:
            self._warn_once(f'"{message.command[:80]}" may not switch a pin on: {refusal}. {ADVICE}')
        ack = Ack(receiver=self._name, id=message.id, refused=refusal)
        self._link.send(self._topic("ack"), ack.model_dump_json())

    def _warn_once(self, reason: str) -> None:
        if reason not in self._warned and len(self._warned) < MAX_WAITING_MESSAGES:
            self._warned.add(reason)
            self._tell(warning(reason))

    def _stop_for_other(self, reason: str) -> None:
        """For a reason that the headset does not know of, so its commands may still be on their way."""
        self._session.note_other_stop()
        self._make_safe(reason)

    def _make_safe(self, reason: str) -> None:
        self._bank.all_off()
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
