"""Frames wait for a batch only while nothing depends on them."""

from unittest.mock import Mock

import pytest
from service_rig import config_of

from lipwire.events import Command
from lipwire.service.gpio.bank import PinBank
from lipwire.service.headset import longest_batch_seconds
from lipwire.service.outputs.group import OutputGroup
from lipwire.service.plan import make_recognizer
from lipwire.service.simulation import SimulatedHeadset
from lipwire_host.synthetic import talk

LATHE = config_of("""
gate.mode = "always"
commands.start = { confirm = "yes", gpio = { pin = 17, action = "on", latch = true } }
commands.stop.stop = true
""")


@pytest.mark.parametrize(
    ("toml", "seconds"),
    [
        ("", 0.2),
        ("camera.max_delay_seconds = 0.2", 0.1),
        ("feedback.led.pin = 5", 0.05),
        ("gate.permit.pin = 5", 0),
        ("inputs.guard.pin = 5", 0),
    ],
)
def test_a_batch_is_short_where_the_main_loop_has_other_work(toml, seconds):
    assert longest_batch_seconds(config_of(f'gate.mode = "always"\n{toml}')) == seconds


def test_no_frame_waits_while_a_pin_is_on_or_a_confirmation_is_awaited(model):
    headset, slacks = SimulatedHeadset(LATHE, make_recognizer(LATHE, model)), {}
    for frame in talk(["start", "yes", "", "stop", ""], seed=60)[0]:
        headset.see(frame)
        state = "on" if headset.bank.pins_on else "asking" if headset.controller.gate.awaits_wearer else "off"
        slacks[state] = max(slacks.get(state, 0), headset.controller.slack_seconds)
    assert slacks["on"] == slacks["asking"] == 0
    assert slacks["off"] >= 0.1


@pytest.mark.parametrize(
    ("wiring", "is_machine"),
    [
        ({"others": [Mock()]}, True),
        ({"plc": Mock()}, True),
        ({"publisher": Mock(receivers={"lathe": []})}, True),
        ({"publisher": Mock(receivers={})}, False),
    ],
)
def test_a_plugin_a_plc_or_a_receiver_counts_as_a_machine_until_it_is_made_safe(wiring, is_machine):
    outputs = OutputGroup(PinBank({}, [], Mock()), Mock(), has_remote=True, **wiring)
    assert not outputs.may_move_machine
    outputs.carry_out(
        Command("faster", 0, 1, 1, 0.9), Mock(rule=LATHE.commands["start"].model_copy(update={"gpio": ()}))
    )
    assert outputs.may_move_machine == is_machine
    outputs.make_safe("a test")
    assert not outputs.may_move_machine
