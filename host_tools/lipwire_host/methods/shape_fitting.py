"""Learns the shape model, and how to search with it, from model-labelled contours of the recordings."""

from collections.abc import Iterator

import cv2
import numpy as np

from lipwire.arrays import Bytes, Doubles, Floats, Int16s
from lipwire.errors import RecordingError
from lipwire.frontend.check import LOST_MATCH
from lipwire.frontend.extractor import FeatureSetup
from lipwire_host.methods.contours import (
    LANDMARKS,
    MIRRORED,
    PROFILE_TAPS,
    landmarks_of,
    profiles,
    smooth_logs,
)
from lipwire_host.methods.extractor import Footage
from lipwire_host.methods.grey import grey_outline
from lipwire_host.methods.lips import LipFinder, has_colour
from lipwire_host.methods.window import LIP_LINE, WINDOW, cut_window, in_window

RIGID_MODES, SHAPE_MODES, SEARCH_STEPS = 3, 6, 3
MODES = RIGID_MODES + SHAPE_MODES
TABLES = {  # the shape of each, and the integer that stands for 1
    "contours.mean": ((LANDMARKS, 2), 256),
    "contours.modes": ((MODES, 2 * LANDMARKS), 256),
    "contours.search": ((SEARCH_STEPS, MODES, LANDMARKS * (2 * PROFILE_TAPS - 1) + MODES + 1), 1 << 14),
}
MEMORY = 0.5  # a search starts this share of the way from the mean to the last shape, so it cannot stick
MOST_DEVIATIONS = 4.0
MOST_RECORDINGS, PICTURES, FEWEST_PICTURES = 150, 2400, 8
STRAY_PIXELS = 8  # contours whose middle is this far from the tracked mouth's are taken for mistakes
LEAST_DEVIATION = 0.2  # pixels, over all landmarks
STARTS, START_DEVIATIONS, RIDGE = 3, 0.6, 0.02


def cues(levels: Floats, weights: Doubles) -> Doubles:
    """What a step of the search is a linear function of: the profiles, their edges and the weights so far."""
    return np.concatenate([levels.ravel(), 2 * abs(levels[:, 1:] - levels[:, :-1]).ravel(), weights, [1]])


def shape_of(mean: Doubles, modes: Doubles, weights: Doubles) -> Doubles:
    return mean + (weights @ modes).reshape(LANDMARKS, 2)


def stepped(weights: Doubles, step: Doubles) -> Doubles:
    return np.minimum(np.maximum(weights + step, -MOST_DEVIATIONS), MOST_DEVIATIONS)


def learn_contours(setup: FeatureSetup, footage: Footage, random: np.random.Generator) -> dict[str, Int16s]:
    chosen = [footage[number] for number in sorted(random.permutation(len(footage))[:MOST_RECORDINGS])]
    labelled = [pair for decode in chosen for pair in _labelled(decode(), setup, PICTURES // len(chosen))]
    if len(labelled) < FEWEST_PICTURES:
        raise RecordingError("No lips can be outlined in the recordings. Check the ROI and the light.")
    return fit_contours(labelled, random)


def fit_contours(labelled: list[tuple[Floats, Doubles]], random: np.random.Generator) -> dict[str, Int16s]:
    """From windows of log grey levels with their landmarks. Each also serves as its own mirror image."""
    windows = [*(logs for logs, _ in labelled), *(logs[:, ::-1].copy() for logs, _ in labelled)]
    shapes = np.array([landmarks for _, landmarks in labelled])
    shapes = np.concatenate([shapes, shapes[:, MIRRORED] * (-1, 1) + (WINDOW[0], 0)])
    mean, modes, wanted = _principal_modes(shapes)
    # Each step is the ridge regression of the remaining error on the cues, from starts as tracking has them.
    wanted = np.repeat(wanted, STARTS, axis=0)
    weights = MEMORY * wanted * random.integers(0, 2, (len(wanted), 1))
    weights += random.normal(0, START_DEVIATIONS, wanted.shape)
    search = []
    for _ in range(SEARCH_STEPS):
        seen = np.array(
            [
                cues(profiles(windows[number // STARTS], shape_of(mean, modes, own)), own)
                for number, own in enumerate(weights)
            ],
            np.float32,
        )
        gram = seen.T @ seen + RIDGE * len(seen) * np.eye(seen.shape[1])
        search.append(np.linalg.solve(gram, seen.T @ (wanted - weights).astype(np.float32)).T)
        weights = stepped(weights, seen @ search[-1].T)
    return {
        name: np.clip(np.rint(table * unit), -32767, 32767).astype(np.int16)
        for (name, (_, unit)), table in zip(TABLES.items(), (mean, modes, np.array(search)), strict=True)
    }


def _principal_modes(shapes: Doubles) -> tuple[Doubles, Doubles, Doubles]:
    """The mean, the modes at one standard deviation each, and every shape's weights."""
    mean = shapes.mean(0)
    offsets = (shapes - mean).reshape(len(shapes), -1)
    turn = (mean - mean.mean(0))[:, ::-1] * (-1, 1)
    rigid = np.vstack([np.tile(np.eye(RIGID_MODES - 1), LANDMARKS), turn.ravel()])
    rigid /= np.linalg.norm(rigid, axis=1, keepdims=True)
    aligned = offsets - offsets @ rigid.T @ rigid
    axes = np.vstack([rigid, np.linalg.eigh(aligned.T @ aligned)[1].T[::-1][:SHAPE_MODES]])
    deviations = np.maximum((offsets @ axes.T).std(0), LEAST_DEVIATION)
    return mean, axes * deviations[:, None], offsets @ axes.T / deviations


def _labelled(coloured: Bytes, setup: FeatureSetup, count: int) -> Iterator[tuple[Floats, Doubles]]:
    """Outlined by the segmentation of `lip-geometry` where there is colour, or else by grey levels."""
    pictures = np.array(
        [cv2.cvtColor(cv2.merge(np.split(one, 3)), cv2.COLOR_RGB2GRAY) for one in coloured], np.uint8
    )
    tracker, finder = setup.tracker(), LipFinder()
    tracker.settle(pictures[: setup.rate_hz])
    poses, matches = tracker.track(pictures)
    for t in range(0, len(pictures), len(pictures) // count + 1):
        logs = smooth_logs(cut_window(pictures[t], poses[t]))
        if has_colour(coloured[t]):
            lips = finder.push(coloured[t])
            landmarks = in_window(landmarks_of(lips.outline) + lips.corner, poses[t])
        else:
            landmarks = landmarks_of(grey_outline(logs))
        if matches[t] > LOST_MATCH and (abs(landmarks.mean(0) - LIP_LINE) < STRAY_PIXELS).all():
            yield logs, landmarks
