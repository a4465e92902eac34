"""Data augmentation: copies of a recording in another pace, pose, light, camera and word order.

A broken copy plays each word backwards or abandons it, as a negative example.
"""

from collections.abc import Callable
from functools import cache

import cv2
import numpy as np

from lipwire.arrays import Bytes, Doubles, Floats, Int8s, Int16s, Int64s, exact_kernel
from lipwire.frontend.extractor import FeatureSetup
from lipwire.frontend.projection import RunningMean
from lipwire.frontend.tracker import crop_mouths
from lipwire.model.settings import Adaptation, CropSettings
from lipwire_host.training.cache import Arrays
from lipwire_host.training.data.spans import Layout

WHOLE, BROKEN, UNUSED = range(3)  # a frame trains its own state, the class of broken words, or nothing
STRETCHES_A_SCENE = 4  # these share one light
LOG_SPEED, LOG_SPEED_WOBBLE = 0.22, 0.12
POSE_ERROR = np.array([1.6, 1.1, 0.08, 0.05, 0.15])  # the most by which each part of a pose is off
LIGHT_PATCHES, LIGHT_SLOPE = 0.1, 0.25  # in log grey levels
NOISE, NOISY_SHARE = 0.04, 0.3
SLOW_CAMERA_SHARE, SOFT_SHARE = 0.15, 0.15

# The raw features of some stretches, each shown at the given moments.
Augmenter = Callable[[list[range], list[Doubles], np.random.Generator], list[Int16s]]


def distorted_copy(
    augment: Augmenter,
    layout: Layout,
    setup: FeatureSetup,
    after_rest_share: float,
    broken: bool,
    random: np.random.Generator,
) -> Arrays:
    """Centred raw `features`, with the `source` frame and the `role` of each."""
    order = [layout.stretches[i] for i in random.permutation(len(layout.stretches))]
    parts = []
    for first in range(0, len(order), STRETCHES_A_SCENE):
        scene = order[first : first + STRETCHES_A_SCENE]
        timings = [_timing(stretch, layout, broken, random) for stretch in scene]
        raws = augment(scene, [times for times, _ in timings], random)
        mean = RunningMean(raws[0].shape[1], setup.settings.adaptation or Adaptation(), setup.rate_hz)
        mean.settle(np.vstack(raws).mean(0).astype(np.int16))
        for raw, (times, roles) in zip(raws, timings, strict=True):
            if random.random() < after_rest_share:
                mean.settle(raw[0])
            parts.append((mean.centre(raw), np.rint(times).astype(np.int32), roles))
    features, source, role = (np.concatenate(column) for column in zip(*parts, strict=True))
    return {"features": features, "source": source, "role": role}


def image_augmenter(pictures: Bytes, poses: Doubles, setup: FeatureSetup) -> Augmenter:
    """Distorts the tracked crops, and extracts the features of those."""
    crop = setup.settings.crop

    def augment(scene: list[range], timings: list[Doubles], random: np.random.Generator) -> list[Int16s]:
        light = _light(crop.shape, random)
        return [
            setup.streams().extract(_crops(pictures, poses, crop, stretch, times, light, random))
            for stretch, times in zip(scene, timings, strict=True)
        ]

    return augment


def _drift(frames: int, period: int, values: Callable[[int], Doubles]) -> Doubles:
    knots = frames // period + 2
    return np.interp(np.arange(frames) / period, np.arange(knots), values(knots))


