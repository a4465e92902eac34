"""`--method flow-pca`: the optical flow in four windows, cut into utterances and matched with templates.

Its raw features are one whole utterance. The model's projection is the PCA, and its means are the templates.
"""

from collections import deque
from dataclasses import replace

import cv2
import numpy as np

from lipwire.arrays import Bytes, Doubles, Int16s, Int32s
from lipwire.decoding.acceptance import Hypothesis
from lipwire.decoding.spotter import best_guess
from lipwire.frontend.extractor import FeatureSetup, RawFeatures
from lipwire.model import Model
from lipwire.model.tables import NAT
from lipwire.scoring.scorer import Scores
from lipwire_host.methods.extractor import HostExtractor, as_raw, at_times
from lipwire_host.methods.window import cut_window

FLOW_FRAMES, FLOW_CURVES = 12, 8
# Above, below, left and right of the mouth: left, top, right and bottom in the tracked window.
WINDOWS = np.array([(36, 12, 68, 28), (36, 32, 68, 56), (8, 20, 32, 40), (72, 20, 96, 40)])
# The lips move while the flow is above both of these: pixels a second, and a share of the utterance's peak.
LEAST_SPEED, PEAK_SHARE = 8.0, 0.12
# PAUSE_SECONDS of stillness end an utterance if the lips are within BACK_SHARE of their furthest
# displacement. Otherwise a vowel may be held, and it takes HELD_SECONDS.
PAUSE_SECONDS, HELD_SECONDS, BACK_SHARE = 0.15, 0.35, 0.8
SHORTEST_SECONDS, LONGEST_SECONDS = 0.15, 4.0
DRIFT_SHARE = 0.5  # of the net movement over an utterance: the lips end about where they began
FLOW_PATCH, FLOW_SMOOTHNESS = 12, 60
# A segment that is no word lies about as far from the second template as from the first, and is penalised.
FAR_SHARE, FAR_PENALTY = 0.5, 4 * NAT
PIXEL_UNIT = 1000
LOG_EFFORT, FRAME_WOBBLE = 0.25, 0.5


class Endpointer:
    """Cuts a stream of flow into utterances. `ended` is the one that the last frame showed to be over."""

    def __init__(self, rate_hz: int) -> None:
        self._rate_hz = rate_hz
        self._curves: deque[Doubles] = deque(maxlen=round((LONGEST_SECONDS + HELD_SECONDS) * rate_hz) + 1)
        self._speeds: deque[float] = deque(maxlen=3)
        self._moving: range | None = None
        self._peak = 0.0
        self.ticks = 0
        self.ended: range | None = None

    def push(self, curves: Doubles) -> Doubles:
        """The features of the utterance that has just ended, or else those of stillness."""
        self._curves.append(curves)
        self._speeds.append(float(np.linalg.norm(curves)) * self._rate_hz)
        self.ticks, self.ended = self.ticks + 1, None
        speed, moving = sum(self._speeds) / len(self._speeds), self._moving
        if speed > max(LEAST_SPEED, PEAK_SHARE * self._peak):
            self._moving = range(moving.start if moving else max(self.ticks - 2, 0), self.ticks)
            self._peak = max(self._peak, speed)
        elif moving and self.ticks - moving.stop >= self._patience_seconds(moving) * self._rate_hz:
            self._moving, self._peak = None, 0.0
            if SHORTEST_SECONDS <= len(moving) / self._rate_hz <= LONGEST_SECONDS:
                self.ended = moving
                return utterance(self._since(moving.start))
        return np.zeros(FLOW_FRAMES * FLOW_CURVES)

    def _since(self, tick: int) -> Doubles:
        return np.array(self._curves)[tick - self.ticks :]

    def _patience_seconds(self, moving: range) -> float:
        away = np.linalg.norm(self._since(moving.start).cumsum(0), axis=1)
        return PAUSE_SECONDS if away[-1] < BACK_SHARE * away.max() else HELD_SECONDS


