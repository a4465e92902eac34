"""`--method shape-model`: an active shape model of both lip contours, and the grey levels along them.

A shape is `mean + weights @ modes`. The first modes shift and turn it, and the rest are principal
components. Each weight is in standard deviations.
"""

import numpy as np

from lipwire.arrays import Bytes, Doubles, Floats, Int16s
from lipwire.frontend.extractor import RawFeatures
from lipwire.frontend.tracker import MouthTracker
from lipwire.model.tables import CONTOUR_UNIT, LANDMARKS, RIGID_MODES, SEARCH_UNIT
from lipwire_host.methods.contours import MIRRORED, profiles, smooth_logs
from lipwire_host.methods.extractor import Learnt, as_raw, at_times
from lipwire_host.methods.window import cut_window

MEMORY = 0.5  # a search starts this share of the way from the mean to the last shape, so it cannot stick
MOST_DEVIATIONS = 4.0
WEIGHT_UNIT, LEVEL_UNIT = 1000, 1000
ONE_SIDE = np.flatnonzero(np.arange(LANDMARKS) <= MIRRORED)
LOG_EFFORT = 0.1


def cues(levels: Floats, weights: Doubles) -> Doubles:
    """What a step of the search is a linear function of: the profiles, their edges and the weights so far."""
    return np.concatenate([levels.ravel(), 2 * abs(levels[:, 1:] - levels[:, :-1]).ravel(), weights, [1]])


def shape_of(mean: Doubles, modes: Doubles, weights: Doubles) -> Doubles:
    return mean + (weights @ modes).reshape(LANDMARKS, 2)


def stepped(weights: Doubles, step: Doubles) -> Doubles:
    return np.minimum(np.maximum(weights + step, -MOST_DEVIATIONS), MOST_DEVIATIONS)


class ShapeExtractor:
    def __init__(self, learnt: Learnt) -> None:
        assert learnt.contours
        self._tracker = MouthTracker(learnt.mouths)
        self._mean, self._modes = learnt.contours.mean / CONTOUR_UNIT, learnt.contours.modes / CONTOUR_UNIT
        self._search = learnt.contours.search / SEARCH_UNIT
        self.reset()

    @property
    def landmarks(self) -> Doubles:
        """In the last picture's window, which `pose` places."""
        return shape_of(self._mean, self._modes, self._weights)

    def reset(self) -> None:
        self._tracker.reset()
        self._weights, self.pose = np.zeros(len(self._modes)), np.zeros(5)

    def see(self, pictures: Bytes) -> RawFeatures:
        poses, matches = self._tracker.track(pictures)
        return RawFeatures(
            as_raw([self._follow(*each) for each in zip(pictures, poses, strict=True)]), matches
        )

    def extract_clip(self, pictures: Bytes) -> RawFeatures:
        self.reset()
        self._tracker.settle(pictures)
        return self.see(pictures)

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
