"""The base of the feature extractors that run on the host only."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from pkgutil import resolve_name

import numpy as np
from numpy.typing import ArrayLike

from lipwire.arrays import Bytes, Doubles, Int16s
from lipwire.decoding.spotter import Spotter, Spotting
from lipwire.errors import ModelError
from lipwire.frontend.extractor import FeatureExtractor, FeatureSetup
from lipwire.model import Model
from lipwire.model.settings import FrontEndSettings
from lipwire.model.tables import RAW_LIMIT
from lipwire_host.methods.registry import METHODS

Footage = Sequence[Callable[[], Bytes]]  # each decodes the speech of one recording, in colour


class HostExtractor(FeatureExtractor):
    def __init__(self, setup: FeatureSetup) -> None:
        self._tracker, self._rate_hz = setup.tracker(), setup.rate_hz
        self.reset()

    @staticmethod
    def learn(setup: FeatureSetup, footage: Footage, random: np.random.Generator) -> dict[str, Int16s]:
        """The tables that it needs. They are stored in the model, and come back as `setup.host_tables`."""
        return {}

    @abstractmethod
    def vary(self, raw: Int16s, times: Doubles, random: np.random.Generator) -> Int16s:
        """Augmentation: a distorted copy of `raw`, sampled at the frames `times`."""

    def spotter(self, model: Model) -> Spotting:
        return Spotter(model)


def extractor_class(method: str, settings: FrontEndSettings) -> type[HostExtractor]:
    """Raises `ModelError` unless the method has one, and it makes the features that `settings` describe."""
    if (entry := METHODS.get(method)) and entry.extractor:
        own = FrontEndSettings(**entry.front_end)
        if all(
            getattr(own, name) == getattr(settings, name) for name in ("streams", "colour", "whole_utterance")
        ):
            return resolve_name(entry.extractor)  # type: ignore[no-any-return]
    raise ModelError(
        f"This lipwire has no front end for the model's method, {method}. Upgrade, or train again."
    )


def host_extractor(model: Model) -> HostExtractor | None:
    settings = model.manifest.front_end
    return (
        extractor_class(model.manifest.method, settings)(FeatureSetup.of(model)) if settings.on_host else None
    )


def as_raw(values: ArrayLike) -> Int16s:
    return np.asarray(np.clip(np.rint(values), -RAW_LIMIT, RAW_LIMIT), np.int16)


def at_times(rows: Int16s | Doubles, times: Doubles) -> Doubles:
    """Linear interpolation between rows."""
    before = times.astype(int)
    share = (times - before)[:, None]
    return np.asarray(
        rows[before] * (1 - share) + rows[np.minimum(before + 1, len(rows) - 1)] * share, np.float64
    )
