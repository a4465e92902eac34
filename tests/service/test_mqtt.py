import json
import signal
import subprocess
import time

import pytest
from service_rig import COMMANDS, Broker, until


def headset_toml(url, more="ttl_seconds = 10"):
    return f"""
gate.mode = "always"
commands.start.gpio = {{ pin = 17, action = "on", latch = true }}
commands.stop.stop = true
[mqtt]
url = "{url}"
{more}
"""


def receiver_toml(url, more="silence_seconds = 30"):
    return f"""
name = "cabinet"
mqtt.url = "{url}"
commands.START.gpio = {{ pin = 27, action = "on", latch = true }}
[receive]
headset = "lathe"
{more}
"""


def after_a_round_trip(rig, watcher):
    """The commands that the watcher has had, once a later one has shown that nothing is still on its way."""
    until(lambda: rig.mouth("yes") or "yes" in watcher.on("command", "command"))
    return [name for name in watcher.on("command", "command") if name != "yes"]


def test_a_command_is_the_replay_line_with_an_id_and_a_time_to_live(headset, broker):
    watcher = broker.watch()
    for _ in range(2):
        rig = headset(headset_toml(broker.url)).wait_for(ready=True, broker=True)
        rig.mouth("start")
        until(lambda rig=rig: rig.told("command", "id")[0] in watcher.on("command", "id"))
        rig.stop()
    first, second = watcher.on("command")
    assert first.keys() >= {"command", "start", "end", "emitted", "confidence", "id", "ttl"}
    assert first["id"] != second["id"]
    assert {message.qos for message in watcher.messages if message.topic.endswith("command")} == {0}
    until(lambda: watcher.on("status")[-1] == {"online": False})
    latecomer = broker.watch()
    assert until(lambda: latecomer.on("status")) == [{"online": False}]
    assert len(latecomer.messages) == 1


def test_a_broker_restart_neither_stops_the_pins_nor_delivers_an_old_command(headset, broker, pins):
    rig = headset(headset_toml(broker.url)).wait_for(ready=True, broker=True)
    broker.kill()
    rig.wait_for(broker=False).mouth("start")
    assert pins.pin(17).state
    assert rig.told("undelivered", "heard") == ["start"]
    watcher = broker.__enter__().watch()
    rig.wait_for(broker=True)
    assert after_a_round_trip(rig, watcher) == []
    assert watcher.on("status", "online")[-1] is True


def test_a_frozen_broker_gets_no_command_to_deliver_when_it_thaws(headset, broker):
    watcher = broker.watch()
    rig = headset(headset_toml(broker.url, "ttl_seconds = 0.3")).wait_for(ready=True, broker=True)
    broker.process.send_signal(signal.SIGSTOP)
    rig.mouth("start")
    assert until(lambda: rig.told("undelivered", "heard")) == ["start"]
    broker.process.send_signal(signal.SIGCONT)
    assert after_a_round_trip(rig, watcher) == []


def test_a_command_stuck_on_its_way_makes_the_headset_drop_the_connection(headset, broker, relay):
    watcher = broker.watch()
    rig = headset(headset_toml(relay.url, "ttl_seconds = 1")).wait_for(ready=True, broker=True)
    relay.lose = b"lathe/command"
    until(lambda: rig.mouth("start") or False in watcher.on("status", "online"))
    assert "no answer from the broker" in rig.told("undelivered", "reason")


def test_every_fault_sends_a_stop(headset, broker):
    watcher = broker.watch()
    rig = headset(headset_toml(broker.url)).wait_for(ready=True, broker=True)
    rig.mouth("stop")
    rig.wearer.camera = "unplugged"
    until(lambda: False in watcher.on("heartbeat", "ready")[-1:] and len(watcher.on("stop")) > 1)
    rig.stop()
    until(lambda: watcher.on("stop", "reason")[-1] == "shut down")
    assert watcher.on("stop", "reason") == ["stop command", "camera lost", "shut down"]


