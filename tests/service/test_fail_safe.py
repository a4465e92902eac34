"""The running service, with a real broker: conditions, late commands, pairing and health."""

import json
import sys
import threading
import time

import pytest
from service_rig import HeadsetRig, until

from lipwire.service.outputs import speaker
from lipwire.service.pairing import Key, write_key

START = 'commands.start.gpio = { pin = 27, action = "on", latch = true }\n'


@pytest.fixture
def pair(headset, receiver, broker, tmp_path):
    """Starts a headset and a receiver. `keys` names the key file of each, if it has one."""
    for name in ("ours", "theirs"):
        write_key(tmp_path / name, Key.random())

    def start(near="", far="", *, keys=("ours", "ours"), far_url=broker.url, ready=True):
        near_key, far_key = (f'mqtt.pairing_file = "{name}"\n' if name else "" for name in keys)
        near += "" if "gate" in near else '\ngate.mode = "always"'
        near += "" if "ttl" in near else "\nmqtt.ttl_seconds = 10"
        rig = headset(f'mqtt.url = "{broker.url}"\n{near_key}{near}').wait_for(ready=True, broker=True)
        cabinet = receiver(
            f'name = "cabinet"\nreceive = {{ headset = "lathe", silence_seconds = 30 }}\n'
            f'mqtt.url = "{far_url}"\n{far_key}{START}{far}'
        )
        return rig, cabinet.wait_for(ready=ready)

    return start


def switch_on(rig, pin):
    until(lambda: pin.state or rig.mouth("start", None, None))


def test_a_lockout_outlasts_a_stop_a_fault_and_a_crash(headset, pins):
    toml = f'gate.mode = "always"\n{START}commands.start.lockout_seconds = 600\ncommands.stop.stop = true'
    rig = headset(toml).wait_for(ready=True)
    rig.mouth("start", "stop", "start", lambda: 1 / 0, "start")
    del rig.wearer.camera
    until(lambda: rig.error)
    restarted = headset(toml).wait_for(ready=True)
    restarted.mouth("start")
    assert rig.told("refused", "reason") + restarted.told("refused", "reason") == ["locked out"] * 3
    assert pins.pin(27).levels == [False, True, False]


def test_a_pin_goes_off_with_its_condition_at_both_ends(pair, pins):
    rules = """
commands."light on".gpio = {{ pin = {0}, action = "on", latch = true }}
commands.listen.gpio = {{ pin = {0}, action = "off" }}
commands.faster = {{ only_while = {0}, gpio = {{ pin = {1}, action = "on", latch = true }} }}
"""
    rig, _ = pair(rules.format(17, 18), rules.format(22, 23))
    rig.mouth("light on", "faster")
    until(lambda: pins.pin(18).state and pins.pin(23).state)
    rig.mouth("listen")
    until(lambda: not (pins.pin(18).state or pins.pin(23).state))


def test_a_late_off_is_obeyed(pair, pins, relay):
    off = 'commands.faster.gpio = { pin = 27, action = "off" }'
    rig, cabinet = pair("mqtt.ttl_seconds = 1", off, far_url=relay.url)
    switch_on(rig, pins.pin(27))
    relay.hold_from = b'"faster"'
    until(lambda: relay.holding or rig.mouth("faster"))
    time.sleep(1.1)
    relay.holding = False
    until(lambda: "faster" in cabinet.told("command", "command"))
    assert not pins.pin(27).state


@pytest.mark.parametrize("keys", [("ours", "ours"), ("ours", None), (None, None)])
def test_a_stop_in_the_receivers_file_alone_passes_a_closed_gate(pair, pins, keys):
    rig, _ = pair(
        'gate = { wake = "listen", sleep = "yes", stay_awake = true }', "commands.stop.stop = true", keys=keys
    )
    until(lambda: rig.wearer.stop_commands == ["stop"])
    rig.mouth("listen", "start", "yes")
    until(lambda: pins.pin(27).state)
    rig.wait_for(awake=False).mouth("stop")
    until(lambda: not pins.pin(27).state)
    assert rig.told("command", "command") == ["start", "stop"]


