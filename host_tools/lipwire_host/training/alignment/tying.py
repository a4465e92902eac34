"""Phrases that share a word, such as "light on" and "light off", share that word's states.

Otherwise the network would overfit, to tell the two "light"s apart, and then score new ones too low.
"""

import re
from collections.abc import Sequence

import numpy as np
from scipy.ndimage import binary_opening
from scipy.spatial.distance import cdist

from lipwire.arrays import Doubles, Flags, Int64s
from lipwire.names import name_key

# Scripts without spaces (Thai to Myanmar, kana, Han) are split into characters.
WORD = re.compile(r"[\u0e00-\u109f\u3040-\u30ff\u3400-\u9fff]|[^\s\u0e00-\u109f\u3040-\u30ff\u3400-\u9fff]+")
PLACE_SLACK = 0.1  # of a phrase: spelling says only roughly when a word is mouthed
NEAR_STATES = 3  # two states are one if they differ less than states this far apart in a phrase do
SHORTEST_RUN = 3


def tie_states(commands: Sequence[str], chains: list[Int64s], means: Doubles) -> Int64s:
    """A new number for each state, in the old order and without gaps. Tied states get the same one."""
    owner = np.arange(len(means))
    steps = np.concatenate(
        [np.linalg.norm(means[c[NEAR_STATES:]] - means[c[:-NEAR_STATES]], axis=1) for c in chains]
    )
    near = np.median(steps) if len(steps) else 0
    earlier: dict[str, list[int]] = {}
    for command, chain in zip(commands, chains, strict=True):
        places = _places(command, len(chain))
        for word, place in places.items():
            if word in earlier:
                distances = cdist(means[chain], means[earlier[word]])
                tied = binary_opening(place & (distances.min(1) < near), np.ones(SHORTEST_RUN))
                owner[chain[tied]] = np.array(earlier[word])[distances.argmin(1)[tied]]
        for word, place in places.items():
            earlier.setdefault(word, owner[chain[place]].tolist())
    return np.unique(owner, return_inverse=True)[1]


def _places(command: str, states: int) -> dict[str, Flags]:
    """For each word of a phrase, the states that may belong to it."""
    text, position = name_key(command), (np.arange(states) + 0.5) / states
    slack = max(PLACE_SLACK, 0.5 / states)
    return {
        word[0]: (position >= word.start() / len(text) - slack) & (position <= word.end() / len(text) + slack)
        for word in WORD.finditer(text)
    }
