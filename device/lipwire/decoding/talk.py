"""Notes when the mouth talks. Talk that looks like the decoys gives no phrase, and so no rejection."""

import math
from collections import deque

import numpy as np
from numpy.typing import ArrayLike

from lipwire.arrays import Doubles, Int32s, Int64s
from lipwire.decoding.acceptance import Hypothesis
from lipwire.model import Model
from lipwire.model.tables import NAT

# Talk is this long a run of ticks in which a word or a decoy is so much cheaper than rest. On real takes,
# such runs lasted 0.17 s at most between words, and 0.33 s at least within them.
TALK_SECONDS, TALK_LEAD = 0.23, 2 * NAT
# The mouth moves this long before a word's first state, and after its last.
ONSET_SECONDS, RELEASE_SECONDS = 0.2, 0.3
# Around a sentence, talk is a lead beyond REST_SHARE of its level that adds up to ENOUGH_SECONDS of it.
# Tuned on held-out training clips of three talkers. The share is in eighths, so that its sums are exact.
REST_SHARE, ENOUGH_SECONDS, LEAST_LEVEL = 0.375, 0.06, 5 * NAT


class TalkLog:
    def __init__(self, model: Model) -> None:
        rate_hz, first_decoy = model.manifest.geometry.rate_hz, model.columns - model.manifest.states.decoy
        self._groups = np.array(
            [0, model.first_rest, *([first_decoy] if model.manifest.states.decoy else [])]
        )
        self._ticks_needed, self._run = round(TALK_SECONDS * rate_hz), 0
        self._talked_at: deque[float] = deque(maxlen=2 * model.manifest.horizon_frames)

    def step(self, costs: Int32s, seconds: float) -> None:
        word, rest, *decoy = np.minimum.reduceat(costs, self._groups).tolist()
        self._run = self._run + 1 if rest - min([word, *decoy]) > TALK_LEAD else 0
        if self._run >= self._ticks_needed:
            self._talked_at.append(seconds)

    @property
    def talked_at(self) -> float:
        return self._talked_at[-1] if self._talked_at else -math.inf

    def follows_from(self, start: float) -> float:
        """A word that begins at `start` directly follows any word that ended after this time."""
        last = next((at for at in reversed(self._talked_at) if at <= start - ONSET_SECONDS), -math.inf)
        return last - TALK_SECONDS - RELEASE_SECONDS


class TalkMeter:
    """Finds talk around a sentence, against that sentence's own `level`.

    A tick's lead is how much cheaper than rest its best word or decoy is, and a level is a median lead.
    A fixed limit would not do: a model that has seen little rest gives a still mouth a lead too.
    """

    def __init__(self, model: Model) -> None:
        self._rest = slice(model.first_rest, model.first_rest + model.manifest.states.rest)
        self._rate_hz = model.manifest.geometry.rate_hz
        frames = 2 * model.manifest.horizon_frames
        self._costs, self._lead = np.zeros((frames, model.columns), np.int32), np.zeros(frames, np.int32)
        self.ticks = 0

    def note(self, costs: Int32s) -> None:
        row = self.ticks % len(self._costs)
        self._costs[row], self._lead[row] = costs, costs[self._rest].min() - costs.min()
        self.ticks += 1

    def level_of(self, sentence: Hypothesis) -> int:
        return max(int(np.median(self._leads(sentence.start, sentence.end))), LEAST_LEVEL)

    def last_talk(self, start: int, stop: int, level: int) -> int | None:
        """The last tick of talk from `start` to `stop`."""
        excess = self._leads(start, stop) - level * REST_SHARE
        talking = np.flatnonzero((_running_sums(excess) > self._enough(level)) & (excess > 0))
        return stop - len(excess) + int(talking[-1]) if len(talking) else None

    def may_be_talking(self, since: int, level: int) -> bool:
        """Whether the last ticks would be talk if they went on."""
        return bool(_running_sums(self._leads(since, self.ticks) - level * REST_SHARE)[-1:].any())

    def has_other_words(self, sentence: Hypothesis, since: int, level: int) -> bool:
        """From tick `since` to its end. A pause or a stretched word of the sentence may cover one."""
        assert sentence.path
        costs = self._costs[self._rows(sentence.start, sentence.end)]
        own = costs[np.arange(len(costs)), sentence.path.states]
        unexplained = np.minimum(own, costs[:, self._rest].min(1)) - costs.min(1)
        excess = np.concatenate([self._leads(since, sentence.start), unexplained]) - level * REST_SHARE
        return bool(_running_sums(excess).max() > self._enough(level))

    def _enough(self, level: int) -> float:
        return level * ENOUGH_SECONDS * self._rate_hz

    def _rows(self, start: int, stop: int) -> Int64s:
        return np.arange(max(start, self.ticks - len(self._costs), 0), stop) % len(self._costs)

    def _leads(self, start: int, stop: int) -> Int32s:
        return self._lead[self._rows(start, stop)]


def _running_sums(values: ArrayLike) -> Doubles:
    """The CUSUM: sum[t] = max(sum[t - 1] + values[t], 0)."""
    totals = np.cumsum(values)
    return np.asarray(totals - np.minimum.accumulate(np.minimum(totals, 0)), np.float64)
