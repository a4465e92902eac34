"""Fits an outline to a grey mouth, where there is no colour to segment by."""

import cv2
import numpy as np
from scipy.ndimage import label

from lipwire.arrays import Doubles, Floats
from lipwire_host.methods.mrf import LABELS, OPENING, SITE_WIDTH, UPPER_LIP
from lipwire_host.methods.outline import INNER_BOTTOM, INNER_TOP, fit_outline

# Depth is how much darker a pixel is than the skin above and below it, in log grey levels.
TALLEST_OPENING, TALLEST_LINE, LINE_DEPTH = 33, 9, 0.12
OPENING_SHARE, UPPER_LIP_SHARE = 0.55, 0.25  # of the depth of the mouth's darkest row
DARK_NATS, LINE_NATS, LIT_NATS, TEETH_NATS = 4.0, 10.0, 0.8, 0.15
# The cost of each arch for a step of one in log grey, down the picture: light comes from above.
STEP_NATS, ARCH_NATS, MOST_NATS = np.array([25, 8, -6, 40], np.float32), 0.55, 2.5
FRONT_LIT_NATS = np.array([25, 8, -6, -8], np.float32)  # the lower lip may also be darker than the chin
BLUR_PIXELS = np.array([1.5, -0.8])  # by this much a dark opening looks taller than it is


def grey_outline(logs: Floats) -> Doubles:
    """`logs` is a window of log grey levels, with the lip line near its middle."""
    sites = cv2.resize(logs, None, fx=1 / SITE_WIDTH, fy=1, interpolation=cv2.INTER_AREA).T.copy()
    depth, line = (
        cv2.morphologyEx(sites, cv2.MORPH_BLACKHAT, np.ones((1, rows), np.uint8))
        for rows in (TALLEST_OPENING, TALLEST_LINE)
    )
    columns, rows = depth.shape
    middle = depth[columns // 3 : -columns // 3, rows // 4 : -rows // 3].mean(0)
    share = depth / max(float(middle.max()), LINE_DEPTH)
    # Teeth are as bright as a lip. They may show just under the dark, the more so the taller that is.
    runs, _ = label(middle >= OPENING_SHARE * middle.max())
    dark_rows = np.flatnonzero(runs == runs[middle.argmax()]) + rows // 4
    dark = np.maximum(DARK_NATS * (share - OPENING_SHARE), LINE_NATS * (line - LINE_DEPTH))
    shadow = dark[:, dark_rows[-1] + 2 :]  # under the lower lip
    np.minimum(shadow, -TEETH_NATS, out=shadow)
    least = np.full(rows, -LIT_NATS)
    least[dark_rows[0] : dark_rows[-1] + len(dark_rows) * 2 // 3] = -TEETH_NATS
    costs = np.zeros((columns, rows, LABELS), np.float32)
    costs[..., OPENING] = -np.clip(dark, least, 1.5)
    costs[..., UPPER_LIP] = -np.minimum(share - UPPER_LIP_SHARE, UPPER_LIP_SHARE)
    steps = np.diff(sites, axis=1, prepend=sites[:, :1])[..., None]
    borders = np.minimum(steps * STEP_NATS, steps * FRONT_LIT_NATS)
    outline = fit_outline(costs, np.clip(borders, -MOST_NATS, MOST_NATS) + np.float32(ARCH_NATS))
    opening = outline[INNER_BOTTOM] - outline[INNER_TOP]
    outline[[INNER_TOP, INNER_BOTTOM]] += BLUR_PIXELS * min(opening / abs(BLUR_PIXELS).sum(), 1)
    return outline
