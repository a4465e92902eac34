"""The main loop: frames in, commands out, and everything safe on any fault."""

import math
import threading
import time
from collections import deque
from collections.abc import Mapping
from contextlib import closing, suppress
from enum import StrEnum
from typing import Protocol

from lipwire.errors import LipwireError, RestartError
from lipwire.events import GAP_SECONDS, Command, Frame, Picture, Rejection
from lipwire.service.config.schema import HeadsetConfig
from lipwire.service.gate import Gate
from lipwire.service.gpio.claim import ClaimedPins
from lipwire.service.notices import Kind, Notice, describe
from lipwire.service.outputs.group import OutputGroup
from lipwire.service.outputs.led import Blink
from lipwire.service.sources.feed import Capture, Feed
from lipwire.service.sources.source import Exposure
from lipwire.service.status import StatusReporter
from lipwire.service.supervision import Watchdog

TICK_SECONDS = 0.05
OPENING_TICK_SECONDS = 0.01
# Nothing fires on a bad picture, but a glitch shorter than this does not stop the machine.
GLITCH_SECONDS = 0.25
MAX_ERRORS_A_MINUTE = 20
RATE_FRAMES = 30


class Recognizer(Protocol):
    @property
    def picture(self) -> Picture: ...
    @property
    def rejections(self) -> list[Rejection]: ...
    def push(self, frame: Frame) -> list[Command]: ...
    def reset(self) -> None: ...


class Fault(StrEnum):
    """The faults that are not a `Picture`."""

    CAMERA_LOST = "camera lost"
    FRAMES_MISSED = "frames missed"
    STALLED = "stalled"
    OUTPUT_FAILED = "output failed"
    ERROR = "error"


# What a sound headset reports while nobody wears it.
UNWORN = (Picture.MOUTH_LOST, Picture.TOO_DARK, Picture.BLURRED)


