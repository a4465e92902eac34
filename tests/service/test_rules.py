"""A headset and its receiver, on virtual time and a broker in memory, against `rules_model`."""

import json
import random
import tomllib
from collections import Counter, deque
from pathlib import Path
from types import SimpleNamespace

import rules_model
from service_rig import config_of

from lipwire.events import Command, Frame, Picture, Reason, Rejection
from lipwire.service.admission import Admission
from lipwire.service.controller import Controller
from lipwire.service.gpio.bank import PinBank
from lipwire.service.mqtt.publisher import Publisher
from lipwire.service.outputs.group import OutputGroup
from lipwire.service.pairing import Key
from lipwire.service.plan import check_receiver
from lipwire.service.receiver import Receiver
from lipwire.service.simulation import MemoryLine

TICK_SECONDS, TICKS = 0.125, 48
KEY, OTHER_KEY = Key(bytes(32)), Key(bytes(range(32)))
BROKER = 'mqtt.url = "mqtt://127.0.0.1"\n'
PINS = """
interlocks = [{ pins = [22, 27] }]
commands.coolant.gpio = { pin = 17, action = "on", max_seconds = 3 }
commands.dry.gpio = { pin = 17, action = "off" }
commands.spindle.gpio = { pin = 22, action = "on", latch = true }
commands.spindle.only_while = 17
commands.spindle.lockout_seconds = 4
commands.reverse.gpio = { pin = 27, action = "on", latch = true }
"""
GATE = """
gate = { wake = "listen", open_seconds = 3, confirm_seconds = 1 }
commands.spindle.confirm = "yes"
commands.stop.stop = true
"""
HEADSETS = {True: config_of(BROKER + GATE + PINS), False: config_of(BROKER + GATE)}
CABINET = """
name = "cabinet"
receive.headset = "lathe"
commands.halt.stop = true
commands.lamp.gpio = { pin = 23, action = "on", latch = true }
"""
RECEIVER = check_receiver(tomllib.loads(BROKER + CABINET + PINS), Path())

WORDS = ["listen", "coolant", "dry", "spindle", "yes", "reverse", "lamp", "stop", "halt"]
HABITS = [["listen", "coolant", "spindle", "yes"], ["listen", "reverse"], ["spindle", "yes"], ["reverse"]]
# Each of these lasts for some ticks.
CONDITIONS = ["dark", "no frames", "held", "frozen", "no permit", "no permit at the receiver"]
INCIDENTS = ["rejected", "hidden stop", "spoilt stop", "lost stop", "outsider's stop", "forged", "replayed"]


class Client:
    """Stands in for paho's."""

    def __init__(self, wire):
        self.handlers, self._wire = {}, wire

    def will_set(self, *_, **__):
        pass

    reconnect_delay_set = socket = will_set

    def is_connected(self):
        return True

    def message_callback_add(self, topic, handler):
        self.handlers[topic] = handler

    def publish(self, topic, payload, retain=False):
        self._wire.append(SimpleNamespace(topic=topic, payload=payload.encode(), retain=retain))

    def deliver(self, message):
        if handler := self.handlers.get(message.topic):
            handler(self, None, message)


class Puppet:
    """A recogniser that gives what the test has set."""

    def push(self, _frame):
        return self.commands

    def reset(self):
        pass

    def set_stop_commands(self, _commands):
        pass


