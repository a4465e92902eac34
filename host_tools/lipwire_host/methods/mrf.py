"""The most probable labelling of a Markov random field over the pixels around a mouth.

The energy is each pixel's cost for its label, plus a cost for each pair of neighbours whose labels
differ, which is lower across an edge. Down a column the labels may only rise, since a mouth is layered.
The solver is iterated conditional modes with whole columns as blocks, each solved exactly.
"""

import numpy as np

from lipwire.arrays import Floats, Int8s, image_kernel

SKIN_ABOVE, UPPER_LIP, OPENING, LOWER_LIP, SKIN_BELOW = range(5)
LABELS = 5
SITE_WIDTH = 2  # pixels; a site is one pixel high
SWEEPS = 2


@image_kernel
def most_probable(costs: Floats, down: Floats, across: Floats) -> Int8s:
    """`costs` has shape (columns, rows, LABELS), and the result (columns, rows).

    `down[x, y]` is paid where the labels of rows y - 1 and y differ, and `across[x, y]` likewise for
    columns x - 1 and x. The sweeps run outward from the middle, where the lips are clearest.
    """
    columns, rows, _ = costs.shape
    labels = np.full((columns, rows), -1, np.int8)
    own, came_from = np.empty((rows, LABELS), np.float32), np.empty((rows, LABELS), np.int8)
    for _ in range(SWEEPS):
        for step in range(columns):
            x = columns // 2 + (-(step + 1) // 2 if step % 2 else step // 2)
            for y in range(rows):
                for label in range(LABELS):
                    own[y, label] = costs[x, y, label]
            for other in (x - 1, x + 1):
                if 0 <= other < columns and labels[other, 0] >= 0:
                    for y in range(rows):
                        own[y, labels[other, y]] -= across[max(x, other), y]
            _solve_column(own, down[x], came_from, labels[x])
    return labels


@image_kernel
def _solve_column(costs: Floats, change: Floats, came_from: Int8s, labels: Int8s) -> None:
    # total[y, l] = costs[y, l] + min(total[y - 1, l], min over k < l of total[y - 1, k] + change[y])
    barred = np.float32(1e6)
    costs[0, SKIN_ABOVE + 1 :] = barred
    for y in range(1, len(costs)):
        least, best = barred, 0
        for label in range(LABELS):
            stay, move = costs[y - 1, label], least + change[y]
            costs[y, label] += min(stay, move)
            came_from[y, label] = label if stay <= move else best
            if stay < least:
                least, best = stay, label
    label = SKIN_BELOW
    for y in range(len(costs) - 1, -1, -1):
        labels[y] = label
        label = came_from[y, label]
