"""How alike two phrases look on the lips, judged by their pronunciations alone."""

import math
from functools import cache
from itertools import groupby

from lipwire_host.language.lexicon import Phones
from lipwire_host.language.visemes import PHONE_VISEMES

Shapes = tuple[int, ...]

NEUTRAL = 0  # the vowel AH, which mostly takes its shape from its neighbours
# How far each viseme departs from parted, slack lips. What happens inside the mouth counts for nothing.
FEATURES = {
    # lips shut, lip on teeth, tongue tip out, rounded, open, spread, teeth together
    NEUTRAL: (0, 0, 0, 0, 0.1, 0, 0),
    1: (1, 0, 0, 0, 0, 0, 0),
    2: (0.3, 0.7, 0, 0, 0, 0, 0),
    3: (0, 0, 0.5, 0, 0, 0, 0),
    4: (0, 0, 0, 0, 0, 0, 0.1),
    5: (0, 0, 0, 0, 0.1, 0, 0),
    6: (0, 0, 0, 0.25, 0, 0, 0.2),
    7: (0, 0, 0, 0, 0, 0.05, 0.2),
    8: (0, 0, 0.1, 0, 0.05, 0, 0),
    9: (0, 0, 0, 0.3, 0, 0, 0),
    10: (0, 0, 0, 0, 0.6, 0, 0),
    11: (0, 0, 0, 0, 0.4, 0.15, 0),
    12: (0, 0, 0, 0, 0.1, 0.25, 0),
    13: (0, 0, 0, 0.6, 0.3, 0, 0),
    14: (0, 0, 0, 1, 0, 0, 0),
}
TIME_COST = 0.1  # of a shape that one phrase has and the other lacks, however faint


def shapes_of(phones: Phones) -> Shapes:
    visemes = (
        number for phone in phones for number in ((NEUTRAL,) if phone == "AH" else PHONE_VISEMES[phone])
    )
    return tuple(number for number, _ in groupby(visemes))


def visibility(shapes: Shapes) -> float:
    """One closing of the lips counts 1."""
    return sum(sum(FEATURES[shape]) for shape in shapes)


def distances(first: Shapes, second: Shapes, limit: float = math.inf) -> list[float]:
    """The weighted edit distance from `first` to each beginning of `second`, the whole of it last.

    It gives up, with distances that are too small, once they are all well past `limit`.
    """
    first_extra, second_extra = _extra_costs(first), _extra_costs(second)
    row = [0.0]
    for cost in second_extra:
        row.append(row[-1] + cost)
    for shape, dropped in zip(first, first_extra, strict=True):
        above, row = row, [row[0] + dropped]
        for place, (other, added) in enumerate(zip(second, second_extra, strict=True)):
            row.append(min(above[place] + _apart(shape, other), above[place + 1] + dropped, row[-1] + added))
        if min(row) > limit + TIME_COST:
            break
    return row


@cache
def _apart(first: int, second: int) -> float:
    return sum(abs(a - b) for a, b in zip(FEATURES[first], FEATURES[second], strict=True))


@cache
def _extra_costs(shapes: Shapes) -> list[float]:
    """What leaving out each shape costs: little, if the lips pass through it anyway."""
    return [
        TIME_COST + (_apart(before, shape) + _apart(shape, after) - _apart(before, after)) / 2
        for before, shape, after in zip((NEUTRAL, *shapes), shapes, (*shapes[1:], NEUTRAL), strict=False)
    ]
