"""A mouth as four arches between two corners, and the one that best explains a window of label costs.

An outline is nine numbers, in pixels of the window: the corners' places across it, the height and slope
of the line between them, the share of that line that the opening takes, and the height of each arch
at the middle, from the top of the upper lip to the bottom of the lower one.
"""

import numpy as np

from lipwire.arrays import Doubles, Floats, image_kernel
from lipwire_host.methods.mrf import LABELS, SITE_WIDTH

LEFT, RIGHT, LEVEL, SLOPE, INNER_SHARE, TOP, INNER_TOP, INNER_BOTTOM, BOTTOM = range(9)
ARCHES = LABELS - 1
BARRED = 1e12
FLATNESS = np.array([2.3, 2.5, 2.3, 2.2])  # an arch is 1 - |u| ** this
# What a mouth is usually like, with 72 pixels from corner to corner: a mean, and a departure of one nat.
UPPER_LIP, LOWER_LIP, WIDTH = (8.0, 0.55), (12.5, 0.9), (66.0, 3.5)
USUAL_SLOPE, USUAL_INNER_SHARE = (0.0, 0.03), (0.9, 0.1)
CORNER_DEPTH = (0.0, 1.2)  # below the point a third of the way down the opening
LOPSIDED = (0.0, 5.0)  # how much more room there is beyond one corner than beyond the other
WIDE_OPEN = (18.0, 1.5)  # only a taller opening costs anything
THICKEST_LIP, NARROWEST, LEAST_INNER_SHARE = 20, 30.0, 0.3
ARCH_REACH = ((-26, 6), (-26, 6), (-6, 38), (-6, 38))  # of each arch's middle, from the corner line
# The descent's first step for each number, and how it shrinks.
STEPS = np.array([4.0, 4.0, 2.0, 0.04, 0.1, 1.0, 1.0, 1.0, 1.0])
COARSE_SHARES, FINE_SHARES, MOST_STEPS = (1.0, 1.0), (0.5, 0.25), 6
LEVEL_SPACING = 6  # of the corner lines that the search starts from
SHAPE_STEPS = 128
SHAPES = 1 - np.linspace(0, 1, SHAPE_STEPS + 1) ** FLATNESS[:, None]


@image_kernel
def arch_height(outline: Doubles, arch: int, x: float) -> float:
    """Beyond the corners it is the height of the line through them."""
    offset = x - (outline[LEFT] + outline[RIGHT]) / 2
    reach = (outline[RIGHT] - outline[LEFT]) / 2 * (outline[INNER_SHARE] if 0 < arch < 3 else 1.0)
    shape = SHAPES[arch, min(int(abs(offset) / reach * SHAPE_STEPS), SHAPE_STEPS)]
    return float(outline[LEVEL] + outline[SLOPE] * offset + (outline[TOP + arch] - outline[LEVEL]) * shape)


@image_kernel
def heights_at(outline: Doubles, places: Doubles) -> Doubles:
    """Shape (places, ARCHES)."""
    heights = np.empty((len(places), ARCHES))
    for i in range(len(places)):
        for arch in range(ARCHES):
            heights[i, arch] = arch_height(outline, arch, places[i])
    return heights


