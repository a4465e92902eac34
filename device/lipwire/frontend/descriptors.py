"""Appearance and flow on a grid of cells, both from the same gradients, and intensity on a finer one.

Each feature is added to its mirror image. That halves the noise that five examples must average
away, cancels light from one side, and makes a mirrored picture read the same.
"""

import numpy as np

from lipwire.arrays import Floats, Int16s, image_kernel
from lipwire.model.tables import (
    APPEARANCE_SIZE,
    CELLS,
    CROP_SHAPE,
    FLOW_SIZE,
    GREY_BLOCK,
    GREYS_SIZE,
    RAW_LIMIT,
)

DIRECTIONS = 8
MIRRORED_DIRECTION = np.array([1, 0, 2, 3, 5, 4, 7, 6])
XX, XY, YY, XT, YT = range(DIRECTIONS, DIRECTIONS + 5)  # sums of the Lucas-Kanade equations
CHANNELS = YT + 1
APPEARANCE_UNIT, FLOW_UNIT, GREY_UNIT = 2048, 1024, 1024
SKIN_ABOVE, SKIN_BELOW = 6, 4  # rows of the crop
BLOCK = 4
USUAL_CONTRAST = 0.18  # the deviation of log grey levels around the lips
FLOW_DAMPING = 0.03  # plain skin gives no flow rather than a wild one
FLOW_KNEE = 30 / 7  # pixels a second, above which flow is compressed


def _pooling(pixels: int, cells: int) -> Floats:
    """Bilinear weights, shape (cells, pixels)."""
    position = np.clip((np.arange(pixels) + 0.5) / pixels * cells - 0.5, 0, cells - 1)
    weights = np.maximum(0, 1 - abs(position - np.arange(cells)[:, None]))
    return np.asarray(weights / weights.sum(1, keepdims=True), np.float32)


ROW_POOLING, COLUMN_POOLING = _pooling(CROP_SHAPE[0], CELLS[0]), _pooling(CROP_SHAPE[1], CELLS[1])