def utterance(curves: Doubles) -> Doubles:
    """The moving part of `curves`, as the windows' places at FLOW_FRAMES evenly spaced moments."""
    speeds = np.convolve(np.linalg.norm(curves, axis=1), np.ones(3))[1:-1]
    moving = np.flatnonzero(speeds >= PEAK_SHARE * speeds.max())
    places = np.vstack([np.zeros(FLOW_CURVES), curves[moving[0] : moving[-1] + 1].cumsum(0)])
    path = at_times(places, np.linspace(0, len(places) - 1, FLOW_FRAMES))
    path -= DRIFT_SHARE * np.linspace(0, path[-1], FLOW_FRAMES)
    return np.asarray(PIXEL_UNIT * (path - path.mean(0)).ravel(), np.float64)


class FlowExtractor(HostExtractor):
    """`curves` is the last picture's flow, across and down in each window, and `pose` places the windows."""

    def __init__(self, setup: FeatureSetup) -> None:
        self._flow_finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self._flow_finder.setFinestScale(1)
        self._flow_finder.setPatchSize(FLOW_PATCH)
        self._flow_finder.setPatchStride(FLOW_PATCH // 3)
        self._flow_finder.setVariationalRefinementAlpha(FLOW_SMOOTHNESS)
        super().__init__(setup)

    def spotter(self, model: Model) -> "TemplateMatcher":
        return TemplateMatcher(model, self)

    def reset(self) -> None:
        self._tracker.reset()
        self._before: Bytes | None = None
        self.endpointer = Endpointer(self._rate_hz)
        self.curves, self.pose = np.zeros(FLOW_CURVES), np.zeros(5)

    def extract(self, pictures: Bytes) -> RawFeatures:
        curves, matches = self._flow(pictures)
        return RawFeatures(as_raw([self.endpointer.push(row) for row in curves]), matches)

    def extract_clip(self, pictures: Bytes) -> RawFeatures:
        """One row for the whole clip."""
        self.reset()
        self._tracker.settle(pictures)
        curves, matches = self._flow(pictures)
        return RawFeatures(as_raw([utterance(curves)]), np.median(matches, keepdims=True))

    def vary(self, raw: Int16s, times: Doubles, random: np.random.Generator) -> Int16s:
        early, late = random.normal(0, FRAME_WOBBLE, 2)
        moments = np.clip(np.linspace(early, FLOW_FRAMES - 1 + late, FLOW_FRAMES), 0, FLOW_FRAMES - 1)
        paths = at_times(raw, times).reshape(-1, FLOW_FRAMES, FLOW_CURVES)
        gains = np.exp(random.normal(0, LOG_EFFORT, FLOW_CURVES) + random.normal(0, LOG_EFFORT))
        return as_raw([(at_times(path, moments) * gains).ravel() for path in paths])

    def _flow(self, pictures: Bytes) -> tuple[Doubles, Doubles]:
        poses, matches = self._tracker.track(pictures)
        return np.array([self._curves(*each) for each in zip(pictures, poses, strict=True)]), matches

    def _curves(self, picture: Bytes, pose: Doubles) -> Doubles:
        # Both pictures are cut at one pose, so that the tracker's own steps are no flow.
        before, self._before = picture if self._before is None else self._before, picture
        flow = self._flow_finder.calc(cut_window(before, pose), cut_window(picture, pose), np.zeros(0))
        means = np.array([cv2.mean(flow[top:bottom, left:right])[:2] for left, top, right, bottom in WINDOWS])
        self.curves, self.pose = (means - means.mean(0)).ravel(), pose  # less the head's movement
        return np.asarray(self.curves, np.float64)


class TemplateMatcher:
    """Replaces the decoder: each utterance that the endpointer finds is named by the nearest template."""

    def __init__(self, model: Model, extractor: FlowExtractor) -> None:
        self._model, self._extractor = model, extractor

    @property
    def ticks(self) -> int:
        return self._extractor.endpointer.ticks

    def reset(self) -> None:
        """The extractor holds all the state."""

    def step(self, costs: Int32s, evidence: Int32s, novelty: int) -> Hypothesis | None:
        if not (ended := self._extractor.endpointer.ended):
            return None
        guess = best_guess(self._model, Scores(costs[None], evidence[None]), novelty)
        nearest, second = np.sort(costs)[:2].tolist()
        penalty = round(FAR_PENALTY * max(nearest / max(second, 1) - FAR_SHARE, 0))
        return replace(
            guess, start=ended.start, end=ended.stop, evidence=guess.evidence - penalty, deadline=self.ticks
        )
