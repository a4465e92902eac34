"""The headset's end of MQTT. A command is never sent late, and one that is not acknowledged is reported."""

import math
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from paho.mqtt.client import MQTTMessage
from pydantic import ValidationError

from lipwire.events import Command
from lipwire.names import name_key
from lipwire.service.config.schema import CommandRule, Mqtt
from lipwire.service.config.values import OutputId
from lipwire.service.mqtt import home_assistant
from lipwire.service.mqtt.link import Handler, Link
from lipwire.service.mqtt.messages import (
    HEARTBEAT_SECONDS,
    MAX_SHORT_CHARACTERS,
    Ack,
    CommandMessage,
    Expired,
    Heartbeat,
    Ping,
    Pong,
    Stamped,
    Stop,
    read_stop,
    topic,
)
from lipwire.service.mqtt.receivers import ReceiverTable, StopTables
from lipwire.service.notices import Tell, undelivered
from lipwire.service.pairing import Key

BROKER = "the broker"


@dataclass(slots=True)
class _Delivery:
    message: CommandMessage
    triggers: list[str]
    # The integrator's own topics and payloads.
    publications: Sequence[tuple[str, str]]
    # The broker and the receivers that have not yet acknowledged it.
    awaited: set[str]
    sent: bool = False


class Publisher:
    """Thread-safe, and never waits for the network except in `start` and `flush`.

    A connection can be dead for seconds before TCP notices, and what was written to it may still
    arrive. So a command is held until a heartbeat sent after it has come back from the broker.
    """

    def __init__(
        self,
        settings: Mqtt,
        name: str,
        key: Key | None,
        triggers: Sequence[str],
        tell: Tell,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._settings, self._name, self._tell = settings, name, tell
        self._session = uuid.uuid4().hex
        self._clock, self._started_at = clock, clock()
        self._change = threading.Condition()
        self._deliveries: dict[str, _Delivery] = {}
        self._receivers = ReceiverTable()
        self._stop_tables_taken: dict[str, StopTables] = {}
        self._remote_stop: str | None = None
        self._stops = self._stops_echoed = 0
        self._stop_reason = ""
        self._ready = False
        self._beat_at = self._echo_at = -math.inf
        # The first heartbeat on this connection since the last echo.
        self._unanswered_since = math.inf
        self._echo_timeout_seconds = settings.ttl_seconds + 1
        handlers: dict[str, Handler] = {
            topic(name, "heartbeat"): self._on_heartbeat,
            topic(name, "command"): self._on_command,
            topic(name, "ack"): self._on_ack,
            topic(name, "ping"): self._on_ping,
            topic(name, "stop"): self._on_stop,
        }
        self._announcements: dict[str, str] = {}
        self._triggers: set[str] = set()
        if settings.home_assistant:
            self._triggers = set(map(name_key, triggers))
            self._announcements = home_assistant.announcements(settings.discovery_prefix, name, triggers)
            handlers[home_assistant.discovery_topic(settings.discovery_prefix, name, "+")] = (
                self._on_discovery
            )
        self.link = Link(settings, name, key, handlers, self._on_connect, tell)

    @property
    def is_up(self) -> bool:
        return self.link.connected and self._uptime() - self._echo_at < self._echo_timeout_seconds

    @property
    def problem(self) -> str | None:
        if self.link.problem or self._uptime() - self._unanswered_since < self._echo_timeout_seconds:
            return self.link.problem
        return (
            "The broker is connected, but passes no message on. Check the network, and that its access list "
            f"lets this user read and write {topic(self._name, '#')}."
        )

    @property
    def receivers(self) -> dict[str, list[OutputId]]:
        """The pins that are on at each receiver that is in touch."""
        with self._change:
            return self._receivers.pins_on(self._uptime())

    def take_remote_stop(self) -> str | None:
        """The reason, if somebody else has published a stop since the last call."""
        with self._change:
            reason, self._remote_stop = self._remote_stop, None
            return reason

    def take_receiver_stops(self) -> dict[str, dict[str, CommandRule]] | None:
        """The stop tables of each receiver, if they have changed since the last call."""
        with self._change:
            found = self._receivers.stop_tables(self._uptime())
        if found == self._stop_tables_taken:
            return None
        self._stop_tables_taken = found
        return {
            receiver: {
                name: CommandRule.model_construct(slots=slots, stop=True) for name, slots in tables.items()
            }
            for receiver, tables in found.items()
        }

    def start(self, wait_seconds: float) -> None:
        self.link.start()
        with self._change:
            self._change.wait_for(lambda: self.is_up, wait_seconds)

    def send(
        self,
        command: Command,
        command_id: str,
        table: str,
        *,
        stop: bool,
        unproven: str | None,
        publications: Sequence[tuple[str, str]] = (),
    ) -> None:
        with self._change:
            if not self.link.connected:
                self._tell(undelivered(command.command, "no connection to the broker"))
                return
            if self.link.name_clash:  # the receiver may belong to the other headset
                self._tell(undelivered(command.command, "another device has this name"))
                return
            extra = {"id": command_id, "ttl": self._settings.ttl_seconds, "stop": stop, "unproven": unproven}
            try:
                message = CommandMessage.model_validate(command.as_json() | extra | self._stamp())
            except ValidationError:
                self._tell(undelivered(command.command, "a slot is too long"))
                return
            triggers = [one for one in (table, home_assistant.ANY_SENTENCE) if one in self._triggers]
            self._deliveries[command_id] = _Delivery(
                message, triggers, publications, {BROKER, *self._settings.receivers, *self.receivers}
            )
            self._beat()

    def send_expired(self, command: Command | CommandMessage, command_id: str) -> None:
        """Lets receivers switch off for a command that is not sent."""
        fields = {"id": command_id, "heard": command.command, "slots": command.slots and dict(command.slots)}
        with self._change, suppress(ValidationError):
            self._publish("expired", Expired.model_validate(fields | self._stamp()))

    def stop(self, reason: str) -> None:
        with self._change:
            self._stops, self._stop_reason = self._stops + 1, reason
            self._publish_stop()
            for delivery in list(self._deliveries.values()):
                if not delivery.sent:
                    self._give_up(delivery, "overtaken by a stop")

    def tick(self, *, ready: bool, pause_seconds: float = 0.0) -> None:
        """Call from the main loop, so that the heartbeat ends if the loop does. It may then pause so long."""
        with self._change:
            has_changed, self._ready = ready != self._ready, ready
            if has_changed or self._uptime() - self._beat_at >= HEARTBEAT_SECONDS - pause_seconds / 2:
                self._beat()
            for delivery in list(self._deliveries.values()):
                if self._has_expired(delivery.message):
                    if delivery.sent and BROKER in delivery.awaited:
                        self.link.abort()
                    silent = BROKER if BROKER in delivery.awaited else min(delivery.awaited)
                    self._give_up(delivery, f"no answer from {silent}")

    def flush(self) -> None:
        with self._change:
            self._change.wait_for(lambda: not self._deliveries, self._settings.ttl_seconds)
            self.tick(ready=False)

    def _uptime(self) -> float:
        return round(self._clock() - self._started_at, 6)

    def _stamp(self) -> dict[str, Any]:
        return {"session": self._session, "uptime": self._uptime(), "stops": self._stops}

    def _has_expired(self, message: CommandMessage) -> bool:
        return self._uptime() >= message.uptime + message.ttl

    def _publish(self, leaf: str, message: Stamped) -> None:
        self.link.send(topic(self._name, leaf), message.model_dump_json(exclude_none=True))

    def _beat(self) -> None:
        self._beat_at = self._uptime()
        self._unanswered_since = (
            min(self._unanswered_since, self._beat_at) if self.link.connected else math.inf
        )
        self._publish("heartbeat", Heartbeat(ready=self._ready, **self._stamp()))

    def _publish_stop(self) -> None:
        self._publish("stop", Stop(reason=self._stop_reason, **self._stamp()))

    def _publish_command(self, delivery: _Delivery) -> None:
        delivery.sent = True
        self._publish("command", delivery.message)
        for trigger in delivery.triggers:
            self._publish(home_assistant.trigger_leaf(trigger), delivery.message)
        for to, payload in delivery.publications:
            self.link.publish(to, payload)

    def _give_up(self, delivery: _Delivery, reason: str) -> None:
        message = delivery.message
        del self._deliveries[message.id]
        if not delivery.sent:
            self.send_expired(message, message.id)
        self._tell(undelivered(message.command, reason))

    def _arrived(self, command_id: str, at: str) -> None:
        with self._change:
            if delivery := self._deliveries.get(command_id):
                delivery.awaited.discard(at)
                if not delivery.awaited:
                    del self._deliveries[command_id]
                    self._change.notify_all()

    def _on_connect(self) -> None:
        with self._change:
            # Home Assistant and other plain subscribers do not count the stops, so would never notice.
            if self._stops_echoed < self._stops:
                self._publish_stop()
            for to, payload in self._announcements.items():
                self.link.publish(to, payload, retain=True)
            self._beat()

    def _on_heartbeat(self, message: MQTTMessage) -> None:
        echo = Heartbeat.model_validate_json(message.payload)
        if echo.session != self._session or self.link.signature_problem(message):
            return
        with self._change:
            self._echo_at, self._unanswered_since = max(self._echo_at, echo.uptime), math.inf
            self._change.notify_all()
            for delivery in self._deliveries.values():
                is_due = not delivery.sent and delivery.message.uptime <= echo.uptime
                if is_due and not (self._remote_stop or self._has_expired(delivery.message)):
                    self._publish_command(delivery)

    def _on_command(self, message: MQTTMessage) -> None:
        self._arrived(CommandMessage.model_validate_json(message.payload).id, BROKER)

    def _on_ack(self, message: MQTTMessage) -> None:
        ack = Ack.model_validate_json(message.payload)
        with self._change:
            if ack.refused and (delivery := self._deliveries.get(ack.id)):
                self._give_up(delivery, f"{ack.receiver} refused it: {ack.refused}")
            if not (self._receivers.must_sign(ack.receiver) and self.link.signature_problem(message)):
                self._arrived(ack.id, ack.receiver)

    def _on_ping(self, message: MQTTMessage) -> None:
        ping, signed = Ping.model_validate_json(message.payload), not self.link.signature_problem(message)
        with self._change:
            if signed or not self._receivers.must_sign(ping.receiver):
                self._receivers.record(ping, self._uptime(), signed=signed)
                self._publish(
                    "pong", Pong(receiver=ping.receiver, clock=ping.clock, nonce=ping.nonce, **self._stamp())
                )

    def _on_stop(self, message: MQTTMessage) -> None:
        stop = read_stop(bytes(message.payload))
        with self._change:
            if (
                isinstance(stop, Stop)
                and stop.session == self._session
                and self._stops_echoed < stop.stops <= self._stops
            ):
                self._stops_echoed = stop.stops
            elif not message.retain:
                self._remote_stop = stop.reason[:MAX_SHORT_CHARACTERS] or "stop message"

    def _on_discovery(self, message: MQTTMessage) -> None:
        if message.payload and message.topic not in self._announcements:  # left by an earlier model
            self.link.publish(message.topic, "", retain=True)
