"""The output pins, with their time limits, interlocks and conditions."""

import math
import threading
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from lipwire.service.config.schema import Interlock, PinAction
from lipwire.service.gpio.header import Line
from lipwire.service.notices import Kind, Notice, Tell

# A pin that waits out a dead time is checked this often. If the process pauses for longer than
# MAX_PAUSE_SECONDS meanwhile, a stop may be waiting unread, so the pin stays off.
POLL_SECONDS, MAX_PAUSE_SECONDS = 0.05, 0.25


@dataclass(slots=True)
class _Channel:
    line: Line
    # The pins that must be off first, and for how many seconds.
    rivals: dict[int, float]
    off_since: float
    on_until: float | None = None
    waiting: PinAction | None = None
    only_while: Collection[int] = ()


class PinBank:
    """Thread-safe. `settle` carries out whatever is due, and `run_timers` calls it on time."""

    def __init__(
        self,
        lines: Mapping[int, Line],
        interlocks: Sequence[Interlock],
        tell: Tell,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.clock = clock
        self._tell = tell
        self._change = threading.Condition()
        self._closed = False
        self._settled_at = clock()
        # The process before this one may have had a pin on a moment ago.
        self._channels = {
            pin: _Channel(line, _rivals(pin, interlocks), clock()) for pin, line in lines.items()
        }

    @property
    def pins_on(self) -> list[int]:
        """Pins that are on, or will be once a dead time is over."""
        return [pin for pin, one in self._channels.items() if one.on_until is not None or one.waiting]

    @property
    def pins_energised(self) -> list[int]:
        """Pins that are on now."""
        return [pin for pin, one in self._channels.items() if one.on_until is not None]

    def switching_off(self, actions: Iterable[PinAction]) -> list[PinAction]:
        """Those of `actions` that mean off: a toggle does while its pin is on."""
        pins_on = self.pins_on
        return [
            one for one in actions if one.action == "off" or (one.action == "toggle" and one.pin in pins_on)
        ]

    def apply(self, actions: Sequence[PinAction], only_while: Collection[int] = ()) -> None:
        """The pins that this switches on go off again as soon as none of `only_while` is on."""
        with self._change:
            offs = self.switching_off(actions)
            self.settle()
            for action in actions:
                channel = self._channels[action.pin]
                if action in offs:
                    self._switch_off(action.pin)
                elif action.pin not in self.pins_on:  # a repeat does not extend the time limit
                    for rival in channel.rivals:
                        self._switch_off(rival)
                    channel.waiting, channel.only_while = action, only_while
            self.settle()
            self._change.notify()

    def apply_offs(self, actions: Iterable[PinAction]) -> None:
        """Carries out only those of `actions` that mean off."""
        with self._change:
            self.apply(self.switching_off(actions))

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
        """Returns when it must be called next."""
        with self._change:
            now = self.clock()
            was_paused, self._settled_at = now - self._settled_at > MAX_PAUSE_SECONDS, now
            for pin, channel in self._channels.items():
                if channel.waiting and was_paused:
                    channel.waiting = None
                    self._tell(Notice(Kind.REFUSED, {"pin": pin, "reason": "late"}))
                elif channel.on_until is not None and now >= channel.on_until:
                    self._switch_off(pin)
            while unmet := [pin for pin in self.pins_on if not self._condition_holds(pin)]:
                self._switch_off(unmet[0])
            return min((self._advance(pin, now) for pin in self._channels), default=math.inf)

    def run_timers(self) -> None:
        """Runs until `close`."""
        with self._change:
            while not self._closed:
                self._change.wait(min(self.settle() - self.clock(), threading.TIMEOUT_MAX))

    def close(self) -> None:
        with self._change:
            self._closed = True
            self._change.notify()
            self.all_off()

    def _condition_holds(self, pin: int) -> bool:
        """A pin that its own condition lists keeps itself on."""
        needed = self._channels[pin].only_while
        return not needed or pin in needed or any(other in needed for other in self.pins_energised)

    def _advance(self, pin: int, now: float) -> float:
        """Switches a waiting pin on if its dead time is over. Returns when the pin is next due."""
        channel = self._channels[pin]
        if channel.waiting:
            clear_at = max((self._clear_at(*rival) for rival in channel.rivals.items()), default=now)
            if now < clear_at:
                return min(clear_at, now + POLL_SECONDS)
            channel.on_until = now + (channel.waiting.on_seconds or math.inf)
            channel.waiting = None
            channel.line.value = True
            self._tell(Notice(Kind.PIN, {"pin": pin, "on": True}))
        return math.inf if channel.on_until is None else channel.on_until

    def _clear_at(self, rival: int, dead_seconds: float) -> float:
        return self._channels[rival].off_since + dead_seconds

    def _switch_off(self, pin: int) -> None:
        channel = self._channels[pin]
        channel.waiting = None
        channel.line.value = False
        if channel.on_until is not None:
            channel.on_until, channel.off_since = None, self.clock()
            self._tell(Notice(Kind.PIN, {"pin": pin, "on": False}))


def _rivals(pin: int, interlocks: Sequence[Interlock]) -> dict[int, float]:
    longest_last = sorted(interlocks, key=lambda interlock: interlock.dead_seconds)
    return {
        rival: interlock.dead_seconds
        for interlock in longest_last
        for rival in interlock.pins
        if pin in interlock.pins and rival != pin
    }
