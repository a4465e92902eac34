"""How loud a video's sound is, on the clock of its picture."""

from pathlib import Path

import numpy as np

from lipwire.arrays import Doubles
from lipwire.errors import RecordingError
from lipwire.sound import SAMPLE_RATE_HZ, joined
from lipwire.soundtrack import read_sound
from lipwire_host.recordings.rate import RATE_HZ

SAMPLES_A_TICK = SAMPLE_RATE_HZ / RATE_HZ


def loudness(video: Path) -> Doubles:
    """In decibels, for each tick from the first frame."""
    sound = joined(list(read_sound(video)))
    if not sound or not sound.samples.any() or len(sound.samples) < SAMPLES_A_TICK:
        raise RecordingError(f"{video} has no sound. Cut it by its motion instead.")
    # The difference weakens hum, and strengthens the consonants at a word's edges.
    energies = np.diff(sound.samples / 32768, prepend=0) ** 2
    edges = (np.arange(len(energies) // SAMPLES_A_TICK + 1) * SAMPLES_A_TICK).astype(int)
    levels = 10 * np.log10(np.add.reduceat(energies[: edges[-1]], edges[:-1]) / SAMPLES_A_TICK + 1e-10)
    late_ticks = round(sound.seconds * RATE_HZ)
    return np.append(np.full(max(late_ticks, 0), levels.min()), levels[max(-late_ticks, 0) :])
