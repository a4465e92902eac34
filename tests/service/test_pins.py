import sys
import types

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lipwire.errors import SettingError
from lipwire.service.config.schema import Interlock, PinAction
from lipwire.service.gpio.bank import PinBank
from lipwire.service.gpio.header import Header

FORWARD = PinAction(pin=17, action="on", max_seconds=3)
REVERSE = PinAction(pin=27, action="toggle", max_seconds=2)
PULSE = PinAction(pin=22, action="pulse", seconds=1)


class Bench:
    """A bank on a clock that jumps from one deadline to the next."""

    def __init__(self):
        self.now, self.edges = 0.0, []
        self.lines = {pin: types.SimpleNamespace(value=False) for pin in (17, 27, 22)}
        interlocks = [Interlock(pins=[17, 27], dead_seconds=0.5)]
        self.bank = PinBank(self.lines, interlocks, self._record, lambda: self.now)

    def _record(self, notice):
        pin, on = notice.details["pin"], notice.details["on"]
        assert self.lines[pin].value == on
        self.edges.append((self.now, pin, on))

    def at(self, seconds, *actions):
        while (due := self.bank.settle()) <= seconds:
            self.now = due
        self.now = seconds
        self.bank.apply(actions)
        return self


def test_repeats_neither_stack_a_pulse_nor_extend_a_limit():
    edges = Bench().at(1, PULSE, FORWARD).at(1.5, PULSE, FORWARD).at(9).edges
    assert sorted(edges) == [(1, 17, True), (1, 22, True), (2, 22, False), (4, 17, False)]


def test_reverse_waits_out_the_dead_time():
    edges = Bench().at(1, FORWARD).at(2, REVERSE).at(9).edges
    assert edges == [(1, 17, True), (2, 17, False), (2.5, 27, True), (4.5, 27, False)]


def test_the_dead_time_also_runs_from_the_start_of_the_process():
    assert Bench().at(0.25, FORWARD).at(1).edges == [(0.5, 17, True)]


def test_making_safe_cancels_a_pin_that_is_waiting():
    bench = Bench().at(1, FORWARD).at(2, REVERSE)
    bench.bank.make_safe("test")
    assert bench.at(9).edges == [(1, 17, True), (2, 17, False)]


def test_a_latch_stays_until_it_is_switched_off():
    bench = Bench().at(1, PinAction(pin=22, action="on", latch=True)).at(1e6, PinAction(pin=22, action="off"))
    assert bench.edges == [(1, 22, True), (1e6, 22, False)]


def test_one_broken_pin_does_not_keep_the_others_on():
    bench = Bench().at(1, PULSE)
    bench.bank._channels[17].line = object()
    with pytest.raises(AttributeError):
        bench.bank.make_safe("test")
    assert not bench.lines[22].value


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.lists(st.tuples(st.sampled_from([0, 0.25, 0.5, 2]), st.sampled_from([FORWARD, REVERSE, PULSE]))))
def test_no_sequence_breaks_an_interlock_or_a_limit(steps):
    bench = Bench()
    for pause, action in steps:
        bench.at(bench.now + pause, action)
    bench.at(bench.now + 10)
    on_at, off_at = {}, {17: 0, 27: 0}
    for seconds, pin, on in bench.edges:
        if on and (rival := {17: 27, 27: 17}.get(pin)):
            assert rival not in on_at
            assert seconds - off_at[rival] >= 0.5
        if on:
            on_at[pin] = seconds
        else:
            assert seconds - on_at.pop(pin) <= {17: 3, 27: 2, 22: 1}[pin]
            off_at[pin] = seconds
    assert not on_at


def test_without_gpio_the_message_says_how_to_simulate(monkeypatch):
    monkeypatch.setitem(sys.modules, "lgpio", None)
    monkeypatch.delenv("GPIOZERO_PIN_FACTORY", raising=False)
    with pytest.raises(SettingError, match=r"Pin 17 .* --simulate-pins"):
        Header().output(17, active_high=True)
