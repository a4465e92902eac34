"""Reads a source on its own thread, reopens it when it is lost, and drops frames that have grown old."""

import math
import threading
import time
from collections import deque
from contextlib import closing
from dataclasses import dataclass
from typing import Generic, TypeVar

from lipwire.errors import CameraError, RestartError
from lipwire.events import EncodedFrame, Frame
from lipwire.service.sources.source import Source

FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 0.1, 3.0
# How much slower than ours a camera's clock may run before its frames seem to age.
CLOCK_DRIFT = 1e-3
# A read that hangs in a driver cannot be interrupted.
STUCK_SECONDS = 30.0
# A camera that is lost twice within this time is unhealthy even while it works.
REPEATED_LOSS_SECONDS = 30.0

AnyFrame = TypeVar("AnyFrame", bound=Frame | EncodedFrame)


@dataclass(frozen=True, slots=True)
class Capture(Generic[AnyFrame]):
    """A frame, when it was taken on `time.monotonic`, and on which opening of the source."""

    frame: AnyFrame
    taken_at: float
    opening: int


class Feed:
    def __init__(self, source: Source, max_delay_seconds: float, *, wait_for_camera: bool = True) -> None:
        """Without `wait_for_camera`, one that is absent at the start is bad input rather than a fault."""
        self._retry = wait_for_camera
        self._progress_at = math.inf
        self.dropped = 0
        self.problem: str | None = None
        self._losses: deque[tuple[float, str]] = deque([(-math.inf, "")] * 2, maxlen=2)
        self._source = source
        self._max_delay_seconds = max_delay_seconds
        self._captures: deque[Capture[Frame | EncodedFrame]] = deque()
        self._end: Exception | None = None
        self._arrival = threading.Condition()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._read, name="camera", daemon=True)

    @property
    def repeated_loss(self) -> str | None:
        if time.monotonic() - self._losses[0][0] > REPEATED_LOSS_SECONDS:
            return None
        return f"The camera is lost again and again ({self._losses[1][1]})."

    @property
    def has_more(self) -> bool:
        return bool(self._captures)

    def start(self) -> None:
        self._progress_at = time.monotonic()
        self._thread.start()

    def is_opening(self) -> bool:
        """Whether the source has yet to give either a frame or an error."""
        silent = not (self._captures or self.problem or self._end)
        return silent and time.monotonic() - self._progress_at <= STUCK_SECONDS

    def close(self) -> None:
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join(1.0)

    def take(self, wait_seconds: float) -> Capture[Frame] | None:
        """As `take_raw`, but decoded at its full size. None also stands for a damaged picture."""
        if not (capture := self.take_raw(wait_seconds)):
            return None
        frame = capture.frame.decoded() if isinstance(capture.frame, EncodedFrame) else capture.frame
        return Capture(frame, capture.taken_at, capture.opening) if frame else None

    def take_raw(self, wait_seconds: float) -> Capture[Frame | EncodedFrame] | None:
        """The oldest frame that is still fresh. Raises `EOFError` after a file, or what killed the source."""
        with self._arrival:
            self._arrival.wait_for(lambda: self._captures or self._end, wait_seconds)
            self._drop_old()
            if self._captures:
                return self._captures.popleft()
            if self._end:
                raise self._end
        if time.monotonic() - self._progress_at > STUCK_SECONDS:
            raise RestartError("The camera is open but gives no fresh pictures. Check its cable.")
        return None

    def take_waiting(self) -> list[Capture[Frame | EncodedFrame]]:
        """All the fresh frames that have come."""
        with self._arrival:
            self._drop_old()
            captures = list(self._captures)
            self._captures.clear()
        return captures

    def is_late(self, capture: Capture[AnyFrame]) -> bool:
        return time.monotonic() - capture.taken_at > self._max_delay_seconds

    def _drop_old(self) -> None:
        while self._captures and self.is_late(self._captures[0]):
            self._captures.popleft()
            self.dropped += 1

    def _read(self) -> None:
        end: Exception = EOFError()
        try:
            self._read_until_closed()
        except Exception as error:
            end = error
        with self._arrival:
            self._end = end
            self._arrival.notify()

    def _read_until_closed(self) -> None:
        opening, retry_seconds = 0, 0.0
        while not self._closing.wait(retry_seconds):
            opening += 1
            try:
                return self._read_once(opening)
            except CameraError as error:
                if not self._retry:
                    raise CameraError(f"{error}. Connect it, or choose another camera.") from None
                self._progress_at = time.monotonic()
                retry_seconds = min(2 * retry_seconds, LAST_RETRY_SECONDS) if self.problem else 0.0
                retry_seconds = max(retry_seconds, FIRST_RETRY_SECONDS)
                if not self.problem:
                    self._losses.append((self._progress_at, str(error)))
                self.problem = str(error)
        return None

    def _read_once(self, opening: int) -> None:
        # The smallest delay so far relates the camera's clock to ours.
        offset, previous = math.inf, time.monotonic()
        with closing(self._source()) as frames:
            for frame in frames:
                if self._closing.is_set():
                    return
                now = time.monotonic()
                offset = min(offset + CLOCK_DRIFT * (now - previous), now - frame.seconds)
                previous, self.problem, self._retry = now, None, True
                self._progress_at = frame.seconds + offset
                with self._arrival:
                    self._captures.append(Capture(frame, frame.seconds + offset, opening))
                    self._drop_old()
                    self._arrival.notify()
