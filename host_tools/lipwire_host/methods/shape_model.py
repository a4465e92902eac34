"""`--method shape-model`: an active shape model of both lip contours, and the grey levels along them.

A shape is `mean + weights @ modes`. The first modes shift and turn it, and the rest are principal
components. Each weight is in standard deviations.
"""

import numpy as np

from lipwire.arrays import Bytes, Doubles, Int16s
from lipwire.errors import ModelError
from lipwire.frontend.extractor import FeatureSetup, RawFeatures
from lipwire_host.methods.contours import LANDMARKS, MIRRORED, profiles, smooth_logs
from lipwire_host.methods.extractor import HostExtractor, as_raw, at_times
from lipwire_host.methods.shape_fitting import (
    MEMORY,
    RIGID_MODES,
    TABLES,
    cues,
    learn_contours,
    shape_of,
    stepped,
)
from lipwire_host.methods.window import cut_window

WEIGHT_UNIT, LEVEL_UNIT = 1000, 1000
ONE_SIDE = np.flatnonzero(np.arange(LANDMARKS) <= MIRRORED)
LOG_EFFORT = 0.1


class ShapeExtractor(HostExtractor):
    learn = staticmethod(learn_contours)

    def __init__(self, setup: FeatureSetup) -> None:
        stored = setup.host_tables
        if any(name not in stored or stored[name].shape != shape for name, (shape, _) in TABLES.items()):
            raise ModelError("The model's lip contours are missing or damaged. Copy it again, or retrain.")
        self._mean, self._modes, self._search = (stored[name] / unit for name, (_, unit) in TABLES.items())
        super().__init__(setup)

    @property
    def landmarks(self) -> Doubles:
        """In the last picture's window, which `pose` places."""
        return shape_of(self._mean, self._modes, self._weights)

    def reset(self) -> None:
        self._tracker.reset()
        self._weights, self.pose = np.zeros(len(self._modes)), np.zeros(5)

    def extract(self, pictures: Bytes) -> RawFeatures:
        poses, matches = self._tracker.track(pictures)
        return RawFeatures(
            as_raw([self._follow(*each) for each in zip(pictures, poses, strict=True)]), matches
        )

    def extract_clip(self, pictures: Bytes) -> RawFeatures:
        self.reset()
        self._tracker.settle(pictures)
        return self.extract(pictures)

    def vary(self, raw: Int16s, times: Doubles, random: np.random.Generator) -> Int16s:
        rows = at_times(raw, times)
        usual = rows.mean(0)
        gains = np.exp(random.normal(0, LOG_EFFORT, rows.shape[1]) + random.normal(0, LOG_EFFORT))
        return as_raw(usual + (rows - usual) * gains)

    def _follow(self, picture: Bytes, pose: Doubles) -> Doubles:
        logs, weights = smooth_logs(cut_window(picture, pose)), MEMORY * self._weights
        levels = profiles(logs, shape_of(self._mean, self._modes, weights))
        for step in self._search:
            weights = stepped(weights, step @ cues(levels, weights))
            levels = profiles(logs, shape_of(self._mean, self._modes, weights))
        self._weights, self.pose = weights, pose
        # Each profile is added to its mirror image, which halves what a few examples must teach.
        both_sides = (levels[ONE_SIDE] + levels[MIRRORED[ONE_SIDE]]).ravel()
        return np.concatenate([WEIGHT_UNIT * weights[RIGID_MODES:], LEVEL_UNIT * both_sides])
