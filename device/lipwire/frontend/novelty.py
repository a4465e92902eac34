"""Novelty detection: how far the mouth's mean appearance has moved from the enrolment's."""

import numpy as np

from lipwire.arrays import Int16s, Int32s, exact_kernel
from lipwire.frontend.projection import MEAN_BITS
from lipwire.model.settings import FrontEndSettings


class Novelty:
    """The squared distance of the slow mean appearance from the enrolled one, in 1/256 of `spread`.

    It forgets within seconds and never looks at what was recognised, so it cannot drift.
    """

    def __init__(self, settings: FrontEndSettings, enrolled: Int16s, spread: float, rate_hz: int) -> None:
        assert settings.adaptation
        self._columns = settings.novelty_columns
        self._enrolled = enrolled[self._columns].copy()
        self._offset = np.zeros(len(self._enrolled), np.int32)
        self._spread = min(max(round(spread), 1), 1 << 40)
        self._share = (1 << 16) // round(settings.adaptation.novelty_seconds * rate_hz)

    def push(self, raw: Int16s) -> Int32s:
        watched = np.ascontiguousarray(raw[:, self._columns])
        return _follow(watched, self._enrolled, self._offset, self._share, self._spread)


@exact_kernel
def _follow(raw: Int16s, enrolled: Int16s, offset: Int32s, share: int, spread: int) -> Int32s:
    novelty = np.empty(len(raw), np.int32)
    for t in range(len(raw)):
        squares = np.int64(0)
        for i in range(len(enrolled)):
            offset[i] += ((((np.int64(raw[t, i]) - enrolled[i]) << MEAN_BITS) - offset[i]) * share) >> 16
            squares += np.int64(offset[i] >> MEAN_BITS) ** 2
        novelty[t] = min(int(256 * squares // spread), 1 << 20)
    return novelty