@image_kernel
def fit_outline(costs: Floats, borders: Floats) -> Doubles:
    """`costs` is (columns, rows, LABELS). `borders[x, y, arch]` is paid by an arch at the top of row y."""
    columns, rows, _ = costs.shape
    # With running sums down each column, an arch's whole cost is read at its own height.
    tolls = np.empty((ARCHES, columns, rows), np.float32)
    for arch in range(ARCHES):
        for x in range(columns):
            above = np.float32(0)
            for y in range(rows):
                tolls[arch, x, y] = above + borders[x, y, arch]
                above += costs[x, y, arch] - costs[x, y, arch + 1]
    best, least = np.zeros(BOTTOM + 1), BARRED
    for level in range(rows // 4, rows * 3 // 4, LEVEL_SPACING):
        outline = np.zeros(BOTTOM + 1)
        outline[LEFT] = (SITE_WIDTH * columns - WIDTH[0]) / 2
        outline[RIGHT] = (SITE_WIDTH * columns + WIDTH[0]) / 2
        outline[LEVEL], outline[INNER_SHARE] = level, USUAL_INNER_SHARE[0]
        _best_arches(tolls, outline)
        cost = _cost(tolls, outline)
        if cost < least:
            best, least = outline, cost
    for share in COARSE_SHARES:
        _descend(tolls, best, share)
    _best_arches(tolls, best)
    for share in FINE_SHARES:
        _descend(tolls, best, share)
    return best


@image_kernel
def _unusual(value: float, usual: tuple[float, float]) -> float:
    return ((value - usual[0]) / usual[1]) ** 2


@image_kernel
def _opening_cost(level: float, upper: float, lower: float) -> float:
    gaping = _unusual(max(lower - upper, WIDE_OPEN[0]), WIDE_OPEN)
    return gaping + _unusual(level - (2 * upper + lower) / 3, CORNER_DEPTH)


@image_kernel
def _arch_cost(tolls: Floats, outline: Doubles, arch: int) -> float:
    total, rows = 0.0, tolls.shape[2]
    left, right = outline[LEFT] / SITE_WIDTH, outline[RIGHT] / SITE_WIDTH
    for x in range(max(int(left), 0), min(int(right) + 1, tolls.shape[1])):
        y = min(max(arch_height(outline, arch, (x + 0.5) * SITE_WIDTH), 0.0), rows - 1.001)
        low, high = tolls[arch, x, int(y)], tolls[arch, x, int(y) + 1]
        total += (low + (high - low) * (y - int(y))) * (min(x + 1.0, right) - max(x, left))
    return total


@image_kernel
def _cost(tolls: Floats, outline: Doubles) -> float:
    opening = outline[INNER_BOTTOM] - outline[INNER_TOP]
    if (
        opening < 0
        or outline[RIGHT] - outline[LEFT] < NARROWEST
        or not LEAST_INNER_SHARE < outline[INNER_SHARE] <= 1
    ):
        return BARRED
    total = (
        _opening_cost(outline[LEVEL], outline[INNER_TOP], outline[INNER_BOTTOM])
        + _unusual(outline[INNER_TOP] - outline[TOP], UPPER_LIP)
        + _unusual(outline[BOTTOM] - outline[INNER_BOTTOM], LOWER_LIP)
        + _unusual(outline[RIGHT] - outline[LEFT], WIDTH)
        + _unusual(outline[LEFT] + outline[RIGHT] - SITE_WIDTH * tolls.shape[1], LOPSIDED)
        + _unusual(outline[SLOPE], USUAL_SLOPE)
        + _unusual(outline[INNER_SHARE], USUAL_INNER_SHARE)
    )
    for arch in range(ARCHES):
        total += _arch_cost(tolls, outline, arch)
    return total


@image_kernel
def _best_arches(tolls: Floats, outline: Doubles) -> None:
    """Set the four heights to the best in whole pixels, for these corners."""
    level, rows = outline[LEVEL], tolls.shape[2]
    first, stop = max(int(level) + ARCH_REACH[0][0], 0), min(int(level) + ARCH_REACH[-1][1], rows)
    costs = np.full((ARCHES, rows), BARRED)
    for arch in range(ARCHES):
        for y in range(max(int(level) + ARCH_REACH[arch][0], 0), min(int(level) + ARCH_REACH[arch][1], rows)):
            outline[TOP + arch] = y
            costs[arch, y] = _arch_cost(tolls, outline, arch)
    # Each inner arch takes on the cost of its best outer one, and then the two are paired.
    outer = np.zeros((2, rows))
    for side, (inner, away, usual) in enumerate(((1, -1, UPPER_LIP), (2, 1, LOWER_LIP))):
        for y in range(first, stop):
            least = BARRED
            for thickness in range(2, THICKEST_LIP):
                edge = y + away * thickness
                cost = costs[inner + away, min(max(edge, first), stop - 1)] + _unusual(thickness, usual)
                if cost < least:
                    least, outer[side, y] = cost, edge
            costs[inner, y] += least
    least = BARRED
    for upper in range(first, stop):
        for lower in range(upper, stop):
            cost = costs[1, upper] + costs[2, lower] + _opening_cost(level, upper, lower)
            if cost < least:
                least = cost
                outline[TOP], outline[INNER_TOP] = outer[0, upper], upper
                outline[INNER_BOTTOM], outline[BOTTOM] = lower, outer[1, lower]


@image_kernel
def _descend(tolls: Floats, outline: Doubles, share: float) -> None:
    least = _cost(tolls, outline)
    for part in range(len(outline)):
        for step in (share * STEPS[part], -share * STEPS[part]):
            for _ in range(MOST_STEPS):
                outline[part] += step
                cost = _cost(tolls, outline)
                if cost >= least:
                    outline[part] -= step
                    break
                least = cost
