"""Cuts patches of any size and tilt out of a camera frame. A point is a complex number, x + iy."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from lipwire.arrays import Bytes, Floats, image_kernel
from lipwire.frontend.tracker import patch_at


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
        frame = np.ascontiguousarray(luma[first_row:end_row, first_column:end_column]).view()
        frame.flags.writeable = False  # one compiled kernel then serves every source
        self._corner = complex(left, top)
        self._levels = _averaged(frame, top - first_row, left - first_column, rows, columns, self._pixel)

    def patch(self, placing: Placing) -> Floats:
        centre, turn = placing.centre - self._corner, cmath.log(placing.step / self._pixel)
        pose = np.array([centre.real, centre.imag, turn.real, turn.imag])
        return patch_at(self._levels, pose, self._pixel, self._shape)

    def picture(self, placing: Placing) -> Bytes:
        return (self.patch(placing) + np.float32(0.5)).astype(np.uint8)


def cut(luma: Bytes, placing: Placing, shape: tuple[int, int]) -> Floats:
    return Region(luma, placing, shape).patch(placing)


@image_kernel
def _averaged(luma: Bytes, top: int, left: int, rows: int, columns: int, pixel: int) -> Floats:
    height, width = luma.shape
    first = min(max(left, 0), width - 1)
    last = max(min(left + columns * pixel, width), first + 1)
    out, line = np.empty((rows, columns), np.float32), np.empty(columns * pixel, np.float32)
    before = min(max(first - left, 0), len(line) - 1)
    inside = line[before : before + last - first]
    for y in range(rows):
        inside[:] = 0
        for k in range(pixel):
            source = luma[min(max(top + y * pixel + k, 0), height - 1), first:last]
            for x in range(len(inside)):
                inside[x] += np.float32(source[x])
        line[:before] = inside[0]
        line[before + len(inside) :] = inside[-1]
        row, share = out[y], np.float32(1 / pixel**2)
        for x in range(columns):
            row[x] = line[np.uint32(x * pixel)] * share
        for k in range(1, pixel):
            for x in range(columns):
                row[x] += line[np.uint32(x * pixel + k)] * share
    return out
