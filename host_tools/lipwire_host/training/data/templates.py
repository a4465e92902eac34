"""The templates that the runtime tracks the mouth with, learnt from the wearer's own mouth."""

from functools import partial
from itertools import compress, product
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter

from lipwire.arrays import Bytes, Doubles, Flags, Floats, Int16s
from lipwire.frontend.registration import ANGLE, SCALE, X, Y
from lipwire.frontend.tracker import (
    DEFAULT_TRACKER,
    LIPS_PIXEL,
    MouthTracker,
    band_pass,
    face_band,
    patch_at,
)
from lipwire.model.settings import TrackerSettings
from lipwire.model.tables import TEMPLATE_SHAPE
from lipwire_host.locating.lips import Sighting
from lipwire_host.training.data.clusters import cluster
from lipwire_host.training.parallel import parallel_map

MOUTH_PIXELS = 72  # a mouth's width in the model's picture
SHAPES = 6  # closed, open, rounded and so on: with one template the size would follow the opening
STRAY_WIDTHS = 0.35  # of a mouth; the nostrils are further than this from the lips


def generic_mouth() -> Doubles:
    """A dark level line, which is all that mouths have in common."""
    height, width = TEMPLATE_SHAPE
    v, u = np.arange(height)[:, None] - (height - 1) / 2, np.arange(width) - (width - 1) / 2
    line = -np.exp(-((u / (MOUTH_PIXELS / 4.2)) ** 4) - (v / 1.8) ** 2)
    return np.asarray(line - gaussian_filter(line, DEFAULT_TRACKER.coarse_sigma, mode="constant"), np.float64)


def as_templates(patches: Doubles | Floats) -> Int16s:
    """Faded toward the edges, where the skin around the lips varies most."""
    rows, columns = (np.hanning(side + 2)[1:-1] ** 0.3 for side in TEMPLATE_SHAPE)
    faded = patches * np.outer(rows, columns)
    return np.asarray(np.rint(faded * 32767 / (abs(faded).max((1, 2), keepdims=True) + 1e-9)), np.int16)


def learn_templates(
    footage: list[Bytes], sightings: list[Sighting], settings: TrackerSettings, random: np.random.Generator
) -> Int16s:
    """Average the sighted lips; then track, average what was tracked, and repeat.

    `sightings` are in pictures like the footage's. The result is as `MouthTracker` takes it.
    """
    sighted = np.array([(lips.x, lips.y, 0, lips.angle, 0) for _, lips in sightings])
    stills = [picture for picture, _ in sightings]
    mouths = _templates(_Bands.of(stills, settings), sighted, 0, random)
    bands = _Bands.of([picture for pictures in footage for picture in pictures[::2]], settings)
    for shapes in (0, 0, SHAPES, SHAPES):
        follow = partial(_poses, mouths, settings)
        tracks = parallel_map(follow, footage)
        poses, on_lips = np.vstack(tracks), np.concatenate([_near_usual_place(track) for track in tracks])
        poses[:, SCALE] -= np.median(poses[:, SCALE])  # or the size would creep
        poses = _shifted(poses, _offset(np.vstack([follow(still[None]) for still in stills]), sighted))
        poses = _shifted(poses, _asymmetry(_patches(bands.lips, poses).mean(0)))
        mouths = _templates(bands.only(on_lips), poses[on_lips], shapes, random)
    return mouths


class _Bands(NamedTuple):
    """Pictures as the lips' templates see them, and as the face's does."""

    lips: list[Floats]
    faces: list[Floats]
    face_pixel: int

    @classmethod
    def of(cls, pictures: list[Bytes], settings: TrackerSettings) -> "_Bands":
        faces = [face_band(picture, settings) for picture in pictures if settings.face_pixel]
        return cls([band_pass(picture, settings) for picture in pictures], faces, settings.face_pixel)

    def only(self, kept: Flags) -> "_Bands":
        return self._replace(lips=[*compress(self.lips, kept)], faces=[*compress(self.faces, kept)])


def _near_usual_place(poses: Doubles) -> Flags:
    """An early template can slip to the nostrils, which must not become a shape of the mouth."""
    apart = np.linalg.norm(poses[:, [X, Y]] - np.median(poses[:, [X, Y]], axis=0), axis=1)
    return np.asarray(apart <= max(STRAY_WIDTHS * MOUTH_PIXELS, np.median(apart)), bool)


def _templates(bands: _Bands, poses: Doubles, shapes: int, random: np.random.Generator) -> Int16s:
    lips = _patches(bands.lips, poses).reshape(len(poses), -1)
    centres = [lips.mean(0), *(cluster(lips, shapes, random)[0] if shapes else [])]
    if bands.faces:
        centres.append(_patches(bands.faces, poses, bands.face_pixel).mean(0).ravel())
    return as_templates(np.reshape(centres, (-1, *TEMPLATE_SHAPE)))


def _poses(mouths: Int16s, settings: TrackerSettings, pictures: Bytes) -> Doubles:
    return MouthTracker(mouths, settings).track(pictures)[0][::2]


def _patches(bands: list[Floats], poses: Doubles, pixel: int = LIPS_PIXEL) -> Floats:
    patches = np.array([patch_at(*seen, pixel, TEMPLATE_SHAPE) for seen in zip(bands, poses, strict=True)])
    return np.asarray(patches / (np.linalg.norm(patches, axis=(1, 2), keepdims=True) + 1e-6), np.float32)


def _offset(tracked: Doubles, sighted: Doubles) -> Doubles:
    """From the templates' middle to the sighted lips: across, down and the angle."""
    apart = sighted - tracked
    own = (apart[:, X] + 1j * apart[:, Y]) / np.exp(tracked[:, SCALE] + 1j * tracked[:, ANGLE])
    return np.asarray(np.median([own.real, own.imag, apart[:, ANGLE]], axis=1), np.float64)


def _asymmetry(patch: Floats) -> Doubles:
    """The small offset that makes the patch most like its mirror image, which the features are added to."""

    def likeness(offset: tuple[float, float, float]) -> float:
        pose = np.array([patch.shape[1] + offset[0], patch.shape[0], 0, offset[2], 0])
        seen = as_templates(patch_at(patch, pose, LIPS_PIXEL, TEMPLATE_SHAPE)[None])[0].astype(float)
        return float((seen * seen[:, ::-1]).sum() / ((seen**2).sum() + 1))

    return np.array(max(product(np.linspace(-8, 8, 17), [0], np.linspace(-0.12, 0.12, 13)), key=likeness))


def _shifted(poses: Doubles, offset: Doubles) -> Doubles:
    shift, shifted = complex(*offset[:2]) * np.exp(poses[:, SCALE] + 1j * poses[:, ANGLE]), poses.copy()
    shifted[:, [X, Y, ANGLE]] += np.column_stack([shift.real, shift.imag, np.full(len(poses), offset[2])])
    return shifted
