"""Cuts patches of any size and tilt out of a camera frame, and tracks one. A point is complex, x + iy."""

import cmath
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lipwire.arrays import Bytes, Floats, image_kernel, inner_kernel
from lipwire.frontend.registration import LOG_LEVEL
from lipwire.frontend.tracker import steering_of

# Each entry holds a pixel, and those to its right, below it, and below that, from the lowest byte up.
# Interpolation then needs one load instead of four.
Quads = NDArray[np.uint32]

TRACKED_MARGIN = 6  # of the template's pixels, that it can move in one frame
MOST_STEPS, SETTLED_SHIFT, SETTLED_CHANGE = 5, 0.15, 0.015
MOST_SHIFT, MOST_CHANGE = 1.5, 0.05  # in one step: in pixels; of the log scale and the angle


class Placing(NamedTuple):
    """A patch's `centre` in the frame, and the `step` there from one of its pixels to the next across."""

    centre: complex
    step: complex


class Region:
    """A copy of the frame around a patch, averaged down to about the patch's pixels. Borders repeat."""

    def __init__(self, luma: Bytes, placing: Placing, shape: tuple[int, int], margin: int = 2) -> None:
        self._shape, self._pixel = shape, max(round(abs(placing.step)), 1)
        across, down = abs(placing.step.real) / self._pixel, abs(placing.step.imag) / self._pixel
        columns = math.ceil(shape[1] * across + shape[0] * down) + 2 * margin
        rows = math.ceil(shape[1] * down + shape[0] * across) + 2 * margin
        # On the frame's own grid, so that the averages of a still scene do not change as the patch moves.
        left = self._pixel * round(placing.centre.real / self._pixel - columns / 2)
        top = self._pixel * round(placing.centre.imag / self._pixel - rows / 2)
        first_row, first_column = min(max(top, 0), len(luma) - 1), min(max(left, 0), luma.shape[1] - 1)
        end_row, end_column = max(top + rows * self._pixel, 1), max(left + columns * self._pixel, 1)
        levels = luma[first_row:end_row, first_column:end_column].copy()
        if self._pixel > 1 or levels.shape != (rows, columns):
            levels = _averaged(levels, top - first_row, left - first_column, rows, columns, self._pixel)
        self._corner, self._quads = complex(left, top), _quads(levels)
        self._centre, self._step = (placing.centre - self._corner) / self._pixel, placing.step / self._pixel

    def patch(self) -> Floats:
        _sample(self._quads, self._centre, self._step, 0.0, patch := np.empty(self._shape, np.float32))
        return patch

    def picture(self) -> Bytes:
        _sample(self._quads, self._centre, self._step, 0.5, picture := np.empty(self._shape, np.uint8))
        return picture

    def align(self, weights: Floats) -> tuple[Placing, float]:
        centre, step, match = _align(self._quads, self._centre, self._step, self._shape, weights)
        return Placing(self._corner + centre * self._pixel, step * self._pixel), match


class PatchTracker:
    """Tracks a patch as it looked in one frame, by Gauss-Newton steps."""

    def __init__(self, luma: Bytes, placing: Placing, shape: tuple[int, int]) -> None:
        template = _shading_removed(cut(luma, placing, shape))
        steering = steering_of(template.reshape(shape).astype(np.float64))
        self._shape, self._weights = shape, np.vstack([steering, template], dtype=np.float32)

    def track(self, luma: Bytes, guess: Placing) -> tuple[Placing, float]:
        """Also returns how well the template matches, up to 1."""
        return Region(luma, guess, self._shape, TRACKED_MARGIN).align(self._weights)


def load_patch_kernels() -> None:
    blank, placing = np.zeros((16, 16), np.uint8), Placing(0j, 1 + 0j)
    PatchTracker(Region(blank, placing, (16, 16)).picture(), placing, (16, 16)).track(blank, placing)


def cut(luma: Bytes, placing: Placing, shape: tuple[int, int]) -> Floats:
    return Region(luma, placing, shape).patch()


@image_kernel
def _averaged(luma: Bytes, top: int, left: int, rows: int, columns: int, pixel: int) -> Bytes:
    """The means of blocks of `pixel` by `pixel`."""
    height, width = luma.shape
    first = min(max(left, 0), width - 1)
    last = max(min(left + columns * pixel, width), first + 1)
    means, line = np.empty((rows, columns), np.uint8), np.empty(columns * pixel, np.int32)
    before = min(max(first - left, 0), len(line) - 1)
    inside, share = line[before : before + last - first], np.float32(1 / pixel**2)
    for y in range(rows):
        inside[:] = 0
        for k in range(pixel):
            source = luma[min(max(top + y * pixel + k, 0), height - 1), first:last]
            for x in range(len(inside)):
                inside[x] += source[x]
        line[:before] = inside[0]
        line[before + len(inside) :] = inside[-1]
        for x in range(columns):
            total = np.int32(0)
            for k in range(pixel):
                total += line[np.uint32(x * pixel + k)]
            means[y, x] = np.int32(np.float32(total) * share + np.float32(0.5))
    return means


