"""A stop with one flaw in its picture, played through the service's controller while a pin is on.

Each sitting's model is trained on its enrolment. Words of its test takes serve as the stop, one at a time.
"""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from bench import SITTINGS, Bench, heading, row

from lipwire.events import Frame
from lipwire.model import Model
from lipwire.service.config.reading import validate
from lipwire.service.config.schema import HeadsetConfig
from lipwire.service.plan import make_recognizer
from lipwire.service.simulation import SimulatedHeadset
from lipwire.video import read_video
from lipwire_host.recordings.labels import Label

STOPS_A_TAKE, OTHER_WORDS, LONGEST_FLAW_FRAMES = 5, 4, 15
LEAD_SECONDS, DEADLINE_SECONDS = 2.0, 1.0
# What replaces a frame, given the last good one.
FLAWS: dict[str, Callable[[Frame, Frame], list[Frame]]] = {
    "dark": lambda frame, _: [replace(frame, luma=np.zeros_like(frame.luma))],
    "bright": lambda frame, _: [replace(frame, luma=np.full_like(frame.luma, 255))],
    "frozen": lambda frame, good: [replace(frame, luma=good.luma)],
    "lost": lambda *_: [],
}


class Machine:
    def __init__(self, model: Model, stop: str) -> None:
        commands = {stop: {"stop": True}, "(motor)": {"gpio": {"pin": 17, "action": "on", "latch": True}}}
        settings = {"model": "unused", "gate": {"mode": "always"}, "commands": commands}
        self._config = validate(HeadsetConfig, settings, Path())
        self._recognizer = make_recognizer(self._config, model)

    def safe_after(self, frames: list[Frame], word: Label) -> float | None:
        """Seconds from the word's end until a pin that was on at its start is off, or None if it stays on."""
        headset = SimulatedHeadset(self._config, self._recognizer)
        before = sum(frame.seconds < word.start for frame in frames)
        for frame in frames[:before]:
            headset.see(frame)
        headset.bank.apply(self._config.commands["(motor)"].gpio)
        for frame in frames[before:]:
            headset.see(frame)
            if not headset.bank.pins_on:
                return frame.seconds - word.end
        return None


def excerpt(frames: list[Frame], word: Label) -> list[Frame]:
    return [one for one in frames if word.start - LEAD_SECONDS <= one.seconds <= word.end + DEADLINE_SECONDS]


def flawed(frames: list[Frame], word: Label, kind: str, count: int, chance: random.Random) -> list[Frame]:
    first = chance.choice([n for n, frame in enumerate(frames) if word.start <= frame.seconds <= word.end])
    middle = [new for old in frames[first : first + count] for new in FLAWS[kind](old, frames[first - 1])]
    return [*frames[:first], *middle, *frames[first + count :]]


def takes(bench: Bench) -> Iterator[tuple[Model, list[Frame], list[Label]]]:
    for sitting in SITTINGS:
        model = bench.trained(f"enrol-{sitting}").model
        for take in bench.names(f"test-{sitting}"):
            words = [label for label in take.labels if model.knows(label.text)]
            yield model, [Frame(one.luma.copy(), one.seconds) for one in read_video(take.video)], words


def run(bench: Bench) -> None:
    chance = random.Random(0)
    delays: dict[str, list[float | None]] = defaultdict(list)
    clean_stops, halts = [], []
    for model, frames, words in takes(bench):
        for stop in chance.sample(words, STOPS_A_TAKE):
            machine, clean = Machine(model, stop.text), excerpt(frames, stop)
            clean_stops.append(machine.safe_after(clean, stop) is not None)
            for kind in FLAWS if clean_stops[-1] else ():
                for count in range(1, LONGEST_FLAW_FRAMES + 1):
                    delays[kind].append(machine.safe_after(flawed(clean, stop, kind, count, chance), stop))
            for word in chance.sample(words, OTHER_WORDS):
                if machine.safe_after(clean := excerpt(frames, word), word) is None:
                    halts.append(machine.safe_after(flawed(clean, word, "lost", 1, chance), word) is not None)
    heading("flaw of 1 to 15 frames", "safe within 1 s", "after the word's end: median", "worst")
    for kind, trials in delays.items():
        safe = [seconds for seconds in trials if seconds is not None]
        row(kind, f"{len(safe)} of {len(trials)}", f"{np.median(safe):.2f} s", f"{max(safe):.2f} s")
    print(f"\nThe clean stop worked for {sum(clean_stops)} of {len(clean_stops)} words.")
    print(f"One lost frame in another word halted the machine in {sum(halts)} of {len(halts)} trials.")
