"""The real service with a scripted wearer, a real broker, and a network that can be broken."""

import json
import queue
import select
import shutil
import socket
import struct
import subprocess
import threading
import time
import tomllib
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
from gpiozero.pins.mock import MockPin
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from lipwire.errors import CameraError
from lipwire.events import Command, Frame, Picture
from lipwire.service.admission import Admission
from lipwire.service.config.reading import validate
from lipwire.service.config.schema import HeadsetConfig
from lipwire.service.gate import Gate
from lipwire.service.gpio.bank import PinBank
from lipwire.service.launch import Options, run_headset, run_receiver
from lipwire.service.outputs.phrases import load_phrases
from lipwire.service.plan import HeadsetPlan, plan_receiver
from lipwire.service.simulation import MemoryLine
from lipwire.service.sources.source import Mode

COMMANDS = ("listen", "start", "stop", "light on", "faster", "yes")
PATIENCE_SECONDS = 20


def until(condition, seconds=PATIENCE_SECONDS):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out at line {condition.__code__.co_firstlineno}"
        time.sleep(0.005)
    return result


def config_of(toml, folder="."):
    return validate(HeadsetConfig, {"model": "unused", "name": "lathe"} | tomllib.loads(toml), folder)


def gate_of(config, tell=lambda _: None):
    """A gate, and a function that moves its clocks and sets its inputs."""
    state = SimpleNamespace(now=0.0, permit=True)
    lines = {action.pin: MemoryLine() for rule in config.commands.values() for action in rule.gpio}
    admission = Admission(PinBank(lines, [], tell, lambda: state.now), lambda: state.permit)
    gate = Gate(config, admission, tell)

    def advance(seconds, *, button=False, permit=True):
        state.now, state.permit = seconds, permit
        admission.permit_was_withdrawn()
        gate.advance(seconds, button=button)

    return gate, advance


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class RecordingPin(MockPin):
    @property
    def levels(self):
        return [bool(change.state) for change in self.states]


class Wearer:
    """Both the camera and the recogniser, so that a test can say what happens next."""

    question, is_waiting, has_talked, slack_seconds = None, False, False, 0.0

    def __init__(self, picture, grammar=None):
        self.picture, self._grammar = picture, grammar
        self.rejections, self.may_have_missed_stop, self.stop_commands = [], False, None
        self.camera = "working"
        self.resets = 0
        self.script = queue.Queue()

    def frames(self):
        while self.camera != "unplugged":
            time.sleep(0.01)
            if self.camera == "working":
                yield Frame(np.zeros((2, 4), np.uint8), time.monotonic())
        raise CameraError("unplugged")

    def ask(self, question, seconds=0):
        return False

    def set_stop_commands(self, commands):
        self.stop_commands = commands

    def look_ahead(self, frames):
        pass

    def push(self, frame):
        self.rejections, self.may_have_missed_stop = [], False
        try:
            step = self.script.get_nowait()
        except queue.Empty:
            return []
        name = step() if callable(step) else step
        slots = self._grammar.slots_of(name.split()) if self._grammar and name else None
        return [Command(name, frame.seconds - 0.02, frame.seconds, frame.seconds, 0.9, slots)] if name else []

    def reset(self):
        self.resets += 1


class Running:
    """A service on a thread, and what it has told."""

    def __init__(self, runtime_dir):
        self.notices, self.error = [], None
        self.runtime_dir = runtime_dir
        self.options = Options(self.notices.append, runtime_dir=runtime_dir)
        self.thread = threading.Thread(target=self._run, daemon=True)

    def _run(self):
        try:
            self.serve()
        except Exception as error:
            self.error = error

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self.options.stopping.set()
        self.thread.join(PATIENCE_SECONDS)
        assert not self.thread.is_alive()

    def told(self, kind, key=None):
        found = [notice.details for notice in self.notices if notice.kind == kind]
        return [details.get(key) for details in found] if key else found

    @property
    def status(self):
        path = self.runtime_dir / "status.json"
        return json.loads(path.read_text()) if path.exists() else {}

    def wait_for(self, **fields):
        until(lambda: self.error or fields.items() <= self.status.items())
        assert not self.error, repr(self.error)
        return self


