"""A receiver's outputs, exempt pins, an integrator's own topics and the public subscriber."""

import json
import re
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from service_rig import config_of, free_port, until

from lipwire.errors import SettingError
from lipwire.events import Picture
from lipwire.service import launch
from lipwire.service.bindings import payloads
from lipwire.service.outputs import output
from lipwire.service.subscriber import Subscriber

ALWAYS = 'gate.mode = "always"\nfeedback.tones = false\ncommands.stop.stop = true\n'
LAMP = """
commands."light on".publish = { topic = "shed/lamp/set", payload = { state = "ON" } }
commands.stop.publish = { topic = "shed/lamp/set", payload = "OFF" }
"""
LOGBOOK = """
class Logbook:
    def __init__(self, path): self.file = open(path, "a", buffering=1)
    def send(self, command): print(command.command, file=self.file)
    def safe(self): print("safe", file=self.file)
"""


@pytest.fixture
def lathe(headset, broker):
    toml = f'{ALWAYS}mqtt = {{ url = "{broker.url}", ttl_seconds = 10 }}\n'
    return lambda more="", **launch: headset(toml + more, **launch).wait_for(ready=True, broker=True)


@pytest.fixture
def cabinet(receiver, broker):
    toml = 'name = "cabinet"\nreceive = { headset = "lathe", silence_seconds = 30 }\n'
    return lambda more: receiver(f'{toml}mqtt.url = "{broker.url}"\n{more}')


def logbook(folder, log):
    (folder / "plant_logbook.py").write_text(LOGBOOK)
    return f'plugins = [{{ factory = "plant_logbook:Logbook", options.path = "{log}" }}]\n'


def test_a_receiver_types_speaks_and_calls_plugins(lathe, cabinet, tmp_path, loudspeaker, monkeypatch):
    typed, log = [], tmp_path / "log"

    class Keyboard(launch.Keyboard):
        def __init__(self, rules):
            self.send = lambda command: typed.append(command.command in rules and rules[command.command].text)

    monkeypatch.setattr(launch, "Keyboard", Keyboard)
    rig = lathe()
    cabinet(logbook(tmp_path, log) + 'commands.yes = { text = "Yes", say = "Yes" }').wait_for(ready=True)
    played = loudspeaker.stat().st_size if loudspeaker.exists() else 0
    rig.mouth("yes", "faster")
    until(lambda: typed == ["Yes", False] and loudspeaker.exists() and loudspeaker.stat().st_size > played)
    until(lambda: "faster" in log.read_text())
    rig.mouth("stop")
    until(lambda: log.read_text().split()[:4] == ["safe", "yes", "faster", "safe"])


@pytest.mark.parametrize("end", ["headset", "receiver"])
def test_a_plugin_that_fails_at_the_start_is_a_fault_that_clears(
    headset, lathe, cabinet, tmp_path, monkeypatch, end
):
    monkeypatch.setattr(output, "RETRY_SECONDS", 0.05)
    log = tmp_path / "machine/log"
    if end == "headset":
        rig = driver = headset(ALWAYS + logbook(tmp_path, log))
    else:
        rig, driver = lathe(), cabinet(logbook(tmp_path, log))
    driver.wait_for(fault="output failed", ready=False, healthy=False, operational=True)
    assert "FileNotFoundError" in driver.status["problems"][0]
    log.parent.mkdir()
    driver.wait_for(ready=True, healthy=True)
    rig.mouth("start")
    until(lambda: "start" in log.read_text())
    assert driver.told("fault", "reason") == ["output failed"]


def test_a_wrong_option_of_a_plugin_is_still_bad_input(headset, tmp_path):
    rig = headset(ALWAYS + logbook(tmp_path, "log").replace("path", "paht"))
    assert "Check its options" in str(until(lambda: rig.error))


def test_a_plugin_that_hangs_is_unhealthy(headset, monkeypatch, stack):
    class Stuck:
        def send(self, _command):
            released.wait()

        def safe(self):
            pass

    released = threading.Event()
    monkeypatch.setattr(output, "HUNG_SECONDS", 0.1)
    rig = headset(ALWAYS, outputs=[Stuck()]).wait_for(ready=True)
    stack.callback(released.set)
    rig.mouth("start")
    rig.wait_for(healthy=False, problems=["Stuck does not answer."])


