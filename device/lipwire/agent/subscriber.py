"""A client of the configured broker, under an id of its own so that no headset is disconnected."""

import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from paho.mqtt.client import Client
from paho.mqtt.reasoncodes import ReasonCode

from lipwire.errors import DeviceError
from lipwire.service.config.schema import Broker
from lipwire.service.mqtt.link import Handler, address, make_client

ANSWER_SECONDS = 5.0


@contextmanager
def subscribed(broker: Broker, topic: str, handler: Handler) -> Iterator[Client]:
    client = make_client(broker, f"agent-{uuid.uuid4().hex[:8]}")
    answered, refusals = threading.Event(), []

    def answer(refusal: object) -> None:
        refusals.append(refusal)
        answered.set()

    def connected(reason: ReasonCode) -> None:
        if reason.is_failure:
            answer(reason)
        else:
            client.subscribe(topic)

    client.on_connect = lambda _client, _data, _flags, reason, _properties: connected(reason)
    client.on_subscribe = lambda _c, _d, _m, reasons, _p: answer(
        reasons[0] if reasons[0].is_failure else None
    )
    client.on_message = lambda _client, _data, message: handler(message)
    try:
        client.connect(*address(broker))
    except OSError as error:
        raise DeviceError(f"No broker at {broker.url} ({error}). Check mqtt.url and the network.") from error
    client.loop_start()
    try:
        if refusal := refusals[0] if answered.wait(ANSWER_SECONDS) else "no answer":
            raise DeviceError(
                f"The broker at {broker.url} gives no access to {topic} ({refusal}). "
                "Check mqtt.username, mqtt.password_file and the broker's access list."
            )
        yield client
    finally:
        client.disconnect()
        client.loop_stop()
