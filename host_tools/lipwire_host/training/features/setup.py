"""What the feature extractor needs before there is a model: the Zernike table, and a host method's tables."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from lipwire.frontend.extractor import FeatureSetup
from lipwire.model import Model
from lipwire_host.methods.extractor import extractor_class
from lipwire_host.recordings.find import Recording
from lipwire_host.training.cache import Cache, file_fingerprint, fingerprint
from lipwire_host.training.data.framing import Framing
from lipwire_host.training.features.zernike import zernike_table
from lipwire_host.training.recipe import Recipe


class Setup(NamedTuple):
    """All that raw features depend on, besides the recording."""

    framing: Framing
    features: FeatureSetup

    @classmethod
    def of(cls, model: Model) -> "Setup":
        return cls(Framing.of(model), FeatureSetup.of(model))

    @property
    def rate_hz(self) -> int:
        return self.features.rate_hz

    def fingerprint(self) -> str:
        framing, (settings, motion, _, mouths, _, tables) = self
        return fingerprint(framing.camera, framing.geometry, settings, motion, mouths, *tables.values())


def candidate_setups(
    recordings: list[Recording], framing: Framing, recipe: Recipe, cache: Cache
) -> list[Setup]:
    """One for each of the recipe's change thresholds."""
    settings, geometry = recipe.front_end, framing.geometry
    signed = [stream.signed for stream in settings.streams if stream.kind == "zernike"]
    shape = settings.crop.shape if settings.tracker else (geometry.height, geometry.width)
    zernike = zernike_table(shape, all(signed)) if signed else None
    motions = recipe.motions(geometry.rate_hz)
    features = FeatureSetup(settings, motions[0], geometry.rate_hz, framing.mouths, zernike, {})
    if settings.on_host:
        spoken = [recording for recording in recordings if recording.has_words]
        footage = [
            partial(replace(framing, colour=True, decoded={}).spoken_part, recording) for recording in spoken
        ]
        sources = [(file_fingerprint(one.video), one.labels[0].start) for one in spoken]
        key = fingerprint(sources, Setup(framing, features).fingerprint(), recipe.seed)
        learn, random = extractor_class(recipe.method, settings).learn, np.random.default_rng(recipe.seed)
        features = features._replace(host_tables=cache.fetch(key, partial(learn, features, footage, random)))
    return [Setup(framing, features._replace(motion=motion)) for motion in motions]
