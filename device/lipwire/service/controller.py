"""A headset's decisions: frames in, commands and faults out. It has no thread and reads no clock."""

from collections.abc import Callable, Collection, Iterable, Mapping
from enum import StrEnum
from typing import Protocol

from lipwire.events import GAP_SECONDS, Command, EncodedFrame, Frame, Picture, Reason, Rejection
from lipwire.service.admission import Admission
from lipwire.service.config.schema import CommandRule, HeadsetConfig
from lipwire.service.dialogue import Dialogue, Listener, Voice
from lipwire.service.gate import Gate
from lipwire.service.notices import Kind, Notice, Tell
from lipwire.service.outputs.group import OUTPUT_FAILED, PLC_LOST, OutputGroup
from lipwire.service.sources.source import Exposure

# A picture that is bad for this long is a fault. A shorter flaw is one only if it may have hidden a stop.
GLITCH_SECONDS = 0.25


class Recognizer(Listener, Protocol):
    @property
    def picture(self) -> Picture: ...
    @property
    def rejections(self) -> list[Rejection]: ...
    @property
    def may_have_missed_stop(self) -> bool: ...
    @property
    def slack_seconds(self) -> float: ...
    def push(self, frame: Frame | EncodedFrame) -> list[Command]: ...
    def look_ahead(self, frames: Iterable[Frame | EncodedFrame]) -> None: ...
    def reset(self) -> None: ...
    def set_stop_commands(self, commands: Collection[str]) -> None: ...


class Fault(StrEnum):
    """The faults that are not a `Picture`."""

    MISSED_STOP = "may have missed a stop"
    REMOTE_STOP = "remote stop"
    CAMERA_LOST = "camera lost"
    FRAMES_MISSED = "frames missed"
    STALLED = "stalled"
    OUTPUT_FAILED = OUTPUT_FAILED
    PLC_LOST = PLC_LOST
    ERROR = "error"


# What a working headset reports while nobody wears it.
UNWORN = (Picture.MOUTH_LOST, Picture.UPSIDE_DOWN, Picture.TOO_DARK, Picture.TOO_BRIGHT, Picture.BLURRED)
# A working headset whose machine does not answer.
OUTPUT_FAULTS = (Fault.OUTPUT_FAILED, Fault.PLC_LOST)
# After these the mouth is still in view, so the camera keeps its exposure.
MOUTH_IN_VIEW = (Fault.MISSED_STOP, Fault.REMOTE_STOP, *OUTPUT_FAULTS)


