"""The last few seconds of a live camera, and what the lips did in them."""

from collections import deque

import numpy as np

from lipwire.events import Frame
from lipwire.frontend.check import FAULT_GAP_SECONDS
from lipwire.frontend.view import check_luma, has_shape
from lipwire.model.manifest import Camera
from lipwire_host.enrolment.fit import Check, OvalCheck, SteadyChecks, check_fit, other_shape
from lipwire_host.enrolment.meter import Meter, Reading
from lipwire_host.enrolment.utterances import Burst, BurstDetector
from lipwire_host.recordings.rate import RATE_HZ
from lipwire_host.training.data.framing import camera_of
from lipwire_host.training.data.locate import Mouth

DEFAULT_MOUTH = Mouth(0.5, 0.5, 0.4)
KEPT_SECONDS = 10
LEAD_SECONDS, TAIL_SECONDS = 1.0, 0.5  # of rest around an example
CHECK_EVERY_TICKS = RATE_HZ // 3


class MouthMonitor:
    """`headset` is the shape that a picture without a whole face must have, if any.

    `fault` is what last spoilt the picture, at `fault_seconds`.
    """

    def __init__(self, headset: Camera | None, mouth: Mouth | None) -> None:
        self._headset, self.mouth = headset, mouth or DEFAULT_MOUTH
        self.frames: deque[Frame] = deque()
        self.readings: deque[Reading] = deque(maxlen=2 * RATE_HZ)
        self.lips = BurstDetector()
        self.fault, self.fault_seconds = "", -np.inf
        self._meter: Meter | None = None
        self._ticks = 0
        self._fatal: list[str] = []
        self._oval, self._steady = OvalCheck(), SteadyChecks()

    @property
    def checks(self) -> list[Check]:
        """The advice to show. A brief fault spoils an example without changing it."""
        return self._steady.shown

    @property
    def followed(self) -> Mouth | None:
        """The mouth of a whole face, as last seen. It takes the place of the oval."""
        return self._meter.followed if self._meter else None

    @property
    def seconds(self) -> float:
        return self.frames[-1].seconds

    @property
    def camera(self) -> Camera:
        return camera_of(self.frames[-1])

    def move_to(self, mouth: Mouth) -> None:
        self.mouth, self._meter = mouth, None
        self.readings.clear()
        self._oval, self._steady = OvalCheck(), SteadyChecks()

    def push(self, frame: Frame) -> list[Burst]:
        check_luma(frame.luma)
        self._meter = self._meter or Meter(camera_of(frame), self.mouth)
        readings = self._meter.push(frame)
        self.frames.append(frame)
        while frame.seconds - self.frames[0].seconds > KEPT_SECONDS:
            self.frames.popleft()
        if self.readings and frame.seconds - self.readings[-1].seconds > FAULT_GAP_SECONDS + 1 / RATE_HZ:
            self.fault, self.fault_seconds = "The picture stalled.", frame.seconds
        return [burst for reading in readings if (burst := self._read(reading))]

    def between(self, start: float, end: float) -> list[Frame]:
        return [frame for frame in self.frames if start <= frame.seconds <= end]

    def around(self, start: float, end: float) -> list[Frame]:
        return self.between(start - LEAD_SECONDS, end + TAIL_SECONDS)

    def _read(self, reading: Reading) -> Burst | None:
        self.readings.append(reading)
        if self._ticks % CHECK_EVERY_TICKS == 0:
            frames = self.between(self.seconds - 1, self.seconds)
            mouth = self.followed or self.mouth
            checks = check_fit(frames, self.readings, mouth, self._framing(frames, mouth))
            self._steady.push(checks)
            self._fatal = [check.advice for check in checks if check.fatal]
        self._ticks += 1
        if self._fatal:
            self.fault, self.fault_seconds = self._fatal[0], reading.seconds
        return self.lips.push(reading.seconds, reading.movement)

    def _framing(self, frames: list[Frame], mouth: Mouth) -> Check:
        if self._meter and self._meter.sees_face:
            return Check("Framing", "")
        if self._headset and not self.followed and not has_shape(self._headset, frames[-1].luma.shape):
            return Check("Framing", other_shape(self._headset, self.camera), fatal=True)
        return self._oval.judge(frames, self.readings, mouth)
