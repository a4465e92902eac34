"""The sound's stream weight, from its recent level above the noise. With no voice it is zero."""

from collections import deque

import numpy as np

from lipwire.arrays import Doubles, Int8s
from lipwire.model.manifest import AudioSettings
from lipwire.model.tables import WHOLE_WEIGHT


class StreamWeighting:
    """With a `fixed_weight`, as published, only a lack of any sound changes the weight."""

    def __init__(self, hearing: AudioSettings, rate_hz: int) -> None:
        self._recent_db: deque[float] = deque(maxlen=round(hearing.fusion.hold_seconds * rate_hz))
        self._fixed_weight = hearing.fixed_weight
        self._curve = hearing.fusion.audible_db, hearing.fusion.weights

    def push(self, audible_db: Doubles) -> Int8s:
        """The weight of each tick's sound, in 1/WHOLE_WEIGHT."""
        held_db = []
        for now_db in audible_db.tolist():
            self._recent_db.append(now_db)
            held_db.append(max(self._recent_db))
        weights = np.interp(held_db, *self._curve) if self._fixed_weight is None else self._fixed_weight
        return np.asarray(np.rint(WHOLE_WEIGHT * weights * (audible_db >= 0)), np.int8)
