"""A connection to the broker that reconnects by itself."""

import json
import math
import socket
import ssl
import struct
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from urllib.parse import urlsplit

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode
from pydantic import ValidationError

from lipwire.errors import SettingError
from lipwire.service.config.schema import Broker
from lipwire.service.mqtt.messages import topic
from lipwire.service.notices import Tell, describe, warning
from lipwire.service.pairing import Key
from lipwire.text import read_password

KEEPALIVE_SECONDS = 5
MAX_PAYLOAD_BYTES = 64 * 1024
# A broker drops a client when another connects under its name. This many short connections in a
# row are reported as that, until there has been no drop for CLASH_SECONDS.
CLASH_DROPS, CLASH_SECONDS = 3, 8.0
OFFLINE = json.dumps({"online": False})

Handler = Callable[[MQTTMessage], None]


def make_client(broker: Broker, name: str) -> Client:
    """A client with its credentials loaded, not yet connected."""
    # With a fixed id, the broker ends an old connection, and sends its will, before it starts the new one.
    client = Client(CallbackAPIVersion.VERSION2, client_id=f"lipwire-{name}", clean_session=True)
    if broker.password_file and not broker.username:
        raise SettingError("mqtt.password_file needs mqtt.username. Add it.")
    if broker.key_file and not broker.cert_file:
        raise SettingError("mqtt.key_file needs mqtt.cert_file. Add it.")
    try:
        password = read_password(broker.password_file) if broker.password_file else None
    except SettingError as error:
        raise SettingError(f"mqtt.password_file: {error}") from error
    client.username_pw_set(broker.username, password)
    if urlsplit(broker.url).scheme == "mqtts":
        client.tls_set_context(_tls(broker))
    elif broker.ca_file or broker.cert_file:
        raise SettingError("mqtt.url starts with mqtt://, which uses no certificates. Write mqtts://.")
    return client


def address(broker: Broker) -> tuple[str, int]:
    url = urlsplit(broker.url)
    return str(url.hostname), url.port or (8883 if url.scheme == "mqtts" else 1883)


def _tls(broker: Broker) -> ssl.SSLContext:
    key = "ca_file"
    try:
        context = ssl.create_default_context(cafile=broker.ca_file)
        if broker.cert_file:
            key = "cert_file or key_file"
            context.load_cert_chain(broker.cert_file, broker.key_file, password="")
    except OSError as error:
        raise SettingError(
            f"mqtt.{key} cannot be used: {error.strerror}. Give a readable PEM file."
        ) from error
    return context


