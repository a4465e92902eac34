"""The mel filter bank: samples in, band powers at the model's rate out."""

import math
from collections import deque
from collections.abc import Iterable

import numpy as np

from lipwire.arrays import Floats, Int16s
from lipwire.errors import VideoError
from lipwire.model.tables import WINDOWS_A_TICK
from lipwire.sound import SAMPLE_RATE_HZ, Sound

WINDOW_SAMPLES, FFT_SAMPLES = 400, 512
BANDS, LOWEST_HZ, HIGHEST_HZ = 24, 120, 7600  # mains hum lies below
KEPT_SAMPLES = SAMPLE_RATE_HZ
# A block further than this from the end of the last one does not continue it.
BREAK_SECONDS = 0.1
# A tick does not wait for its sound. It takes the newest there is, unless that is older than this.
LATE_SECONDS = 0.1


def _mel_filters() -> Floats:
    """Triangles of height 1, shape (frequencies, BANDS)."""
    lowest, highest = (math.log1p(hz / 700) for hz in (LOWEST_HZ, HIGHEST_HZ))
    corners_hz = 700 * np.expm1(np.linspace(lowest, highest, BANDS + 2))
    hz = np.fft.rfftfreq(FFT_SAMPLES, 1 / SAMPLE_RATE_HZ)
    triangles = [np.interp(hz, corners_hz[band : band + 3], (0, 1, 0)) for band in range(BANDS)]
    return np.column_stack(triangles).astype(np.float32)


MEL_FILTERS = _mel_filters()
TAPER = np.hanning(WINDOW_SAMPLES).astype(np.float32)


def band_powers(windows: Int16s | Floats) -> Floats:
    """Shape (..., WINDOW_SAMPLES) to (..., BANDS)."""
    spectra = np.fft.rfft(windows * TAPER, FFT_SAMPLES)
    return np.asarray((spectra.real**2 + spectra.imag**2) @ MEL_FILTERS, np.float32)


class SampleBuffer:
    """The last second of sound. It is timed by its newest block, so drift between clocks never adds up."""

    def __init__(self, rate_hz: int) -> None:
        ends = np.arange(1 - WINDOWS_A_TICK, 1) * SAMPLE_RATE_HZ // (WINDOWS_A_TICK * rate_hz)
        self._offsets = ends[:, None] + np.arange(-WINDOW_SAMPLES, 0)
        self._samples: Int16s = np.zeros(0, np.int16)
        self.end_seconds = -math.inf

    def push(self, sound: Sound) -> None:
        if sound.samples.dtype != np.int16 or sound.samples.ndim != 1 or not math.isfinite(sound.seconds):
            raise VideoError("A frame's sound is not mono int16 with a time in seconds. Convert it.")
        continues = abs(sound.seconds - self.end_seconds) <= BREAK_SECONDS
        kept = self._samples[-KEPT_SAMPLES:] if continues else self._samples[:0]
        self._samples, self.end_seconds = np.concatenate([kept, sound.samples]), sound.end_seconds

    def windows(self, seconds: float) -> Int16s:
        """The windows of the tick at `seconds`, the last of which ends then. Zeros if there is no sound."""
        if seconds - self.end_seconds <= LATE_SECONDS:
            stop = len(self._samples) - round(max(self.end_seconds - seconds, 0) * SAMPLE_RATE_HZ)
            if stop + self._offsets[0, 0] >= 0:
                return self._samples[stop + self._offsets]
        return np.zeros(self._offsets.shape, np.int16)


def all_powers(sounds: Iterable[Sound], first_seconds: float, ticks: int, rate_hz: int) -> Floats:
    """A whole recording, with the same windows as in a stream: shape (ticks, WINDOWS_A_TICK, BANDS)."""
    buffer, waiting = SampleBuffer(rate_hz), deque(sounds)
    powers = np.empty((ticks, WINDOWS_A_TICK, BANDS), np.float32)
    for tick in range(ticks):
        seconds = first_seconds + tick / rate_hz
        while waiting and waiting[0].seconds < seconds:
            buffer.push(waiting.popleft())
        powers[tick] = band_powers(buffer.windows(seconds))
    return powers
