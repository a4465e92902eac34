"""The Haar approximation and the Zernike basis are both linear, so they fold into one table."""

import numpy as np
import pywt
from scipy.special import eval_jacobi

from lipwire.arrays import Int8s

ORDERS = [(n, m) for n in range(13) for m in range(n % 2, n + 1, 2)]


def zernike_table(shape: tuple[int, int], signed: bool) -> Int8s:
    """Rows of cosine terms, then, unless `signed`, rows of sine terms. Shape (49 or 98, pixels).

    The unit disc fills the picture. Angles count from the vertical, so the cosine terms are the
    ones that a mirror leaves alone.
    """
    height, width = shape
    v, u = np.meshgrid(
        np.linspace(-1, 1, 2 * height + 1)[1::2], np.linspace(-1, 1, 2 * width + 1)[1::2], indexing="ij"
    )
    radius, angle = np.hypot(u, v), np.arctan2(u, v)
    rows = []
    for wave in (np.cos,) if signed else (np.cos, np.sin):
        for n, m in ORDERS:
            radial = radius**m * eval_jacobi((n - m) // 2, 0, m, 2 * radius**2 - 1)
            basis = np.sqrt((n + 1) * (2 if m else 1)) * radial * wave(m * angle) * (radius <= 1)
            # basis · LL(image) = LLᵀ(basis) · image, and the transpose of a convolution is its mirror image.
            rows.append(pywt.swt2(basis[::-1, ::-1], "haar", level=1)[0][0][::-1, ::-1].ravel())
    table = np.array(rows)
    return np.asarray(np.rint(table * 127 / abs(table).max()), np.int8)
