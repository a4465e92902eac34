"""Tracks the mouth inside the ROI, and crops it at a constant position, size and angle.

A pose is (x, y, log scale, angle, log stretch), in pixels of the picture and radians. Tracking
maximises the normalised correlation of a band-passed, half-size picture with the nearest of a few
mouth templates, by Gauss-Newton steps. A full search runs only at the start and while the match is poor.

Lips alone are much like nostrils or a beard's edge. So a coarser template of the whole lower face is
what the search looks for, and it leads the lips' templates whenever their match falls.
"""

from collections import namedtuple
from functools import cache
from typing import cast

import numpy as np

from lipwire.arrays import Bytes, Doubles, Floats, Int16s, image_kernel
from lipwire.model.settings import CropSettings, TrackerSettings

X, Y, SCALE, ANGLE, STRETCH = range(5)
MATCH, AGE, USUAL_MATCH, TURNED_VOTES, SMOOTH_X, SMOOTH_Y = range(5, 11)  # the rest of the tracker's state
USUAL_MATCH_GAIN = 0.1
UPSIDE_DOWN_MATCH = -2.0  # stands in for the match while the face is upside down
# Below this match, the face is now and then sought upside down too. That needs a match, a lead and votes.
SURELY_UPRIGHT_MATCH, TURNED_EVERY_FRAMES = 0.92, 60
TURNED_MATCH, TURNED_LEAD, ENOUGH_TURNED_VOTES = 0.55, 0.04, 3
REFINING_STEPS = 5
# These are numpy's types, because numba compiles a kernel once more for each plain constant that it is given.
LIPS_PIXEL = cast(int, np.int64(2))  # picture pixels to a pixel of the lips' templates
REPEAT_BORDER, ZERO_BORDER = np.True_, np.False_

# In the logarithm, a change of light is an offset. Indexed by four times the grey level.
LOG_LEVEL = np.log(np.arange(1024) / 4 + 8).astype(np.float32)
DEFAULT_TRACKER, DEFAULT_CROP = TrackerSettings(), CropSettings()  # where there is no model yet
KernelSettings = namedtuple("KernelSettings", list(TrackerSettings.model_fields))  # type: ignore[misc]


@cache
def _gaussian_taps(sigma: float) -> Floats:
    radius = int(2.5 * sigma)
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return np.asarray(taps / taps.sum(), np.float32)


