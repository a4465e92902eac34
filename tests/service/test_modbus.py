"""Coils, registers and inputs, against pymodbus's own server."""

import subprocess
import sys
import tomllib
from contextlib import ExitStack

import pytest
from plc_rig import HEARTBEAT, SPINDLE, Ordeal
from service_rig import config_of, free_port, until

from lipwire.errors import SettingError
from lipwire.service.cleanup import switch_off
from lipwire.service.modbus.claim import connect
from lipwire.service.modbus.plc import Plc, PlcMap
from lipwire.service.plan import check_headset
from lipwire_host.language.jsgf import compile_text

LATCH = 'action = "on", latch = true'
START = f"commands.start.coil = {{ address = 1, {LATCH} }}\n"
ALWAYS = 'gate.mode = "always"\nfeedback.tones = false\ncommands.stop.stop = true\n'
SPEEDS = compile_text("""
    public <speed> = speed (four {rpm=4} | nine {rpm=9} | fast {rpm=fast})+;
    public <other> = start | stop;
""").grammar


def modbus(url, timeout_seconds=10):
    return f'modbus = {{ url = "{url}", heartbeat_coil = 0, timeout_seconds = {timeout_seconds} }}\n'


def test_coils_have_the_limits_interlocks_and_conditions_of_pins(headset, plc, pins):
    rig = headset(f"""{ALWAYS}{modbus(plc.url)}{START}
        interlocks = [{{ coils = [1, 2], dead_seconds = 0.3 }}]
        commands.faster.coil = {{ address = 2, action = "on", max_seconds = 1 }}
        commands.yes = {{ only_while = "Coil 1", gpio = {{ pin = 17, {LATCH} }} }}
    """).wait_for(ready=True)
    until(lambda: plc.value(1) or rig.mouth("start"))
    rig.mouth("yes")
    rig.wait_for(pins_on=[17, "coil 1"])
    plc.set(delay=0.1)  # the dead time counts from when the PLC has switched off
    until(lambda: plc.rises(2) or rig.mouth("faster"))
    until(lambda: not plc.value(2))
    assert plc.rises(2)[0] - plc.writes(1)[-1][0] >= 0.3
    assert rig.told("pin", "cause") == ['command "yes"', "coil 1 is off"]
    assert rig.told("coil")[1:] == [
        {"coil": 1, "on": False, "cause": 'interlock with command "faster"'},
        {"coil": 2, "on": True, "cause": 'command "faster"'},
        {"coil": 2, "on": False, "cause": "time limit"},
    ]


def test_a_coil_follows_lipwire_down_but_never_up(headset, plc):
    rig = headset(ALWAYS + modbus(plc.url) + START).wait_for(ready=True)
    plc.write_coil(1, True)
    until(lambda: not plc.value(1))
    rig.mouth("start")
    until(lambda: plc.value(1))
    plc.write_coil(1, False)
    until(lambda: rig.told("coil", "cause")[-1] == "the PLC switched it off")
    rig.wait_for(pins_on=[]).stop()
    assert len(plc.rises(1)) == 2


def test_every_named_input_must_hold_all_the_time(headset, plc, pins):
    rig = headset(f"""{ALWAYS}{modbus(plc.url)}{START}
        inputs = {{ "guard closed".discrete_input = 3, door.pin = 25 }}
        commands.start.only_while = ["guard closed", "door"]
    """).wait_for(ready=True)
    pins.pin(25).drive_high()
    rig.mouth("start")
    for open_it in (lambda: plc.set(inputs=[]), pins.pin(25).drive_low):
        rig.wait_for(inputs={"guard closed": False, "door": True})  # or the next wait may see an old status
        plc.set(inputs=[3])
        rig.wait_for(inputs={"guard closed": True, "door": True}).mouth("start")
        until(lambda: plc.value(1))
        open_it()
        until(lambda: not plc.value(1))
    rig.stop()
    assert rig.told("refused", "reason") == ['input "guard closed" is off']
    assert rig.told("coil", "cause")[1::2] == ['input "guard closed" is off', 'input "door" is off']


def test_a_slot_reaches_its_register_only_within_bounds(headset, plc):
    speed = """[commands.speed]
        slots.rpm = "*"
        read_back = false
        register = [
            { address = 4, slot = "RPM", min = 40, max = 500, safe_value = 0 },
            { address = 5, value = -2 },
        ]
    """
    rig = headset(ALWAYS + modbus(plc.url) + speed, grammar=SPEEDS, commands=SPEEDS.words).wait_for(
        ready=True
    )
    rig.mouth("speed nine four four", "speed four", "speed fast", "speed four nine four")
    until(lambda: plc.value(5, "register"))
    rig.mouth("stop")
    until(lambda: len(plc.writes(4, "register")) == 3)
    assert [value for _, value in plc.writes(4, "register")] == [0, 494, 0]
    assert plc.value(5, "register") == 65_534
    assert rig.told("refused", "reason") == [
        "RPM 944 is outside 40 to 500",
        "RPM 4 is outside 40 to 500",
        "RPM is not a whole number",
    ]


def test_a_plc_that_is_off_at_the_start_is_a_fault_that_clears(headset, plc):
    plc.kill()
    try:
        rig = headset(ALWAYS + modbus(plc.url) + START)
        rig.wait_for(fault="PLC lost", ready=False, operational=True, healthy=False).mouth("start")
        assert "cannot be reached" in rig.status["problems"][0]
    finally:
        plc.start()
    rig.wait_for(ready=True, healthy=True)
    until(lambda: plc.rises(HEARTBEAT))
    assert (rig.told("fault", "reason"), plc.rises(1)) == (["PLC lost"], [])


