"""Removes the bands that a mains lamp rolls through the picture of a rolling shutter.

The lamp multiplies each row by one gain, which changes from frame to frame. Plain skin hardly changes when
the face moves, so a row's gain is the change that its plain pixels have in common. Nothing is assumed about
the bands' rate, shape or spacing, and a picture without bands passes unchanged.
"""

import numpy as np

from lipwire.arrays import Bytes, Doubles, Floats, image_kernel, inner_kernel
from lipwire.model.settings import FlickerSettings

BLACK = 8  # between the black of full-range video and that of television's range
LOG_LIGHT = np.log(np.maximum(np.arange(256) - BLACK, 4)).astype(np.float32)
COLUMNS = 24  # of a row, that its gain is measured on
WATCHED_ROW_STEP = 4  # while there are no bands, only these rows are measured
# In log grey levels. A pixel counts half if its neighbours differ by this much, or if its change is this odd.
PLAIN_CONTRAST, USUAL_CHANGE = 0.03, 0.02


class FlickerFilter:
    def __init__(self, settings: FlickerSettings, rate_hz: int) -> None:
        self._fixed = settings.least_change, 1 / (settings.memory_seconds * rate_hz)
        self._state: tuple[Bytes, Floats, Doubles] | None = None

    def clean(self, pictures: Bytes) -> Bytes:
        """The next pictures of a stream, shape (frames, height, width)."""
        self._state = self._state or (
            pictures[0].copy(),
            np.zeros(pictures.shape[1], np.float32),
            np.zeros(1),
        )
        _clean(cleaned := pictures.copy(), *self._state, *self._fixed)
        return cleaned


def without_flicker(pictures: Bytes, settings: FlickerSettings | None, rate_hz: int) -> Bytes:
    """A whole recording. A first pass, backwards over its first second, lets the filter settle."""
    if settings is None:
        return pictures
    flicker = FlickerFilter(settings, rate_hz)
    flicker.clean(pictures[:rate_hz][::-1].copy())
    return flicker.clean(pictures)


@inner_kernel
def _median_deviation(values: Floats) -> float:
    """The median distance from the mean. It sorts by insertion, since np.median takes long to compile."""
    mean, ordered = np.float32(0), np.empty(len(values), np.float32)
    for value in values:
        mean += value
    for count in range(len(values)):
        distance, place = abs(values[count] - mean / np.float32(len(values))), count
        while place and ordered[place - 1] > distance:
            ordered[place], place = ordered[place - 1], place - 1
        ordered[place] = distance
    return float(ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2


@inner_kernel
def _row_changes(picture: Bytes, previous: Bytes, row_step: int) -> Floats:
    """For every `row_step`th row, the logarithm of its gain since `previous`."""
    height, width = picture.shape
    changes = np.empty((height + row_step - 1) // row_step, np.float32)
    change, weight = np.empty(COLUMNS, np.float32), np.empty(COLUMNS, np.float32)
    one, plain, usual = np.float32(1), np.float32(PLAIN_CONTRAST**-2), np.float32(USUAL_CHANGE**-2)
    for i in range(len(changes)):
        y = i * row_step
        now, then, above, below = (
            picture[y],
            previous[y],
            picture[max(y - 2, 0)],
            picture[min(y + 2, height - 1)],
        )
        for k in range(COLUMNS):
            x = 1 + k * (width - 3) // (COLUMNS - 1)
            change[k] = LOG_LIGHT[now[x]] - LOG_LIGHT[then[x]]
            bend = 2 * LOG_LIGHT[now[x]] - LOG_LIGHT[above[x]] - LOG_LIGHT[below[x]]
            slope = LOG_LIGHT[now[x + 1]] - LOG_LIGHT[now[x - 1]]
            # Black and white do not follow the lamp, and darker pixels are noisier.
            lit = np.float32(max(np.int32(now[x]) - 2 * BLACK, 0) * (max(now[x], then[x]) < 250))
            weight[k] = lit / (one + plain * (bend * bend + slope * slope))
        # A weighted mean, and then twice more with less weight on the pixels that disagree with it.
        common, strictness = np.float32(0), np.float32(0)
        for _ in range(3):
            total, count = np.float32(0), np.float32(1e-3)
            for k in range(COLUMNS):
                share = weight[k] / (one + strictness * (change[k] - common) ** 2)
                total, count = total + share * change[k], count + share
            common, strictness = total / count, usual
        changes[i] = common
    return changes


@image_kernel
def _clean(
    pictures: Bytes, previous: Bytes, gains: Floats, usual: Doubles, least_change: float, forgetting: float
) -> None:
    """In place. `previous`, each row's log `gains` and the `usual` change are the state, which is updated."""
    for t in range(len(pictures)):
        picture, active = pictures[t], usual[0] > least_change
        changes = _row_changes(picture, previous, 1 if active else WATCHED_ROW_STEP)
        # The median row, since lips move only some rows. A change of all rows alike is no band.
        strength = _median_deviation(changes)
        # Limited, so that only a lasting change counts, and not a jolt of the head.
        usual[0] += (min(strength, 2 * least_change) - usual[0]) * forgetting
        for y in range(len(gains)):
            row = picture[y]
            for x in range(len(row)):
                previous[y, x] = row[x]
            # Forgetting makes each gain relative to its row's recent mean, and keeps errors from adding up.
            gains[y] = (gains[y] + changes[y]) * (1 - forgetting) if active else 0
            if active:
                factor = np.exp(-gains[y])
                for x in range(len(row)):
                    row[x] = np.int32(min(max((np.float32(row[x]) - BLACK) * factor + BLACK + 0.5, 0), 255))