def test_commands_are_announced_to_home_assistant_and_old_ones_withdrawn(headset, broker):
    watcher = broker.watch()
    toml = headset_toml(broker.url, "ttl_seconds = 10\nhome_assistant = true")
    headset(toml, commands=("{{ 1/0 }} #+",)).wait_for(broker=True).stop()
    old = until(lambda: [one for one in watcher.messages if b"1/0" in one.payload and "config" in one.topic])[
        0
    ]
    assert not set(json.loads(old.payload)["topic"]) & set("{#+")
    rig = headset(toml).wait_for(ready=True, broker=True)
    until(lambda: [one for one in watcher.messages if one.topic == old.topic and not one.payload])
    latecomer = broker.watch()
    rig.mouth("light on")
    fired = until(lambda: [one.topic for one in latecomer.messages if "/trigger/" in one.topic])
    triggers = [
        json.loads(one.payload) for one in latecomer.messages if one.topic.startswith("homeassistant/")
    ]
    assert {one["subtype"] for one in triggers} == {*COMMANDS, "stop or fault"}
    assert all(one["automation_type"] == "trigger" and one["device"]["identifiers"] for one in triggers)
    assert [one["subtype"] for one in triggers if one["topic"] in fired] == ["light on"]


@pytest.fixture
def secure_broker(tmp_path, stack):
    certificate = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=broker"
    files = "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    subprocess.run(f"{certificate} {files}".split(), cwd=tmp_path, check=True, capture_output=True)
    subprocess.run(["mosquitto_passwd", "-c", "-b", "users", "wearer", "s3cret"], cwd=tmp_path, check=True)
    settings = f"certfile {tmp_path}/cert.pem\nkeyfile {tmp_path}/key.pem\npassword_file {tmp_path}/users"
    return stack.enter_context(Broker(tmp_path, settings))


@pytest.mark.parametrize(
    ("password", "trust", "complaint"),
    [
        ("\ufeffs3cret\r\n  \r\n", 'ca_file = "cert.pem"', None),
        ("s3cret-not", 'ca_file = "cert.pem"', "Not authorized"),
        ("s3cret", "", "certificate verify failed"),
    ],
)
def test_tls_and_passwords(headset, secure_broker, tmp_path, password, trust, complaint):
    (tmp_path / "password").write_text(password)
    url = secure_broker.url.replace("mqtt", "mqtts")
    rig = headset(headset_toml(url, f'username = "wearer"\npassword_file = "password"\n{trust}'))
    if complaint:
        assert complaint in until(lambda: rig.told("warning", "reason"))[0]
    rig.wait_for(broker=not complaint)
    assert "s3cret" not in f"{rig.notices} {rig.status}"


def test_a_receiver_obeys_and_its_pins_show_in_the_headsets_status(headset, receiver, broker, pins):
    rig = headset(headset_toml(broker.url)).wait_for(ready=True, broker=True)
    receiver(receiver_toml(broker.url)).wait_for(ready=True)
    rig.mouth("start")
    rig.wait_for(receivers={"cabinet": [27]}).mouth("stop")
    rig.wait_for(receivers={"cabinet": []})
    assert (pins.pin(27).levels, rig.told("undelivered")) == ([False, True, False], [])


def test_the_wearer_is_told_when_a_receiver_is_absent_or_refuses(headset, receiver, broker, pins):
    rig = headset(headset_toml(broker.url, 'receivers = "cabinet"')).wait_for(ready=True, broker=True)
    until(lambda: rig.mouth("start") or "no answer from cabinet" in rig.told("undelivered", "reason"))
    receiver(receiver_toml(broker.url, "permit.pin = 25")).wait_for(ready=True)
    until(lambda: rig.mouth("start") or "cabinet refused it: no permit" in rig.told("undelivered", "reason"))
    assert pins.pin(27).levels == [False]


