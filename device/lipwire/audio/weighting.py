"""How much the sound should count against the lips, from the last moments alone."""

from collections import deque

import numpy as np

from lipwire.arrays import Doubles, Int8s
from lipwire.model.tables import WHOLE_WEIGHT

HOLD_SECONDS = 0.3  # the gaps within a word are as telling as its vowels
# The weight, by how far sound stands above the noise. With no voice it is zero, and the lips are alone.
AUDIBLE_DB, WEIGHTS = (0.3, 1.0, 4.0), (0.0, 0.6, 0.7)


class StreamWeighting:
    """With a `fixed_weight`, as published, only a lack of any sound changes the weight."""

    def __init__(self, rate_hz: int, fixed_weight: float | None) -> None:
        self._recent_db: deque[float] = deque(maxlen=round(HOLD_SECONDS * rate_hz))
        self._fixed_weight = fixed_weight

    def push(self, audible_db: Doubles) -> Int8s:
        """The weight of each tick's sound, in 1/WHOLE_WEIGHT."""
        held_db = []
        for now_db in audible_db.tolist():
            self._recent_db.append(now_db)
            held_db.append(max(self._recent_db))
        weights = (
            np.interp(held_db, AUDIBLE_DB, WEIGHTS) if self._fixed_weight is None else self._fixed_weight
        )
        return np.asarray(np.rint(WHOLE_WEIGHT * weights * (audible_db >= 0)), np.int8)