class Workshop:
    def __init__(self, monkeypatch, *, has_pins):
        self.now, self.conditions, self.notices = 0.0, Counter(), []
        self.wire, self.held, self.recorded, self.sent = deque(), [], [], []
        self.clients = {name: Client(self.wire) for name in ("lathe", "cabinet")}
        monkeypatch.setattr("lipwire.service.mqtt.link.make_client", lambda _, name: self.clients[name])
        self.rose, self.banks = {"near": set(), "far": set()}, {}
        config, tell, self.puppet = HEADSETS[has_pins], self.notices.append, Puppet()
        near, far = self.bank("near", config), self.bank("far", RECEIVER)
        self.publisher = Publisher(config.mqtt, "lathe", KEY, [], tell, lambda: self.now)
        outputs = OutputGroup(
            near,
            tell,
            has_remote=True,
            publisher=self.publisher,
            unproven=lambda command: "unproven" if command.command == "lamp" else None,
        )
        permit = Admission(near, lambda: not self.conditions["no permit"])
        self.controller = Controller(config, self.puppet, outputs, permit, tell)
        permit = Admission(far, lambda: not self.conditions["no permit at the receiver"])
        self.receiver = Receiver(RECEIVER, KEY, OutputGroup(far, tell), permit, tell)
        self.near, self.far = rules_model.Headset(self.sent, has_pins=has_pins), rules_model.Receiver(0)

    def bank(self, end, config):
        def tell(notice):
            if notice.details.get("on"):
                self.rose[end].add(notice.details["pin"])

        lines = {pin: MemoryLine() for pin in (17, 22, 23, 27)}
        self.banks[end] = PinBank(lines, config.interlocks, tell, lambda: self.now), lines
        return self.banks[end][0]

    def pins(self, end):
        return {pin for pin, line in self.banks[end][1].items() if line.value}, self.rose[end]

    def tick(self, event, *, late=False):
        self.now += TICK_SECONDS
        for pins in (*self.rose.values(), self.near.machine.rose, self.far.machine.rose):
            pins.clear()
        self.banks["near"][0].settle()
        self.near.machine.advance(self.now)
        self.meddle(event)
        self.controller.poll()
        self.near.set_permit(not self.conditions["no permit"])
        if not self.conditions["no frames"]:
            self.see(event, late)
        self.publisher.tick(ready=self.controller.ready)
        self.carry(lose="lipwire/lathe/stop" if event == "lost stop" else None)
        if not self.conditions["frozen"]:
            self.receive()
        self.conditions -= Counter(self.conditions.keys())

    def meddle(self, event):
        outsider = Client(self.wire)
        if event == "outsider's stop":
            outsider.publish("lipwire/lathe/stop", "")
            self.sent.append((self.now, event, False))
            self.near.stop()
        elif event == "replayed":
            self.wire.extend(self.recorded)
        elif event == "forged" and self.recorded:
            forged = json.loads(self.recorded[-1].payload) | {"id": str(self.now), "uptime": self.now}
            forged = json.dumps(forged | {"command": "reverse"}, separators=(",", ":"))
            for payload in (forged, OTHER_KEY.sign("lipwire/lathe/command", forged)):
                outsider.publish("lipwire/lathe/command", payload)
        self.carry()

    def see(self, event, late):
        puppet, dark = self.puppet, self.conditions["dark"]
        word = "stop" if event == "lost stop" else event
        word = word if word in (("stop", "halt") if dark else WORDS) else None
        reason = {"rejected": Reason.UNSURE, "spoilt stop": Reason.BAD_PICTURE}.get(event)
        puppet.picture = Picture.TOO_DARK if dark else Picture.OK
        puppet.commands = [Command(word, self.now, self.now, self.now, 1)] if word else []
        puppet.rejections = [Rejection(Command("stop", 0, 0, 0, 0), reason)] if reason else []
        puppet.may_have_missed_stop = event == "hidden stop"
        self.notices.clear()
        self.controller.see(Frame(None, self.now), lambda: late)
        self.near.see(good=not dark)
        if word:
            self.near.hear(word, late=late)
        if reason:
            self.near.reject()
            assert ("refused", "stop") in [(one.kind, one.details.get("heard")) for one in self.notices]
        if event in ("hidden stop", "spoilt stop"):
            self.near.may_have_missed_stop()

    def carry(self, lose=None):
        while self.wire:
            message = self.wire.popleft()
            self.clients["lathe"].deliver(message)
            if message.topic != lose:
                self.held.append(message)
            if message.topic.endswith("heartbeat"):
                self.sent.append((self.now, "heartbeat", False))
            elif message.topic.endswith("command") and message not in self.recorded:
                is_genuine = not KEY.problem(message.topic, message.payload)
                if is_genuine and not json.loads(message.payload)["stop"]:
                    self.recorded.append(message)

    def receive(self):
        self.banks["far"][0].settle()
        self.far.machine.advance(self.now)
        messages = []
        if not self.conditions["held"]:
            for message in self.held:
                self.clients["cabinet"].deliver(message)
            messages, self.held[:], self.sent[:] = list(self.sent), [], []
        self.receiver.turn(0)
        self.far.turn(messages, permit=not self.conditions["no permit at the receiver"])
        self.carry()