class Controller:
    """Nothing is switched on unless it is `ready`, and every output is made safe when that ends."""

    def __init__(
        self,
        config: HeadsetConfig,
        recognizer: Recognizer,
        outputs: OutputGroup,
        admission: Admission,
        tell: Tell,
        *,
        button: Callable[[], bool] = lambda: False,
        exposure: Exposure | None = None,
        stop_sentences: Callable[[Iterable[Mapping[str, CommandRule]]], Collection[str]] = lambda _: (),
        voice: Voice | None = None,
    ) -> None:
        """`stop_sentences` gives the recogniser's stops, given the stop tables of each receiver.

        `voice` is for a model with a grammar. Without it, nothing is asked or read back.
        """
        self._stop_sentences = stop_sentences
        self._has_stop = any(rule.stop for rule in config.commands.values())
        self.outputs, self.admission = outputs, admission
        dialogue = Dialogue(config, recognizer, voice, tell) if voice else None
        self.gate = Gate(config, admission, tell, dialogue)
        self.ready = False
        self.fault: Fault | Picture | None = None
        self._recognizer, self._tell, self._button = recognizer, tell, button
        self._exposure = exposure or Exposure()
        self._last_seconds: float | None = None
        self._bad_since: float | None = None
        # Why the picture is bad. SETTLING follows every flaw, so it does not replace the cause.
        self._cause = Picture.SETTLING

    @property
    def slack_seconds(self) -> float:
        """For how long frames can wait without delaying a command, or a fault that would stop a machine."""
        is_urgent = self.outputs.may_move_machine or self.gate.awaits_wearer
        return 0.0 if is_urgent else self._recognizer.slack_seconds

    def poll(self) -> None:
        """Reads the permit, and what outputs and receivers have reported. Call often, and before `see`."""
        if self.admission.permit_was_withdrawn():
            self.outputs.make_safe("permit withdrawn")
            self.gate.reset()
            self._tell(Notice(Kind.REFUSED, {"reason": "permit withdrawn"}))
        if failure := self.outputs.take_failure():
            self.fail(Fault(failure.fault), failure.detail)
        if publisher := self.outputs.publisher:
            if (stops := publisher.take_receiver_stops()) is not None:
                self._adopt(stops)
            if (reason := publisher.take_remote_stop()) and self.ready:
                self.fail(Fault.REMOTE_STOP, reason)
        self.outputs.enforce_conditions()

    def look_ahead(self, frames: Iterable[Frame | EncodedFrame]) -> None:
        """The next frames that it will see, unless the stream is broken first."""
        self._recognizer.look_ahead(frames)

    def see(self, frame: Frame | EncodedFrame, is_late: Callable[[], bool] = lambda: False) -> None:
        """`is_late` is asked once the frame has been recognised, which can take long."""
        if self._last_seconds is not None and abs(frame.seconds - self._last_seconds) > GAP_SECONDS:
            self.break_stream(Fault.FRAMES_MISSED)
        self._last_seconds = frame.seconds
        commands, rejections = self._recognizer.push(frame), self._recognizer.rejections
        self._judge_picture(frame.seconds)
        if self.ready:
            self.gate.advance(frame.seconds, button=self._button())
        for rejection in rejections:
            if self.ready or self.gate.rule(rejection.nearest).stop:
                self.gate.reject(rejection)
        missed_stop = self._recognizer.may_have_missed_stop or any(map(self._is_lost_off, rejections))
        for command in commands:
            if self.gate.rule(command).stop or (self.ready and not missed_stop):
                late = is_late()
                self._obey(self.gate.admit(command, late=late), late=late)
            else:
                reason = Reason.BAD_PICTURE if self.ready else "not ready"
                self._tell(Notice(Kind.REFUSED, {"heard": command.command, "reason": reason}))
        if missed_stop:
            if self.outputs.may_be_on:
                self.fail(Fault.MISSED_STOP)
            self.gate.cancel_pending()
        if self.gate.is_read_back_over and self._recognizer.picture is Picture.OK:
            late = is_late()
            self._obey(self.gate.release(late=late), late=late)

    def break_stream(self, fault: Fault, detail: str | None = None) -> None:
        """A fault after which the next frame begins a new stream."""
        self.fail(fault, detail)
        self._recognizer.reset()
        self._last_seconds = self._bad_since = None

    def fail(self, fault: Fault | Picture, detail: str | None = None) -> None:
        # A headset on a desk alternates between the unworn states, and sounds only for the first.
        is_new = fault != self.fault and not (fault in UNWORN and self.fault in UNWORN)
        self.ready, self.fault = False, fault
        self._exposure.mouth_seen = fault in MOUTH_IN_VIEW
        self.gate.reset()
        if is_new:
            self.outputs.make_safe(fault)
            self._tell(Notice(Kind.FAULT, {"reason": fault} | ({"detail": detail} if detail else {})))

    def _adopt(self, stops: Mapping[str, Mapping[str, CommandRule]]) -> None:
        """A stop in a receiver's file is a stop here too, or a closed gate would hold it back."""
        self.gate.set_receiver_stops(stops.values())
        self._recognizer.set_stop_commands(self._stop_sentences(stops.values()))

    def _is_lost_off(self, rejection: Rejection) -> bool:
        """Whether a flaw spoilt a word that would have stopped or switched off."""
        rule = self.gate.rule(rejection.nearest)
        pins_on = self.outputs.bank.pins_on
        ends = rule.stop or any(
            one.output in pins_on for one in self.outputs.bank.switching_off(rule.actions)
        )
        # Without a stop command, any word may be the one that switches a remote output off.
        return (ends or not self._has_stop) and rejection.reason is Reason.BAD_PICTURE

    def _obey(self, admitted: Command | None, *, late: bool) -> None:
        if admitted:
            table = self.gate.binding(admitted)
            if late and not table.rule.stop:
                obeyed = self.admission.only_switches_off(table.rule)
                self.outputs.switch_off_for(admitted, table.rule, None if obeyed else "late")
            else:
                self.outputs.carry_out(admitted, table)

    def _judge_picture(self, seconds: float) -> None:
        picture = self._recognizer.picture
        if picture is Picture.OK:
            self._bad_since, self._exposure.mouth_seen = None, True
            if not self.ready and self._exposure.locked:
                if failure := self.outputs.failure:
                    self.fault = Fault(failure.fault)  # which was sounded when it began
                else:
                    self.ready, self.fault = True, None
                    self._tell(Notice(Kind.READY))
            return
        if self._bad_since is None:
            self._bad_since, self._cause = seconds, picture
        elif picture is not Picture.SETTLING:
            self._cause = picture
        is_starting = self._cause is Picture.SETTLING and not self.ready
        if seconds - self._bad_since >= GLITCH_SECONDS and not is_starting:
            self.fail(self._cause)