def _timing(
    stretch: range, layout: Layout, broken: bool, random: np.random.Generator
) -> tuple[Doubles, Int8s]:
    """Which moments of the stretch the copy shows, in frames, and the role of each."""
    wobble = _drift(2 * len(stretch), 5, lambda count: random.normal(0, LOG_SPEED_WOBBLE, count))
    steps = np.exp(random.uniform(-LOG_SPEED, LOG_SPEED) + wobble)
    times = stretch.start + np.cumsum(steps) - steps[0] * random.uniform(0.5, 1)
    times = np.append(stretch.start, times[times < stretch.stop - 1][1:])
    words = [span.core for span in layout.spans if span.core.start in stretch]
    if not broken or not words:
        return times, np.full(len(times), UNUSED if broken else WHOLE, np.int8)
    word = words[random.integers(len(words))]
    if random.random() < 0.4:
        times = times[::-1]
        wrong = (times > word.start + 1) & (times < word.stop - 1)
    else:
        half = times[times <= word.start + len(word) * random.uniform(0.35, 0.65)]
        times = np.append(half, half[::-1])
        wrong = (np.arange(len(times)) > len(half) + 1) & (times > word.start + 1)
    return times, np.where(wrong, BROKEN, UNUSED).astype(np.int8)


def _light(shape: tuple[int, int], random: np.random.Generator) -> Floats:
    patches = cv2.resize(random.normal(0, LIGHT_PATCHES, (5, 8)), shape[::-1], interpolation=cv2.INTER_CUBIC)
    down, across = (np.linspace(-1, 1, side) * random.uniform(-LIGHT_SLOPE, LIGHT_SLOPE) for side in shape)
    return np.asarray(patches + down[:, None] + across, np.float32)


@cache
def _grain(shape: tuple[int, int]) -> Floats:
    return np.random.default_rng(0).standard_normal((64, *shape), np.float32)


def _crops(
    pictures: Bytes,
    poses: Doubles,
    crop: CropSettings,
    stretch: range,
    times: Doubles,
    light: Floats,
    random: np.random.Generator,
) -> Floats:
    every = 2 if random.random() < SLOW_CAMERA_SHARE else 1
    shown = slice(stretch.start, stretch.stop, every)
    frames = len(stretch[::every])
    errors = [_drift(frames, 40, lambda count: random.uniform(-1, 1, count)) for _ in POSE_ERROR]
    crops = crop_mouths(
        np.ascontiguousarray(pictures[shown]), poses[shown] + np.transpose(errors) * POSE_ERROR, crop
    )
    if random.random() < SOFT_SHARE:
        _soften(crops)
    places = np.minimum((times - stretch.start) / every, frames - 1)
    grain, picks, strength = _grain(crop.shape), np.zeros(len(times), np.int64), 0.0
    if random.random() < NOISY_SHARE:
        picks, strength = random.integers(0, len(grain), len(times)), random.uniform(0, NOISE)
    return _retimed(crops, places, light, grain, picks, strength)


@exact_kernel
def _soften(crops: Floats) -> None:
    """A 3x3 binomial blur of each crop, in place. Borders are mirrored."""
    _, height, width = crops.shape
    across, half, quarter = np.empty((height, width), np.float32), np.float32(0.5), np.float32(0.25)
    for t in range(len(crops)):
        for y in range(height):
            row, out = crops[t, y], across[y]
            for x in range(width - 2):
                out[x + 1] = row[x + 1] * half + (row[x] + row[x + 2]) * quarter
            out[0], out[-1] = (row[0] + row[1]) * half, (row[-1] + row[-2]) * half
        for y in range(height):
            above, below = across[abs(y - 1)], across[y + 1 if y + 1 < height else y - 1]
            for x in range(width):
                crops[t, y, x] = across[y, x] * half + (above[x] + below[x]) * quarter


@exact_kernel
def _retimed(
    crops: Floats, places: Doubles, light: Floats, grain: Floats, picks: Int64s, strength: float
) -> Floats:
    """The crops at fractional `places`, in another `light`, each with one picture of `grain` added."""
    copy, lit = np.empty((len(places), *light.shape), np.float32), light.ravel()
    for t in range(len(places)):
        before = int(places[t])
        earlier, later = crops[before].ravel(), crops[min(before + 1, len(crops) - 1)].ravel()
        share, noise, out = np.float32(places[t] - before), grain[picks[t]].ravel(), copy[t].ravel()
        for i in range(len(out)):
            out[i] = (later[i] - earlier[i]) * share + earlier[i] + lit[i] + noise[i] * np.float32(strength)
    return copy
