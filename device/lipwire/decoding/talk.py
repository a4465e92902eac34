"""Notes when the mouth talks. Talk that looks like the decoys gives no phrase, and so no rejection."""

import math
from collections import deque

import numpy as np

from lipwire.arrays import Int32s
from lipwire.model import Model
from lipwire.model.tables import NAT

# Talk is this long a run of ticks in which a word or a decoy is so much cheaper than rest. On real takes,
# such runs lasted 0.17 s at most between words, and 0.33 s at least within them.
TALK_SECONDS, TALK_LEAD = 0.23, 2 * NAT
# The mouth moves this long before a word's first state, and after its last.
ONSET_SECONDS, RELEASE_SECONDS = 0.2, 0.3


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

    def follows_from(self, start: float) -> float:
        """A word that begins at `start` directly follows any word that ended after this time."""
        last = next((at for at in reversed(self._talked_at) if at <= start - ONSET_SECONDS), -math.inf)
        return last - TALK_SECONDS - RELEASE_SECONDS
