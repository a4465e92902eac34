"""Decides which recognised commands count. It does no I/O, and its clock is the stream's."""

import math
from collections.abc import Callable, Collection

from lipwire.events import Command, Rejection
from lipwire.names import name_key
from lipwire.service.bindings import Binding, Bindings
from lipwire.service.config.schema import HeadsetCommand, HeadsetConfig
from lipwire.service.notices import Kind, Notice, Tell

UNLISTED = HeadsetCommand()


class Gate:
    def __init__(self, config: HeadsetConfig, tell: Tell) -> None:
        self._settings = config.gate
        self._bindings = Bindings(config.commands)
        self._tell = tell
        self._now = -math.inf
        self._permitted = False
        self._pins_on: Collection[int] = ()
        self.reset()

    def reset(self) -> None:
        """Close the gate, forget what is pending and return to the first context."""
        self.context = self._settings.context
        self.pending: Command | None = None
        self._awake_until: float | None = None
        self._held = False
        self._pressed_at = self._released_at = math.inf
        self._locked_until: dict[str, float] = {}

    @property
    def is_open(self) -> bool:
        return self._settings.mode == "always" or self._held or self._awake_until is not None

    def rule(self, command: Command) -> HeadsetCommand:
        return self.binding(command).rule

    def binding(self, command: Command) -> Binding[HeadsetCommand]:
        """A command without a table goes by its own name."""
        found = self._bindings.find(command.command, command.slots)
        return found or Binding(name_key(command.command), UNLISTED)

    def advance(self, seconds: float, *, button: bool, permit: bool, pins_on: Collection[int] = ()) -> None:
        """Call for every frame, before `admit`."""
        self._now, self._permitted, self._pins_on = seconds, permit, pins_on
        if button:
            if not self._held:
                self._pressed_at = seconds
                self._tell(Notice(Kind.AWAKE))
            self._released_at = seconds
        self._held = button
        if self.pending and seconds > self.pending.emitted + self._settings.confirm_seconds:
            self._cancel_pending()
        if self._awake_until is not None and seconds > self._awake_until and not self.pending:
            self._sleep()

    def admit(self, command: Command) -> Command | None:
        """The command to carry out now: this one, the one that it confirms, or none."""
        rule = self.rule(command)
        if rule.stop:
            self.reset()
            return command
        if self.pending and self._is(command, self.rule(self.pending).confirm) and self._may_confirm(command):
            confirmed, self.pending = self.pending, None
            return self._unless_refused(confirmed, self._pass)
        self._cancel_pending()
        if self._settings.mode == "wake" and self._steer(command):
            return None
        if not (rule.urgent or self._was_open_for(command)):
            self._turn_down(Kind.IGNORED, command, "gate closed")
            return None
        return self._unless_refused(command, self._pass if rule.confirm is None else self._hold)

    def note(self, rejection: Rejection) -> None:
        """Tell the wearer of a rejection, unless the gate was closed: conversation must not beep."""
        awaited = self.pending is not None or self._was_open_for(rejection.nearest)
        self._turn_down(Kind.REFUSED if awaited else Kind.IGNORED, rejection.nearest, rejection.reason)

    def _steer(self, command: Command) -> bool:
        if self._is(command, self._settings.wake):
            self._awake_until = (
                math.inf if self._settings.stay_awake else self._now + self._settings.open_seconds
            )
            self._tell(Notice(Kind.AWAKE))
        elif self._is(command, self._settings.sleep) and self.is_open:
            self._sleep()
        else:
            return False
        return True

    def _sleep(self) -> None:
        self._awake_until = None
        self._tell(Notice(Kind.ASLEEP))

    def _was_open_for(self, command: Command) -> bool:
        if self._settings.mode == "button":
            # People let go as the word ends, which is before it is recognised.
            return self._pressed_at <= (command.start + command.end) / 2 <= self._released_at
        if self._settings.mode == "wake":
            return self._awake_until is not None and self._now <= self._awake_until
        return True

    def _may_confirm(self, command: Command) -> bool:
        assert self.pending
        return (
            self._settings.mode != "button" or self.rule(self.pending).urgent or self._was_open_for(command)
        )

    def _unless_refused(self, command: Command, then: Callable[[Command], Command | None]) -> Command | None:
        contexts = self.rule(command).contexts
        if not self._permitted:
            reason = "no permit"
        elif contexts and name_key(self.context) not in map(name_key, contexts):
            reason = "wrong context"
        elif self._now < self._locked_until.get(self.binding(command).key, -math.inf):
            reason = "locked out"
        elif unmet := self.rule(command).unmet(self._pins_on):
            reason = unmet
        else:
            return then(command)
        self._turn_down(Kind.REFUSED, command, reason)
        return None

    def _hold(self, command: Command) -> None:
        self.pending = command
        self._tell(Notice(Kind.CONFIRM, {"heard": command.command, "with": self.rule(command).confirm}))

    def _pass(self, command: Command) -> Command:
        rule = self.rule(command)
        self._locked_until[self.binding(command).key] = self._now + rule.locked_for_seconds
        self.context = rule.enter or self.context
        return command

    def _cancel_pending(self) -> None:
        if self.pending:
            self._turn_down(Kind.REFUSED, self.pending, "not confirmed")
            self.pending = None

    def _turn_down(self, kind: Kind, command: Command, reason: str) -> None:
        self._tell(Notice(kind, {"heard": command.command, "reason": reason}))

    def _is(self, command: Command, name: str | None) -> bool:
        return name is not None and self.binding(command).key == name_key(name)
