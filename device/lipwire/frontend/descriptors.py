"""Image descriptors of the mouth: HOG and optical flow, both from the same gradients, and intensity.

Each feature is added to its mirror image. That halves the noise that five examples must average
away, cancels light from one side, and gives a mirrored picture the same features.
The kernels that sum over a crop are compiled for its sizes, so that their loops unroll.
Each descriptor fills the columns of `out` from `first` on.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from lipwire.arrays import Floats, Int16s, image_kernel
from lipwire.model.settings import CropSettings
from lipwire.model.tables import HOG_BINS, RAW_LIMIT

MIRRORED_BIN = np.array([1, 0, 2, 3, 5, 4, 7, 6])
XX, XY, YY, XT, YT = range(HOG_BINS, HOG_BINS + 5)  # sums of the Lucas-Kanade equations
CHANNELS = YT + 1
BLOCK = 4


@cache
def light_normaliser(settings: CropSettings) -> Callable[[Floats], None]:
    """A kernel that subtracts the skin's brightness from each crop, and equalises its contrast, in place.

    It goes only half way with the contrast: an opening mouth must not change the skin around it.
    """
    (height, width), above, below = settings.shape, settings.skin_above, settings.skin_below
    usual_contrast = settings.usual_contrast

    @image_kernel
    def normalise(crops: Floats) -> None:
        for t in range(len(crops)):
            crop = crops[t]
            mean = np.float32((crop[:above].sum() + crop[-below:].sum()) / ((above + below) * width))
            total, squares, count = np.float32(0), np.float32(0), 0
            for y in range(height // 5, height - height // 7):
                for x in range(width // 8, width - width // 8):
                    total += crop[y, x] - mean
                    squares += (crop[y, x] - mean) ** 2
                    count += 1
            contrast = np.sqrt(abs(squares / count - (total / count) ** 2)) + 1e-3
            gain = np.float32(1 / np.sqrt(contrast * usual_contrast))
            for y in range(height):
                for x in range(width):
                    crop[y, x] = (crop[y, x] - mean) * gain

    return normalise


def coarse_change(crop: Floats, before: Floats) -> float:
    """The root mean square difference between blocks of pixels, in which a sensor's noise cancels."""
    down, across = _block_means(crop.shape[0]), _block_means(crop.shape[1])
    blocks = (down @ (crop - before) @ across.T).ravel()
    return math.sqrt(blocks @ blocks / len(blocks))


