"""Tracks the mouth inside the ROI, and crops it at a constant position, size and angle.

A pose is (x, y, log scale, angle, log stretch), in pixels of the picture and radians. Tracking
maximises the normalised correlation of a band-passed, half-size picture with the nearest of a few
mouth templates, by Gauss-Newton steps. A full search runs only at the start and while the match is poor.

Lips alone are much like nostrils or a beard's edge. So a coarser template of the whole lower face is
what the search looks for, and it leads the lips' templates whenever their match falls.
"""

import math
from copy import copy
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from lipwire.arrays import Bytes, Doubles, Floats, Int16s
from lipwire.frontend import registration
from lipwire.frontend.registration import ANGLE, SCALE, ZERO_BORDER, X, Y
from lipwire.model.settings import CropSettings, TrackerSettings

USUAL_MATCH_GAIN = 0.1
UPSIDE_DOWN_MATCH = -2.0  # stands in for the match while the face is upside down
# Below this match, the face is now and then sought upside down too. That needs a match, a lead and votes.
SURELY_UPRIGHT_MATCH, TURNED_EVERY_FRAMES = 0.92, 60
TURNED_MATCH, TURNED_LEAD, ENOUGH_TURNED_VOTES = 0.55, 0.04, 3
REFINING_STEPS = 5
LIPS_PIXEL = 2  # picture pixels to a pixel of the lips' templates
DEFAULT_TRACKER, DEFAULT_CROP = TrackerSettings(), CropSettings()  # where there is no model yet


class Fit(NamedTuple):
    """A pose without stretch, and how well a template matched on the way there."""

    x: float = 0.0
    y: float = 0.0
    log_scale: float = 0.0
    angle: float = 0.0
    match: float = 0.0


class Templates(NamedTuple):
    """Of length 1, shape (count, rows, columns). `pixel` is the size of their pixels in the picture's."""

    images: Floats
    steering: Floats
    pixel: int


@dataclass(slots=True)
class Track:
    """`age` is the number of frames since the mouth was last found by a search."""

    fit: Fit = Fit()  # noqa: RUF009
    age: int = 0
    usual_match: float = 0.0
    turned_votes: int = 0
    smooth_x: float = 0.0
    smooth_y: float = 0.0


