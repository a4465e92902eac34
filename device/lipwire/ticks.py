"""The front end and the scorer together: the picture of a tick in, its scores out."""

from collections import deque
from typing import NamedTuple

import numpy as np

from lipwire.arrays import Bytes, Doubles, Int32s
from lipwire.audio.pipeline import AudioFrontEnd
from lipwire.frontend.extractor import DeviceExtractor, FeatureExtractor
from lipwire.frontend.pipeline import FrontEnd
from lipwire.model import Model
from lipwire.scoring.scorer import Scorer
from lipwire.sound import Sound


class Tick(NamedTuple):
    """`scores` are the costs, the evidence and the novelty. They are None while the sound is awaited."""

    match: float
    pose: Doubles | None
    scores: tuple[Int32s, Int32s, int] | None


class TickScorer:
    def __init__(self, model: Model, adapt: bool, extractor: FeatureExtractor, scorer: Scorer) -> None:
        self._model, self._extractor, self._scorer = model, extractor, scorer
        self._front_end = FrontEnd(model, adapt, extractor)
        self._prepared: deque[Tick] = deque()
        self.reset()

    def reset(self) -> None:
        self._audio = AudioFrontEnd(self._model) if self._model.hears else None
        self._front_end.reset()
        self._prepared.clear()

    def restart_adaptation(self) -> None:
        self._front_end.restart_adaptation()

    def hear(self, sound: Sound) -> None:
        if self._audio:
            self._audio.push(sound)

    def prepare(self, pictures: list[Bytes]) -> None:
        """Scores the pictures that the next calls of `tick` will bring. A block costs far less for each."""
        seen = self._front_end.push(np.array(pictures))
        scores = zip(*self._scorer.score(seen.features), seen.novelty.tolist(), strict=True)
        self._prepared.extend(map(Tick, seen.matches.tolist(), self._poses(len(pictures)), scores))

    def tick(self, picture: Bytes, seconds: float) -> Tick:
        if self._prepared:
            return self._prepared.popleft()
        seen = self._front_end.push(picture[None])
        match, pose = seen.matches.item(), self._poses(1)[0]
        if (joined := self._audio.tick(seen, seconds) if self._audio else seen) is None:
            return Tick(match, pose, None)
        costs, evidence = self._scorer.score(joined.features)
        return Tick(match, pose, (costs[0], evidence[0], joined.novelty.item()))

    def _poses(self, count: int) -> Doubles | list[None]:
        poses = self._extractor.poses if isinstance(self._extractor, DeviceExtractor) else None
        return [None] * count if poses is None else poses
