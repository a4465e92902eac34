"""Learns the shape model, and how to search with it, from model-labelled contours of the recordings."""

from collections.abc import Iterator
from dataclasses import asdict, replace

import cv2
import numpy as np

from lipwire.arrays import Doubles, Floats
from lipwire.errors import RecordingError
from lipwire.frontend.check import LOST_MATCH
from lipwire.frontend.tracker import MouthTracker
from lipwire.model.tables import (
    CONTOUR_UNIT,
    LANDMARKS,
    RIGID_MODES,
    SEARCH_STEPS,
    SEARCH_UNIT,
    SHAPE_MODES,
    Contours,
)
from lipwire_host.methods.contours import MIRRORED, landmarks_of, profiles, smooth_logs
from lipwire_host.methods.grey import grey_outline
from lipwire_host.methods.lips import LipFinder, has_colour
from lipwire_host.methods.shape_model import MEMORY, cues, shape_of, stepped
from lipwire_host.methods.window import LIP_LINE, WINDOW, cut_window, in_window
from lipwire_host.recordings.find import Recording, is_decoy
from lipwire_host.training.cache import Arrays, Cache, file_fingerprint, fingerprint
from lipwire_host.training.data.framing import LEAD_FRAMES, Framing

MOST_RECORDINGS, PICTURES, FEWEST_PICTURES = 150, 2400, 8
STRAY_PIXELS = 8  # contours whose middle is this far from the tracked mouth's are taken for mistakes
LEAST_DEVIATION = 0.2  # pixels, over all landmarks
STARTS, START_DEVIATIONS, RIDGE = 3, 0.6, 0.02


def learn_contours(recordings: list[Recording], framing: Framing, seed: int, cache: Cache) -> Contours:
    random = np.random.default_rng(seed)
    spoken = [recording for recording in recordings if not all(map(is_decoy, recording.labels))]
    chosen = [spoken[number] for number in sorted(random.permutation(len(spoken))[:MOST_RECORDINGS])]

    def make() -> Arrays:
        labelled = [pair for one in chosen for pair in _labelled(one, framing, PICTURES // len(chosen))]
        if len(labelled) < FEWEST_PICTURES:
            raise RecordingError(
                f"No lips can be outlined in {chosen[0].video}. Check the ROI and the light."
            )
        return asdict(fit_contours(labelled, random))

    videos = [file_fingerprint(recording.video) for recording in chosen]
    return Contours(
        **cache.fetch(fingerprint("contours", videos, framing.geometry, framing.mouths, seed), make)
    )


def fit_contours(labelled: list[tuple[Floats, Doubles]], random: np.random.Generator) -> Contours:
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
    scaled = (mean * CONTOUR_UNIT, modes * CONTOUR_UNIT, np.array(search) * SEARCH_UNIT)
    return Contours(*(np.clip(np.rint(table), -32767, 32767).astype(np.int16) for table in scaled))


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


def _labelled(recording: Recording, framing: Framing, count: int) -> Iterator[tuple[Floats, Doubles]]:
    """Outlined by the segmentation of `lip-geometry` where there is colour, or else by grey levels."""
    assert framing.mouths is not None
    first = round(recording.labels[0].start * framing.geometry.rate_hz)
    coloured = replace(framing, colour=True).pictures(recording)
    coloured = coloured[min(first, len(coloured) - 1) :][:LEAD_FRAMES]
    pictures = np.array(
        [cv2.cvtColor(cv2.merge(np.split(one, 3)), cv2.COLOR_RGB2GRAY) for one in coloured], np.uint8
    )
    tracker, finder = MouthTracker(framing.mouths), LipFinder()
    tracker.settle(pictures[: framing.geometry.rate_hz])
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
