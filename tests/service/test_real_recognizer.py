"""The controller with the real recogniser and the synthetic mouth, on the stream's clock."""

from dataclasses import replace

import numpy as np
import pytest
from service_rig import config_of

from lipwire.service.plan import make_recognizer
from lipwire.service.simulation import SimulatedHeadset
from lipwire_host.synthetic import FPS, talk

LATHE = config_of("""
gate.mode = "always"
commands.start = { confirm = "yes", gpio = { pin = 17, action = "on", latch = true } }
commands.stop.stop = true
""")
FLAWS = {
    "dark": lambda frame, _: [replace(frame, luma=np.zeros_like(frame.luma))],
    "bright": lambda frame, _: [replace(frame, luma=np.full_like(frame.luma, 255))],
    "frozen": lambda frame, good: [replace(frame, luma=good.luma)],
    "lost": lambda *_: [],
}


@pytest.fixture(scope="module")
def play(model):
    recognizer = make_recognizer(LATHE, model)

    def played(frames):
        headset = SimulatedHeadset(LATHE, recognizer)
        for frame in frames:
            headset.see(frame)
        return headset

    return played


def flawed(frames, kind, first, count):
    middle = [new for old in frames[first : first + count] for new in FLAWS[kind](old, frames[first - 1])]
    return [*frames[:first], *middle, *frames[first + count :]]


def frames_of(label):
    return range(round(FPS * label.start), round(FPS * label.end))


def told(headset, kind, key):
    return [notice.details[key] for _, notice in headset.notices if notice.kind == kind]


@pytest.fixture(scope="module")
def start_and_stop():
    return talk(["start", "yes", "stop", ""], seed=60)


@pytest.mark.parametrize("kind", FLAWS)
def test_the_pin_is_off_within_a_second_of_a_flawed_stop(play, start_and_stop, kind):
    frames, (*_, stop) = start_and_stop
    frames = [frame for frame in frames if frame.seconds <= stop.end + 1]
    chance = np.random.default_rng(0)
    for count in (1, 3, 5, 8, 12, 15):
        headset = play(flawed(frames, kind, chance.choice(frames_of(stop)), count))
        assert told(headset, "pin", "on") == [True, False], count
        assert "stop" in told(headset, "command", "command") or told(headset, "fault", "reason")


def test_a_lost_frame_that_hides_nothing_leaves_the_machine_running(play):
    frames, (*_, faster) = talk(["start", "yes", "faster", ""], seed=61)
    for first in (*frames_of(faster)[::6], len(frames) - 20):
        assert play(flawed(frames, "lost", first, 1)).bank.pins_on == [17]


@pytest.mark.parametrize(("lost", "pins_on"), [(1, [17]), (3, [])])
def test_one_lost_frame_in_a_clear_word_does_not_halt_even_if_a_stop_fits_it(
    play, monkeypatch, lost, pins_on
):
    for name in ("FLAW_SLACK", "MOST_SLACK"):  # so that any word fits
        monkeypatch.setattr(f"lipwire.decoding.stop_guard.{name}", 10**6)
    frames, (*_, faster) = talk(["start", "yes", "faster", ""], seed=61)
    middle = frames_of(faster)[len(frames_of(faster)) // 2]
    assert play(flawed(frames, "lost", middle, lost)).bank.pins_on == pins_on


def test_a_pause_does_not_cancel_a_confirmation(play):
    assert play(talk(["start", "", "", "yes", ""], seed=63)[0]).bank.pins_on == [17]


def test_an_unknown_word_cancels_a_confirmation_and_a_lone_yes_is_no_command(play):
    headset = play(talk(["start", "banana", "yes", ""], seed=62)[0])
    assert told(headset, "confirm", "heard") == ["start"]
    assert told(headset, "refused", "reason")[-2:] == ["not confirmed", "nothing to confirm"]
    assert (headset.commands, told(headset, "pin", "on")) == ([], [])
