"""Finds utterances in a live stream by their movement, as they happen."""

from collections import deque
from typing import NamedTuple

import numpy as np

from lipwire_host.recordings.rate import RATE_HZ
from lipwire_host.training.data.spans import PHRASE_PAUSE_SECONDS

# In the meter's units. Real lips at rest measure 120 to 350, and the peak of a word 1000 or more.
MOVING_FLOW = 550
NOISE_MARGIN = 2.2  # a noisy picture raises the level to this many times its quietest tenth
MAX_MOVING_FLOW = 1100
PEAK_MARGIN = 1.4  # a word's peak is at least this many times the level
SMOOTHING_TICKS, MEMORY_TICKS = 3, 10 * RATE_HZ


class Burst(NamedTuple):
    """A spell of movement. One that is not `clear` is too faint to be a word."""

    start: float
    end: float
    clear: bool


class BurstDetector:
    """`began` is the start of the burst under way, and `moved` the last time at which the lips moved."""

    def __init__(self) -> None:
        self._movements: deque[float] = deque(maxlen=MEMORY_TICKS)
        self._peak = 0.0
        self.began: float | None = None
        self.moved = -np.inf

    @property
    def under_way(self) -> Burst | None:
        return None if self.began is None else Burst(self.began, self.moved, self._peak > PEAK_MARGIN)

    def push(self, seconds: float, movement: float) -> Burst | None:
        """Returns a burst once the lips have rested after it."""
        self._movements.append(movement)
        recent = np.array(self._movements)
        level = np.clip(NOISE_MARGIN * np.percentile(recent, 10), MOVING_FLOW, MAX_MOVING_FLOW)
        strength = float(recent[-SMOOTHING_TICKS:].mean() / level)
        if strength > 1:
            self.moved = seconds - SMOOTHING_TICKS // 2 / RATE_HZ
            if self.began is None:
                self.began, self._peak = self.moved, 0.0
            self._peak = max(self._peak, strength)
        elif self.began is not None and seconds - self.moved > PHRASE_PAUSE_SECONDS:
            burst, self.began = self.under_way, None
            return burst
        return None
