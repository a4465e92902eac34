"""Resamples pictures from the camera's timestamps to the model's constant rate, whose frames are ticks."""

from collections.abc import Iterable

import numpy as np

from lipwire.arrays import Bytes, exact_kernel
from lipwire.errors import VideoError
from lipwire.events import Frame
from lipwire.frontend.view import View

JITTER_SECONDS = 0.002  # containers round timestamps to a millisecond
HOLD_SECONDS = 0.1
REPEAT_SECONDS = 0.1  # a slow camera's driver repeats frames for up to this long


class FrameResampler:
    """Ticks at `rate_hz` from the first picture, blending the two pictures around each tick."""

    def __init__(self, rate_hz: int) -> None:
        self._rate_hz = rate_hz
        self.ticks = 0
        self._origin = self._seconds = 0.0
        self._previous: Bytes | None = None

    def seconds(self, tick: int) -> float:
        return self._origin + tick / self._rate_hz

    def skip_to(self, seconds: float) -> None:
        """Leave out time, so that the picture stamped `seconds` is the next tick's."""
        self._origin += seconds - self.seconds(self.ticks)

    def push(self, picture: Bytes, seconds: float) -> list[Bytes]:
        """The pictures of all ticks up to `seconds`."""
        if self._previous is None:
            self._previous, self._origin, self._seconds = picture, seconds, seconds
        due = []
        while (tick_seconds := self.seconds(self.ticks)) <= seconds + JITTER_SECONDS:
            self.ticks += 1
            if tick_seconds >= seconds - JITTER_SECONDS:
                due.append(picture)
            else:
                share = (tick_seconds - self._seconds) / (seconds - self._seconds)
                due.append(np.empty_like(picture))
                _blend(self._previous, picture, round(256 * share), due[-1])
        self._previous, self._seconds = picture, seconds
        return due


def all_pictures(frames: Iterable[Frame], view: View, rate_hz: int, limit_seconds: float) -> Bytes:
    """A whole recording at the model's size and rate: shape (ticks, height, width)."""
    resampler, first_seconds = FrameResampler(rate_hz), None
    view.reset()
    pictures: list[Bytes] = []
    kept, kept_seconds = b"", -np.inf
    for frame in frames:
        first_seconds = frame.seconds if first_seconds is None else first_seconds
        if frame.seconds - first_seconds > limit_seconds:
            raise VideoError(f"It lasts over {limit_seconds:.0f} s. Cut it into shorter videos.")
        picture = view.of(frame)
        waited = frame.seconds - kept_seconds
        if waited > (REPEAT_SECONDS if picture.tobytes() == kept else 0):
            pictures += resampler.push(picture, frame.seconds)
            kept, kept_seconds = picture.tobytes(), frame.seconds
    if not pictures:
        raise VideoError("It has no frames. Record it again.")
    return np.stack(pictures)


def held_frames(rate_hz: int) -> int:
    """How many `held_at_ends` adds at each end."""
    return round(HOLD_SECONDS * rate_hz)


def held_at_ends(pictures: Bytes, rate_hz: int) -> Bytes:
    """A clip that holds its first and last picture for a moment, so that even a tight one has rest."""
    return np.pad(pictures, [(held_frames(rate_hz),) * 2, (0, 0), (0, 0)], "edge")


@exact_kernel
def _blend(older: Bytes, newer: Bytes, share_of_256: int, out: Bytes) -> None:
    for y in range(out.shape[0]):
        for x in range(out.shape[1]):
            out[y, x] = (older[y, x] * (256 - share_of_256) + newer[y, x] * share_of_256 + 128) >> 8
