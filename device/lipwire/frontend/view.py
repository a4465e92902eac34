"""The fixed ROI of a camera frame, brought to the model's size."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from lipwire.arrays import Bytes, Floats, Int64s, ordered_kernel
from lipwire.errors import VideoError
from lipwire.events import Frame
from lipwire.model.manifest import Camera, Geometry

ASPECT_TOLERANCE = 0.04
MIN_SIDE = 16
# With this many of a frame's pixels across each of the picture's, more would change nothing.
OVERSAMPLING = 1.75


class View:
    """Accepts frames of any size that have the enrolment's aspect ratio."""

    def __init__(self, camera: Camera, geometry: Geometry, colour: bool = False) -> None:
        self._camera, self._geometry, self._colour = camera, geometry, colour
        self._shape: tuple[int, ...] | None = None

    @property
    def shows_stranger(self) -> bool:
        """Whether the last frame showed other people only."""
        return False

    @property
    def is_fixed(self) -> bool:
        """Whether the ROI stays where it is, so that frames can be left out."""
        return True

    @property
    def least_width(self) -> float:
        """Of a frame that has all the detail that is used."""
        return OVERSAMPLING * self._geometry.width / (self._geometry.right - self._geometry.left)

    def reset(self) -> None:
        """Start a new stream."""

    def warm_up(self) -> None:
        """Load whatever following a face needs."""

    def of(self, frame: Frame) -> Bytes:
        """The frame's picture. In colour, that is its red, green and blue pictures, one under another."""
        if not self._colour:
            return self.picture(frame.luma)
        planes = frame.colour().transpose(2, 0, 1) if frame.colour else [frame.luma] * 3
        return np.vstack([self.picture(plane) for plane in planes])

    def picture(self, luma: Bytes) -> Bytes:
        """Shape (frame height, frame width) to (geometry.height, geometry.width), by area averaging."""
        return self._resizing(luma)()

    def later(self, frame: Frame) -> Callable[[], Bytes]:
        """Makes the `picture` when it is called, from a copy: a camera reuses its buffers."""
        return self._resizing(frame.luma)

    def _resizing(self, luma: Bytes) -> Callable[[], Bytes]:
        if luma.shape != self._shape or luma.dtype != np.uint8:
            self._fit(luma)
        # One compiled kernel serves a copy, whatever the source's layout.
        return partial(_resized, luma[self._region].copy(), *self._rows, *self._columns)

    def _fit(self, luma: Bytes) -> None:
        check_luma(luma)
        (height, width), camera, view = luma.shape, self._camera, self._geometry
        if not has_shape(camera, luma.shape):
            or_face = "show your whole face, " if view.following else ""
            raise VideoError(
                f"The picture is {width}x{height}, another shape than the enrolment's "
                f"{camera.width}x{camera.height}. Use the same view, {or_face}or enrol with this camera."
            )
        rows, self._rows = _taps(view.top * height, view.bottom * height, height, view.height)
        columns, self._columns = _taps(view.left * width, view.right * width, width, view.width)
        self._region, self._shape = (rows, columns), luma.shape


def has_shape(camera: Camera, shape: tuple[int, ...]) -> bool:
    """Whether a frame of this height and width has the camera's aspect ratio."""
    height, width = shape
    return abs(math.log(width * camera.height / (height * camera.width))) <= ASPECT_TOLERANCE


def check_luma(luma: Bytes) -> None:
    if luma.ndim != 2 or luma.dtype != np.uint8 or min(luma.shape) < MIN_SIDE:
        raise VideoError(
            f"A frame is {luma.dtype} of shape {luma.shape}. "
            f"Give its uint8 brightness plane, at least {MIN_SIDE} pixels each way."
        )


def grey_of(coloured: Bytes) -> Bytes:
    """The green planes of pictures in colour, which serve as their brightness."""
    return np.ascontiguousarray(np.split(coloured, 3, axis=-2)[1])


def _taps(start: float, stop: float, limit: int, count: int) -> tuple[slice, tuple[Int64s, Floats]]:
    """The source pixels in use, and for each output pixel its first source pixel and weights."""
    low = min(int(start), limit - 1)
    high = max(min(int(np.ceil(stop)), limit), low + 1)
    step = (stop - start) / count
    reach = max(step, 1) / 2  # a box one pixel wide is linear interpolation
    centres = (start - low + (np.arange(count) + 0.5) * step)[:, None]
    taps = min(int(np.ceil(2 * reach)) + 1, high - low)
    first = np.clip(np.floor(centres - reach), 0, high - low - taps).astype(np.int64)
    edges = first + np.arange(taps)
    overlap = np.clip(np.minimum(edges + 1, centres + reach) - np.maximum(edges, centres - reach), 1e-9, None)
    return slice(low, high), (first.ravel(), (overlap / overlap.sum(1, keepdims=True)).astype(np.float32))


def _resized(luma: Bytes, top: Int64s, row_weights: Floats, left: Int64s, column_weights: Floats) -> Bytes:
    out = np.empty((len(top) + 3, len(left)), np.uint8)  # with room for a last group of four rows
    _resize(luma, top, row_weights, left, column_weights, out)
    return out[: len(top)]


@ordered_kernel
def _resize(
    luma: Bytes, top: Int64s, row_weights: Floats, left: Int64s, column_weights: Floats, out: Bytes
) -> None:
    height, width = len(top), len(left)
    lines = np.zeros((len(out), luma.shape[1]), np.float32)
    for y in range(height):
        line = lines[y]
        for k in range(row_weights.shape[1]):
            weight, source = row_weights[y, k], luma[top[y] + k]
            for x in range(len(line)):
                line[x] += weight * np.float32(source[x])
    # This pass does not vectorise, so four rows share each weight.
    for y in range(0, height, 4):
        for x in range(width):
            a = b = c = d = np.float32(0.5)
            for k in range(column_weights.shape[1]):
                weight, at = column_weights[x, k], np.uint64(left[x] + k)
                a, b = a + weight * lines[y, at], b + weight * lines[y + 1, at]
                c, d = c + weight * lines[y + 2, at], d + weight * lines[y + 3, at]
            out[y, x], out[y + 1, x] = np.int32(a), np.int32(b)
            out[y + 2, x], out[y + 3, x] = np.int32(c), np.int32(d)