def test_a_plugin_is_made_safe_with_the_pin_whose_condition_has_ended(headset, tmp_path):
    log = tmp_path / "log"
    rig = headset(f"""{ALWAYS}{logbook(tmp_path, log)}
        commands.yes.gpio = {{ pin = 17, action = "toggle", latch = true }}
        commands.yes.lockout_seconds = 0
        commands.start = {{ only_while = 17, gpio = {{ pin = 27, action = "on", latch = true }} }}
    """).wait_for(ready=True)
    rig.mouth("yes", "start")
    until(lambda: "start" in log.read_text())
    rig.mouth("yes")
    until(lambda: log.read_text().split()[-1] == "safe")


def test_neither_end_is_healthy_without_its_broker(lathe, cabinet, broker):
    ends = lathe(), cabinet("").wait_for(ready=True, healthy=True)
    broker.kill()
    for end in ends:
        assert "No broker at" in end.wait_for(healthy=False, operational=True).status["problems"][0]


def test_an_exempt_pin_outlasts_stops_and_faults_but_not_its_off_or_the_service(headset, pins):
    rig = headset(f"""{ALWAYS}gate.permit.pin = 25
        commands."light on".gpio = {{ pin = 22, action = "toggle", latch = true, exempt = true }}
        commands."light on".lockout_seconds = 0
        commands.start.gpio = {{ pin = 17, action = "on", latch = true }}
    """).wait_for(ready=True)
    pins.pin(25).drive_high()
    rig.wait_for(permit=True).mouth("light on", "start", "stop", lambda: 1 / 0)
    rig.mouth(lambda: setattr(rig.wearer, "may_have_missed_stop", True))
    pins.pin(25).drive_low()
    rig.wait_for(permit=False, pins_on=[22], stoppable=[]).mouth("light on", "light on")
    pins.pin(25).drive_high()
    rig.wait_for(permit=True).mouth("light on")
    rig.stop()
    assert rig.told("fault", "reason") == ["error", "shut down"]
    assert pins.pin(22).levels == [False, True, False, True, False]
    assert rig.told("pin", "cause")[-1] == "shut down"


def on_lamp(watcher):
    return [(one.payload, one.retain) for one in watcher.messages if one.topic == "shed/lamp/set"]


@pytest.mark.parametrize("end", ["headset", "receiver"])
def test_a_command_publishes_its_own_message_and_a_fault_publishes_the_stops(lathe, cabinet, broker, end):
    watcher, rig = broker.watch(), lathe(LAMP if end == "headset" else "")
    if end == "receiver":
        cabinet("commands.stop.stop = true" + LAMP).wait_for(ready=True)
    rig.mouth("light on")
    until(lambda: on_lamp(watcher))
    rig.wearer.picture = Picture.TOO_DARK
    until(lambda: on_lamp(watcher) == [(b'{"state": "ON"}', False), (b"OFF", False)])
    latecomer = broker.watch()
    until(lambda: latecomer.on("heartbeat"))
    assert not on_lamp(latecomer)


def test_a_message_is_not_published_late_or_in_a_dry_run(headset, lathe, broker, relay):
    watcher = broker.watch()
    rig = headset(f'{ALWAYS}mqtt = {{ url = "{relay.url}", ttl_seconds = 0.2 }}{LAMP}')
    rig.wait_for(ready=True, broker=True)
    relay.holding = True
    rig.mouth("light on")
    until(lambda: rig.told("undelivered"))
    relay.holding = False
    rig.stop()
    lathe(LAMP, dry_run=True).mouth("light on")
    until(lambda: watcher.on("command", name="lathe-dry-run"))
    assert (b'{"state": "ON"}', False) not in on_lamp(watcher)


