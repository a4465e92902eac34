"""Plays a clip through the installed service, and watches its broker, its pins and its cost."""

import json
import socket
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

from paho.mqtt.client import MQTTMessage
from pydantic import TypeAdapter

from lipwire.agent import layout, releases, units, vitals
from lipwire.agent.reports import Edge, Observation, TimedCommand
from lipwire.agent.subscriber import subscribed
from lipwire.agent.wire import Fields
from lipwire.errors import DeviceError
from lipwire.events import Command
from lipwire.service.gpio.header import Header
from lipwire.service.launch import DRY_RUN_SUFFIX
from lipwire.service.mqtt.messages import topic
from lipwire.service.notices import Kind
from lipwire.service.rehearsal import BEGAN, CLIP_FILE, ENDED, SCRIPT_FILE, WATCHER_SOCKET, Script

WIRE_POLL_SECONDS = 0.002
SAMPLE_SECONDS = 0.2
# After the clip, for the last message and the last edge to arrive.
LINGER_SECONDS = 0.3
COMMAND = TypeAdapter(Command)


def watch_rehearsal(script: Script, clip: bytes) -> Observation:
    with units.locked() as lock, ExitStack() as stack:
        release = releases.current_headset()
        config = release.headset_config()
        polarity = script.looped_polarity(config)
        pause = stack.enter_context(units.service_paused(lock))
        layout.CLIP.write_bytes(clip)
        layout.REHEARSAL.mkdir()
        (layout.REHEARSAL / CLIP_FILE).symlink_to(layout.CLIP)
        (layout.REHEARSAL / SCRIPT_FILE).write_text(script.model_dump_json())
        events = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        events.bind(str(layout.REHEARSAL / WATCHER_SOCKET))
        header = stack.enter_context(closing(Header()))
        watcher = _Watcher(
            {pin: header.input(script.loops[pin], active_high=high) for pin, high in polarity.items()}
        )
        if config.mqtt:
            name = config.name if script.drive else config.name + DRY_RUN_SUFFIX
            stack.enter_context(subscribed(config.mqtt, topic(name, "command"), watcher.on_message))
        # On another thread, so that the wires are watched while the service claims its pins.
        return watcher.watch(events, stack.enter_context(ThreadPoolExecutor()).submit(pause.start, release))


class _Watcher:
    def __init__(self, wires: Mapping[int, Callable[[], bool]]) -> None:
        self._wires, self._levels = wires, dict.fromkeys(wires, False)
        self._seen = Observation()
        self._pid: int | None = None
        self._began_at = self._cpu_at_start = self._sampled_at = 0.0
        self._until = float("inf")

    def on_message(self, message: MQTTMessage) -> None:
        with suppress(ValueError, KeyError, TypeError):  # anyone may write to the topic
            self._seen.published.append(self._timed_command(json.loads(message.payload), time.monotonic()))

    def watch(self, events: socket.socket, starting: Future[None]) -> Observation:
        events.settimeout(WIRE_POLL_SECONDS if self._wires else SAMPLE_SECONDS)
        while time.monotonic() < self._until:
            try:
                self._on_event(json.loads(events.recv(1 << 16)))
            except TimeoutError:
                if starting.done():
                    starting.result()
                self._sample()
            for pin, read in self._wires.items():
                if (on := read()) != self._levels[pin]:
                    self._levels[pin] = on
                    self._seen.wired.append(Edge(pin=pin, on=on))
        return self._seen

    def _timed_command(self, fields: Fields, at: float) -> TimedCommand:
        return TimedCommand(
            id=fields["id"], command=COMMAND.validate_python(fields), seconds=at - self._began_at
        )

    def _on_event(self, event: Fields) -> None:
        kind = event["event"]
        if kind == BEGAN:
            self._pid, self._began_at, self._cpu_at_start = event["pid"], event["at"], event["cpu_seconds"]
        elif kind == ENDED:
            spent, lasted = event["cpu_seconds"] - self._cpu_at_start, event["at"] - self._began_at
            self._seen.cpu_percent = 100 * spent / lasted
            self._pid, self._until = None, time.monotonic() + LINGER_SECONDS
        elif kind == Kind.COMMAND:
            self._seen.carried_out.append(self._timed_command(event, event["at"]))
        elif kind == Kind.PIN:
            self._seen.switched.append(Edge(pin=event["pin"], on=event["on"]))
        elif kind == Kind.FAULT:
            self._seen.faults.append(event["reason"])

    def _sample(self) -> None:
        seen, now = self._seen, time.monotonic()
        if self._pid is None or now - self._sampled_at < SAMPLE_SECONDS:
            return
        self._sampled_at = now
        try:
            seen.memory_mb = max(seen.memory_mb, vitals.memory_mb(self._pid))
        except OSError:
            raise DeviceError(f"The service stopped during the clip: {units.last_error()}.") from None
        if (celsius := vitals.celsius()) is not None:
            seen.celsius = max(celsius, seen.celsius or celsius)
        seen.dropped = (units.status() or {}).get("dropped", seen.dropped)