class MouthTracker:
    """`mouths` holds the templates, of shape (count, rows, columns).

    The first is the mean of the lips. With `face_pixel`, the last of several is of the face around them.
    """

    def __init__(self, mouths: Int16s, settings: TrackerSettings = DEFAULT_TRACKER) -> None:
        templates = mouths.astype(np.float64)
        templates /= np.sqrt((templates**2).sum((1, 2), keepdims=True)) + 1e-9
        steering = np.array([steering_of(template) for template in templates], np.float32)
        taps = _gaussian_taps(settings.fine_sigma), _gaussian_taps(settings.coarse_sigma)
        for_kernels = cast(TrackerSettings, KernelSettings(**dict(settings)))
        self._fixed = templates.astype(np.float32), steering, *taps, for_kernels
        self._state = np.zeros(SMOOTH_Y + 1)
        self._peeked: tuple[bytes, Doubles, tuple[Doubles, Doubles]] | None = None

    def reset(self) -> None:
        self._state[:], self._peeked = 0, None

    def settle(self, pictures: Bytes) -> None:
        """Prepare for a clip that is known in advance, by following it backwards to its start."""
        self.track(pictures[::-1].copy())

    def peek(self, picture: Bytes) -> Doubles:
        """The pose that `track` would give, shape (1, 5), without following it."""
        found = _track(picture[None], *self._fixed, state := self._state.copy())
        self._peeked = picture.tobytes(), state, found
        return found[0]

    def likeness(self, picture: Bytes) -> float:
        """How well the lips and the face around them match in one picture, up to 1. It starts afresh."""
        self.reset()
        poses, matches = self.track(picture[None])
        templates, _, fine, coarse, settings = self._fixed
        if not settings.face_pixel or len(templates) == 1:
            return float(matches[0])
        face = _face_band(picture, settings.face_pixel // LIPS_PIXEL, fine, coarse)
        return float(matches[0] + _correlation(face, settings.face_pixel, templates[-1], poses[0])) / 2

    def track(self, pictures: Bytes) -> tuple[Doubles, Doubles]:
        """The pose in each picture, shape (frames, 5), and how well a template matched there, up to 1."""
        peeked, self._peeked = self._peeked, None
        if peeked and peeked[0] == pictures.tobytes():
            _, self._state, found = peeked
            return found
        return _track(pictures, *self._fixed, self._state)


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
    return _crop(pictures, poses, crop.height, crop.width, crop.pixel, crop.drop)


@image_kernel
def _crop(pictures: Bytes, poses: Doubles, height: int, width: int, pixel: float, drop: float) -> Floats:
    crops = np.empty((len(pictures), height, width), np.float32)
    for t in range(len(pictures)):
        pose, crop = poses[t], crops[t]
        scale, angle = np.exp(pose[SCALE]), pose[ANGLE]
        x, y = pose[X] - np.sin(angle) * drop * scale, pose[Y] + np.cos(angle) * drop * scale
        _warp(pictures[t], x, y, scale * pixel, angle, np.exp(pose[STRETCH]), REPEAT_BORDER, crop)
        for row in range(height):
            for column in range(width):
                crop[row, column] = LOG_LEVEL[np.uint32(4 * crop[row, column])]
    return crops


def band_pass(picture: Bytes, settings: TrackerSettings = DEFAULT_TRACKER) -> Floats:
    """A difference of Gaussians at half the size, which removes shading and fine texture."""
    return _band_pass(picture, _gaussian_taps(settings.fine_sigma), _gaussian_taps(settings.coarse_sigma))


def face_band(picture: Bytes, settings: TrackerSettings) -> Floats:
    """The picture as the face's template sees it."""
    taps = _gaussian_taps(settings.fine_sigma), _gaussian_taps(settings.coarse_sigma)
    return _face_band(picture, settings.face_pixel // LIPS_PIXEL, *taps)


@image_kernel
def _face_band(picture: Bytes, step: int, fine_taps: Floats, coarse_taps: Floats) -> Floats:
    small = np.empty((picture.shape[0] // step, picture.shape[1] // step), np.uint8)
    columns = np.empty(picture.shape[1], np.float32)
    for y in range(small.shape[0]):
        columns[:] = 0
        for k in range(step):
            row = picture[y * step + k]
            for x in range(len(columns)):
                columns[x] += np.float32(row[x])
        for x in range(small.shape[1]):
            total = np.float32(0)
            for k in range(step):
                total += columns[x * step + k]
            small[y, x] = np.int32(total * np.float32(1 / step**2) + np.float32(0.5))
    band = _band_pass(small, fine_taps, coarse_taps)
    # Strong edges are compressed, or a shadow or the face's outline would outweigh its features.
    flat = band.ravel()
    knee = np.float32(_dot(flat, flat) / len(flat) + 1e-5)
    for i in range(len(flat)):
        flat[i] /= np.sqrt(flat[i] * flat[i] + knee)
    return band


@image_kernel
def _band_pass(picture: Bytes, fine_taps: Floats, coarse_taps: Floats) -> Floats:
    logs = np.empty((picture.shape[0] // 2, picture.shape[1] // 2), np.float32)
    for y in range(logs.shape[0]):
        upper, lower = picture[2 * y], picture[2 * y + 1]
        for x in range(logs.shape[1]):
            total = np.uint32(upper[2 * x]) + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]
            logs[y, x] = LOG_LEVEL[total]
    fine = _blur_and_turn(_blur_and_turn(logs, fine_taps), fine_taps)
    coarse = _blur_and_turn(_blur_and_turn(logs, coarse_taps), coarse_taps)
    return fine - coarse


@image_kernel
def _blur_and_turn(image: Floats, taps: Floats) -> Floats:
    height, width = image.shape
    turned = np.empty((width, height), np.float32)
    line = np.empty(width, np.float32)
    for y in range(height):
        line[:] = 0
        for k in range(len(taps)):
            tap, source = taps[k], image[min(max(y + k - len(taps) // 2, 0), height - 1)]
            for x in range(width):
                line[x] += tap * source[x]
        for x in range(width):
            turned[x, y] = line[x]
    return turned


@image_kernel
def _warp(
    image: Bytes | Floats,
    x: float,
    y: float,
    scale: float,
    angle: float,
    stretch: float,
    repeat_border: np.bool_,
    out: Floats,
) -> None:
    """Fill `out` with the bilinear patch centred on (x, y). Outside, it is the border or else zero."""
    height, width = out.shape
    right, bottom = np.float32(image.shape[1] - 1.001), np.float32(image.shape[0] - 1.001)
    cos, sin = np.float32(np.cos(angle) * scale), np.float32(np.sin(angle) * scale)
    zero, one, flat, stride = np.float32(0), np.float32(1), image.ravel(), np.uint32(image.shape[1])
    places, inside = np.empty(width, np.uint32), np.empty(width, np.float32)
    across, down = np.empty(width, np.float32), np.empty(width, np.float32)
    for row in range(height):
        u, v = -(width - 1) / 2, (row - (height - 1) / 2) * stretch
        x0, y0 = np.float32(x + cos * u - sin * v - 0.5), np.float32(y + sin * u + cos * v - 0.5)
        # Addresses first, in a loop of their own that vectorises.
        for column in range(width):
            at_x, at_y = x0 + cos * np.float32(column), y0 + sin * np.float32(column)
            held_x, held_y = min(max(at_x, zero), right), min(max(at_y, zero), bottom)
            near = abs(at_x - held_x) + abs(at_y - held_y) < one
            inside[column] = one if near or repeat_border else zero
            i, j = np.int32(held_x), np.int32(held_y)
            across[column], down[column] = held_x - np.float32(i), held_y - np.float32(j)
            places[column] = np.uint32(j) * stride + np.uint32(i)
        for column in range(width):
            place, step = places[column], np.uint32(1)
            a, b = np.float32(flat[place]), np.float32(flat[place + step])
            c, d = np.float32(flat[place + stride]), np.float32(flat[place + stride + step])
            upper, lower = a + (b - a) * across[column], c + (d - c) * across[column]
            out[row, column] = (upper + (lower - upper) * down[column]) * inside[column]


@image_kernel
def _dot(a: Floats, b: Floats) -> float:
    total = np.float32(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return float(total)


@image_kernel
def patch_at(band: Floats, pose: Doubles, pixel: int, shape: tuple[int, ...]) -> Floats:
    """What a template is compared with: `band`, whose pixels are `pixel` large, at `pose`."""
    patch = np.empty(shape, np.float32)
    _warp(band, pose[X] / pixel, pose[Y] / pixel, np.exp(pose[SCALE]), pose[ANGLE], 1.0, ZERO_BORDER, patch)
    return patch


@image_kernel
def _search(band: Floats, pixel: int, template: Floats, log_scale: float) -> Doubles:
    """The upright pose of that size at which `template` correlates best, with that in place MATCH."""
    best = np.zeros(MATCH + 1)
    height, width = template.shape
    centre_x, centre_y, scale = band.shape[1] / 2, band.shape[0] / 2, np.exp(log_scale)
    best[X], best[Y] = pixel * centre_x, pixel * centre_y
    # The mouth's centre stays a little inside the picture.
    rows = max(int(band.shape[0] / scale) - height // (2 * pixel), 1)
    columns = max(int(band.shape[1] / scale) - width // pixel, 1)
    scaled = np.empty((rows + height - 1, columns + width - 1), np.float32)
    _warp(band, centre_x, centre_y, scale, 0.0, 1.0, ZERO_BORDER, scaled)
    # The window's columns are copied out, so that each sum is one long loop, which vectorises.
    strip, wanted = np.empty((len(scaled), width), np.float32), template.ravel()
    for left in range(0, columns, 2):
        for row in range(len(scaled)):
            for column in range(width):
                strip[row, column] = scaled[row, np.uint32(left + column)]
        for top in range(rows):
            seen = strip[top : top + height].ravel()
            product, energy = np.float32(0), np.float32(1e-3)
            for i in range(len(wanted)):
                product += seen[i] * wanted[i]
                energy += seen[i] * seen[i]
            if product / np.sqrt(energy) > best[MATCH]:
                best[X] = pixel * (centre_x + (left - (columns - 1) / 2) * scale)
                best[Y] = pixel * (centre_y + (top - (rows - 1) / 2) * scale)
                best[SCALE], best[MATCH] = log_scale, product / np.sqrt(energy)
    return best


@image_kernel
def _acquire(
    band: Floats, pixel: int, templates: Floats, steering: Floats, settings: TrackerSettings
) -> Doubles:
    """The best pose anywhere, by a search for the first template at three sizes, and then refined."""
    best = _search(band, pixel, templates[0], -settings.search_log_scale)
    for log_scale in (0.0, settings.search_log_scale):
        found = _search(band, pixel, templates[0], log_scale)
        best = found if found[MATCH] > best[MATCH] else best
    for _ in range(REFINING_STEPS):
        _step(band, pixel, templates, steering, settings, best, (1.0, 1.0))
    return best


@image_kernel
def _step(
    band: Floats,
    pixel: int,
    templates: Floats,
    steering: Floats,
    settings: TrackerSettings,
    state: Doubles,
    gains: tuple[float, float],
) -> None:
    """One Gauss-Newton step of the pose in `state`, toward the template that matches best."""
    scale_gain, angle_gain = gains
    patch = patch_at(band, state, pixel, templates.shape[1:]).ravel()
    norm = np.sqrt(_dot(patch, patch) + 1e-3)
    nearest, match = 0, -1.0
    for k in range(len(templates)):
        correlation = _dot(patch, templates[k].ravel()) / norm
        if correlation > match:
            nearest, match = k, correlation
    steer, gain = steering[nearest], 1 / (norm * max(match, 0.3))
    across = min(max(_dot(steer[X], patch) * gain, -2.0), 2.0)
    down = min(max(_dot(steer[Y], patch) * gain, -1.5), 1.5)
    grow = min(max(_dot(steer[SCALE], patch) * gain, -0.1), 0.1)
    turn = min(max(_dot(steer[ANGLE], patch) * gain, -0.1), 0.1)
    size, cos, sin = pixel * np.exp(state[SCALE]), np.cos(state[ANGLE]), np.sin(state[ANGLE])
    state[X] = min(max(state[X] + size * (cos * across - sin * down), 0.0), pixel * band.shape[1])
    state[Y] = min(max(state[Y] + size * (sin * across + cos * down), 0.0), pixel * band.shape[0])
    state[SCALE] = min(max(state[SCALE] + scale_gain * grow, -settings.max_log_scale), settings.max_log_scale)
    state[ANGLE] = min(max(state[ANGLE] + angle_gain * turn, -settings.max_angle), settings.max_angle)
    state[MATCH] = match


@image_kernel
def _correlation(band: Floats, pixel: int, template: Floats, pose: Doubles) -> float:
    patch = patch_at(band, pose, pixel, template.shape).ravel()
    return float(_dot(patch, template.ravel()) / np.sqrt(_dot(patch, patch) + 1e-3))


@image_kernel
def _is_turned(face: Floats, around: Floats, steering: Floats, settings: TrackerSettings) -> bool:
    pixel, turned = settings.face_pixel, face.ravel()[::-1].copy().reshape(face.shape)
    match = _acquire(turned, pixel, around, steering, settings)[MATCH]
    if match < TURNED_MATCH:
        return False
    return bool(match > _acquire(face, pixel, around, steering, settings)[MATCH] + TURNED_LEAD)


@image_kernel
def _take_pose(found: Doubles, state: Doubles) -> None:
    for i in range(MATCH + 1):
        state[i] = found[i]


@image_kernel
def _follow_lips(
    band: Floats, templates: Floats, steering: Floats, settings: TrackerSettings, state: Doubles
) -> None:
    """One frame, with templates of the lips alone."""
    if state[AGE] % settings.search_every_frames == 0 and state[MATCH] < settings.search_below_match:
        found = _acquire(band, LIPS_PIXEL, templates, steering, settings)
        if state[AGE] == 0 or found[MATCH] > state[MATCH] + settings.search_must_gain:
            _take_pose(found, state)
            state[AGE] = 0
    settle = 1 / (state[AGE] + 1)
    gains = max(settings.scale_gain, settle), max(settings.angle_gain, settle)
    _step(band, LIPS_PIXEL, templates, steering, settings, state, (0.0, 0.0))
    _step(band, LIPS_PIXEL, templates, steering, settings, state, gains)


@image_kernel
def _follow_face(
    picture: Bytes,
    band: Floats,
    templates: Floats,
    steering: Floats,
    taps: tuple[Floats, Floats],
    settings: TrackerSettings,
    state: Doubles,
) -> None:
    """One frame. The lips' templates are exact, and the face's reaches further when they lose their grip."""
    pixel, around, lips = settings.face_pixel, templates[-1:], templates[:-1]
    gains, due = (settings.scale_gain, settings.angle_gain), state[AGE] % settings.search_every_frames == 0
    if not due:
        trial = state.copy()
        _step(band, LIPS_PIXEL, lips, steering, settings, trial, gains)
        if trial[MATCH] > state[USUAL_MATCH] - settings.face_after_drop:
            _take_pose(trial, state)
            return
    face = _face_band(picture, pixel // LIPS_PIXEL, taps[0], taps[1])
    _step(face, pixel, around, steering[-1:], settings, state, (settings.face_scale_gain, 0.0))
    face_match = state[MATCH]
    _step(band, LIPS_PIXEL, lips, steering, settings, state, gains)
    if due and (state[TURNED_VOTES] > 0 or state[AGE] % TURNED_EVERY_FRAMES == 0):
        turned = face_match < SURELY_UPRIGHT_MATCH and _is_turned(face, around, steering[-1:], settings)
        votes = state[TURNED_VOTES] + (1 if turned else -1)
        state[TURNED_VOTES] = min(max(votes, 0), 2 * ENOUGH_TURNED_VOTES)
    poor = state[MATCH] < settings.search_below_match or face_match < settings.search_below_face_match
    dropped = state[MATCH] < state[USUAL_MATCH] - settings.search_after_drop
    if state[AGE] == 0 or dropped or (poor and due):
        found = _acquire(face, pixel, around, steering[-1:], settings)
        gain = found[MATCH] - _correlation(face, pixel, around[0], state)
        for _ in range(REFINING_STEPS):
            _step(band, LIPS_PIXEL, lips, steering, settings, found, (0.0, 0.0))
        if state[AGE] == 0 or gain + (found[MATCH] - state[MATCH]) / 2 > settings.search_must_gain:
            _take_pose(found, state)
            state[AGE] = 0


@image_kernel
def _track(
    pictures: Bytes,
    templates: Floats,
    steering: Floats,
    fine: Floats,
    coarse: Floats,
    settings: TrackerSettings,
    state: Doubles,
) -> tuple[Doubles, Doubles]:
    poses, matches = np.empty((len(pictures), STRETCH + 1)), np.empty(len(pictures))
    has_face = settings.face_pixel > 0 and len(templates) > 1
    for t in range(len(pictures)):
        band = _band_pass(pictures[t], fine, coarse)
        if has_face:
            _follow_face(pictures[t], band, templates, steering, (fine, coarse), settings, state)
        else:
            _follow_lips(band, templates, steering, settings, state)
        state[AGE] += 1
        settle = 1 / state[AGE]  # a plain mean at first, so that a new track settles at once
        state[USUAL_MATCH] += (state[MATCH] - state[USUAL_MATCH]) * max(USUAL_MATCH_GAIN, settle)
        pose = poses[t]
        for raw, smooth in ((X, SMOOTH_X), (Y, SMOOTH_Y)):
            state[smooth] += (state[raw] - state[smooth]) * max(settings.position_gain, settle)
            pose[raw] = state[smooth]
        pose[SCALE], pose[ANGLE], pose[STRETCH] = state[SCALE], state[ANGLE], 0.0
        across, down = min(pose[X], pictures.shape[2] - pose[X]), min(pose[Y], pictures.shape[1] - pose[Y])
        matches[t] = state[MATCH] if across > settings.edge_across and down > settings.edge_down else 0
        if state[TURNED_VOTES] >= ENOUGH_TURNED_VOTES:
            matches[t] = UPSIDE_DOWN_MATCH
    return poses, matches
