"""What the host's front ends have in common."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from lipwire.arrays import Doubles, Int16s
from lipwire.frontend.extractor import FeatureExtractor
from lipwire.model import Model
from lipwire.model.tables import RAW_LIMIT, Contours


class Learnt(NamedTuple):
    """What an eye is made from: the mouth templates, the model's rate and, for one, a shape model."""

    mouths: Int16s
    rate_hz: int
    contours: Contours | None = None


class HostExtractor(FeatureExtractor, Protocol):
    def vary(self, raw: Int16s, times: Doubles, random: np.random.Generator) -> Int16s:
        """For training: what it might have seen at the frames `times` of `raw`, on another occasion."""


def learnt_of(model: Model) -> Learnt:
    assert model.tables.mouths is not None
    return Learnt(model.tables.mouths, model.manifest.geometry.rate_hz, model.tables.contours)


def as_raw(values: ArrayLike) -> Int16s:
    return np.asarray(np.clip(np.rint(values), -RAW_LIMIT, RAW_LIMIT), np.int16)


def at_times(rows: Int16s | Doubles, times: Doubles) -> Doubles:
    """Linear interpolation between rows."""
    before = times.astype(int)
    share = (times - before)[:, None]
    return np.asarray(
        rows[before] * (1 - share) + rows[np.minimum(before + 1, len(rows) - 1)] * share, np.float64
    )
