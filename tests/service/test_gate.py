import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from service_rig import COMMANDS, config_of, gate_of

from lipwire.events import Command, Reason, Rejection

WAKE = 'gate.wake = "Listen"\ncommands.stop.stop = true\n'
ALWAYS = 'gate.mode = "always"\ncommands.stop.stop = true\n'
BUTTON = 'gate = { mode = "button", button = { pin = 23 } }\n'
CONFIRM = 'commands.start.confirm = "yes"\n'


class Driver:
    def __init__(self, toml):
        self.notices = []
        self.gate, self._advance = gate_of(config_of(toml), self.notices.append)

    def at(self, seconds, name=None, *, button=False, permit=True):
        self._advance(seconds, button=button, permit=permit)
        passed = name and self.gate.admit(Command(name, seconds - 0.8, seconds - 0.2, seconds, 0.9))
        return passed and passed.command


def passed(toml, *script):
    driver = Driver(toml)
    return [(seconds, out) for seconds, name in script if (out := driver.at(seconds, name))]


def test_a_command_counts_only_just_after_the_wake_command():
    script = (1, "start"), (2, "listen"), (3, "faster"), (6.9, "start"), (7.1, "faster")
    assert passed(WAKE, *script) == [(3, "faster"), (6.9, "start")]


def test_stop_passes_a_closed_gate_and_closes_an_open_one():
    script = (1, "stop"), (2, "listen"), (3, "stop"), (4, "start")
    assert passed(WAKE, *script) == [(1, "stop"), (3, "stop")]


def test_a_confirmed_command_passes_once_even_as_the_gate_closes():
    script = (1, "listen"), (5.5, "start"), (7, "yes"), (8, "yes")
    assert passed(WAKE + CONFIRM, *script) == [(7, "start")]


def test_confirmation_is_cancelled_by_time_by_another_command_and_by_stop():
    assert passed(ALWAYS + CONFIRM, (1, "start"), (6.1, "yes")) == []
    assert passed(ALWAYS + CONFIRM, (1, "start"), (2, "faster"), (3, "yes")) == [(2, "faster")]
    assert passed(ALWAYS + CONFIRM, (1, "start"), (2, "stop"), (3, "yes")) == [(2, "stop")]


def test_contexts_limit_what_is_live_and_stop_returns_to_the_first():
    toml = ALWAYS + 'commands.start.enter = "running"\ncommands.faster.contexts = "Running"'
    script = (1, "faster"), (2, "start"), (3, "faster"), (4, "stop"), (5, "faster")
    assert passed(toml, *script) == [(2, "start"), (3, "faster"), (4, "stop")]


def test_a_quick_repeat_cannot_undo_a_toggle_but_other_repeats_count():
    toml = ALWAYS + 'commands.start.gpio = { pin = 17, action = "toggle", latch = true }'
    assert passed(toml, (1, "start"), (2, "start"), (3.5, "start")) == [(1, "start"), (3.5, "start")]
    assert passed(toml, (1, "faster"), (2, "faster")) == [(1, "faster"), (2, "faster")]


def test_a_communication_aid_stays_awake_and_its_call_for_help_needs_no_waking():
    toml = 'gate = { wake = "listen", sleep = "stop", stay_awake = true }\ncommands.start.urgent = true'
    script = (1, "start"), (2, "yes"), (3, "listen"), (9000, "yes"), (9001, "stop"), (9002, "yes")
    assert passed(toml, *script) == [(1, "start"), (9000, "yes")]


def test_the_button_must_be_held_during_the_word_not_when_it_is_recognised():
    driver = Driver(BUTTON)
    driver.at(1.0, button=True)
    driver.at(1.8, button=True)
    assert driver.at(2.0, "start") == "start"
    assert driver.at(4.0, "start") is None
    assert driver.at(6.0, "start", button=True) is None


def test_a_permit_is_needed_both_to_ask_and_to_confirm_but_not_to_stop():
    driver = Driver(ALWAYS + CONFIRM)
    assert driver.at(1, "faster", permit=False) is None
    driver.at(2, "start")
    assert driver.at(3, "yes", permit=False) is None
    assert driver.at(4, "stop", permit=False) == "stop"


def test_a_rejection_sounds_only_while_the_gate_is_open():
    driver = Driver(WAKE)
    rejection = Rejection(Command("start", 0, 1, 1, 0.2), Reason.UNSURE)
    driver.gate.reject(rejection)
    driver.at(2, "listen")
    driver.gate.reject(rejection)
    assert [notice.kind for notice in driver.notices] == ["ignored", "awake", "refused"]


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.lists(st.tuples(st.sampled_from([0.5, 1, 3, 6]), st.sampled_from(COMMANDS)), max_size=14))
def test_whatever_is_mouthed_start_needs_wake_then_start_then_yes(steps):
    driver, now, history = Driver(WAKE + CONFIRM), 0, []
    for pause, name in steps:
        now += pause
        out = driver.at(now, name)
        assert (out == "stop") == (name == "stop")
        if out == "start":
            asked_at, asked = history[-1]
            assert (asked, name) == ("start", "yes")
            assert now - asked_at <= 5
            steering = [(at, word) for at, word in history if word in ("listen", "stop")]
            assert steering[-1][1] == "listen"
            assert asked_at - steering[-1][0] <= 5
        history.append((now, name))


@pytest.mark.parametrize(
    ("mode", "passes"), [("both", [False, False, False, True]), ("either", [False, True, True, True])]
)
def test_a_wake_phrase_and_a_button_combine(mode, passes):
    def passes_when(awake, button):
        driver = Driver(WAKE + f'gate.mode = "{mode}"\ngate.button.pin = 23')
        driver.at(1, "listen" if awake else None, button=button)
        return bool(driver.at(3, "start", button=button))

    assert [passes_when(awake, button) for awake in (False, True) for button in (False, True)] == passes
