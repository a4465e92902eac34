"""The tones that stand in for a screen. Good news rises, bad news falls, and each rhythm is its own."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from lipwire.service.notices import Kind

RATE_HZ = 48_000
FADE_SECONDS = 0.005
# Notes as (hertz, seconds). Nothing is below 300 Hz, which small earpieces do not play.
MELODIES = {
    Kind.READY: [(523, 0.08), (659, 0.08), (784, 0.12)],
    Kind.AWAKE: [(660, 0.06), (990, 0.08)],
    Kind.ASLEEP: [(660, 0.06), (495, 0.08)],
    Kind.CONFIRM: [(880, 0.06), (0, 0.05), (880, 0.06)],
    Kind.ASK: [(440, 0.14), (880, 0.2)],
    Kind.COMMAND: [(1320, 0.09)],
    Kind.REFUSED: [(330, 0.18)],
    Kind.UNDELIVERED: [(392, 0.09), (0, 0.05), (392, 0.09), (0, 0.05), (392, 0.09)],
    Kind.FAULT: [(932, 0.15), (622, 0.15), (932, 0.15), (622, 0.25)],
}

Samples = NDArray[np.int16]


def tone(kind: Kind, volume: float) -> Samples:
    return melody(MELODIES[kind], volume)


def melody(score: Iterable[tuple[float, float]], volume: float) -> Samples:
    notes = []
    for hertz, seconds in score:
        time = np.arange(round(seconds * RATE_HZ)) / RATE_HZ
        fade = np.minimum(1, np.minimum(time, seconds - time) / FADE_SECONDS)
        notes.append(fade * np.sin(2 * np.pi * hertz * time))
    samples: Samples = (np.concatenate(notes) * volume * np.iinfo(np.int16).max).astype(np.int16)
    return samples