def test_a_receiver_holds_back_a_quick_toggle_and_a_command_whose_pin_is_off(headset, receiver, broker, pins):
    rules = """
commands.yes.gpio = { pin = 22, action = "toggle", latch = true }
commands.faster = { only_while = 22, gpio = { pin = 23, action = "on", latch = true } }
"""
    rig = headset(headset_toml(broker.url)).wait_for(ready=True, broker=True)
    far = receiver(rules + receiver_toml(broker.url)).wait_for(ready=True)
    for name in ("faster", "yes", "yes", "faster"):
        rig.mouth(name)
    until(lambda: pins.pin(23).state)
    assert far.told("refused", "reason") == ["pin 22 is off", "locked out"]
    assert pins.pin(22).levels == [False, True]


def test_a_receiver_refuses_a_command_that_the_network_held_up(headset, receiver, broker, relay, pins):
    rig = headset(headset_toml(broker.url, "ttl_seconds = 0.5")).wait_for(ready=True, broker=True)
    far = receiver(receiver_toml(relay.url)).wait_for(ready=True)
    relay.hold_from = b"lathe/command"
    until(lambda: relay.holding or rig.mouth("start"))
    time.sleep(0.6)
    relay.holding = False
    assert set(until(lambda: far.told("refused", "reason"))) == {"late"}
    assert pins.pin(27).levels == [False]


def test_a_receiver_ignores_repeated_retained_and_malformed_messages(headset, receiver, broker, pins):
    watcher = broker.watch()
    rig = headset(headset_toml(broker.url)).wait_for(ready=True, broker=True)
    far = receiver(receiver_toml(broker.url)).wait_for(ready=True)
    rig.mouth("start")
    rig.wait_for(receivers={"cabinet": [27]}).mouth("stop")
    until(lambda: not pins.pin(27).state)
    start = json.dumps(watcher.on("command")[0])
    for payload in (b"\xff", "[" * 60_000, '{"command": "start"}', start):
        watcher.client.publish("lipwire/lathe/command", payload, retain=True)
    assert until(lambda: far.told("refused", "reason")) == ["repeated"]
    far.stop()
    far = receiver(receiver_toml(broker.url)).wait_for(ready=True)
    watcher.client.publish("lipwire/lathe/command", start)
    assert until(lambda: far.told("refused", "reason")) == ["repeated"]
    assert pins.pin(27).levels == [False, True, False]


def test_a_receiver_that_misses_a_stop_learns_of_it_from_the_next_message(
    headset, receiver, broker, relay, pins
):
    rig = headset(headset_toml(broker.url)).wait_for(ready=True, broker=True)
    far = receiver(receiver_toml(relay.url)).wait_for(ready=True)
    rig.mouth("start")
    until(lambda: pins.pin(27).state)
    relay.lose = b"lathe/stop"
    rig.mouth("stop")
    assert until(lambda: far.told("safe", "reason")) == ["missed a stop"]
    assert not pins.pin(27).state


def test_a_receiver_warns_of_a_command_that_its_headset_lacks(headset, receiver, broker):
    headset(headset_toml(broker.url))
    far = receiver(receiver_toml(broker.url).replace("START", "strat"))
    assert until(lambda: far.told("warning", "reason")) == [
        'The headset has no command "strat". Did you mean "start"?'
    ]


def test_a_headset_that_the_access_list_shuts_out_is_not_healthy(headset, tmp_path, stack):
    (tmp_path / "acl").write_text("topic readwrite other/#\n")
    broker = stack.enter_context(Broker(tmp_path, f"allow_anonymous true\nacl_file {tmp_path}/acl"))
    rig = headset(headset_toml(broker.url, "ttl_seconds = 0.1")).wait_for(ready=True)
    until(lambda: "access list" in "".join(rig.status["problems"]))
    assert not rig.status["healthy"]


def test_the_present_reason_for_a_missing_broker_is_told(headset, tmp_path, stack, monkeypatch):
    monkeypatch.setattr("paho.mqtt.client.Client._reconnect_wait", lambda _: time.sleep(0.05))
    broker = Broker(tmp_path, "allow_anonymous false")
    rig = headset(headset_toml(broker.url))
    until(lambda: rig.told("warning"))
    stack.enter_context(broker)
    until(lambda: "Not authorized" in "".join(rig.status.get("problems", [])))
    assert sum("Not authorized" in reason for reason in rig.told("warning", "reason")) == 1
