"""A headset's main loop: it feeds the controller, watches the camera and itself, and reports the status."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import closing, suppress

from lipwire.errors import LipwireError, RestartError
from lipwire.events import EncodedFrame, Frame
from lipwire.service.config.schema import HeadsetConfig
from lipwire.service.controller import GLITCH_SECONDS, OUTPUT_FAULTS, UNWORN, Controller, Fault
from lipwire.service.gpio.claim import ClaimedPins
from lipwire.service.notices import Kind, Notice, Tell, describe
from lipwire.service.outputs.led import Blink
from lipwire.service.outputs.speaker import Speaker
from lipwire.service.sources.feed import Capture, Feed
from lipwire.service.sources.microphone import Microphone
from lipwire.service.status import StatusReporter
from lipwire.service.supervision import Watchdog

TICK_SECONDS = 0.05
# Each waking finds the processor's caches cold, so frames cost far less in batches.
BATCH_SECONDS = 0.2
ARRIVAL_JITTER_SECONDS = 0.004
OPENING_TICK_SECONDS = 0.01
MAX_ERRORS_A_MINUTE = 20
RATE_FRAMES = 30

RawCapture = Capture[Frame | EncodedFrame]


def longest_batch_seconds(config: HeadsetConfig) -> float:
    """The main loop also reads the inputs, and blinks the LED and a PLC's heartbeat."""
    if config.gate.permit or config.inputs:
        return 0.0
    has_ticks = config.gate.button or config.feedback.led or config.modbus
    return min(TICK_SECONDS if has_ticks else BATCH_SECONDS, config.camera.max_delay_seconds / 2)


