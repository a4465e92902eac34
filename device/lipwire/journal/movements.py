"""Finds talk in which the recogniser saw no phrase, so that the journal can say why nothing fired."""

import math

from lipwire.decoding.talk import RELEASE_SECONDS, TALK_SECONDS

DECIDED_SECONDS = 2.0  # of rest, after which no phrase is still to come


class MovementFinder:
    """It reads no clock. Times are the stream's."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._start, self._end = math.inf, -math.inf
        self._explained_until = -math.inf

    def heard(self, end: float) -> None:
        """A phrase that ended then was fired or rejected. It accounts for the talk so far."""
        self._start, self._explained_until = math.inf, end + RELEASE_SECONDS

    def step(self, seconds: float, talked_at: float) -> tuple[float, float] | None:
        """`talked_at` is the last time of talk. Returns the start and end of a movement once it is over."""
        if talked_at > self._end and talked_at - TALK_SECONDS > self._explained_until:
            self._start, self._end = min(self._start, talked_at - TALK_SECONDS), talked_at
        if self._start < self._end < seconds - DECIDED_SECONDS:
            start, self._start = self._start, math.inf
            return start, self._end
        return None