@cache
def _block_means(pixels: int) -> Floats:
    """Shape (blocks, pixels)."""
    return np.repeat(np.eye(pixels // BLOCK, dtype=np.float32) / BLOCK, BLOCK, axis=1)


@cache
def intensity(shape: tuple[int, int], block: tuple[int, int]) -> Callable[[Floats, int, Int16s, int], None]:
    """A kernel for the mean of each block. Teeth and tongue differ in grey level, which gradients lose."""
    (height, width), (tall, wide) = shape, block
    columns = width // wide // 2

    @image_kernel
    def means(crops: Floats, unit: int, out: Int16s, first: int) -> None:
        for t in range(len(crops)):
            for row in range(height // tall):
                for column in range(columns):
                    total = np.float32(0)
                    for y in range(row * tall, row * tall + tall):
                        for x in range(column * wide, column * wide + wide):
                            total += crops[t, y, x] + crops[t, y, width - 1 - x]
                    level = float(total) * unit / (tall * wide)
                    out[t, first + row * columns + column] = np.rint(min(max(level, -RAW_LIMIT), RAW_LIMIT))

    return means


def _bilinear(pixels: int, cells: int) -> Floats:
    """Pooling weights, shape (cells, pixels)."""
    position = np.clip((np.arange(pixels) + 0.5) / pixels * cells - 0.5, 0, cells - 1)
    weights = np.maximum(0, 1 - abs(position - np.arange(cells)[:, None]))
    return np.asarray(weights / weights.sum(1, keepdims=True), np.float32)


@cache
def cell_pooling(shape: tuple[int, int], cells: tuple[int, int]) -> Callable[[Floats, Floats], Floats]:
    """A kernel that averages each channel over each cell, giving shape (frames, rows, CHANNELS, columns).

    It takes the crops, and the one before the first.
    """
    (height, width), (rows, columns) = shape, cells
    row_weights, column_weights = _bilinear(height, rows), _bilinear(width, columns)

    @image_kernel
    def pool(crops: Floats, before: Floats, sums: Floats) -> None:
        line = np.empty(CHANNELS * width, np.float32)
        bands = np.empty((rows, CHANNELS * width), np.float32)
        gx, gy = np.empty(width, np.float32), np.empty(width, np.float32)
        mx, my, dt = np.empty(width, np.float32), np.empty(width, np.float32), np.empty(width, np.float32)
        gx[0] = gx[-1] = mx[0] = mx[-1] = 0
        zero, quarter, root2 = np.float32(0), np.float32(0.25), np.float32(np.sqrt(2))
        for t in range(len(crops)):
            crop, previous, bands[:] = crops[t], crops[t - 1] if t else before, 0
            for y in range(1, height - 1):
                # Short loops over few arrays: the compiler vectorises those and gives up on one long one.
                for x in range(width - 2):
                    gx[x + 1] = crop[y, x + 2] - crop[y, x]
                for x in range(width - 2):
                    mx[x + 1] = (gx[x + 1] + previous[y, x + 2] - previous[y, x]) * quarter
                for x in range(width):
                    gy[x] = crop[y + 1, x] - crop[y - 1, x]
                for x in range(width):
                    my[x] = (gy[x] + previous[y + 1, x] - previous[y - 1, x]) * quarter
                for x in range(width):
                    dt[x] = crop[y, x] - previous[y, x]
                # A gradient is split between its two nearest of eight directions, with no arctangent.
                for x in range(width):
                    a, b = gx[x], gy[x]
                    line[x] = max(a - abs(b), zero)
                    line[width + x] = max(-a - abs(b), zero)
                    line[2 * width + x] = max(b - abs(a), zero)
                    line[3 * width + x] = max(-b - abs(a), zero)
                    line[4 * width + x] = max(min(a, b), zero) * root2
                    line[5 * width + x] = max(min(-a, b), zero) * root2
                    line[6 * width + x] = max(min(a, -b), zero) * root2
                    line[7 * width + x] = max(min(-a, -b), zero) * root2
                for x in range(width):
                    a, b, change = mx[x], my[x], dt[x]
                    line[XX * width + x] = a * a
                    line[XY * width + x] = a * b
                    line[YY * width + x] = b * b
                    line[XT * width + x] = a * change
                    line[YT * width + x] = b * change
                for row in range(rows):
                    weight = row_weights[row, y]
                    if weight > 0:
                        for i in range(CHANNELS * width):
                            bands[row, i] += weight * line[i]
            for row in range(rows):
                for channel in range(CHANNELS):
                    for column in range(columns):
                        total = zero
                        for x in range(width):
                            total += bands[row, channel * width + x] * column_weights[column, x]
                        sums[t, row, channel, column] = total

    def pooled(crops: Floats, before: Floats) -> Floats:
        pool(crops, before, sums := np.empty((len(crops), rows, CHANNELS, columns), np.float32))
        return sums

    return pooled


@image_kernel
def hog(sums: Floats, unit: int, out: Int16s, first: int) -> None:
    frames, rows, _, columns = sums.shape
    for t in range(frames):
        i = first
        for direction in range(HOG_BINS):
            for row in range(rows):
                for column in range(columns // 2):
                    here = np.sqrt(sums[t, row, direction, column])
                    there = np.sqrt(sums[t, row, MIRRORED_BIN[direction], columns - 1 - column])
                    power = here * np.sqrt(here) + there * np.sqrt(there)  # each to the power 3/4
                    out[t, i] = min(unit * power + 0.5, RAW_LIMIT)
                    i += 1


@image_kernel
def optical_flow(
    sums: Floats, rate_hz: int, unit: int, damping: float, knee: float, out: Int16s, first: int
) -> None:
    frames, rows, _, columns = sums.shape
    flow = np.empty((2, rows, columns))
    for t in range(frames):
        for row in range(rows):
            for column in range(columns):
                cell = sums[t, row, :, column]
                xx, yy, xy, xt, yt = cell[XX] + damping, cell[YY] + damping, cell[XY], cell[XT], cell[YT]
                determinant = max(xx * yy - xy * xy, damping**2)
                flow[0, row, column] = (xy * yt - yy * xt) / determinant
                flow[1, row, column] = (xy * xt - xx * yt) / determinant
        i = first
        for axis in range(2):
            drift = 0.0  # what tracking left of the head's movement
            for row in range(rows):
                for column in range(columns):
                    drift += flow[axis, row, column] / (rows * columns)
            for row in range(rows):
                for column in range(columns // 2):
                    here = np.arcsinh((flow[axis, row, column] - drift) * rate_hz / knee)
                    there = np.arcsinh((flow[axis, row, columns - 1 - column] - drift) * rate_hz / knee)
                    folded = unit * (here + there if axis else here - there)
                    out[t, i] = np.rint(min(max(folded, -RAW_LIMIT), RAW_LIMIT))
                    i += 1
