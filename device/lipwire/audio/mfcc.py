"""MFCCs from mel band powers, with causal spectral subtraction and gain control."""

from collections import namedtuple
from typing import NamedTuple, cast

import numpy as np

from lipwire.arrays import Doubles, Floats, Int16s, image_kernel
from lipwire.audio.filterbank import BANDS
from lipwire.model.settings import MfccSettings
from lipwire.model.tables import CEPSTRA, WINDOWS_A_TICK

RAW_UNIT = 256  # a band's log power lies within ±4, so a cepstrum is within 4 * sqrt(BANDS) * 256 < 2**14
PARTS = 6  # of the time over which the noise floor is a minimum
KernelSettings = namedtuple("KernelSettings", list(MfccSettings.model_fields))  # type: ignore[misc]

_HALF_TURNS = np.outer(np.arange(BANDS) + 0.5, np.arange(CEPSTRA)) / BANDS
DCT = np.cos(np.pi * _HALF_TURNS) * np.sqrt(np.where(np.arange(CEPSTRA), 2, 1) / BANDS)


class Mfccs(NamedTuple):
    """`audible_db` is how far each tick's sound stands above the noise, on average over the bands.

    Where there is no sound at all, it is negative and the cepstra are those of silence.
    """

    cepstra: Int16s
    audible_db: Doubles


class MfccExtractor:
    def __init__(self, settings: MfccSettings, rate_hz: int) -> None:
        self._settings = cast(MfccSettings, KernelSettings(**dict(settings)))
        self._windows_a_second = WINDOWS_A_TICK * rate_hz
        self._smooth, self._least = np.zeros(BANDS), np.zeros((PARTS, BANDS))
        self._windows, self._level = 0, 0.0

    def push(self, powers: Floats) -> Mfccs:
        """Shape (ticks, WINDOWS_A_TICK, BANDS) to (ticks, WINDOWS_A_TICK * CEPSTRA) and (ticks,)."""
        cleaned, audible_db, self._windows, self._level = _clean(
            powers,
            self._settings,
            self._smooth,
            self._least,
            self._windows,
            self._level,
            self._windows_a_second,
        )
        cepstra = np.rint(
            np.log(cleaned / self._settings.added_noise**0.5).reshape(-1, BANDS) @ DCT * RAW_UNIT
        )
        return Mfccs(cepstra.astype(np.int16).reshape(len(powers), -1), audible_db)


@image_kernel
def _clean(
    powers: Floats,
    settings: MfccSettings,
    smooth: Doubles,
    least: Doubles,
    windows: int,
    level: float,
    windows_a_second: int,
) -> tuple[Floats, Doubles, int, float]:
    cleaned = np.full(powers.shape, settings.added_noise, np.float32)
    audible_db = np.full(len(powers), -1.0)
    span = round(settings.smooth_seconds * windows_a_second)
    part_windows = round(settings.floor_seconds / PARTS * windows_a_second)
    fall = 10 ** (-settings.level_fall_db_a_second / 10 / windows_a_second)
    audible = 10 ** (settings.audible_db / 10)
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
                floor[band] = max(settings.floor_bias * lowest, settings.least_floor)
                voice += max(power[band] - floor[band], 0.0)
                noise += floor[band]
            level = max(level * fall, voice, settings.least_level * noise)
            for band in range(BANDS):
                kept = max(power[band] - floor[band], 0.0) + settings.kept_noise * floor[band]
                cleaned[tick, window, band] += kept / level
        excess = 1.0
        for band in range(BANDS):
            excess *= max(powers[tick, :, band].mean() / (audible * floor[band]), 1.0)
        audible_db[tick] = 10 * np.log10(excess) / BANDS
    return cleaned, audible_db, windows, level
