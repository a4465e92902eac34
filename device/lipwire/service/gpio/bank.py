"""The pins and coils that commands switch, with their time limits, interlocks and conditions."""

import math
import threading
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from lipwire.service.config.schema import Action, Interlock, unmet
from lipwire.service.config.values import OutputId, is_input
from lipwire.service.gpio.header import Line
from lipwire.service.notices import Kind, Notice, Tell

# An output that waits out a dead time, or depends on an input, is checked this often. If the process pauses
# for longer than MAX_PAUSE_SECONDS during a dead time, a stop may be waiting unread, so the output stays off.
POLL_SECONDS, MAX_PAUSE_SECONDS = 0.02, 0.25


@dataclass(slots=True)
class _Channel:
    line: Line
    # The outputs that must be off first, and for how many seconds.
    rivals: dict[OutputId, float]
    off_since: float
    on_until: float | None = None
    waiting: Action | None = None
    # Of the command that switched it on.
    only_while: Collection[OutputId] = ()
    exempt: bool = False
    cause: str = ""


class PinBank:
    """Thread-safe. `settle` carries out whatever is due, and `run_timers` calls it on time.

    A coil counts as a pin here. It does not go off at once, so `confirmed_off_at` says when it did.
    Each change is told with its `cause`.
    """

    def __init__(
        self,
        lines: Mapping[OutputId, Line],
        interlocks: Sequence[Interlock],
        tell: Tell,
        clock: Callable[[], float] = time.monotonic,
        *,
        inputs: Mapping[str, Callable[[], bool]] | None = None,
        confirmed_off_at: Callable[[OutputId], float] = lambda _: -math.inf,
    ) -> None:
        self.clock = clock
        self._tell, self._inputs, self._confirmed_off_at = tell, inputs or {}, confirmed_off_at
        self._change = threading.Condition()
        self._closed = False
        self._settled_at = clock()
        # The process before this one may have had a pin on a moment ago.
        self._channels = {
            pin: _Channel(line, _rivals(pin, interlocks), clock()) for pin, line in lines.items()
        }

    @property
    def pins_on(self) -> list[OutputId]:
        """Those that are on, or will be once a dead time is over."""
        return [pin for pin, one in self._channels.items() if one.on_until is not None or one.waiting]

    @property
    def stoppable(self) -> list[OutputId]:
        """Those of `pins_on` that a stop would switch off."""
        return [pin for pin in self.pins_on if not self._channels[pin].exempt]

    @property
    def inputs(self) -> dict[str, bool]:
        return {name: read() for name, read in self._inputs.items()}

    def unmet(self, only_while: Collection[OutputId], besides: Iterable[OutputId] = ()) -> str | None:
        """Why the conditions do not hold now, if the outputs `besides` count as on."""
        if not only_while:
            return None
        energised = [pin for pin, one in self._channels.items() if one.on_until is not None]
        inputs = [name for name, read in self._inputs.items() if name in only_while and read()]
        return unmet(only_while, [*energised, *inputs, *besides])

    def switching_off(self, actions: Iterable[Action]) -> list[Action]:
        """Those of `actions` that mean off: a toggle does while its pin is on."""
        pins_on = self.pins_on
        return [
            one
            for one in actions
            if one.action == "off" or (one.action == "toggle" and one.output in pins_on)
        ]

    def apply(
        self, actions: Sequence[Action], only_while: Collection[OutputId] = (), cause: str = "command"
    ) -> None:
        """The pins that this switches on go off again as soon as `only_while` ends."""
        with self._change:
            offs = self.switching_off(actions)
            self.settle()
            for action in actions:
                channel = self._channels[action.output]
                if action in offs:
                    self._switch_off(action.output, cause)
                elif action.output not in self.pins_on:  # a repeat does not extend the time limit
                    for rival in channel.rivals:
                        self._switch_off(rival, f"interlock with {cause}")
                    channel.waiting, channel.only_while = action, only_while
                    channel.exempt, channel.cause = action.exempt, cause
            self.settle()
            self._change.notify()

    def apply_offs(self, actions: Iterable[Action], cause: str) -> None:
        """Carries out only those of `actions` that mean off."""
        with self._change:
            self.apply(self.switching_off(actions), cause=cause)

    def switch_off(self, pins: Iterable[OutputId], cause: str) -> None:
        """Tries every one of `pins`, and then raises the first failure."""
        failures = []
        with self._change:
            for pin in pins:
                try:
                    self._switch_off(pin, cause)
                except Exception as error:
                    failures.append(error)
            if failures:
                raise failures[0]
            self._enforce_conditions()

    def make_safe(self, cause: str) -> None:
        """An exempt pin stays on, unless it is still waiting to come on."""
        with self._change:
            pins = [pin for pin, one in self._channels.items() if not one.exempt or one.on_until is None]
            self.switch_off(pins, cause)

    def settle(self) -> float:
        """Returns when it must be called next."""
        with self._change:
            now = self.clock()
            was_paused, self._settled_at = now - self._settled_at > MAX_PAUSE_SECONDS, now
            for pin, channel in self._channels.items():
                if channel.waiting and was_paused:
                    channel.waiting = None
                    self._tell(Notice(Kind.REFUSED, {**_named(pin), "reason": "late"}))
                elif channel.on_until is not None and now >= channel.on_until:
                    self._switch_off(pin, "time limit")
            self._enforce_conditions()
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
            self.switch_off(self._channels, "shut down")

    def _enforce_conditions(self) -> None:
        for pin in self.pins_on:
            # A pin that its own condition lists keeps itself on.
            if reason := self.unmet(self._channels[pin].only_while, [pin]):
                self._switch_off(pin, reason)
                return self._enforce_conditions()
        return None

    def _advance(self, pin: OutputId, now: float) -> float:
        """Switches a waiting pin on if its dead time is over. Returns when the pin is next due."""
        channel = self._channels[pin]
        if channel.waiting:
            clear_at = max((self._clear_at(*rival) for rival in channel.rivals.items()), default=now)
            if now < clear_at:
                return min(clear_at, now + POLL_SECONDS)
            channel.on_until = now + (channel.waiting.on_seconds or math.inf)
            channel.waiting = None
            channel.line.value = True
            self._tell_change(pin, channel.cause, on=True)
        if channel.on_until is None:
            return math.inf
        return min(
            channel.on_until, now + POLL_SECONDS if any(map(is_input, channel.only_while)) else math.inf
        )

    def _clear_at(self, rival: OutputId, dead_seconds: float) -> float:
        return max(self._channels[rival].off_since, self._confirmed_off_at(rival)) + dead_seconds

    def _switch_off(self, pin: OutputId, cause: str) -> None:
        channel = self._channels[pin]
        channel.waiting = None
        channel.line.value = False
        if channel.on_until is not None:
            channel.on_until, channel.off_since = None, self.clock()
            self._tell_change(pin, cause, on=False)

    def _tell_change(self, pin: OutputId, cause: str, *, on: bool) -> None:
        kind = Kind.PIN if isinstance(pin, int) else Kind.COIL
        self._tell(Notice(kind, {**_named(pin), "on": on, "cause": cause}))


def _named(pin: OutputId) -> dict[str, int]:
    return {"pin": pin} if isinstance(pin, int) else {"coil": int(pin.split()[1])}


def _rivals(pin: OutputId, interlocks: Sequence[Interlock]) -> dict[OutputId, float]:
    longest_last = sorted(interlocks, key=lambda interlock: interlock.dead_seconds)
    return {
        rival: interlock.dead_seconds
        for interlock in longest_last
        for rival in interlock.outputs
        if pin in interlock.outputs and rival != pin
    }