def events(chance):
    while True:
        for event in chance.choice([*HABITS, [chance.choice(WORDS)], [None] * chance.randrange(8)]):
            if chance.random() < 0.2:
                yield chance.choice([*CONDITIONS, "held", "frozen", *INCIDENTS, *WORDS])
            yield event


def test_1000_sequences_of_words_faults_and_delays_move_the_pins_as_the_rules_say(monkeypatch):
    rises = Counter()
    for seed in range(1000):
        chance, shop, story = random.Random(seed), Workshop(monkeypatch, has_pins=seed % 2 == 0), []
        for _ in range(4):
            shop.tick(None)
        for _, event in zip(range(TICKS), events(chance), strict=False):
            if event in CONDITIONS:
                shop.conditions[event] = chance.choice([2, 3, 5, 9, 10, 16])
            late = chance.random() < 0.08
            story.append(f"{event} (late)" if late else event)
            shop.tick(event, late=late)
            for end, model in {"near": shop.near.machine, "far": shop.far.machine}.items():
                assert shop.pins(end) == (set(model.on), model.rose), f"{end}, seed {seed}: {story}"
                rises.update((end, pin) for pin in model.rose)
    assert len(rises) == 6
    assert min(rises.values()) > 100


def running_coolant(monkeypatch):
    shop = Workshop(monkeypatch, has_pins=False)
    for event in (*[None] * 4, "listen", "coolant"):
        shop.tick(event)
    assert shop.pins("far")[0] == {17}
    return shop


def test_a_receiver_whose_clock_stood_still_takes_no_old_command_for_new(monkeypatch):
    """As on a laptop that has slept."""
    shop = running_coolant(monkeypatch)
    shop.publisher._started_at -= 3600
    shop.tick("reverse")
    assert shop.pins("far") == (set(), set())
    for event in (*[None] * 4, "listen", "coolant"):
        shop.tick(event)
    assert shop.pins("far")[0] == {17}


def test_no_command_follows_an_outsiders_stop_that_the_main_loop_has_yet_to_see(monkeypatch):
    shop = running_coolant(monkeypatch)
    shop.see("reverse", late=False)
    shop.wire.appendleft(SimpleNamespace(topic="lipwire/lathe/stop", payload=b"", retain=False))
    shop.carry()
    assert "lipwire/lathe/command" not in [message.topic for message in shop.held]


def test_an_off_that_a_stop_overtakes_is_still_sent_for_the_sake_of_exempt_pins(monkeypatch):
    shop = running_coolant(monkeypatch)
    shop.see("dry", late=False)
    shop.publisher.stop("too dark")
    shop.carry()
    assert [json.loads(one.payload)["heard"] for one in shop.held if one.topic.endswith("expired")] == ["dry"]


def test_a_new_receiver_is_answered_however_many_came_before(monkeypatch):
    shop = running_coolant(monkeypatch)
    for number in range(100):
        ping = json.dumps({"receiver": f"arm {number}", "clock": 0, "pins_on": []})
        Client(shop.wire).publish("lipwire/lathe/ping", KEY.sign("lipwire/lathe/ping", ping))
        shop.carry()
        assert json.loads(shop.held[-1].payload)["session"]