@pytest.mark.parametrize("payload", ['{ speed = "{rpm}" }', """'{"speed": "{rpm}"}'"""])
def test_a_slot_stays_text_in_a_json_payload(payload):
    rule = config_of(f'commands.a.publish = {{ topic = "t", payload = {payload} }}').commands["a"]
    awkward = 'é", "on": "\\{rpm}'
    assert json.loads(payloads(rule, {"rpm": awkward})[0][1]) == {"speed": awkward}


def test_the_manuals_subscriber_runs_as_written(lathe, broker, stack):
    manual = (Path(__file__).parents[2] / "docs/subscribers.md").read_text()
    program = re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1]
    program = program.replace("mqtt://127.0.0.1:1883", broker.url)
    process = stack.enter_context(subprocess.Popen([sys.executable, "-uc", program], stdout=subprocess.PIPE))
    stack.callback(process.kill)
    rig = lathe()
    until(
        lambda: rig.mouth("faster") or rig.told("undelivered", "reason")[-1:] == ["arm refused it: unknown"]
    )
    rig.mouth("start")
    next(line for line in process.stdout if line == b"moving\n")
    rig.mouth("stop")
    assert process.stdout.readline() == b"halted: stop command\n"


def test_a_subscriber_goes_safe_for_an_unproven_command_and_when_it_is_not_turned(lathe, broker):
    commands, reasons, rig = [], [], lathe(unproven=lambda _: "no decoys")
    subscriber = Subscriber.create(
        "arm", "lathe", commands.append, reasons.append, url=broker.url, silence_seconds=1
    )
    with subscriber:
        until(lambda: subscriber.turn() or subscriber.headset_ready)
        rig.mouth("start")
        until(lambda: subscriber.turn() or "no decoys" in reasons)
        until(lambda: "stalled" in reasons)
    assert (commands, reasons[-1]) == ([], "shut down")


def test_a_subscriber_says_by_default_why_nothing_comes(caplog, lathe, broker, monkeypatch):
    monkeypatch.setattr("lipwire.service.subscriber.UNKNOWN_HEADSET_SECONDS", 0.1)
    lathe()
    with Subscriber.create("arm", "Lathe", print, print, url=broker.url) as subscriber:
        until(lambda: subscriber.turn() or 'knows no headset "Lathe"' in caplog.text)
    with Subscriber.create("arm", "lathe", print, print, url=f"mqtt://127.0.0.1:{free_port()}"):
        until(lambda: "No broker at 127.0.0.1" in caplog.text)


def test_a_subscriber_needs_a_key_unless_its_broker_is_on_loopback():
    with pytest.raises(SettingError, match="not paired"):
        Subscriber.create("arm", "lathe", print, print, url="mqtt://broker.invalid")  # it never connects


def test_a_subscriber_may_not_take_its_headsets_name():
    with pytest.raises(SettingError, match="a name of its own"):
        Subscriber.create("lathe", "lathe", print, print, url="mqtt://127.0.0.1")  # it never connects


@pytest.mark.parametrize("end", ["headset", "receiver"])
def test_a_stop_that_the_network_lost_is_sent_again(
    headset, lathe, receiver, broker, relay, monkeypatch, end
):
    mended, watcher = threading.Event(), broker.watch()
    monkeypatch.setattr("paho.mqtt.client.Client._reconnect_wait", lambda _: mended.wait())
    if end == "headset":
        rig = driver = headset(f'{ALWAYS}mqtt = {{ url = "{relay.url}", ttl_seconds = 10 }}{LAMP}')
    else:
        toml = 'name = "cabinet"\nreceive = { headset = "lathe", silence_seconds = 30 }\n'
        rig, driver = lathe(), receiver(f'{toml}mqtt.url = "{relay.url}"\ncommands.stop.stop = true{LAMP}')
    driver.wait_for(ready=True, broker=True)
    rig.mouth("light on")
    until(lambda: on_lamp(watcher))
    relay.lose = b"/"
    rig.mouth("stop")
    relay.cut()
    until(lambda: driver.told("safe") and driver.told("warning"))
    relay.lose = None
    mended.set()
    until(lambda: on_lamp(watcher)[-1] == (b"OFF", False) and watcher.on("stop"))
    assert (watcher.on("stop", "reason"), rig.told("fault")) == (["stop command"], [])
