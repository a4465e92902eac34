"""The CPU time of each `Recognizer.push`, on a talking mouth and on a resting one."""

import math
import time
from dataclasses import replace
from itertools import chain, cycle, islice, pairwise

import numpy as np
from bench import heading, row

from lipwire import Frame, Model, Picture, Recognizer, read_video
from lipwire.arrays import Doubles
from lipwire_host.recordings.find import Recording

FPS = 30
PAUSES, PIECE_SECONDS, SHORTEST_REST_SECONDS = 7, 3, 0.3
# Labels follow the sound, and the lips move for longer.
WORD_MARGIN_SECONDS, AROUND_WORD_SECONDS = 0.1, 0.3
SLOWER = {"Pi 5": 2, "Pi 4": 5, "Zero 2 W": 15}  # than a core of the measuring machine: estimates


def resting(takes: list[Recording]) -> list[Frame]:
    """What comes before and after the words of some takes: the talker swallows, licks the lips and shifts."""
    rests = []
    for take in takes:
        frames = list(read_video(take.video))
        rests.append(_between(frames, 0, take.labels[0].start - AROUND_WORD_SECONDS))
        rests.append(_between(frames, take.labels[-1].end + AROUND_WORD_SECONDS, math.inf))
    return _to_and_fro([rest for rest in rests if len(rest) > SHORTEST_REST_SECONDS * FPS])


def restless(take: Recording) -> list[Frame]:
    """The longest pauses between a take's words, in which the lips close, part and get ready to speak."""
    frames = list(read_video(take.video))
    pauses = [
        _between(frames, one.end + WORD_MARGIN_SECONDS, following.start - WORD_MARGIN_SECONDS)
        for one, following in pairwise(take.labels)
    ]
    return _to_and_fro(sorted(pauses, key=len)[-PAUSES:])


def _between(frames: list[Frame], start: float, end: float) -> list[Frame]:
    return [frame for frame in frames if start <= frame.seconds <= end]


def _to_and_fro(pieces: list[list[Frame]]) -> list[Frame]:
    played = (islice(cycle(piece + piece[-2:0:-1]), PIECE_SECONDS * FPS) for piece in pieces)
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
    rest = push_milliseconds(recognizer, resting(takes))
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