@image_kernel
def _quads(levels: Bytes) -> Quads:
    quads = np.empty((levels.shape[0] - 1, levels.shape[1] - 1), np.uint32)
    for y in range(len(quads)):
        upper, lower, row = levels[y], levels[y + 1], quads[y]
        for x in range(len(row)):
            row[x] = upper[x] | upper[x + 1] << 8 | lower[x] << 16 | lower[x + 1] << 24
    return quads


@image_kernel
def _sample(quads: Quads, centre: complex, step: complex, offset: float, out: Bytes | Floats) -> None:
    """Fills `out` with the bilinear patch, plus `offset`. Each loop but the loads' vectorises."""
    height, width = out.shape
    right, bottom = np.float32(quads.shape[1] - 0.001), np.float32(quads.shape[0] - 0.001)
    cos, sin, zero, added = np.float32(step.real), np.float32(step.imag), np.float32(0), np.float32(offset)
    flat, stride = quads.ravel(), np.int32(quads.shape[1])
    places, loaded = np.empty(width, np.uint32), np.empty(width, np.uint32)
    across, down = np.empty(width, np.float32), np.empty(width, np.float32)
    columns = np.arange(width).astype(np.float32)
    for y in range(height):
        start = centre + complex(-(width - 1) / 2, y - (height - 1) / 2) * step - complex(0.5, 0.5)
        x0, y0, row = np.float32(start.real), np.float32(start.imag), out[y]
        for x in range(width):
            at_x = min(max(x0 + cos * columns[x], zero), right)
            at_y = min(max(y0 + sin * columns[x], zero), bottom)
            i, j = np.int32(at_x), np.int32(at_y)
            across[x], down[x], places[x] = at_x - np.float32(i), at_y - np.float32(j), j * stride + i
        for x in range(width):
            loaded[x] = flat[places[x]]
        for x in range(width):
            quad = loaded[x]
            a, b = np.float32(np.int32(quad & 255)), np.float32(np.int32(quad >> 8 & 255))
            c, d = np.float32(np.int32(quad >> 16 & 255)), np.float32(np.int32(quad >> 24))
            upper, lower = a + (b - a) * across[x], c + (d - c) * across[x]
            row[x] = upper + (lower - upper) * down[x] + added


@image_kernel
def _align(
    quads: Quads, centre: complex, step: complex, shape: tuple[int, int], weights: Floats
) -> tuple[complex, complex, float]:
    """The rows of `weights` give a patch's offset in x, y, log scale and angle, and then its match."""
    patch, products = np.empty(shape, np.float32), np.zeros(len(weights))
    for _ in range(MOST_STEPS):
        _sample(quads, centre, step, 0.0, patch)
        logs = _shading_removed(patch)
        for k in range(len(weights)):
            total = np.float32(0)
            for i in range(len(logs)):
                total += weights[k, i] * logs[i]
            products[k] = total
        across, down, grow, turn, match = products
        shift = _limited(complex(across, down) / max(match, 0.3), MOST_SHIFT)
        change = _limited(complex(grow, turn) / max(match, 0.3), MOST_CHANGE)
        centre, step = centre + shift * step, step * cmath.exp(change)
        if abs(shift) < SETTLED_SHIFT and abs(change) < SETTLED_CHANGE:
            break
    return centre, step, match


@inner_kernel
def _limited(change: complex, most: float) -> complex:
    return change * most / max(abs(change), most)


@image_kernel
def _shading_removed(patch: Floats) -> Floats:
    """The logarithm, flat and of length 1, less its mean and its slopes, which are the light's."""
    rows, columns = patch.shape
    logs = np.empty(rows * columns, np.float32)
    mean = down = across = energy = 0.0
    for y in range(rows):
        for x in range(columns):
            level = logs[y * columns + x] = LOG_LEVEL[np.uint32(4 * patch[y, x])]
            mean += level / len(logs)
            down += level * (y - (rows - 1) / 2) * (12 / (len(logs) * (rows**2 - 1)))
            across += level * (x - (columns - 1) / 2) * (12 / (len(logs) * (columns**2 - 1)))
    for y in range(rows):
        for x in range(columns):
            logs[y * columns + x] -= mean + down * (y - (rows - 1) / 2) + across * (x - (columns - 1) / 2)
            energy += logs[y * columns + x] ** 2
    for i in range(len(logs)):
        logs[i] /= np.sqrt(energy + 1e-3)
    return logs