@image_kernel
def standardise(crops: Floats) -> None:
    """Take the light out of each crop, in place.

    The level is the skin's, above and below the lips, and contrast is evened out only half way:
    an opening mouth darkens the crop, and must not seem to change the skin around it.
    """
    height, width = CROP_SHAPE
    for t in range(len(crops)):
        crop = crops[t]
        mean = np.float32(
            (crop[:SKIN_ABOVE].sum() + crop[-SKIN_BELOW:].sum()) / ((SKIN_ABOVE + SKIN_BELOW) * width)
        )
        total, squares, count = np.float32(0), np.float32(0), 0
        for y in range(height // 5, height - height // 7):
            for x in range(width // 8, width - width // 8):
                total += crop[y, x] - mean
                squares += (crop[y, x] - mean) ** 2
                count += 1
        contrast = np.sqrt(abs(squares / count - (total / count) ** 2)) + 1e-3
        gain = np.float32(1 / np.sqrt(contrast * USUAL_CONTRAST))
        for y in range(height):
            for x in range(width):
                crop[y, x] = (crop[y, x] - mean) * gain


@image_kernel
def coarse_change(crop: Floats, before: Floats) -> float:
    """The root mean square difference between blocks of pixels, in which a sensor's noise cancels."""
    blocks = np.zeros((CROP_SHAPE[0] // BLOCK, CROP_SHAPE[1] // BLOCK), np.float32)
    for y in range(CROP_SHAPE[0]):
        for x in range(CROP_SHAPE[1]):
            blocks[y // BLOCK, x // BLOCK] += crop[y, x] - before[y, x]
    return float(np.sqrt((blocks * blocks).mean())) / BLOCK**2


@image_kernel
def describe_cells(crops: Floats, before: Floats, rate_hz: int, raw: Int16s) -> None:
    """Write appearance and flow to the first columns of `raw`, and intensity to the last.

    `before` precedes `crops[0]`.
    """
    for t in range(len(crops)):
        sums = _pool(crops[t], crops[t - 1] if t else before)
        _appearance(sums, raw[t, :APPEARANCE_SIZE])
        _flow(sums, rate_hz, raw[t, APPEARANCE_SIZE : APPEARANCE_SIZE + FLOW_SIZE])
        _intensity(crops[t], raw[t, -GREYS_SIZE:])


@image_kernel
def _intensity(crop: Floats, out: Int16s) -> None:
    """Teeth and tongue are told apart by their grey levels, which gradients lose."""
    (tall, wide), width = GREY_BLOCK, CROP_SHAPE[1]
    columns = width // wide // 2
    for i in range(len(out)):
        total = np.float32(0)
        for y in range(i // columns * tall, i // columns * tall + tall):
            for x in range(i % columns * wide, i % columns * wide + wide):
                total += crop[y, x] + crop[y, width - 1 - x]
        out[i] = np.rint(min(max(float(total) * GREY_UNIT / (tall * wide), -RAW_LIMIT), RAW_LIMIT))


@image_kernel
def _pool(crop: Floats, previous: Floats) -> Floats:
    """Each channel averaged over each cell: shape (cell rows, channels, cell columns)."""
    height, width = CROP_SHAPE
    line = np.zeros(CHANNELS * width, np.float32)
    bands = np.zeros((CELLS[0], CHANNELS * width), np.float32)
    gx, gy = np.zeros(width, np.float32), np.zeros(width, np.float32)
    mx, my, dt = np.zeros(width, np.float32), np.zeros(width, np.float32), np.zeros(width, np.float32)
    zero, quarter, root2 = np.float32(0), np.float32(0.25), np.float32(np.sqrt(2))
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
        for row in range(CELLS[0]):
            weight = ROW_POOLING[row, y]
            if weight > 0:
                for i in range(CHANNELS * width):
                    bands[row, i] += weight * line[i]
    sums = np.empty((CELLS[0], CHANNELS, CELLS[1]), np.float32)
    for row in range(CELLS[0]):
        for channel in range(CHANNELS):
            for column in range(CELLS[1]):
                total = zero
                for x in range(width):
                    total += bands[row, channel * width + x] * COLUMN_POOLING[column, x]
                sums[row, channel, column] = total
    return sums


@image_kernel
def _appearance(sums: Floats, out: Int16s) -> None:
    i = 0
    for direction in range(DIRECTIONS):
        for row in range(CELLS[0]):
            for column in range(CELLS[1] // 2):
                here = np.sqrt(sums[row, direction, column])
                there = np.sqrt(sums[row, MIRRORED_DIRECTION[direction], CELLS[1] - 1 - column])
                power = here * np.sqrt(here) + there * np.sqrt(there)  # each to the power 3/4
                out[i] = min(APPEARANCE_UNIT * power + 0.5, RAW_LIMIT)
                i += 1


@image_kernel
def _flow(sums: Floats, rate_hz: int, out: Int16s) -> None:
    flow = np.empty((2, CELLS[0], CELLS[1]))
    for row in range(CELLS[0]):
        for column in range(CELLS[1]):
            xx, yy = sums[row, XX, column] + FLOW_DAMPING, sums[row, YY, column] + FLOW_DAMPING
            xy, xt, yt = sums[row, XY, column], sums[row, XT, column], sums[row, YT, column]
            determinant = max(xx * yy - xy * xy, FLOW_DAMPING**2)
            flow[0, row, column] = (xy * yt - yy * xt) / determinant
            flow[1, row, column] = (xy * xt - xx * yt) / determinant
    i = 0
    for axis in range(2):
        drift = flow[axis].mean()  # what the steadying left of the head's movement
        for row in range(CELLS[0]):
            for column in range(CELLS[1] // 2):
                here = np.arcsinh((flow[axis, row, column] - drift) * rate_hz / FLOW_KNEE)
                there = np.arcsinh((flow[axis, row, CELLS[1] - 1 - column] - drift) * rate_hz / FLOW_KNEE)
                folded = FLOW_UNIT * (here + there if axis else here - there)
                out[i] = np.rint(min(max(folded, -RAW_LIMIT), RAW_LIMIT))
                i += 1