class Headset:
    def __init__(
        self,
        config: HeadsetConfig,
        vocabulary: Mapping[str, object],
        recognizer: Recognizer,
        feed: Feed,
        exposure: Exposure,
        pins: ClaimedPins,
        status: StatusReporter,
        outputs: OutputGroup,
    ) -> None:
        """`vocabulary` is what the status says of the model."""
        self._vocabulary = vocabulary
        self._recognizer, self._feed, self._exposure = recognizer, feed, exposure
        self._pins, self._status = pins, status
        self._outputs, self._tell = outputs, outputs.tell
        self._timeout_seconds = config.camera.timeout_seconds
        self._gate = Gate(config, outputs.tell)
        self._button = pins.reader(config.gate.button, absent=False)
        self._permit = pins.reader(config.gate.permit, absent=True)
        self._permitted = self._permit()
        self._ready = False
        self._fault: Fault | Picture | None = None
        self._last: Capture | None = None
        self._frame_due_at = 0.0
        self._heard_at = -math.inf
        self._bad_since: float | None = None
        # Why the picture is bad. It settles after every flaw, which says nothing of the cause.
        self._worst = Picture.SETTLING
        self._frame_times: deque[float] = deque(maxlen=RATE_FRAMES)
        self._error_times: deque[float] = deque(maxlen=MAX_ERRORS_A_MINUTE)

    def run(self, stopping: threading.Event) -> None:
        """Returns when `stopping` is set or a file ends. The outputs are then safe, as after an exception."""
        try:
            self._feed.start()
            # Starting a Pi camera can hold up every thread, which the watchdogs would take for a stall.
            while self._feed.is_opening() and not stopping.is_set():
                time.sleep(OPENING_TICK_SECONDS)
            self._frame_due_at = time.monotonic() + self._timeout_seconds
            with closing(Watchdog(self._timeout_seconds, self._on_stall)) as watchdog:
                while not stopping.is_set():
                    self._turn(self._feed.take(TICK_SECONDS), stalled=watchdog.feed())
            self._tell(Notice(Kind.FAULT, {"reason": "shut down"}))
        except EOFError:
            if self._outputs.publisher:
                self._outputs.publisher.flush()
        except Exception as error:
            if self._ready or not isinstance(error, LipwireError):  # bad input at the start needs no siren
                self._tell(Notice(Kind.FAULT, {"reason": Fault.ERROR, "detail": describe(error)}))
            raise
        finally:
            with suppress(Exception):  # `ClaimedPins` tries the pins again, and reports a failure
                self._outputs.make_safe("shut down")
            self._feed.close()

    def _on_stall(self) -> None:
        try:
            self._outputs.make_safe(Fault.STALLED)
        finally:
            self._tell(Notice(Kind.FAULT, {"reason": Fault.STALLED}))

    def _turn(self, capture: Capture | None, *, stalled: bool) -> None:
        try:
            if stalled:
                self._break_stream(Fault.STALLED)
                self._frame_due_at = time.monotonic() + self._timeout_seconds
            self._watch_permit()
            if capture:
                self._see(capture)
            elif self._feed.problem or time.monotonic() > self._frame_due_at:
                self._break_stream(Fault.CAMERA_LOST, self._feed.problem)
            if failure := self._outputs.take_failure():
                self._fail(Fault.OUTPUT_FAILED, failure)
        except LipwireError:
            raise
        except Exception as error:
            self._survive(error)
        self._report()

    def _survive(self, error: Exception) -> None:
        self._error_times.append(time.monotonic())
        if (
            len(self._error_times) == MAX_ERRORS_A_MINUTE
            and self._error_times[-1] - self._error_times[0] < 60
        ):
            raise RestartError(f"The same error keeps coming: {describe(error)}") from error
        self._break_stream(Fault.ERROR, describe(error))

    def _watch_permit(self) -> None:
        was_permitted, self._permitted = self._permitted, self._permit()
        if was_permitted and not self._permitted:
            self._outputs.make_safe("permit withdrawn")
            self._gate.reset()
            self._tell(Notice(Kind.REFUSED, {"reason": "permit withdrawn"}))

    def _see(self, capture: Capture) -> None:
        seconds, last = capture.frame.seconds, self._last
        if last and not (
            capture.opening == last.opening and abs(seconds - last.frame.seconds) <= GAP_SECONDS
        ):
            self._break_stream(Fault.FRAMES_MISSED)
        self._last = capture
        self._frame_due_at = time.monotonic() + self._timeout_seconds
        self._frame_times.append(seconds)
        if capture.frame.sound:
            self._heard_at = time.monotonic()
        commands = self._recognizer.push(capture.frame)
        self._judge_picture(seconds)
        if self._ready:
            self._gate.advance(
                seconds, button=self._button(), permit=self._permitted, pins_on=self._pins.bank.pins_on
            )
            for rejection in self._recognizer.rejections:
                self._gate.note(rejection)
        for command in commands:
            self._obey(command, capture)

    def _obey(self, command: Command, capture: Capture) -> None:
        is_late = self._feed.is_late(capture)
        if (is_late or not self._ready) and not self._gate.rule(command).stop:
            reason = "late" if is_late else "not ready"
            self._tell(Notice(Kind.REFUSED, {"heard": command.command, "reason": reason}))
        elif admitted := self._gate.admit(command):
            self._outputs.carry_out(admitted, self._gate.binding(admitted))

    def _judge_picture(self, seconds: float) -> None:
        picture = self._recognizer.picture
        if picture is Picture.OK:
            self._bad_since, self._exposure.mouth_seen = None, True
            if not self._ready and self._exposure.locked and not self._outputs.is_unsafe():
                self._ready, self._fault = True, None
                self._tell(Notice(Kind.READY))
            return
        if self._bad_since is None:
            self._bad_since, self._worst = seconds, picture
        elif picture is not Picture.SETTLING:
            self._worst = picture
        is_starting = self._worst is Picture.SETTLING and not self._ready
        if seconds - self._bad_since >= GLITCH_SECONDS and not is_starting:
            self._fail(self._worst)

    def _break_stream(self, fault: Fault, detail: str | None = None) -> None:
        self._fail(fault, detail)
        self._recognizer.reset()
        self._last = self._bad_since = None
        self._frame_times.clear()

    def _fail(self, fault: Fault | Picture, detail: str | None = None) -> None:
        # A headset on a desk wavers between such states, and need not sound for each.
        is_news = fault != self._fault and not (fault in UNWORN and self._fault in UNWORN)
        self._ready, self._fault = False, fault
        self._exposure.mouth_seen = fault is Fault.OUTPUT_FAILED
        self._gate.reset()
        if is_news:
            self._outputs.make_safe(fault)
            self._tell(Notice(Kind.FAULT, {"reason": fault} | ({"detail": detail} if detail else {})))

    def _report(self) -> None:
        publisher, times = self._outputs.publisher, self._frame_times
        if publisher:
            publisher.tick(ready=self._ready)
        if self._pins.led:
            self._pins.led.value = self._blink().is_lit(time.monotonic())
        state = {
            "ready": self._ready,
            "healthy": self._ready or self._fault in UNWORN,
            "fault": self._fault,
            "awake": self._ready and self._gate.is_open,
            "context": self._gate.context,
            "permit": self._permitted,
            "sound": self._outputs.speaker.works,
            "microphone": time.monotonic() - self._heard_at < self._timeout_seconds,
            "broker": publisher.is_up if publisher else None,
            "pins_on": self._pins.bank.pins_on,
            "receivers": publisher.receivers if publisher else {},
        }
        fps = (len(times) - 1) / (times[-1] - times[0]) if times and times[-1] > times[0] else 0.0
        figures = {"fps": round(fps, 1), "dropped": self._feed.dropped, **self._vocabulary}
        self._pins.check()
        self._status.report(state, figures, publisher.link if publisher else None)

    def _blink(self) -> Blink:
        if not self._ready:
            return Blink.NOT_READY
        if self._gate.pending:
            return Blink.CONFIRM
        return Blink.AWAKE if self._gate.is_open else Blink.ASLEEP