def test_a_wrong_address_is_named_and_the_other_coils_still_go_off(headset, plc):
    plc.write_coil(1, True)
    rig = headset(
        ALWAYS + modbus(plc.url) + START + 'commands.yes.coil = { address = 900, action = "pulse" }'
    )
    assert "refuses coil 900: it has no such address" in rig.wait_for(fault="PLC lost").status["problems"][0]
    assert not plc.value(1)


@pytest.mark.parametrize(
    ("end", "faults"),
    [("headset", ["frozen_before_start", "dark"]), ("receiver", ["slowed_before_start", "unplugged"])],
)
def test_faults_leave_no_coil_on_set_none_late_and_stop_the_heartbeat(
    headset, receiver, broker, plc, end, faults
):
    machine = modbus(plc.url, 0.5) + START
    if end == "headset":
        rig = driver = headset(ALWAYS + machine)
    else:
        rig = headset(f'{ALWAYS}mqtt.url = "{broker.url}"')
        driver = receiver(
            f'name = "cabinet"\nreceive.headset = "lathe"\nmqtt.url = "{broker.url}"\n{machine}'
        )
    ordeal = Ordeal(plc, rig, driver, 0.5)
    ordeal.run(faults[0])
    spoilt_at = ordeal.decided[-1]
    driver.wait_for(ready=True, fault=None)
    assert max(plc.rises(SPINDLE)) < spoilt_at
    ordeal.run(faults[1])
    assert (len(ordeal.unsafe), ordeal.beats_while_unsafe()) == (1, [])


def test_a_gateway_that_is_slow_only_to_write_gets_no_coil_late(headset, plc):
    rig = headset(f'{ALWAYS}{START}modbus.url = "{plc.url}"').wait_for(ready=True)
    plc.set(delay=0.4, cached_reads=True)
    rig.mouth("start")
    until(lambda: rig.told("fault"))
    plc.set(delay=0)
    rig.wait_for(ready=True).stop()
    assert plc.rises(1) == []


def test_off_clears_the_coils_of_a_service_that_was_killed(plc, tmp_path):
    owned = PlcMap.of(config_of(ALWAYS + modbus(plc.url) + START))
    with ExitStack() as stack:
        connect(Plc(owned, (), print), tmp_path, print, stack)
        claim = (tmp_path / "plc.json").read_text()
    assert not (tmp_path / "plc.json").exists()
    plc.write_coil(1, True)
    (tmp_path / "plc.json").write_text(claim)
    switch_off(tmp_path)
    assert not plc.value(1)
    (tmp_path / "plc.json").write_text(claim.replace(str(plc.port), str(free_port())))
    with pytest.raises(SettingError, match="coils may still be on"):
        switch_off(tmp_path)


def test_a_dry_run_reaches_no_plc(headset, plc):
    rig = headset(ALWAYS + modbus(plc.url) + START, dry_run=True).wait_for(ready=True)
    rig.mouth("start")
    rig.stop()
    assert (rig.told("coil", "on"), plc.writes(0), plc.writes(1)) == ([True, False], [], [])


def test_a_service_without_a_plc_does_not_load_pymodbus():
    script = "import sys, lipwire.service.launch; sys.exit('pymodbus' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


PLC = modbus("tcp://127.0.0.1")


def register(keys):
    return f"{PLC}commands.start.register = {{ address = 1, {keys} }}"


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        (START, r"commands.start.coil needs a PLC. Add \[modbus\]"),
        ("inputs.guard.coil = 3", "inputs.guard needs a PLC"),
        ('modbus.url = "127.0.0.1:502"', "modbus.url must look like tcp://HOST:PORT"),
        (PLC + START.replace("1", "0"), "heartbeat_coil: coil 0 is used twice"),
        (PLC + START + "inputs.guard.coil = 1", "inputs.guard: coil 1 is used twice"),
        (PLC + START + START.replace("start", "yes"), "coil 1 is used twice"),
        (PLC + START.replace("start", "stop"), "a stop command switches everything off"),
        (PLC + 'commands.start.coil = { address = 1, action = "on" }', "would stay on for ever"),
        (PLC + START.replace("latch", "exempt = true, latch"), "nothing would switch it off"),
        (PLC + START + "interlocks = [{ coils = [1, 2] }]", "no command switches coil 2 on"),
        (PLC + START + 'commands.start.only_while = "gard"\ninputs.guard.pin = 25', 'Did you mean "guard"'),
        (PLC + START + "commands.start.only_while = 1.5", "only_while must be a pin's BCM number"),
        ("inputs.guard = { pin = 25, coil = 1 }", "exactly one of"),
        (register('slot = "rpm"'), "register takes a slot, so it needs min and max"),
        (register('slot = "rpm", min = -1, max = 40000'), "does not fit 16 bits"),
        (register("value = 70000"), "register.value must be less than or equal to 65535"),
        (register("value = 1").replace("start", "stop"), "a stop sets no value"),
        ("commands.start.registers = []", 'Did you mean "register"'),
        ('commands.start.publish.topic = "lamp"', "publish needs a broker"),
        ('commands.start.publish.topic = "lamp/{state}"', "must be one fixed topic"),
        ('commands.start.publish.topic = "lipwire/mill/command"', "belongs to lipwire"),
    ],
)
def test_a_mistake_is_refused_with_its_key(tmp_path, toml, message):
    with pytest.raises(SettingError, match=message):
        check_headset(tomllib.loads(f'model = "m"\n{ALWAYS}{toml}'), tmp_path)
