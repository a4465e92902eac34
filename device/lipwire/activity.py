"""Activity detection: while the mouth rests, frames are buffered and only a few are checked for movement."""

from collections.abc import Callable
from typing import NamedTuple

from lipwire.arrays import Bytes
from lipwire.decoding.spotter import Spotter
from lipwire.frontend.extractor import DeviceExtractor

IDLE_SECONDS = 0.5  # with no word under way, before the recogniser dozes
CHECK_SECONDS = 0.16  # from one check to the next; no word is so short
STILL_CHANGE = 0.15  # of the tracked mouth between two checks; a word makes about 0.35
LONGEST_STEP_SECONDS = 0.105  # between two frames; after a longer step, the picture check sees them all
MOST_HELD = 64


class BufferedFrame(NamedTuple):
    """`picture` gives None if the frame is damaged."""

    picture: Callable[[], Bytes | None]
    seconds: float


class Release(NamedTuple):
    """The times of the frames that may be left out, and then the frames that must be taken."""

    skipped: list[float]
    frames: list[tuple[Bytes | None, float]]


class ActivityGate:
    """If a check finds movement, every buffered frame is processed after all, so no onset is lost."""

    def __init__(self, extractor: DeviceExtractor, spotter: Spotter) -> None:
        self._extractor, self._spotter = extractor, spotter
        self.reset()

    def reset(self) -> None:
        self.dozing = False
        self._held: list[BufferedFrame] = []
        self._busy_seconds = self._taken_seconds = -1.0
        self._taken = b""

    def warm_up(self, picture: Bytes) -> None:
        self._extractor.change(picture)

    def took(self, content: bytes, seconds: float, *, may_rest: bool) -> None:
        """The recogniser has dealt with all frames up to this one."""
        if not (self._taken and may_rest and self._spotter.idle):
            self._busy_seconds = seconds
        self._taken, self._taken_seconds = content, seconds
        self.dozing = self.may_doze_after(seconds)

    def may_doze_after(self, seconds: float) -> bool:
        return seconds - self._busy_seconds >= IDLE_SECONDS

    def hold(self, frame: BufferedFrame) -> Release:
        step = frame.seconds - (self._held[-1].seconds if self._held else self._taken_seconds)
        regular = 0 < step <= LONGEST_STEP_SECONDS
        if regular and frame.seconds - self._taken_seconds < CHECK_SECONDS and len(self._held) < MOST_HELD:
            self._held.append(frame)
            return Release([], [])
        held, self._held, newest = self._held, [], frame.picture()
        if regular and newest is not None and self._is_at_rest(newest):
            return Release([one.seconds for one in held], [(newest, frame.seconds)])
        self.dozing = False
        return Release([], [*((one.picture(), one.seconds) for one in held), (newest, frame.seconds)])

    def _is_at_rest(self, picture: Bytes) -> bool:
        return picture.tobytes() != self._taken and self._extractor.change(picture) < STILL_CHANGE