def test_an_outsider_can_stop_a_paired_receiver_and_cannot_move_it(pair, pins, broker):
    outsider = broker.watch()
    rig, cabinet = pair()
    switch_on(rig, pins.pin(27))
    outsider.client.publish("lipwire/lathe/stop", "")
    until(lambda: "remote stop" in rig.told("fault", "reason") and not pins.pin(27).state)
    genuine = next(one.payload for one in outsider.messages if one.topic == "lipwire/lathe/command")
    newest = until(lambda: [beat for beat in outsider.on("heartbeat") if beat["stops"]])[-1]
    altered = json.loads(genuine) | {"id": "new", "uptime": newest["uptime"], "stops": newest["stops"]}
    unsigned = {key: value for key, value in altered.items() if key != "signature"}
    for payload in (json.dumps(unsigned), json.dumps(altered, separators=(",", ":")), genuine):
        outsider.client.publish("lipwire/lathe/command", payload)
    expected = ["not signed", "signed with another key", "repeated"]
    until(lambda: cabinet.told("refused", "reason")[-3:] == expected)
    assert pins.pin(27).levels == [False, True, False]


@pytest.mark.parametrize(("key", "problem"), [("theirs", "signed with another key"), (None, "not signed")])
def test_a_receiver_says_why_it_does_not_obey_a_headset_without_its_key(pair, pins, key, problem):
    rig, cabinet = pair(keys=(key, "ours"), ready=False)
    cabinet.wait_for(pairing_problem=problem)
    rig.mouth("start")
    assert until(lambda: rig.told("undelivered", "reason")) == [f"cabinet refused it: {problem}"]
    assert pins.pin(27).levels == [False]


def test_two_headsets_with_one_name_say_so_and_send_no_command(headset, broker, stack, tmp_path, monkeypatch):
    monkeypatch.setattr("paho.mqtt.client.Client._reconnect_wait", lambda _: time.sleep(0.1))
    toml, watcher = f'mqtt.url = "{broker.url}"\ngate.mode = "always"', broker.watch()
    rig = headset(toml)
    stack.enter_context(HeadsetRig(toml, tmp_path / "twin"))
    until(lambda: 'has the name "lathe"' in "".join(rig.status.get("problems", [])))
    until(lambda: rig.mouth("start") or "another device has this name" in rig.told("undelivered", "reason"))
    assert (rig.status["healthy"], watcher.on("command")) == (False, [])


@pytest.mark.parametrize("tones", [True, False])
def test_a_missing_speaker_is_unhealthy_if_it_is_needed(headset, monkeypatch, tones):
    monkeypatch.setitem(sys.modules, "pyaudio", None)
    rig = headset(f'gate.mode = "always"\nfeedback.tones = {json.dumps(tones)}')
    rig.wait_for(ready=True, operational=True, healthy=not tones)
    assert ["No sound" in problem for problem in rig.status["problems"]] == [True] * tones


def test_a_speaker_that_hangs_is_unhealthy(headset, monkeypatch, stack):
    released = threading.Event()
    start_portaudio = speaker.start_portaudio
    monkeypatch.setattr(speaker, "start_portaudio", lambda: released.wait() and start_portaudio())
    monkeypatch.setattr(speaker, "HUNG_SECONDS", 0.1)
    rig = headset('gate.mode = "always"')
    stack.callback(released.set)
    assert "does not answer" in rig.wait_for(ready=True, healthy=False).status["problems"][0]
    released.set()
    rig.wait_for(healthy=True)


def test_a_microphone_that_hangs_is_unhealthy(pins, tmp_path, monkeypatch, stack):
    released = threading.Event()

    def hang(_name):
        released.wait()
        yield from ()

    monkeypatch.setattr("lipwire.service.sources.microphone.microphone_blocks", hang)
    monkeypatch.setattr("lipwire.service.sources.microphone.HUNG_SECONDS", 0.1)
    monkeypatch.setattr("lipwire.service.sources.choice.webcam_frames", lambda *_: rig.wearer.frames())
    rig = HeadsetRig('gate.mode = "always"\ncamera.source = 0', tmp_path, hears=True, source=None)
    stack.callback(released.set)
    stack.enter_context(rig).wait_for(ready=True, healthy=False, microphone=False)
    assert "No microphone (it gives no sound)" in rig.status["problems"][0]
    assert rig.told("warning", "reason") == rig.status["problems"]
    rig.stop()
