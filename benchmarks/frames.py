"""The CPU time of each `Recognizer.push`, on a talking mouth and on a resting one."""

import math
import time
from dataclasses import replace
from itertools import chain, cycle, islice

import numpy as np
from bench import heading, row

from lipwire import Frame, Model, Picture, Recognizer, read_video
from lipwire.arrays import Doubles
from lipwire_host.recordings.find import Recording

FPS = 30
PAUSES, PAUSE_SECONDS = 7, 3  # the longest of a take, and for how long each is played
WORD_MARGIN_SECONDS = 0.1  # labels follow the sound, and the lips move for longer
SLOWER = {"Pi 5": 2, "Pi 4": 5, "Zero 2 W": 15}  # than a core of the measuring machine: estimates


def resting(take: Recording) -> list[Frame]:
    """The take's own pauses, each played to and fro, in which the lips close, part and get ready to speak."""
    frames = list(read_video(take.video))
    edges = [0.0, *(edge for label in take.labels for edge in (label.start, label.end)), math.inf]
    pauses = (
        [
            frame
            for frame in frames
            if start + WORD_MARGIN_SECONDS <= frame.seconds <= end - WORD_MARGIN_SECONDS
        ]
        for start, end in zip(edges[::2], edges[1::2], strict=True)
    )
    longest = sorted(pauses, key=len)[-PAUSES:]
    played = (islice(cycle(pause + pause[-2:0:-1]), PAUSE_SECONDS * FPS) for pause in longest)
    return [replace(frame, seconds=number / FPS) for number, frame in enumerate(chain(*played))]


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
