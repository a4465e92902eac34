"""The CPU time of following a face at 640x480, against that of the landmark network on every frame.

    python benchmarks/following.py MODEL VIDEO...

The videos show the model's wearer. They are played one after another, at 30 frames a second, with a sway:
once with a pause after each, and once without.
"""

import sys
import time
from collections.abc import Callable
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np

from lipwire import Frame, Model, Recognizer, load_model, read_video
from lipwire.arrays import Bytes
from lipwire.frontend.face import ZOOMS, faces_in, fit_face
from lipwire.frontend.face_view import view_of
from lipwire.frontend.follower import FaceFollower

SIZE, FPS, SECONDS, PASSES = (640, 480), 30, 10, 3


def swaying(videos: list[Path], pause_seconds: int) -> list[Frame]:
    lumas: list[Bytes] = []
    for video in videos:
        first = len(lumas)
        for frame in read_video(video):
            lumas += [frame.luma.copy()] * (first + round(frame.seconds * FPS) + 1 - len(lumas))
        lumas += lumas[-1:] * (pause_seconds * FPS)
    random, frames = np.random.default_rng(0), []
    for number, luma in zip(range(SECONDS * FPS), cycle(lumas + lumas[::-1]), strict=False):
        seconds, centre = number / FPS, np.divide(luma.shape[::-1], 2)
        placing = cv2.getRotationMatrix2D(centre.tolist(), 6 * np.sin(seconds), SIZE[1] / len(luma))
        placing[:, 2] += np.divide(SIZE, 2) - centre + (30 * np.sin(2 * seconds), 12 * np.sin(3 * seconds))
        moved = cv2.warpAffine(luma, placing, SIZE, borderMode=cv2.BORDER_REPLICATE)
        frames.append(Frame(np.minimum(moved, 250) + random.integers(0, 4, moved.shape, np.uint8), seconds))
    return frames


def milliseconds(start: Callable[[], Callable[[Frame], object]], frames: list[Frame]) -> float:
    """The mean, over frames, of the least of a few passes. That leaves out what other programs cost it."""
    spent = np.zeros((PASSES, len(frames)))
    for one in spent:
        push = start()
        for number, frame in enumerate(frames):
            began = time.thread_time()
            push(frame)
            one[number] = time.thread_time() - began
    return float(1000 * spent.min(0).mean())


def compare(model: Model, frames: list[Frame]) -> None:
    def landmarks() -> Callable[[Frame], object]:
        faces = next(filter(None, (faces_in(frames[0].luma, zoom) for zoom in ZOOMS)))
        return lambda frame: faces.append(fit_face(frame.luma, faces[-1]) or faces[-1])

    def follower() -> Callable[[Frame], object]:
        following = FaceFollower()
        return lambda frame: following.follow(frame.luma, frame.seconds)

    reference = milliseconds(landmarks, frames)
    print(f"{'the landmark network on every frame':40}{reference:6.3f} ms")
    for name, start in (
        ("following the face", follower),
        ("following it and cutting the ROI", lambda: view_of(model).of),
        ("the whole recogniser", lambda: Recognizer(model).push),
    ):
        own = milliseconds(start, frames)
        print(f"{name:40}{own:6.3f} ms {own / reference:6.2f}x")


if __name__ == "__main__":
    for pause_seconds in (2, 0):
        print(f"With pauses of {pause_seconds} s:")
        compare(load_model(Path(sys.argv[1])), swaying([Path(name) for name in sys.argv[2:]], pause_seconds))
