"""The tracker's image operations: band-pass filtering, warping, template search and Gauss-Newton steps.

They nest as little as they can, because numba compiles a kernel again inside each of its callers.
"""

import numpy as np

from lipwire.arrays import Bytes, Doubles, Floats, image_kernel, inner_kernel

X, Y, SCALE, ANGLE, STRETCH = range(5)
# These are numpy's types, because numba compiles a kernel once more for each plain constant that it is given.
REPEAT_BORDER, ZERO_BORDER = np.True_, np.False_
# In the logarithm, a change of light is an offset. Indexed by four times the grey level.
LOG_LEVEL = np.log(np.arange(1024) / 4 + 8).astype(np.float32)


@image_kernel
def crop_logs(pictures: Bytes, poses: Doubles, pixel: float, drop: float, crops: Floats) -> None:
    _, height, width = crops.shape
    for t in range(len(pictures)):
        pose, crop = poses[t], crops[t]
        scale, angle = np.exp(pose[SCALE]), pose[ANGLE]
        x, y = pose[X] - np.sin(angle) * drop * scale, pose[Y] + np.cos(angle) * drop * scale
        warp(pictures[t], x, y, scale * pixel, angle, np.exp(pose[STRETCH]), REPEAT_BORDER, crop)
        for row in range(height):
            for column in range(width):
                crop[row, column] = LOG_LEVEL[np.uint32(4 * crop[row, column])]


@image_kernel
def shrink(picture: Bytes, step: int, small: Bytes) -> None:
    """Fills `small` with the means of blocks of `step` by `step`."""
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


@image_kernel
def compress_edges(band: Floats) -> None:
    """In place. Otherwise a shadow or the face's outline would outweigh its features."""
    flat = band.ravel()
    knee = np.float32(_dot(flat, flat) / len(flat) + 1e-5)
    for i in range(len(flat)):
        flat[i] /= np.sqrt(flat[i] * flat[i] + knee)


@image_kernel
def band_passed(picture: Bytes, fine_taps: Floats, coarse_taps: Floats) -> Floats:
    logs = np.empty((picture.shape[0] // 2, picture.shape[1] // 2), np.float32)
    for y in range(logs.shape[0]):
        upper, lower = picture[2 * y], picture[2 * y + 1]
        for x in range(logs.shape[1]):
            total = np.uint32(upper[2 * x]) + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]
            logs[y, x] = LOG_LEVEL[total]
    fine, coarse = _blur(logs, fine_taps), _blur(logs, coarse_taps)
    for y in range(logs.shape[0]):
        for x in range(logs.shape[1]):
            logs[y, x] = fine[y, x] - coarse[y, x]
    return logs


@inner_kernel
def _blur(image: Floats, taps: Floats) -> Floats:
    """Borders repeat. The result has spare columns on its right."""
    (height, width), radius = image.shape, len(taps) // 2
    stride = width + 2 * radius
    flat = np.empty((height + 2 * radius + 1) * stride, np.float32)
    for y in range(height + 2 * radius + 1):
        source, row = image[min(max(y - radius, 0), height - 1)], flat[y * stride :]
        for x in range(radius):
            row[x], row[radius + width + x] = source[0], source[width - 1]
        row = row[radius:]
        for x in range(width):
            row[x] = source[x]
    # Down and then across, each as one long loop over the padded picture, which vectorises.
    for step in (stride, 1):
        blurred = np.zeros(len(flat) - 2 * radius * step, np.float32)
        for k in range(len(taps)):
            tap, source = taps[k], flat[k * step :]
            for i in range(len(blurred)):
                blurred[i] += tap * source[i]
        flat = blurred
    return flat[: height * stride].reshape(height, stride)


@image_kernel
def warp(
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


@inner_kernel
def _dot(a: Floats, b: Floats) -> float:
    total = np.float32(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return float(total)


@image_kernel
def best_window(image: Floats, template: Floats) -> tuple[int, int, float]:
    """The left and top of the window that correlates best with `template`, and that correlation, or 0."""
    height, width = template.shape
    best_left, best_top, best = 0, 0, 0.0
    # The window's columns are copied out, so that each sum is one long loop, which vectorises.
    strip, wanted = np.empty((len(image), width), np.float32), template.ravel()
    for left in range(0, image.shape[1] - width + 1, 2):
        for row in range(len(image)):
            for column in range(width):
                strip[row, column] = image[row, np.uint32(left + column)]
        for top in range(len(image) - height + 1):
            seen = strip[top : top + height].ravel()
            product, energy = np.float32(0), np.float32(1e-3)
            for i in range(len(wanted)):
                product += seen[i] * wanted[i]
                energy += seen[i] * seen[i]
            if product / np.sqrt(energy) > best:
                best_left, best_top, best = left, top, product / np.sqrt(energy)
    return best_left, best_top, best


@image_kernel
def offsets(
    band: Floats, x: float, y: float, scale: float, angle: float, templates: Floats, steering: Floats
) -> tuple[float, float, float, float, float]:
    """One Gauss-Newton step toward the template that best matches the patch there, and that match.

    The step is across and down the template, in log scale, and in angle.
    """
    seen = np.empty((templates.shape[1], templates.shape[2]), np.float32)
    warp(band, x, y, scale, angle, 1.0, ZERO_BORDER, seen)
    patch = seen.ravel()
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
    return across, down, grow, turn, match