class HeadsetRig(Running):
    def __init__(
        self,
        toml,
        folder,
        *,
        max_delay_seconds=5,
        picture=Picture.OK,
        commands=COMMANDS,
        grammar=None,
        hears=False,
        unproven=lambda _: None,
        **launch,
    ):
        super().__init__(folder / "headset")
        self.wearer, self._launch = Wearer(picture, grammar), launch
        config = config_of(f"camera.max_delay_seconds = {max_delay_seconds}\n{toml}", folder)
        self._plan = HeadsetPlan(
            config,
            folder,
            commands,
            Mode(4, 2, 100),
            self.wearer,
            load_phrases(config),
            grammar,
            hears,
            unproven,
        )

    def serve(self):
        try:
            run_headset(self._plan, self.options, **{"source": self.wearer.frames} | self._launch)
        finally:
            self.wearer.camera = "unplugged"  # or a silent one would keep its thread

    def mouth(self, *steps):
        """Each step is a command, or a function that runs inside the recogniser and may return one."""
        done = threading.Event()
        for step in (*steps, done.set):
            self.wearer.script.put(step)
        assert done.wait(PATIENCE_SECONDS)


class ReceiverRig(Running):
    def __init__(self, toml, folder):
        super().__init__(folder / "receiver")
        self._plan = plan_receiver(tomllib.loads(toml), folder)

    def serve(self):
        run_receiver(self._plan, self.options)


class Broker:
    def __init__(self, folder, settings="allow_anonymous true"):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._file = folder / f"mosquitto-{self.port}.conf"
        self._file.write_text(f"user root\nlistener {self.port} 127.0.0.1\n{settings}\n")
        self._watchers = []

    def __enter__(self):
        program = shutil.which("mosquitto") or "/usr/sbin/mosquitto"
        self.process = subprocess.Popen([program, "-c", self._file], stderr=subprocess.DEVNULL)
        until(self._listens)
        return self

    def __exit__(self, *_):
        for watcher in self._watchers:
            watcher.client.disconnect()
        self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def watch(self):
        self._watchers.append(Watcher(self.port))
        return self._watchers[-1]

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Watcher:
    """An independent client that hears everything."""

    def __init__(self, port):
        self.messages = []
        subscribed = threading.Event()
        self.client = Client(CallbackAPIVersion.VERSION2)
        self.client.on_connect = lambda client, *_: client.subscribe("#", qos=1)
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.on_message = lambda _client, _data, message: self.messages.append(message)
        self.client.connect("127.0.0.1", port)
        self.client.loop_start()
        assert subscribed.wait(PATIENCE_SECONDS)

    def on(self, leaf, key=None, name="lathe"):
        found = [json.loads(one.payload) for one in self.messages if one.topic == f"lipwire/{name}/{leaf}"]
        return [payload[key] for payload in found] if key else found


class Relay:
    """A TCP relay that can hold traffic back, as bad Wi-Fi does, or cut it."""

    def __init__(self, to_port):
        self._to_port = to_port
        self._server = socket.create_server(("127.0.0.1", 0))
        self.url = f"mqtt://127.0.0.1:{self._server.getsockname()[1]}"
        self.holding = self._closed = False
        self.hold_from = self.lose = None
        self._peers = {}

    def __enter__(self):
        threading.Thread(target=self._relay, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closed = True

    def cut(self):
        for end in list(self._peers):
            with suppress(OSError):
                end.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                end.shutdown(socket.SHUT_RDWR)

    def _relay(self):
        while not self._closed:
            for end in select.select([self._server, *self._peers], [], [], 0.01)[0]:
                if end is self._server:
                    self._accept()
                elif end in self._peers:
                    self._pass_on(end)
        for end in (self._server, *self._peers):
            end.close()

    def _accept(self):
        near = self._server.accept()[0]
        far = socket.create_connection(("127.0.0.1", self._to_port))
        for end in (near, far):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._peers |= {near: far, far: near}

    def _pass_on(self, end):
        with suppress(OSError):
            data = end.recv(65536)
            if self.hold_from and self.hold_from in data:
                self.holding, self.hold_from = True, None
            while self.holding and not self._closed:
                time.sleep(0.005)
            if self.lose and self.lose in data:
                return
            if data:
                self._peers[end].sendall(data)
                return
        other = self._peers.pop(end)
        del self._peers[other]
        end.close()
        other.close()
