"""Audio augmentation: another room and microphone, coloured noise, hum, bangs and talk.

All is mixed as band powers, so that a copy costs no Fourier transform.
"""

from functools import cache

import numpy as np
from scipy.signal import lfilter

from lipwire.arrays import Doubles, Floats
from lipwire.audio.filterbank import BANDS, MEL_FILTERS, WINDOW_SAMPLES, band_powers

SNR_DB = (-6, 28)
WHITE_SHARE, HUM_SHARE, BANG_SHARE, TALK_SHARE, ECHO_SHARE, THROB_SHARE = 0.3, 0.25, 0.2, 0.15, 0.2, 0.2
NOISE_COLOUR_DB, MICROPHONE_COLOUR_DB, BAND_SHIFT = 8.0, 2.0, 0.3
TALK_BELOW_DB = (8, 25)
BANGS_A_SECOND, BANG_ABOVE_DB = 1.0, (-10, 15)
STEP_SAMPLES, BANK_WINDOWS = 178, 4096
# How many independent frequencies a band holds, and so how little voice and noise interfere in it.
FREEDOM = np.maximum(MEL_FILTERS.sum(0) / 1.7, 1).astype(np.float32)


def noisy(
    voice: Floats, power: float, talk: Floats, windows_a_second: int, random: np.random.Generator
) -> Floats:
    """`voice` has shape (windows, BANDS), and its words have the mean `power`. So has the run of `talk`."""
    count, seconds = len(voice), np.arange(len(voice)) / windows_a_second
    voice = _shifted(voice, random.uniform(-BAND_SHIFT, BAND_SHIFT)) * _colour(MICROPHONE_COLOUR_DB, random)
    if random.random() < ECHO_SHARE:
        voice = voice + _from_db(random.uniform(-20, -6)) * _ringing(voice, windows_a_second, random)
    noise = _run_of(_white(), count, random)
    if random.random() > WHITE_SHARE:
        slope = np.linspace(0, random.uniform(-35, 0), BANDS)
        noise = noise * (_from_db(slope) * _colour(NOISE_COLOUR_DB, random))
    if random.random() < HUM_SHARE:
        tones = random.standard_exponential(BANDS, np.float32) * (random.random(BANDS) < 0.12)
        noise = noise + noise.sum(1).mean() * tones
    if random.random() < THROB_SHARE:
        noise = noise * _from_db(random.uniform(0, 5) * np.sin(seconds * random.uniform(1, 30)))[:, None]
    noise = noise * (power / noise.sum(1).mean() / _from_db(random.uniform(*SNR_DB)))
    if random.random() < BANG_SHARE:
        struck = random.random(count) < BANGS_A_SECOND / windows_a_second
        loudness = power * struck * _from_db(random.uniform(*BANG_ABOVE_DB, count))
        colour = _colour(NOISE_COLOUR_DB, random)
        ringing = _ringing(loudness[:, None], windows_a_second, random)
        unit_colour = colour / (colour @ _white().mean(0))
        noise = noise + 4 * ringing * _run_of(_white(), count, random) * unit_colour
    if random.random() < TALK_SHARE:
        stranger = _shifted(_run_of(talk, count, random), random.uniform(-2, 2))
        noise = noise + stranger * (power / _from_db(random.uniform(*TALK_BELOW_DB)))
    interference = np.sqrt(2 * voice * noise / FREEDOM) * random.standard_normal(voice.shape, np.float32)
    return np.asarray(np.maximum(voice + noise + interference, 0.05 * (voice + noise)), np.float32)


def _from_db(decibels: float | Doubles) -> Floats:
    return np.asarray(10 ** (decibels / 10), np.float32)


@cache
def _white() -> Floats:
    samples = np.random.default_rng(0).standard_normal(BANK_WINDOWS * STEP_SAMPLES, np.float32)
    return band_powers(np.lib.stride_tricks.sliding_window_view(samples, WINDOW_SAMPLES)[::STEP_SAMPLES])


def _run_of(bank: Floats, count: int, random: np.random.Generator) -> Floats:
    return bank.take(random.integers(len(bank)) + np.arange(count), axis=0, mode="wrap")


def _colour(spread_db: float, random: np.random.Generator) -> Floats:
    return _from_db(np.interp(np.linspace(0, 5, BANDS), np.arange(6), random.normal(0, spread_db, 6)))


def _shifted(powers: Floats, bands: float) -> Floats:
    """Vocal tract length perturbation."""
    wanted = np.clip(np.arange(BANDS) + bands, 0, BANDS - 1)
    return np.asarray(powers @ np.maximum(1 - abs(np.arange(BANDS)[:, None] - wanted), 0), np.float32)


def _ringing(powers: Floats | Doubles, windows_a_second: int, random: np.random.Generator) -> Floats:
    kept = np.exp(-1 / (random.uniform(0.01, 0.06) * windows_a_second))
    return np.asarray(lfilter([1 - kept], [1, -kept], powers, axis=0), np.float32)
