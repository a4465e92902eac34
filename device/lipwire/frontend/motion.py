"""Frame differences, the spatial-temporal template (STT), and its wavelet-Zernike moments."""

import numpy as np

from lipwire.arrays import Bytes, Floats, Int8s, Int16s, Int32s, exact_kernel
from lipwire.model.manifest import Motion
from lipwire.model.tables import MOMENTS, RAW_LIMIT


class MotionTemplate:
    """A pixel is 255 when it changes, and fades to 0 over the window."""

    def __init__(self, motion: Motion, pixels: int) -> None:
        self._motion = motion
        self._life = np.zeros(pixels, np.int32)

    def push(self, images: Floats, before: Floats) -> Bytes:
        """The flattened template after each image: shape (frames, pixels). `before` precedes `images[0]`."""
        flat, motion = images.reshape(len(images), -1), self._motion
        templates = np.empty(flat.shape, np.uint8)
        _slide(flat, before.ravel(), motion.threshold, motion.window_frames, self._life, templates)
        return templates


@exact_kernel
def _slide(
    images: Floats, before: Floats, threshold: float, window: int, life: Int32s, templates: Bytes
) -> None:
    # STT(x, y) = max over the window of B_t(x, y) * t, where B_t = |I_t - I_(t-1)| > threshold
    level, limit = np.int32((255 << 16) // window), np.float32(threshold)
    for t in range(len(images)):
        image, previous, template = images[t], images[t - 1] if t else before, templates[t]
        for i in range(len(life)):
            life[i] = window if abs(image[i] - previous[i]) > limit else max(life[i] - 1, 0)
        for i in range(len(life)):
            template[i] = np.int32(life[i] * level + (1 << 15)) >> 16


@exact_kernel
def moments(templates: Bytes, table: Int8s, unit: int) -> Int32s:
    """Shape (frames, pixels) to (frames, table rows): each row's mean over the template, times `unit`."""
    # 255 * 127 * 2**16 pixels < 2**31
    out = np.empty((len(templates), len(table)), np.int32)
    full = 255 * table.shape[1]
    for t in range(len(templates)):
        for k in range(len(table)):
            total = np.int32(0)
            for i in range(table.shape[1]):
                total = np.int32(total + np.int32(table[k, i]) * np.int32(templates[t, i]))
            out[t, k] = (np.int64(total) * unit + full // 2) // full
    return out


@exact_kernel
def zernike_features(
    templates: Bytes, table: Int8s, unit: int, signed: bool, out: Int16s, first: int
) -> None:
    """`table` holds the wavelet and the basis in one: MOMENTS cosine rows and, for magnitudes, the sines."""
    found = moments(templates, table, unit)
    for t in range(len(found)):
        for k in range(MOMENTS):
            value = float(found[t, k])
            if not signed:
                value = np.rint(np.sqrt(value**2 + float(found[t, MOMENTS + k]) ** 2))
            out[t, first + k] = min(max(value, -RAW_LIMIT), RAW_LIMIT)
