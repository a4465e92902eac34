"""Finds a mouth by hue, saturation and motion, and parts its lips from the skin and the opening."""

from typing import NamedTuple

import cv2
import numpy as np

from lipwire.arrays import Bytes, Doubles, Floats, Int8s, image_kernel
from lipwire_host.methods.mrf import (
    LABELS,
    OPENING,
    SITE_WIDTH,
    SKIN_ABOVE,
    SKIN_BELOW,
    most_probable,
)
from lipwire_host.methods.outline import ARCHES, LEFT, RIGHT, fit_outline, heights_at
from lipwire_host.methods.window import WINDOW

RED = 120.0  # where the modified hue puts red, in degrees: far from the wrap-around
FLESH_DEGREES, LEAST_SATURATION = 60.0, 0.1  # nothing further from red, or paler, is part of a face
LEAST_TINT = 1.0  # grey levels
COARSE = 4  # picture pixels to a pixel of the search
LIPS_BOX, FACE_BOX, MOTION_BOX = (11, 7), (15, 13), (13, 9)  # in pixels of the search
MOTION_GAIN, PLACE_GAIN, COLOUR_GAIN = 0.05, 0.25, 0.1
STILL = 1.0  # grey levels, added to the motion of every place
SITES = (np.arange(WINDOW[0] // SITE_WIDTH) + 0.5) * SITE_WIDTH
STRAY_NATS = 0.5  # for each pixel by which a label lies outside its place in the outline
LIP_PERCENTILE, LEAST_CONTRAST_DEGREES = 8, 2.0
# Redness runs from 0 for skin to 1 for a lip. Values and saturations are shares of the lip's.
LIP_REDNESS, OPENING_VALUE, TEETH_SATURATION = 0.58, 0.75, 0.78
LINE_REACH, LINE_DEPTH = 3, 0.05  # a line is this much darker than the pixels this far above and below
HUE_NATS, SHADE_NATS, LINE_NATS, SURE_NATS = 3.0, 8.0, 30.0, 2.0
SKIN_AS_TEETH = 0.6  # teeth have the skin's hue, which must still count for more as skin
BORDER_NATS, SIDE_NATS, EDGE = 1.5, 0.8, 0.06  # a step of EDGE in value halves the cost of a border


class Lips(NamedTuple):
    """One picture's segmentation, in a window that begins at pixel `corner`. `labels` is (columns, rows)."""

    labels: Int8s
    corner: Doubles
    outline: Doubles
    tongue: float
    teeth: float


def has_colour(picture: Bytes) -> bool:
    """Grey has none, and neither has a tint that is the same all over."""
    red, green, _ = np.split(picture, 3)
    return float(np.subtract(red, green, dtype=np.float32).std()) > LEAST_TINT


def colour_planes(picture: Bytes) -> Floats:
    """Stacked red, green and blue become modified hue, saturation and value: shape (height, width, 3)."""
    planes = cv2.cvtColor(cv2.merge(np.split(picture, 3)).astype(np.float32), cv2.COLOR_RGB2HSV)
    hue = planes[..., 0]
    hue += np.where(hue < 360 - RED, np.float32(RED), np.float32(RED - 360))
    return np.asarray(planes, np.float32)


class LipFinder:
    """Follows one stream. It learns the colours of lips and skin from the stream itself."""

    def __init__(self) -> None:
        self._seen = 0
        self._before: Floats | None = None
        self._motion = self._place = self._cast = self._colours = np.zeros(1)

    def push(self, picture: Bytes) -> Lips:
        self._seen += 1
        planes = colour_planes(picture)
        self._place = self._towards(self._place, self._locate(planes), PLACE_GAIN)
        corner = np.rint(self._place - np.array(WINDOW) / 2)
        window = _window(planes, int(corner[0]), int(corner[1]))
        self._cast = self._towards(self._cast, _cast(window[0]), COLOUR_GAIN)
        window[0] -= (self._cast * (SITES - WINDOW[0] / 2))[:, None]
        self._colours = self._towards(self._colours, _colours(window), COLOUR_GAIN)
        costs, down, across, lip_like, white = _energy(window, self._colours)
        outline = fit_outline(costs, np.repeat(down[..., None], ARCHES, 2) - np.float32(BORDER_NATS))
        _expect_near(costs, heights_at(outline, SITES), outline[LEFT], outline[RIGHT])
        labels = most_probable(costs, down, across)
        return Lips(labels, corner, outline, *_counts(labels, lip_like, white))

    def _towards(self, old: Doubles, new: Doubles | Floats, gain: float) -> Doubles:
        return np.asarray(old + (new - old) * max(gain, 1 / self._seen), np.float64)

    def _locate(self, planes: Floats) -> Doubles:
        """The place that is most red against the face around it, and has lately moved."""
        hue, saturation, value = planes[COARSE // 2 :: COARSE, COARSE // 2 :: COARSE].transpose(2, 0, 1)
        before, self._before = value if self._before is None else self._before, value
        self._motion = self._towards(self._motion, abs(value - before), MOTION_GAIN)
        flesh = ((abs(hue - RED) < FLESH_DEGREES) & (saturation > LEAST_SATURATION)).astype(np.float32)
        weighted = cv2.merge([(RED + FLESH_DEGREES - hue) * flesh, flesh])
        lips, face = (cv2.blur(weighted, box, borderType=cv2.BORDER_CONSTANT) for box in (LIPS_BOX, FACE_BOX))
        redder = lips[..., 0] - lips[..., 1] * face[..., 0] / (face[..., 1] + 1e-3)
        score = redder * lips[..., 1] * np.sqrt(abs(cv2.blur(self._motion, MOTION_BOX)) + STILL)
        return np.asarray((np.array(cv2.minMaxLoc(score)[3]) + 0.5) * COARSE, np.float64)


@image_kernel
def _window(planes: Floats, left: int, top: int) -> Floats:
    """Shape (3, columns, rows). Beyond the picture its border repeats, ever less red."""
    window = np.zeros((3, WINDOW[0] // SITE_WIDTH, WINDOW[1]), np.float32)
    for x in range(WINDOW[0]):
        column = min(max(left + x, 0), planes.shape[1] - 1)
        for y in range(WINDOW[1]):
            row = min(max(top + y, 0), planes.shape[0] - 1)
            window[0, x // SITE_WIDTH, y] += abs(top + y - row) / SITE_WIDTH
            for plane in range(3):
                window[plane, x // SITE_WIDTH, y] += planes[row, column, plane] / SITE_WIDTH
    return window


def _cast(hue: Floats) -> Doubles:
    """Light from one side tints the skin: by how many degrees a pixel, across the mouth."""
    near = len(hue) // 5
    left, right = np.median(hue[[near, -near - 1]], axis=1)
    return np.array([(right - left) / (SITES[-near - 1] - SITES[near])])


def _colours(window: Floats) -> Doubles:
    """The hue of the skin, and the hue, saturation and value of the lips."""
    quarter = window.shape[1] // 4
    hue, saturation, value = window[:, quarter:-quarter:2, ::2].reshape(3, -1)
    order = np.argsort(hue)
    skin, lip = hue[order[len(order) * 2 // 3]], hue[order[len(order) * LIP_PERCENTILE // 100]]
    reddest = order[: len(order) // 4]
    bright = reddest[np.argsort(value[reddest])[len(reddest) // 2 :]]
    return np.array(
        [skin, min(lip, skin - LEAST_CONTRAST_DEGREES), saturation[bright].mean(), value[bright[0]]]
    )


@image_kernel
def _energy(window: Floats, colours: Doubles) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """The field's three kinds of cost; then, from 0 to 1, how lip-coloured and how white each site is."""
    skin_hue, lip_hue = colours[0], colours[1]
    hue, saturation, value = window[0], window[1] / (colours[2] + 0.01), window[2] / (colours[3] + 1)
    columns, rows = hue.shape
    costs = np.zeros((columns, rows, LABELS), np.float32)  # against the cost of a lip
    down, across, lip_like, white = np.empty((4, columns, rows), np.float32)
    for x in range(columns):
        for y in range(rows):
            redness = _within((skin_hue - hue[x, y]) / (skin_hue - lip_hue), 0, 1)
            around = min(value[x, max(y - LINE_REACH, 0)], value[x, min(y + LINE_REACH, rows - 1)])
            # Each of these is evidence in nats: of a lip, of the line between closed lips, and so on.
            lip = HUE_NATS * (redness - LIP_REDNESS)
            line = min(LINE_NATS * (around - value[x, y] - LINE_DEPTH), SURE_NATS)
            dark = max(_within(SHADE_NATS * (OPENING_VALUE - value[x, y]), -1, SURE_NATS), line)
            teeth = _within(max(SHADE_NATS * (TEETH_SATURATION - saturation[x, y]), -lip), -1, 1)
            # A dark pixel counts as skin only if it has the skin's hue, as a moustache has.
            costs[x, y, SKIN_ABOVE] = costs[x, y, SKIN_BELOW] = max(lip, line, min(dark / 2, 4 * redness - 1))
            costs[x, y, OPENING] = -max(dark, min(teeth, -SKIN_AS_TEETH * lip) if lip < 0 else teeth)
            lit = _within(2 * value[x, y] - 1, 0, 1)
            lip_like[x, y], white[x, y] = lit * redness, lit * _within((1 + 2 * teeth) / 3, 0, 1)
            down[x, y] = BORDER_NATS / (1 + abs(value[x, y] - value[x, max(y - 1, 0)]) / EDGE)
            across[x, y] = SIDE_NATS / (1 + abs(value[x, y] - value[max(x - 1, 0), y]) / EDGE)
    return costs, down, across, lip_like, white


@image_kernel
def _within(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@image_kernel
def _counts(labels: Int8s, lip_like: Floats, white: Floats) -> tuple[float, float]:
    """Lip-coloured pixels inside the inner contour, and white ones in the box around it."""
    tongue, left, right, top, bottom = 0.0, labels.shape[0], 0, labels.shape[1], 0
    for x in range(labels.shape[0]):
        for y in range(labels.shape[1]):
            if labels[x, y] == OPENING:
                tongue += lip_like[x, y]
                left, right, top, bottom = min(left, x), max(right, x + 1), min(top, y), max(bottom, y + 1)
    return SITE_WIDTH * tongue, SITE_WIDTH * white[left:right, top:bottom].sum()


@image_kernel
def _expect_near(costs: Floats, heights: Doubles, left: float, right: float) -> None:
    """Add the field's prior to `costs`: each label belongs between its two arches, and the corners."""
    for x in range(costs.shape[0]):
        beyond = max(left - SITES[x], SITES[x] - right, 0.0)
        for y in range(costs.shape[1]):
            for label in range(LABELS):
                too_high = heights[x, label - 1] - y - 0.5 if label > SKIN_ABOVE else 0.0
                too_low = y + 0.5 - heights[x, label] if label < SKIN_BELOW else 0.0
                stray = max(too_high, too_low, 0.0) + (beyond if SKIN_ABOVE < label < SKIN_BELOW else 0.0)
                costs[x, y, label] += STRAY_NATS * stray
