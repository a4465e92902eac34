"""The lips' appearance through a whole video, before there is a model."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from lipwire.arrays import Doubles
from lipwire.video import naming, read_video
from lipwire_host.enrolment.meter import Meter, mouth_in
from lipwire_host.recordings.rate import RATE_HZ
from lipwire_host.training.data.framing import camera_of
from lipwire_host.training.data.locate import Mouth

SMOOTHING_TICKS, REST_SIGMA_TICKS = 1.5, 1.5 * RATE_HZ
CHANGE_WEIGHT = 3


class Measurements(NamedTuple):
    """One row for each tick."""

    mouth: Mouth
    movement: Doubles
    match: Doubles
    appearance: Doubles


def measure_video(video: Path, mouth: Mouth | None = None) -> Measurements:
    with naming(video):
        mouth = mouth or mouth_in(read_video(video))
        meter = Meter(camera_of(next(read_video(video))), mouth)
        readings = [
            (reading.seconds, reading.movement, reading.match, reading.appearance)
            for frame in read_video(video)
            for reading in meter.push(frame)
        ]
    times, movement, match, appearance = map(np.array, zip(*readings, strict=True))
    # Across a gap in the video, the last reading holds.
    held = np.searchsorted(times, (np.arange(round(times[-1] * RATE_HZ) + 1) + 0.5) / RATE_HZ) - 1
    smoothed = gaussian_filter1d(appearance[held].astype(float), SMOOTHING_TICKS, axis=0)
    return Measurements(mouth, movement[held], match[held], smoothed)


def warping_features(appearance: Doubles) -> Doubles:
    """For each tick, its difference from the local mean and its rate of change, as one unit vector."""
    shape = appearance - gaussian_filter1d(appearance, REST_SIGMA_TICKS, axis=0)
    return unit_rows(np.hstack([shape, CHANGE_WEIGHT * np.gradient(appearance, axis=0)]))


def unit_rows(rows: Doubles) -> Doubles:
    norms = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(np.where(norms > 1e-6, rows / (norms + 1e-12), 0), np.float64)
