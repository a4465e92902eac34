"""Decides which recognised commands count. It does no I/O, and its clock is the stream's."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace

from lipwire.events import Command, Reason, Rejection
from lipwire.names import name_key
from lipwire.service.admission import Admission
from lipwire.service.bindings import Binding, Bindings
from lipwire.service.config.schema import CommandRule, HeadsetCommand, HeadsetConfig
from lipwire.service.dialogue import Dialogue
from lipwire.service.notices import Kind, Notice, Tell

UNLISTED = HeadsetCommand()
# The rule of a command that is a stop only in a receiver's file.
RECEIVER_STOP = HeadsetCommand(stop=True)
NO_SPEECH = "it cannot be read back: no sound"
OBJECTION_LEAD_SECONDS = 0.3  # the mouth is seen to talk up to this long before a sentence's first word


class Gate:
    def __init__(
        self, config: HeadsetConfig, admission: Admission, tell: Tell, dialogue: Dialogue | None = None
    ) -> None:
        self._settings, self._dialogue = config.gate, dialogue
        self._objection_seconds = config.feedback.read_back_seconds
        self._bindings = Bindings(config.commands)
        self._confirmations = {name_key(rule.confirm) for rule in config.commands.values() if rule.confirm}
        # One whose table gives it work of its own is an ordinary command too.
        self._confirmations -= {
            name_key(name)
            for name, rule in config.commands.items()
            if rule.model_dump(exclude_defaults=True).keys() - {"slots", "sensitivity"}
        }
        self._receiver_stops: list[Bindings[CommandRule]] = []
        self._admission, self._tell = admission, tell
        self._now = self._wake_cut_at = self._barred_until = self._objected_at = -math.inf
        self.reset()

    def reset(self) -> None:
        """Close the gate, forget what is pending and return to the first context."""
        self.context = self._settings.context
        self.pending: Command | None = None
        self._pending_since = -math.inf  # when the wearer had heard all of its prompt
        self._awake_until: float | None = None
        self._stays_awake = self._is_spoken = False
        if self._dialogue:
            self._dialogue.end()
        self._held, self._was_reset = False, True
        self._pressed_at = self._released_at = math.inf

    def set_receiver_stops(self, by_receiver: Iterable[Mapping[str, CommandRule]]) -> None:
        self._receiver_stops = [Bindings(tables) for tables in by_receiver]

    @property
    def is_open(self) -> bool:
        return self._opens(awake=self._awake_until is not None, pressed=self._held)

    @property
    def awaits_wearer(self) -> bool:
        return self.pending is not None or bool(self._dialogue and self._dialogue.listener.question)

    @property
    def is_read_back_over(self) -> bool:
        """Whether a command has been read back, and the wearer has had the time to object."""
        return self._is_reading_back and self._now >= self._pending_since + self._objection_seconds

    def rule(self, command: Command) -> HeadsetCommand:
        return self.binding(command).rule

    def binding(self, command: Command) -> Binding[HeadsetCommand]:
        """A command without a table goes by its own name."""
        found = self._bindings.find(command.command, command.slots)
        found = found or Binding(name_key(command.command), UNLISTED)
        declared = any(stops.find(command.command, command.slots) for stops in self._receiver_stops)
        return Binding(found.key, RECEIVER_STOP) if declared and not found.rule.stop else found

    def advance(self, seconds: float, *, button: bool) -> None:
        """Call for every frame, before `admit`."""
        if self._stays_awake and self._awake_until is not None and self._awake_until >= self._now:
            self._awake_until = max(self._awake_until, seconds)
        self._now = seconds
        if self._was_reset or not self._admission.permitted:
            self._barred_until, self._was_reset = seconds, False
        if self._dialogue:
            self._follow(self._dialogue)
        if button:
            if not self._held:
                self._pressed_at = seconds
                self._tell(Notice(Kind.AWAKE))
            self._released_at = seconds
        self._held = button
        if (
            not self._is_reading_back
            and self.pending
            and seconds > self._pending_since + self._settings.confirm_seconds
        ):
            self.cancel_pending()
        if self._awake_until is not None and seconds > self._awake_until and not self.pending:
            self._sleep()

    def admit(self, command: Command, *, late: bool = False) -> Command | None:
        """The command to carry out now: this one, the one that it confirms, or none.

        A `late` command opens no gate and asks for no confirmation. The caller may only switch off for it.
        """
        rule = self.rule(command)
        if rule.stop:
            self.reset()
            return command
        if self.pending and self.pending.end < command.follows_from:
            self.cancel_pending()
        if self.pending and self._is(command, self.rule(self.pending).confirm) and self._may_confirm(command):
            if self._is_spoken and command.end < self._pending_since:
                self.cancel_pending("interrupted")  # the wearer has not heard all of it
                return None
            return self._pass_pending(late)
        self.cancel_pending()
        by_wake = self._settings.has_wake
        wakes = by_wake and self._is(command, self._settings.wake)
        if by_wake and self._is(command, self._settings.sleep) and self._awake_until is not None:
            self._sleep()
        elif not (wakes or rule.urgent or self._was_open_for(command)):
            self._turn_down(Kind.REFUSED if command.answered else Kind.IGNORED, command, "gate closed")
        elif self.binding(command).key in self._confirmations:
            self._turn_down(Kind.REFUSED, command, "nothing to confirm")
        elif late and (wakes or rule.confirm):
            self._turn_down(Kind.REFUSED, command, "late")
        elif wakes:
            self._wake()
        elif not self._refuses(command):
            return self._pass_or_hold(command, late)
        return None

    def release(self, *, late: bool = False) -> Command | None:
        """Call when `is_read_back_over`. Like `admit`, it gives the command to carry out now."""
        command = self._pass_pending(late)
        return command and replace(command, emitted=self._now)

    def reject(self, rejection: Rejection) -> None:
        """At a closed gate only a rejected stop is sounded, so that conversation makes few tones."""
        nearest = rejection.nearest
        if rejection.reason is Reason.AMONG_WORDS and self._is(nearest, self._settings.wake):
            self._wake_cut_at = nearest.emitted
        was_open = self._was_open_for(nearest)
        if self._dialogue and rejection.question and was_open:
            self.cancel_pending()
            if self._dialogue.ask(rejection.question):
                self._stays_awake = True
                return
        sounded = self.pending or nearest.answered or self.rule(nearest).stop or was_open
        self._turn_down(Kind.REFUSED if sounded else Kind.IGNORED, nearest, rejection.reason)
        self.cancel_pending()

    def cancel_pending(self, reason: str | None = None) -> None:
        """A confirmation, a read-back or a question."""
        if self._dialogue:
            self._dialogue.end()
        if self.pending:
            usual = "interrupted" if self._is_reading_back else "not confirmed"
            if self._is_reading_back:
                self._objected_at = self._now
            self._turn_down(Kind.REFUSED, self.pending, reason or usual)
            self.pending = None

    @property
    def _is_reading_back(self) -> bool:
        """Whether the pending command acts unless the wearer objects."""
        return self.pending is not None and not self.rule(self.pending).confirm

    def _follow(self, dialogue: Dialogue) -> None:
        # The gate does not close during a wait that is the device's own.
        self._stays_awake = dialogue.listener.is_waiting or dialogue.listener.question is not None
        if self.pending and self._is_spoken:
            if not dialogue.voice.can_speak:
                self.cancel_pending(NO_SPEECH)
            elif self._is_reading_back and dialogue.listener.has_talked:
                self.cancel_pending()
            elif dialogue.voice.is_speaking:
                self._pending_since = self._now

    def _pass_or_hold(self, command: Command, late: bool) -> Command | None:
        rule, dialogue = self.rule(command), self._dialogue
        self._is_spoken = bool(dialogue and not late and dialogue.reads_back(command, rule))
        # "start" must not run at the old speed because it has cancelled the new one.
        objects = command.start <= self._objected_at + OBJECTION_LEAD_SECONDS
        if objects and not (self._is_spoken or rule.urgent or self._admission.only_switches_off(rule)):
            self._turn_down(Kind.REFUSED, command, "interrupted")
            return None
        if not (rule.confirm or self._is_spoken):
            return self._pass(command, late)
        if dialogue and self._is_spoken and not dialogue.voice.can_speak:
            self._turn_down(Kind.REFUSED, command, NO_SPEECH)
            return None
        self.pending, self._pending_since = command, command.emitted
        if rule.confirm:
            self._tell(Notice(Kind.CONFIRM, {"heard": command.command, "with": rule.confirm}))
        if dialogue and self._is_spoken:
            dialogue.read_back(command)
        return None

    def _pass_pending(self, late: bool) -> Command | None:
        assert self.pending
        command, self.pending = self.pending, None
        self.cancel_pending()  # ends its prompt
        return None if self._refuses(command) else self._pass(command, late)

    def _wake(self) -> None:
        self._awake_until = math.inf if self._settings.stay_awake else self._now + self._settings.open_seconds
        self._tell(Notice(Kind.AWAKE))

    def _sleep(self) -> None:
        self._awake_until = None
        self._tell(Notice(Kind.ASLEEP))

    def _opens(self, *, awake: bool, pressed: bool) -> bool:
        by_mode = {"wake": awake, "button": pressed, "both": awake and pressed, "either": awake or pressed}
        return by_mode.get(self._settings.mode, True)

    def _was_open_for(self, command: Command) -> bool:
        awake = self._awake_until is not None and self._now <= self._awake_until
        if command.emitted == self._wake_cut_at:  # an "off" breaks in, even into its own wake phrase
            awake |= self._admission.only_switches_off(self.rule(command))
        return self._opens(awake=awake, pressed=self._was_pressed_for(command))

    def _was_pressed_for(self, command: Command) -> bool:
        # People let go as the word ends, which is before it is recognised.
        return self._pressed_at <= (command.start + command.end) / 2 <= self._released_at

    def _may_confirm(self, command: Command) -> bool:
        assert self.pending
        needs_button = self._settings.needs_button and not self.rule(self.pending).urgent
        return not needs_button or self._was_pressed_for(command)

    def _refuses(self, command: Command) -> bool:
        table = self.binding(command)
        reason = self._admission.refusal(table, command.slots)
        if table.rule.contexts and name_key(self.context) not in map(name_key, table.rule.contexts):
            reason = reason or "wrong context"
        # A sentence is reported up to 2 s after its end, so it may be from before a fault or the permit.
        is_stale = command.slots is not None and command.end < self._barred_until
        if is_stale and not self._admission.only_switches_off(table.rule):
            reason = reason or "interrupted"
        if reason:
            self._turn_down(Kind.REFUSED, command, reason)
        return bool(reason)

    def _pass(self, command: Command, late: bool) -> Command:
        table = self.binding(command)
        if not late or self._admission.only_switches_off(table.rule):
            self._admission.accept(table)
            self.context = table.rule.enter or self.context
        return command

    def _turn_down(self, kind: Kind, command: Command, reason: str) -> None:
        self._tell(Notice(kind, {"heard": command.command, "reason": reason}))

    def _is(self, command: Command, name: str | None) -> bool:
        return name is not None and self.binding(command).key == name_key(name)
