"""A drawn talking mouth, for the demo and the tests. It shows that the parts work together, not how well."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d

from lipwire.arrays import Bytes, Doubles
from lipwire.events import Frame
from lipwire.names import DECOY
from lipwire_host.recordings.footage import encode
from lipwire_host.recordings.labels import Label, write_labels

WIDTH, HEIGHT, FPS = 200, 100, 30
# Opening, width, teeth and tongue.
REST = (0.04, 1.0, 0.0, 0.0)
SHAPES = {
    "pbm": (0.0, 0.92, 0.0, 0.0),
    "fv": (0.15, 1.02, 1.0, 0.0),
    "td": (0.3, 1.05, 0.7, 0.7),
    "kgchqx": (0.5, 1.0, 0.3, 0.0),
    "szj": (0.2, 1.15, 1.0, 0.0),
    "nl": (0.45, 1.02, 0.3, 1.0),
    "r": (0.3, 0.82, 0.5, 0.0),
    "a": (1.0, 1.02, 0.3, 0.1),
    "e": (0.6, 1.14, 0.6, 0.2),
    "iy": (0.35, 1.22, 0.8, 0.0),
    "o": (0.75, 0.72, 0.0, 0.0),
    "uw": (0.28, 0.58, 0.0, 0.0),
}
LETTERS = {letter: shape for letters, shape in SHAPES.items() for letter in letters}
VOWEL_SECONDS, CONSONANT_SECONDS = 0.19, 0.11
STEPS_A_SECOND = 200


def talk(words: Sequence[str], seed: int = 0, fps: float = FPS) -> tuple[list[Frame], list[Label]]:
    """The words, with pauses between them. No two utterances are alike. An empty word is a pause."""
    random = np.random.default_rng(seed)
    shapes, labels = _articulate(words, random)
    times = np.arange(0, (len(shapes) - 1) / STEPS_A_SECOND, 1 / fps)
    sway = [
        amount * np.sin(times * random.uniform(0.5, 1.5) + random.uniform(0, 7)) for amount in (5, 2.5, 1.5)
    ]
    size, light = random.uniform(0.95, 1.05), random.uniform(0.85, 1.15)
    grain = random.normal(0, 1.5, (HEIGHT + 64, WIDTH + 64)).astype(np.float32)
    pores = np.random.default_rng(0).normal(0, 40, (2 * HEIGHT, 2 * WIDTH))
    skin = (150 + gaussian_filter(pores, 2)).astype(np.uint8)
    frames = []
    for seconds, x, y, degrees in zip(times.tolist(), *sway, strict=True):
        placing = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), degrees, size)
        placing[:, 2] += (x, y)
        drawn = _draw(skin, shapes[int(seconds * STEPS_A_SECOND)])
        face = cv2.resize(drawn, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
        seen = cv2.warpAffine(face, placing, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT)
        top, left = random.integers(0, 64, 2)
        noisy = seen.astype(np.float32) * light + grain[top : top + HEIGHT, left : left + WIDTH]
        frames.append(Frame(np.clip(noisy, 0, 255).astype(np.uint8), seconds))
    return frames, labels


def write_video(path: Path, frames: Iterable[Frame]) -> None:
    path.write_bytes(encode(list(frames)))


def write_take(path: Path, words: Sequence[str], seed: int = 0, decoys: Sequence[str] = ()) -> list[Label]:
    """A video with Audacity labels beside it, in which `decoys` are labelled as such."""
    frames, labels = talk(words, seed)
    write_video(path, frames)
    named = [label._replace(text=DECOY) if label.text in decoys else label for label in labels]
    path.with_suffix(".txt").write_text(write_labels(named), "utf-8")
    return labels


def _articulate(words: Sequence[str], random: np.random.Generator) -> tuple[Doubles, list[Label]]:
    def hold(shape: Sequence[float] | Doubles, seconds: float) -> Iterator[Sequence[float] | Doubles]:
        return (shape for _ in range(round(seconds * STEPS_A_SECOND)))

    track, labels = list(hold(REST, 1.0)), []
    for word in words:
        start, pace, effort = len(track), random.uniform(0.88, 1.12), random.uniform(0.88, 1.12)
        for letter in word.casefold().replace(" ", ""):
            shape = np.array(LETTERS.get(letter) or list(SHAPES.values())[ord(letter) % len(SHAPES)])
            shape = REST + (shape - REST) * effort + random.normal(0, 0.025, 4)
            usual_seconds = VOWEL_SECONDS if letter in "aeiou" else CONSONANT_SECONDS
            track += hold(shape, usual_seconds * pace * random.uniform(0.9, 1.1))
        if word:
            labels.append(Label(start / STEPS_A_SECOND, len(track) / STEPS_A_SECOND, word))
        track += hold(REST, random.uniform(0.7, 1.0))
    return np.asarray(gaussian_filter1d(np.array(track), 0.03 * STEPS_A_SECOND, axis=0), np.float64), labels


def _draw(skin: Bytes, shape: Doubles) -> Bytes:
    """At twice the size, so that edges move smoothly once it is shrunk."""
    opening, width, teeth, tongue = np.clip(shape, 0, 1.3)
    across = np.linspace(-1, 1, 33)
    arch = (1 - across**2) ** 0.7
    x, line = WIDTH + across * 112 * width, HEIGHT * 0.85
    upper, lower = line - arch * (1 + 12 * opening), line + arch * (2 + 48 * opening)
    face, pout = skin.copy(), arch * (1.8 - 0.8 * width)
    for top, bottom, grey in (
        (upper - 15 * pout, lower + 22 * pout, 112),
        (upper, lower, 35),
        (lower - (lower - upper) * 0.6 * tongue * arch, lower, 90),
        (upper, upper + np.minimum(lower - upper, 16) * 0.8 * teeth * (abs(across) < 0.65), 205),
    ):
        if (bottom - top).max() > 1:
            used = bottom > top
            outline = np.column_stack(
                [np.append(x[used], x[used][::-1]), np.append(top[used], bottom[used][::-1])]
            )
            cv2.fillPoly(face, [np.rint(outline * 16).astype(np.int32)], (grey,), cv2.LINE_AA, 4)
    return face
