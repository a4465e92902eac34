"""The headset's end of MQTT: each command arrives in time or not at all, and the wearer learns which."""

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
from lipwire.service.notices import Tell, undelivered
from lipwire.service.pairing import Key

BROKER = "the broker"
RECEIVER_SILENCE_SECONDS = 3.0
MAX_RECEIVERS = 64


@dataclass(slots=True)
class _Delivery:
    order: CommandMessage
    triggers: list[str]
    # The integrator's own topics and payloads.
    publications: Sequence[tuple[str, str]]
    # Who has yet to show that it has the command.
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
        self._receivers: dict[str, tuple[float, list[OutputId]]] = {}
        # The receivers that have sent a trusted ping. Their stop tables are kept when they fall silent.
        self._trusted: set[str] = set()
        self._receiver_stops: dict[str, dict[str, dict[str, str]]] = {}
        self._receiver_stops_changed = False
        self._remote_stop: str | None = None
        self._stops = self._stops_echoed = 0
        self._ready = False
        self._beat_at = self._echo_at = -math.inf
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
        return self.link.connected and self._uptime() - self._echo_at < 1 + self._settings.ttl_seconds

    @property
    def receivers(self) -> dict[str, list[OutputId]]:
        """The pins that are on at each receiver that is in touch."""
        with self._change:
            oldest = self._uptime() - RECEIVER_SILENCE_SECONDS
            self._receivers = {name: seen for name, seen in self._receivers.items() if seen[0] > oldest}
            return {name: pins for name, (_, pins) in self._receivers.items()}

    def take_remote_stop(self) -> str | None:
        """The reason, if somebody else has published a stop since the last call."""
        with self._change:
            reason, self._remote_stop = self._remote_stop, None
            return reason

    def take_receiver_stops(self) -> dict[str, dict[str, CommandRule]] | None:
        """The stop tables of each receiver, if they have changed since the last call."""
        with self._change:
            for receiver in self._receiver_stops.keys() - self._trusted - self.receivers.keys():
                self._set_stops(receiver, {})
            if not self._receiver_stops_changed:
                return None
            self._receiver_stops_changed = False
            return {
                receiver: {
                    name: CommandRule.model_construct(slots=slots, stop=True)
                    for name, slots in tables.items()
                }
                for receiver, tables in self._receiver_stops.items()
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
                order = CommandMessage.model_validate(command.as_json() | extra | self._stamp())
            except ValidationError:
                self._tell(undelivered(command.command, "a slot is too long"))
                return
            triggers = [one for one in (table, home_assistant.ANY_SENTENCE) if one in self._triggers]
            self._deliveries[command_id] = _Delivery(
                order, triggers, publications, {BROKER, *self._settings.receivers, *self.receivers}
            )
            self._beat()

    def send_expired(self, command: Command | CommandMessage, command_id: str) -> None:
        """Lets receivers switch off for a command that is too late to be sent."""
        fields = {"id": command_id, "heard": command.command, "slots": command.slots and dict(command.slots)}
        with self._change, suppress(ValidationError):
            self._publish("expired", Expired.model_validate(fields | self._stamp()))

    def stop(self, reason: str) -> None:
        with self._change:
            self._stops += 1
            self._publish("stop", Stop(reason=reason, **self._stamp()))
            for delivery in list(self._deliveries.values()):
                if not delivery.sent:
                    self._give_up(delivery, "overtaken by a stop")

    def tick(self, *, ready: bool) -> None:
        """Call from the main loop, so that the heartbeat ends if the loop does."""
        with self._change:
            has_changed, self._ready = ready != self._ready, ready
            if has_changed or self._uptime() - self._beat_at >= HEARTBEAT_SECONDS:
                self._beat()
            for delivery in list(self._deliveries.values()):
                if self._is_void(delivery.order):
                    if not delivery.sent:
                        self.send_expired(delivery.order, delivery.order.id)
                    elif BROKER in delivery.awaited:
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

    def _is_void(self, order: CommandMessage) -> bool:
        return self._uptime() >= order.uptime + order.ttl

    def _publish(self, leaf: str, message: Stamped) -> None:
        self.link.send(topic(self._name, leaf), message.model_dump_json(exclude_none=True))

    def _beat(self) -> None:
        self._beat_at = self._uptime()
        self._publish("heartbeat", Heartbeat(ready=self._ready, **self._stamp()))

    def _give_up(self, delivery: _Delivery, reason: str) -> None:
        del self._deliveries[delivery.order.id]
        self._tell(undelivered(delivery.order.command, reason))

    def _arrived(self, command_id: str, at: str) -> None:
        with self._change:
            if delivery := self._deliveries.get(command_id):
                delivery.awaited.discard(at)
                if not delivery.awaited:
                    del self._deliveries[command_id]
                    self._change.notify_all()

    def _on_connect(self) -> None:
        for to, payload in self._announcements.items():
            self.link.publish(to, payload, retain=True)
        with self._change:
            self._beat()

    def _on_heartbeat(self, message: MQTTMessage) -> None:
        echo = Heartbeat.model_validate_json(message.payload)
        if echo.session != self._session or self.link.distrust(message):
            return
        with self._change:
            self._echo_at = max(self._echo_at, echo.uptime)
            self._change.notify_all()
            for delivery in self._deliveries.values():
                order = delivery.order
                if not delivery.sent and order.uptime <= echo.uptime and not self._is_void(order):
                    delivery.sent = True
                    self._publish("command", order)
                    for trigger in delivery.triggers:
                        to = home_assistant.trigger_topic(self._name, trigger)
                        self.link.send(to, order.model_dump_json(exclude_none=True))
                    for to, payload in delivery.publications:
                        self.link.publish(to, payload)

    def _on_command(self, message: MQTTMessage) -> None:
        self._arrived(CommandMessage.model_validate_json(message.payload).id, BROKER)

    def _on_ack(self, message: MQTTMessage) -> None:
        ack = Ack.model_validate_json(message.payload)
        with self._change:
            if ack.refused and (delivery := self._deliveries.get(ack.id)):
                self._give_up(delivery, f"{ack.receiver} refused it: {ack.refused}")
            if not self._is_forged(message, ack.receiver):
                self._arrived(ack.id, ack.receiver)

    def _on_ping(self, message: MQTTMessage) -> None:
        ping = Ping.model_validate_json(message.payload)
        with self._change:
            trusted = not self.link.distrust(message)
            # Counted apart, so that unsigned pings cannot crowd out a paired receiver.
            known = self._trusted if trusted else self._receivers
            if self._is_forged(message, ping.receiver) or (
                ping.receiver not in known and len(known) >= MAX_RECEIVERS
            ):
                return
            if trusted:
                self._trusted.add(ping.receiver)
            # Anybody may stop, so this needs no key. A receiver on a loopback broker may have none.
            self._set_stops(ping.receiver, ping.stop_commands)
            self._receivers[ping.receiver] = (self._uptime(), ping.pins_on)
            self._publish(
                "pong", Pong(receiver=ping.receiver, clock=ping.clock, nonce=ping.nonce, **self._stamp())
            )

    def _set_stops(self, receiver: str, tables: dict[str, dict[str, str]]) -> None:
        self._receiver_stops_changed |= tables != self._receiver_stops.pop(receiver, {})
        if tables:
            self._receiver_stops[receiver] = tables

    def _is_forged(self, message: MQTTMessage, receiver: str) -> bool:
        """A receiver that has signed once must always sign. Others, such as a PLC, need not."""
        return receiver in self._trusted and bool(self.link.distrust(message))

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
                self._remote_stop = stop.reason[:200] or "stop message"

    def _on_discovery(self, message: MQTTMessage) -> None:
        if message.payload and message.topic not in self._announcements:  # left by an earlier model
            self.link.publish(message.topic, "", retain=True)
