"""A synthetic wearer with a voice: a buzz whose two resonances follow the drawn lips."""

from dataclasses import replace

import numpy as np

from lipwire import Recognizer
from lipwire.sound import SAMPLE_RATE_HZ, Sound
from lipwire_host import synthetic

WORDS = ["faster", "lift", "open", "slow down"]


def voice(words, seed, noise=30):
    """Samples in step with `synthetic.talk(words, seed)`."""
    random = np.random.default_rng(seed)
    shapes, labels = synthetic._articulate(words, random)
    seconds = np.arange(len(shapes) * SAMPLE_RATE_HZ // synthetic.STEPS_A_SECOND) / SAMPLE_RATE_HZ
    opening, width, teeth, _ = shapes[(seconds * synthetic.STEPS_A_SECOND).astype(int)].T
    samples = random.normal(0, 0.2, len(seconds)) * teeth
    for hz in range(130, 3500, 130):
        formants = np.exp(-(((hz - 300 - 600 * opening) / 150) ** 2)) + np.exp(
            -(((hz - 2200 * width**2) / 250) ** 2)
        )
        samples += (formants + 0.02) * np.sin(2 * np.pi * hz * seconds + hz)
    spoken = sum((label.start <= seconds) & (seconds < label.end) for label in labels)
    return (2000 * samples * spoken + random.normal(0, noise, len(seconds))).astype(np.int16)


def dubbed(frames, samples):
    edges = [round(frame.seconds * SAMPLE_RATE_HZ) for frame in frames]
    return [
        replace(frame, sound=Sound(samples[start:stop], start / SAMPLE_RATE_HZ))
        for frame, start, stop in zip(frames, [0, *edges], edges, strict=False)
    ]


def speak(words, seed, noise=30):
    return dubbed(synthetic.talk(words, seed)[0], voice(words, seed, noise))


def fired(model, frames, **settings):
    recognizer = Recognizer(model, **settings)
    return [command for frame in frames for command in recognizer.push(frame)]


def names(model, frames, **settings):
    return [command.command for command in fired(model, frames, **settings)]
