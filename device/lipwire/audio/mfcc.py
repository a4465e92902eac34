"""Band powers become cepstra, freed of the steady noise and of the microphone's gain. All is causal."""

from typing import NamedTuple

import numpy as np

from lipwire.arrays import Doubles, Floats, Int16s, image_kernel
from lipwire.audio.filterbank import BANDS
from lipwire.model.tables import CEPSTRA, WINDOWS_A_TICK

RAW_UNIT = 256  # a band's log power lies within ±4, so a cepstrum is within 4 * sqrt(BANDS) * 256 < 2**14
# A band's noise floor is its least smoothed power in the last FLOOR_SECONDS, which are kept in PARTS.
SMOOTH_SECONDS, FLOOR_SECONDS, PARTS = 0.1, 2.4, 6
FLOOR_BIAS = 1.6  # the least of a noise lies this far below its mean
LEAST_FLOOR = 100.0  # the rounding noise of 16 bits
# The level follows the loudest recent sound, and stays above the noise.
LEVEL_FALL_DB_A_SECOND, LEAST_LEVEL = 10.0, 6.0
# In place of the subtracted noise come these shares of the floor and of the level.
KEPT_NOISE, ADDED_NOISE = 0.1, 1e-3
AUDIBLE_DB = 4.0  # steady noise seldom rises further above its floor

_HALF_TURNS = np.outer(np.arange(BANDS) + 0.5, np.arange(CEPSTRA)) / BANDS
DCT = np.cos(np.pi * _HALF_TURNS) * np.sqrt(np.where(np.arange(CEPSTRA), 2, 1) / BANDS)


class Mfccs(NamedTuple):
    """`audible_db` is how far each tick's sound stands above the noise, on average over the bands.

    Where there is no sound at all, it is negative and the cepstra are those of silence.
    """

    cepstra: Int16s
    audible_db: Doubles


class MfccExtractor:
    def __init__(self, rate_hz: int) -> None:
        self._windows_a_second = WINDOWS_A_TICK * rate_hz
        self._smooth, self._least = np.zeros(BANDS), np.zeros((PARTS, BANDS))
        self._windows, self._level = 0, 0.0

    def push(self, powers: Floats) -> Mfccs:
        """Shape (ticks, WINDOWS_A_TICK, BANDS) to (ticks, WINDOWS_A_TICK * CEPSTRA) and (ticks,)."""
        cleaned, audible_db, self._windows, self._level = _clean(
            powers, self._smooth, self._least, self._windows, self._level, self._windows_a_second
        )
        cepstra = np.rint(np.log(cleaned / ADDED_NOISE**0.5).reshape(-1, BANDS) @ DCT * RAW_UNIT)
        return Mfccs(cepstra.astype(np.int16).reshape(len(powers), -1), audible_db)


@image_kernel
def _clean(
    powers: Floats,
    smooth: Doubles,
    least: Doubles,
    windows: int,
    level: float,
    windows_a_second: int,
) -> tuple[Floats, Doubles, int, float]:
    cleaned, audible_db = np.full(powers.shape, ADDED_NOISE, np.float32), np.full(len(powers), -1.0)
    span = round(SMOOTH_SECONDS * windows_a_second)
    part_windows = round(FLOOR_SECONDS / PARTS * windows_a_second)
    fall, audible = 10 ** (-LEVEL_FALL_DB_A_SECOND / 10 / windows_a_second), 10 ** (AUDIBLE_DB / 10)
    floor = np.empty(BANDS)
    for tick in range(len(powers)):
        if powers[tick, 0].sum() == 0:
            continue
        for window in range(WINDOWS_A_TICK):
            power, part = powers[tick, window], windows // part_windows % PARTS
            # Until the mean of the first windows is steady, it is the floor itself.
            afresh = windows % part_windows == 0 or windows < span
            windows += 1
            voice = noise = 0.0
            for band in range(BANDS):
                smooth[band] += (power[band] - smooth[band]) / min(windows, span)
                least[part, band] = smooth[band] if afresh else min(least[part, band], smooth[band])
                lowest = least[0, band]
                for older in range(1, min((windows - 1) // part_windows + 1, PARTS)):
                    lowest = min(lowest, least[older, band])
                floor[band] = max(FLOOR_BIAS * lowest, LEAST_FLOOR)
                voice += max(power[band] - floor[band], 0.0)
                noise += floor[band]
            level = max(level * fall, voice, LEAST_LEVEL * noise)
            for band in range(BANDS):
                kept = max(power[band] - floor[band], 0.0) + KEPT_NOISE * floor[band]
                cleaned[tick, window, band] += kept / level
        excess = 1.0
        for band in range(BANDS):
            excess *= max(powers[tick, :, band].mean() / (audible * floor[band]), 1.0)
        audible_db[tick] = 10 * np.log10(excess) / BANDS
    return cleaned, audible_db, windows, level