class Headset:
    def __init__(
        self,
        config: HeadsetConfig,
        constants: Mapping[str, object],
        controller: Controller,
        feed: Feed,
        pins: ClaimedPins,
        status: StatusReporter,
        speaker: Speaker,
        microphone: Microphone | None,
        tell: Tell,
        is_recording: Callable[[], bool],
    ) -> None:
        """`constants` are the fields of the status that never change."""
        self._camera, self._constants = config.camera, constants
        self._batch_seconds = longest_batch_seconds(config)
        self._controller, self._outputs, self._feed = controller, controller.outputs, feed
        self._pins, self._status, self._tell = pins, status, tell
        self._speaker, self._microphone, self._is_recording = speaker, microphone, is_recording
        self._last: RawCapture | None = None
        self._batch: deque[RawCapture] = deque()
        self._is_batch_new = False
        self._frame_due_at = 0.0
        self._heard_at = -math.inf
        self._frame_times: deque[float] = deque(maxlen=RATE_FRAMES)
        self._error_times: deque[float] = deque(maxlen=MAX_ERRORS_A_MINUTE)

    def run(self, stopping: threading.Event) -> None:
        """Returns when `stopping` is set or a file ends. The outputs are then safe, as after an exception."""
        try:
            self._feed.start()
            # Starting a Pi camera can hold up every thread, which the watchdogs would take for a stall.
            while self._feed.is_opening() and not stopping.is_set():
                time.sleep(OPENING_TICK_SECONDS)
            self._frame_due_at = time.monotonic() + self._camera.timeout_seconds
            with closing(Watchdog(self._camera.timeout_seconds, self._on_stall)) as watchdog:
                while not stopping.is_set():
                    capture = self._batch.popleft() if self._batch else self._feed.take_raw(TICK_SECONDS)
                    self._turn(capture, stalled=watchdog.feed())
                    if not self._batch:
                        self._end_batch()
            self._tell(Notice(Kind.FAULT, {"reason": "shut down"}))
        except EOFError:
            if self._outputs.publisher:
                self._outputs.publisher.flush()
        except Exception as error:
            # Bad input at the start needs no siren.
            if self._controller.ready or not isinstance(error, LipwireError):
                self._tell(Notice(Kind.FAULT, {"reason": Fault.ERROR, "detail": describe(error)}))
            raise
        finally:
            with suppress(Exception):  # `ClaimedPins` tries the pins again, and reports a failure
                self._outputs.make_safe("shut down")
            self._feed.close()

    def _end_batch(self) -> None:
        """Reports, and lets frames gather if several can."""
        pause_seconds = self._pause_seconds()
        self._pins.check()
        self._report(pause_seconds)
        if pause_seconds:
            time.sleep(pause_seconds)
            self._batch.extend(self._feed.take_waiting())
            self._is_batch_new = True

    def _pause_seconds(self) -> float:
        if not (self._last and self._batch_seconds) or self._feed.has_more:
            return 0.0
        seconds = min(self._controller.slack_seconds, self._batch_seconds)
        due_at = self._last.taken_at + seconds + ARRIVAL_JITTER_SECONDS
        return max(due_at - time.monotonic(), 0.0) if seconds >= TICK_SECONDS else 0.0

    def _on_stall(self) -> None:
        try:
            self._outputs.beat(well=False)
            self._outputs.make_safe(Fault.STALLED)
        finally:
            self._tell(Notice(Kind.FAULT, {"reason": Fault.STALLED}))

    def _turn(self, capture: RawCapture | None, *, stalled: bool) -> None:
        try:
            if stalled:
                self._break_stream(Fault.STALLED)
                self._frame_due_at = time.monotonic() + self._camera.timeout_seconds
            self._controller.poll()
            if capture:
                self._see(capture)
            elif self._feed.problem or self._is_frame_overdue():
                self._break_stream(Fault.CAMERA_LOST, self._feed.problem)
        except LipwireError:
            raise
        except Exception as error:
            self._survive(error)

    def _is_frame_overdue(self) -> bool:
        now = time.monotonic()
        if self._last and self._outputs.may_be_on:
            # Any frame that is still fresh would now follow a gap that can hide a stop.
            return now - self._last.taken_at > self._camera.max_delay_seconds + GLITCH_SECONDS
        return now > self._frame_due_at

    def _survive(self, error: Exception) -> None:
        self._error_times.append(time.monotonic())
        if (
            len(self._error_times) == MAX_ERRORS_A_MINUTE
            and self._error_times[-1] - self._error_times[0] < 60
        ):
            raise RestartError(f"The same error keeps coming: {describe(error)}") from error
        self._break_stream(Fault.ERROR, describe(error))

    def _see(self, capture: RawCapture) -> None:
        if self._last and capture.opening != self._last.opening:
            self._break_stream(Fault.FRAMES_MISSED)
        if self._is_batch_new:
            self._controller.look_ahead(one.frame for one in (capture, *self._batch))
        self._last, self._is_batch_new = capture, False
        self._frame_due_at = time.monotonic() + self._camera.timeout_seconds
        self._frame_times.append(capture.frame.seconds)
        if capture.frame.sound:
            self._heard_at = time.monotonic()
        self._controller.see(capture.frame, lambda: self._feed.is_late(capture))

    def _break_stream(self, fault: Fault, detail: str | None = None) -> None:
        self._controller.break_stream(fault, detail)
        self._last = None
        self._batch.clear()
        self._frame_times.clear()

    def _report(self, pause_seconds: float) -> None:
        controller, publisher, times = self._controller, self._outputs.publisher, self._frame_times
        if publisher:
            publisher.tick(ready=controller.ready, pause_seconds=pause_seconds)
        self._outputs.beat(well=controller.ready)
        if self._pins.led:
            self._pins.led.value = self._blink().is_lit(time.monotonic(), recording=self._is_recording())
        sound_problem = self._speaker.check()
        problems = [
            sound_problem,
            self._microphone and self._microphone.problem,
            self._feed.repeated_loss,
            publisher and publisher.problem,
            *self._outputs.problems,
        ]
        operational = controller.ready or controller.fault in (*UNWORN, *OUTPUT_FAULTS)
        state = {
            "ready": controller.ready,
            "healthy": operational and not any(problems),
            "operational": operational,
            "problems": list(filter(None, problems)),
            "fault": controller.fault,
            "awake": controller.ready and controller.gate.is_open,
            "context": controller.gate.context,
            "permit": controller.admission.permitted,
            "sound": not sound_problem,
            "microphone": time.monotonic() - self._heard_at < self._camera.timeout_seconds,
            "recording": self._is_recording(),
            "broker": publisher.is_up if publisher else None,
            "pins_on": self._pins.bank.pins_on,
            "stoppable": self._pins.bank.stoppable,
            "inputs": self._pins.bank.inputs,
            "receivers": publisher.receivers if publisher else {},
        }
        fps = (len(times) - 1) / (times[-1] - times[0]) if times and times[-1] > times[0] else 0.0
        figures = {"fps": round(fps, 1), "dropped": self._feed.dropped, **self._constants}
        self._status.report(state, figures, publisher.link if publisher else None)

    def _blink(self) -> Blink:
        if not self._controller.ready:
            return Blink.NOT_READY
        if self._controller.gate.awaits_wearer:
            return Blink.CONFIRM
        return Blink.AWAKE if self._controller.gate.is_open else Blink.ASLEEP
