"""Blocks of sound, stamped on the picture's clock."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

SAMPLE_RATE_HZ = 16_000


@dataclass(frozen=True, slots=True)
class Sound:
    """Mono int16 `samples` at 16 kHz, of which the first was taken at `seconds`."""

    samples: NDArray[np.int16]
    seconds: float

    @property
    def end_seconds(self) -> float:
        return self.seconds + len(self.samples) / SAMPLE_RATE_HZ

    def later(self, seconds: float) -> "Sound":
        return Sound(self.samples, self.seconds + seconds)


def joined(blocks: Sequence[Sound]) -> Sound | None:
    """Consecutive blocks as one, timed by the last."""
    if not blocks:
        return None
    samples = np.concatenate([block.samples for block in blocks])
    return Sound(samples, blocks[-1].end_seconds - len(samples) / SAMPLE_RATE_HZ)