class Link:
    """Handlers and `on_connect` run on the network's thread."""

    def __init__(
        self,
        broker: Broker,
        name: str,
        key: Key | None,
        handlers: Mapping[str, Handler],
        on_connect: Callable[[], None],
        tell: Tell,
    ) -> None:
        self._url, self._address = urlsplit(broker.url), address(broker)
        self._status_topic = topic(name, "status")
        self._name, self._key = name, key
        self._connected_at = self._dropped_at = -math.inf
        self._quick_drops = 0
        self._topics = list(handlers)
        self._on_connect = on_connect
        self._tell = tell
        # Why there is no connection, and the reasons that have been told since the last one.
        self._problem: str | None = None
        self._told: set[str] = set()
        self._status: str | None = None
        self._client = client = make_client(broker, name)
        client.will_set(self._status_topic, OFFLINE, qos=1, retain=True)
        client.reconnect_delay_set(1, 4)
        client.suppress_exceptions = True
        client.on_connect = lambda _client, _data, _flags, reason, _properties: self._connected(reason)
        client.on_connect_fail = lambda _client, _data: self._failed()
        client.on_disconnect = lambda *_: self._disconnected()
        for pattern, handler in handlers.items():
            client.message_callback_add(pattern, _guarded(handler, tell))

    def start(self) -> None:
        self._client.connect_async(*self._address, KEEPALIVE_SECONDS)
        self._client.loop_start()

    @property
    def connected(self) -> bool:
        return self._client.is_connected()

    @property
    def name_clash(self) -> str | None:
        if self._quick_drops < CLASH_DROPS or time.monotonic() - self._dropped_at > CLASH_SECONDS:
            return None
        return (
            f"The broker drops each connection within seconds. Another device probably has the name "
            f'"{self._name}". Give each one a name of its own.'
        )

    @property
    def problem(self) -> str | None:
        if self._problem and not self.name_clash:
            return f"No broker at {self._url.netloc}: {self._problem.rstrip('.')}."
        return self.name_clash

    def signature_problem(self, message: MQTTMessage) -> str | None:
        """None if the message is signed with the key, or there is no key."""
        return self._key.problem(message.topic, bytes(message.payload)) if self._key else None

    def send(self, to: str, payload: str) -> None:
        """Publishes a JSON object, signed if there is a key."""
        self.publish(to, self._key.sign(to, payload) if self._key else payload)

    def publish(self, to: str, payload: str, *, retain: bool = False) -> MQTTMessageInfo | None:
        """At QoS 0, so it is dropped while there is no connection."""
        return self._client.publish(to, payload, retain=retain) if self.connected else None

    def publish_reliably(self, to: str, payload: str) -> None:
        """At QoS 1, so it may arrive long after. Only for messages that switch off."""
        self._client.publish(to, payload, qos=1)

    def publish_status(self, status: Mapping[str, object]) -> None:
        self._status = json.dumps(status)
        self.publish(self._status_topic, self._status, retain=True)

    def abort(self) -> None:
        """Drop the connection along with what TCP has not yet delivered, which it would deliver late."""
        self._connected_at = -math.inf
        if isinstance(connection := self._client.socket(), socket.socket):
            with suppress(OSError):
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                # Not SSLSocket.shutdown, which would leave the network's thread writing in the clear.
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def close(self) -> None:
        self._client.on_disconnect = None
        if goodbye := self.publish(self._status_topic, OFFLINE, retain=True):
            with suppress(RuntimeError):
                goodbye.wait_for_publish(1.0)
        self._client.disconnect()

    def _connected(self, reason: ReasonCode) -> None:
        if reason.is_failure:
            self._complain(f"{reason}. Check mqtt.username and mqtt.password_file")
            return
        self._problem, self._told, self._connected_at = None, set(), time.monotonic()
        if isinstance(connection := self._client.socket(), socket.socket):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._client.subscribe([(pattern, 0) for pattern in self._topics])
        if self._status:
            self.publish(self._status_topic, self._status, retain=True)
        self._on_connect()

    def _disconnected(self) -> None:
        had_clash, self._dropped_at = self.name_clash, time.monotonic()
        # paho closes a silent connection only after KEEPALIVE_SECONDS, so that is never a quick drop.
        was_quick = self._dropped_at - self._connected_at < KEEPALIVE_SECONDS
        self._quick_drops, self._connected_at = self._quick_drops + 1 if was_quick else 0, -math.inf
        if not (clash := self.name_clash):
            self._complain(self._problem or "The connection was lost")
        elif not had_clash:
            self._tell(warning(clash))

    def _failed(self) -> None:
        # paho passes no reason, but calls from the `except` block that caught it.
        self._complain(str(sys.exception()))

    def _complain(self, problem: str) -> None:
        self._problem = problem
        if problem not in self._told:
            self._told.add(problem)
            self._tell(warning(f"No broker at {self._url.netloc}: {problem}. Trying again."))


def _guarded(handler: Handler, tell: Tell) -> Callable[[Client, object, MQTTMessage], None]:
    def receive(client: Client, _data: object, message: MQTTMessage) -> None:
        _acknowledge_at_once(client)
        try:
            if len(message.payload) > MAX_PAYLOAD_BYTES:
                message.payload = b""  # still a stop, on the stop topic
            handler(message)
        except ValidationError:
            pass  # not a lipwire message
        except Exception as error:
            tell(warning(f"A message on {message.topic} was dropped: {describe(error)}"))

    return receive


def _acknowledge_at_once(client: Client) -> None:
    """A stock mosquitto holds a message until TCP has acknowledged the last one, which Linux delays 40 ms."""
    if sys.platform == "linux" and isinstance(connection := client.socket(), socket.socket):
        with suppress(OSError):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
