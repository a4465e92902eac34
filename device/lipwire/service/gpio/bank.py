"""The output pins, with their time limits and interlocks."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from lipwire.service.config.schema import Interlock, PinAction
from lipwire.service.gpio.header import Line
from lipwire.service.notices import Kind, Notice, Tell


@dataclass(slots=True)
class _Channel:
    line: Line
    # The pins that must be off first, and for how many seconds.
    rivals: dict[int, float]
    off_since: float
    on_until: float | None = None
    waiting: PinAction | None = None


class PinBank:
    """Thread-safe. `settle` carries out whatever has fallen due, and `run_timers` calls it on time."""

    def __init__(
        self,
        lines: Mapping[int, Line],
        interlocks: Sequence[Interlock],
        tell: Tell,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._tell = tell
        self._clock = clock
        self._change = threading.Condition()
        self._closed = False
        # The process before this one may have had a pin on a moment ago.
        self._channels = {
            pin: _Channel(line, _rivals(pin, interlocks), clock()) for pin, line in lines.items()
        }

    @property
    def pins_on(self) -> list[int]:
        """Pins that are on, or will be once a dead time is over."""
        return [pin for pin, one in self._channels.items() if one.on_until is not None or one.waiting]

    def apply(self, actions: Iterable[PinAction]) -> None:
        with self._change:
            for action in actions:
                channel = self._channels[action.pin]
                is_on = action.pin in self.pins_on
                if action.action == "off" or (action.action == "toggle" and is_on):
                    self._switch_off(action.pin)
                elif not is_on:  # a repeat never buys more time
                    for rival in channel.rivals:
                        self._switch_off(rival)
                    channel.waiting = action
            self.settle()
            self._change.notify()

    def all_off(self) -> None:
        """Tries every pin, and then raises the first failure."""
        failures = []
        with self._change:
            for pin in self._channels:
                try:
                    self._switch_off(pin)
                except Exception as error:
                    failures.append(error)
        if failures:
            raise failures[0]

    def settle(self) -> float:
        """Returns when something next falls due."""
        with self._change:
            return min((self._settle(pin) for pin in self._channels), default=math.inf)

    def run_timers(self) -> None:
        """Runs until `close`."""
        with self._change:
            while not self._closed:
                self._change.wait(min(self.settle() - self._clock(), threading.TIMEOUT_MAX))

    def close(self) -> None:
        with self._change:
            self._closed = True
            self._change.notify()
            self.all_off()

    def _settle(self, pin: int) -> float:
        channel, now = self._channels[pin], self._clock()
        if channel.waiting:
            clear_at = max((self._clear_at(*rival) for rival in channel.rivals.items()), default=now)
            if now < clear_at:
                return clear_at
            channel.on_until = now + (channel.waiting.on_seconds or math.inf)
            channel.waiting = None
            channel.line.value = True
            self._tell(Notice(Kind.PIN, {"pin": pin, "on": True}))
        elif channel.on_until is not None and now >= channel.on_until:
            self._switch_off(pin)
        return math.inf if channel.on_until is None else channel.on_until

    def _clear_at(self, rival: int, dead_seconds: float) -> float:
        return self._channels[rival].off_since + dead_seconds

    def _switch_off(self, pin: int) -> None:
        channel = self._channels[pin]
        channel.waiting = None
        channel.line.value = False
        if channel.on_until is not None:
            channel.on_until, channel.off_since = None, self._clock()
            self._tell(Notice(Kind.PIN, {"pin": pin, "on": False}))


def _rivals(pin: int, interlocks: Sequence[Interlock]) -> dict[int, float]:
    longest_last = sorted(interlocks, key=lambda interlock: interlock.dead_seconds)
    return {
        rival: interlock.dead_seconds
        for interlock in longest_last
        for rival in interlock.pins
        if pin in interlock.pins and rival != pin
    }
