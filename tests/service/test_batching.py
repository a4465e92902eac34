"""Frames wait for a batch only while nothing depends on them."""

import pytest
from service_rig import config_of

from lipwire.service.headset import longest_batch_seconds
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