class MouthTracker:
    """`mouths` holds the templates, of shape (count, rows, columns).

    The first is the mean of the lips. With `face_pixel`, the last of several is of the face around them.
    """

    def __init__(self, mouths: Int16s, settings: TrackerSettings = DEFAULT_TRACKER) -> None:
        images, steering = _prepared(mouths.tobytes(), mouths.shape)
        self._settings, self._lips = settings, Templates(images, steering, LIPS_PIXEL)
        self._face: Templates | None = None
        if settings.face_pixel and len(images) > 1:
            self._lips = Templates(images[:-1], steering[:-1], LIPS_PIXEL)
            self._face = Templates(images[-1:], steering[-1:], settings.face_pixel)
        self.reset()

    def reset(self) -> None:
        self._track = Track()
        self._peeked: tuple[bytes, Track, tuple[Doubles, Doubles]] | None = None

    def settle(self, pictures: Bytes) -> None:
        """Prepare for a clip that is known in advance, by following it backwards to its start."""
        self.track(pictures[::-1])

    def peek(self, picture: Bytes) -> Doubles:
        """The pose that `track` would give, shape (1, 5), without following it."""
        found = self._followed(picture[None], track := copy(self._track))
        self._peeked = picture.tobytes(), track, found
        return found[0]

    def likeness(self, picture: Bytes) -> float:
        """How well the lips and the face around them match in one picture, up to 1. It starts afresh."""
        self.reset()
        match = float(self.track(picture[None])[1][0])
        if not self._face:
            return match
        return (match + self._step(face_band(picture, self._settings), self._face, self._track.fit).match) / 2

    def track(self, pictures: Bytes) -> tuple[Doubles, Doubles]:
        """The pose in each picture, shape (frames, 5), and how well a template matched there, up to 1."""
        peeked, self._peeked = self._peeked, None
        if peeked and peeked[0] == pictures.tobytes():
            _, self._track, found = peeked
            return found
        return self._followed(pictures, self._track)

    def _followed(self, pictures: Bytes, track: Track) -> tuple[Doubles, Doubles]:
        settings, (count, height, width) = self._settings, pictures.shape
        poses, matches = np.empty((count, 5)), np.empty(count)
        for t in range(count):
            if self._face:
                self._follow_face(pictures[t], self._face, track)
            else:
                self._follow_lips(pictures[t], track)
            x, y, log_scale, angle, match = track.fit
            track.age += 1
            settle = 1 / track.age  # a plain mean at first, so that a new track settles at once
            track.usual_match += (match - track.usual_match) * max(USUAL_MATCH_GAIN, settle)
            gain = max(settings.position_gain, settle)
            track.smooth_x = x = track.smooth_x + (x - track.smooth_x) * gain
            track.smooth_y = y = track.smooth_y + (y - track.smooth_y) * gain
            across, down = settings.edge_across, settings.edge_down
            if track.turned_votes >= ENOUGH_TURNED_VOTES:
                match = UPSIDE_DOWN_MATCH
            elif not (across < x < width - across and down < y < height - down):
                match = 0.0
            poses[t], matches[t] = (x, y, log_scale, angle, 0.0), match
        return poses, matches

    def _follow_lips(self, picture: Bytes, track: Track) -> None:
        """One frame, with templates of the lips alone."""
        settings, band = self._settings, band_pass(picture, self._settings)
        if track.age % settings.search_every_frames == 0 and track.fit.match < settings.search_below_match:
            found = self._acquire(band, self._lips)
            if track.age == 0 or found.match > track.fit.match + settings.search_must_gain:
                track.fit, track.age = found, 0
        settle = 1 / (track.age + 1)
        gains = max(settings.scale_gain, settle), max(settings.angle_gain, settle)
        track.fit = self._step(band, self._lips, self._step(band, self._lips, track.fit), *gains)

    def _follow_face(self, picture: Bytes, around: Templates, track: Track) -> None:
        """One frame. The lips' templates are exact, and the face's takes over when they match poorly."""
        settings, lips, band = self._settings, self._lips, band_pass(picture, self._settings)
        gains, due = (settings.scale_gain, settings.angle_gain), track.age % settings.search_every_frames == 0
        if not due:
            trial = self._step(band, lips, track.fit, *gains)
            if trial.match > track.usual_match - settings.face_after_drop:
                track.fit = trial
                return
        face = face_band(picture, settings)
        led = self._step(face, around, track.fit, settings.face_scale_gain)
        fit = track.fit = self._step(band, lips, led, *gains)
        if due and (track.turned_votes > 0 or track.age % TURNED_EVERY_FRAMES == 0):
            turned = led.match < SURELY_UPRIGHT_MATCH and self._is_turned(face, around)
            track.turned_votes = min(
                max(track.turned_votes + (1 if turned else -1), 0), 2 * ENOUGH_TURNED_VOTES
            )
        poor = fit.match < settings.search_below_match or led.match < settings.search_below_face_match
        dropped = fit.match < track.usual_match - settings.search_after_drop
        if track.age == 0 or dropped or (poor and due):
            found = self._acquire(face, around)
            gain = found.match - self._step(face, around, fit).match
            for _ in range(REFINING_STEPS):
                found = self._step(band, lips, found)
            if track.age == 0 or gain + (found.match - fit.match) / 2 > settings.search_must_gain:
                track.fit, track.age = found, 0

    def _is_turned(self, face: Floats, around: Templates) -> bool:
        match = self._acquire(face[::-1, ::-1].copy(), around).match
        return match >= TURNED_MATCH and match > self._acquire(face, around).match + TURNED_LEAD

    def _acquire(self, band: Floats, templates: Templates) -> Fit:
        """The best pose anywhere, by a search for the first template at three sizes, and then refined."""
        reach = self._settings.search_log_scale
        fits = [_search(band, templates, log_scale) for log_scale in (-reach, 0.0, reach)]
        best = max(fits, key=lambda fit: fit.match)
        for _ in range(REFINING_STEPS):
            best = self._step(band, templates, best, 1.0, 1.0)
        return best

    def _step(
        self, band: Floats, templates: Templates, fit: Fit, scale_gain: float = 0.0, angle_gain: float = 0.0
    ) -> Fit:
        """One Gauss-Newton step, toward the template that matches best."""
        (x, y, log_scale, angle, _), (images, steering, pixel) = fit, templates
        scale, cos, sin = math.exp(log_scale), math.cos(angle), math.sin(angle)
        across, down, grow, turn, match = registration.offsets(
            band, x / pixel, y / pixel, scale, angle, images, steering
        )
        size, largest, steepest = pixel * scale, self._settings.max_log_scale, self._settings.max_angle
        return Fit(
            _clipped(x + size * (cos * across - sin * down), 0.0, pixel * band.shape[1]),
            _clipped(y + size * (sin * across + cos * down), 0.0, pixel * band.shape[0]),
            _clipped(log_scale + scale_gain * grow, -largest, largest),
            _clipped(angle + angle_gain * turn, -steepest, steepest),
            match,
        )


