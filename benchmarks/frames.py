"""The CPU time of each `Recognizer.push`, on a talking mouth and on a resting one."""

import time
from itertools import cycle

import numpy as np
from bench import heading, row

from lipwire import Frame, Model, Picture, Recognizer, read_video
from lipwire.arrays import Doubles
from lipwire_host.recordings.find import Recording

FPS, REST_SECONDS = 30, 20
STILL_FRAMES = 12
SENSOR_NOISE = 1.5  # grey levels
SLOWER = {"Pi 5": 2, "Pi 4": 5, "Zero 2 W": 15}  # than a core of the measuring machine: estimates


def resting(take: Recording) -> list[Frame]:
    """The stillest stretch between words, played to and fro with fresh noise."""
    frames = list(read_video(take.video))
    coarse = np.array([frame.luma[::8, ::8] for frame in frames], np.float32)
    quiet = [not any(label.start <= f.seconds <= label.end for label in take.labels) for f in frames]
    stretches = (slice(first, first + STILL_FRAMES) for first in range(len(frames) - STILL_FRAMES))
    stillest = min((one for one in stretches if all(quiet[one])), key=lambda one: coarse[one].var(0).sum())
    still = [frame.luma for frame in frames[stillest]]
    random = np.random.default_rng(0)
    return [
        Frame(np.clip(np.rint(random.normal(luma, SENSOR_NOISE)), 0, 255).astype(np.uint8), number / FPS)
        for number, luma in zip(range(REST_SECONDS * FPS), cycle(still + still[-2:0:-1]), strict=False)
    ]


def push_milliseconds(recognizer: Recognizer, frames: list[Frame]) -> Doubles:
    """For each frame the least of three passes, which leaves out what other programs cost it."""
    recognizer.warm_up()
    spent = np.zeros((3, len(frames)))
    for one in spent:
        recognizer.reset()
        for number, frame in enumerate(frames):
            before = time.thread_time()
            recognizer.push(frame)
            one[number] = time.thread_time() - before
        assert recognizer.picture is Picture.OK
    return np.asarray(1000 * spent.min(0), np.float64)


def costs(model: Model, takes: list[Recording]) -> None:
    recognizer = Recognizer(model)
    talking = np.concatenate([push_milliseconds(recognizer, list(read_video(take.video))) for take in takes])
    rest = np.concatenate([push_milliseconds(recognizer, resting(take)) for take in takes])
    heading("`Recognizer.push`, a frame", "here", *(f"{pi} (estimate, x{n})" for pi, n in SLOWER.items()))
    factors = [1, *SLOWER.values()]
    for name, milliseconds in {
        "talking, mean": talking.mean(),
        "talking, p99": np.percentile(talking, 99),
        "resting, mean": rest.mean(),
    }.items():
        row(name, *(f"{milliseconds * factor:.2g} ms" for factor in factors))
    row(f"share of one core at {FPS} fps", *(f"{talking.mean() * n * FPS / 1000:.1%}" for n in factors))
    row("resting against talking", f"{rest.mean() / talking.mean():.2f}", *[""] * len(SLOWER))