def _clipped(value: float, low: float, high: float) -> float:
    return low if value < low else float(high) if value > high else value


def _search(band: Floats, templates: Templates, log_scale: float) -> Fit:
    """The upright pose of that size at which the first template correlates best."""
    (_, height, width), pixel = templates.images.shape, templates.pixel
    centre_x, centre_y, scale = band.shape[1] / 2, band.shape[0] / 2, math.exp(log_scale)
    # The mouth's centre stays a little inside the picture.
    rows = max(int(band.shape[0] / scale) - height // (2 * pixel), 1)
    columns = max(int(band.shape[1] / scale) - width // pixel, 1)
    scaled = np.empty((rows + height - 1, columns + width - 1), np.float32)
    registration.warp(band, centre_x, centre_y, scale, 0.0, 1.0, ZERO_BORDER, scaled)
    left, top, match = registration.best_window(scaled, templates.images[0])
    if not match:
        return Fit(pixel * centre_x, pixel * centre_y)
    x, y = centre_x + (left - (columns - 1) / 2) * scale, centre_y + (top - (rows - 1) / 2) * scale
    return Fit(pixel * x, pixel * y, log_scale, 0.0, match)


@lru_cache(maxsize=4)
def _prepared(mouths: bytes, shape: tuple[int, ...]) -> tuple[Floats, Floats]:
    """The normalised templates and their steering. Training makes trackers for each of its clips."""
    templates = np.frombuffer(mouths, np.int16).reshape(shape).astype(np.float64)
    templates /= np.sqrt((templates**2).sum((1, 2), keepdims=True)) + 1e-9
    return templates.astype(np.float32), np.array([steering_of(one) for one in templates], np.float32)


def steering_of(template: Doubles) -> Doubles:
    """Four images whose products with a patch give its offset from `template` in x, y, scale and angle."""
    height, width = template.shape
    down, across = np.gradient(template)
    v, u = np.arange(height)[:, None] - (height - 1) / 2, np.arange(width) - (width - 1) / 2
    moves = np.stack([across, down, across * u + down * v, down * u - across * v]).reshape(4, -1)
    moves -= np.outer(moves @ template.ravel(), template.ravel())
    return np.asarray(-np.linalg.solve(moves @ moves.T + 1e-9 * np.eye(4), moves), np.float64)


def crop_mouths(pictures: Bytes, poses: Doubles, crop: CropSettings = DEFAULT_CROP) -> Floats:
    """The logarithm of the mouth in each picture: shape (frames, *crop.shape). Borders repeat."""
    crops = np.empty((len(pictures), crop.height, crop.width), np.float32)
    registration.crop_logs(pictures, poses, crop.pixel, crop.drop, crops)
    return crops


@cache
def _gaussian_taps(sigma: float) -> Floats:
    radius = int(2.5 * sigma)
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return np.asarray(taps / taps.sum(), np.float32)


def band_pass(picture: Bytes, settings: TrackerSettings = DEFAULT_TRACKER) -> Floats:
    """A difference of Gaussians at half the size, which removes shading and fine texture."""
    taps = _gaussian_taps(settings.fine_sigma), _gaussian_taps(settings.coarse_sigma)
    return registration.band_passed(picture, *taps)


def face_band(picture: Bytes, settings: TrackerSettings) -> Floats:
    """The picture as the face's template sees it."""
    step = settings.face_pixel // LIPS_PIXEL
    small = np.empty((picture.shape[0] // step, picture.shape[1] // step), np.uint8)
    registration.shrink(picture, step, small)
    band = band_pass(small, settings)
    registration.compress_edges(band)
    return band


def patch_at(band: Floats, pose: Doubles, pixel: int, shape: tuple[int, ...]) -> Floats:
    """What a template is compared with: `band`, whose pixels are `pixel` large, at `pose`."""
    patch, scale = np.empty(shape, np.float32), math.exp(pose[SCALE])
    registration.warp(band, pose[X] / pixel, pose[Y] / pixel, scale, pose[ANGLE], 1.0, ZERO_BORDER, patch)
    return patch
