"""`--method lip-geometry`: six lengths and two counts from the segmented lips, and their deltas."""

import numpy as np

from lipwire.arrays import Bytes, Doubles, Int8s, Int16s, image_kernel
from lipwire.errors import VideoError
from lipwire.frontend.extractor import RawFeatures
from lipwire.frontend.view import grey_of
from lipwire_host.methods.extractor import HostExtractor, as_raw, at_times
from lipwire_host.methods.lips import LipFinder, Lips, has_colour
from lipwire_host.methods.mrf import SITE_WIDTH
from lipwire_host.methods.outline import ARCHES, LEFT, RIGHT

LEFT_CORNER, RIGHT_CORNER, TOP, INNER_TOP, INNER_BOTTOM, BOTTOM, INNER_LEFT, INNER_RIGHT = range(8)
MIDDLE_SHARE, CORNER_SHARE = 0.4, 0.12  # of the width: heights are averaged over these columns
AJAR_PIXELS = (2, 6)  # a column counts toward the opening's width from the first height, fully at the second
MEASURE_NAMES = (
    "width",
    "upper lip",
    "lower lip",
    "opening height",
    "opening width",
    "upper lip's rise",
    "tongue",
    "teeth",
)
MEASURES = len(MEASURE_NAMES)
POWERS = np.array([1, 1, 1, 1, 1, 1, 2, 2])  # lengths, then areas
# Raw units for one mouth width, or its square: such that each measure moves by about as much in speech.
UNITS = np.array([8e3, 2e4, 2e4, 12e3, 2e3, 15e3, 3e4, 3e4])
SLOPE = np.array([-1, 0, 1]) / 1.5  # the regression over the last three frames
WIDTH_SECONDS = 3.0
SETTLE_PICTURES = 12
LEAST_CONTRAST = 4.0  # grey levels: a flatter picture is blank, which the picture check reports
LOG_EFFORT = 0.1


class GeometryExtractor(HostExtractor):
    """`lips` is the segmentation of the last picture."""

    def reset(self) -> None:
        self._tracker.reset()  # it only tells whether a mouth is in view
        self._width_frames = round(WIDTH_SECONDS * self._rate_hz)
        self._finder, self._coloured = LipFinder(), False
        self._width, self._seen = 0.0, 0
        self._past: Doubles | None = None
        self.lips: Lips | None = None

    def extract(self, pictures: Bytes) -> RawFeatures:
        scaled = np.array([self._measure(picture) for picture in pictures])
        past = scaled[:1].repeat(len(SLOPE) - 1, axis=0) if self._past is None else self._past
        self._past = np.vstack([past, scaled])[-len(past) :]
        return RawFeatures(_with_deltas(past, scaled), self._tracker.track(grey_of(pictures))[1])

    def extract_clip(self, pictures: Bytes) -> RawFeatures:
        self.reset()
        for picture in pictures[:: len(pictures) // SETTLE_PICTURES + 1][::-1]:
            self._measure(picture)
        self._seen = self._width_frames
        return self.extract(pictures)

    def vary(self, raw: Int16s, times: Doubles, random: np.random.Generator) -> Int16s:
        measures = at_times(raw[:, :MEASURES], times)
        usual = measures.mean(0)
        varied = usual + (measures - usual) * np.exp(random.normal(0, LOG_EFFORT, MEASURES))
        return _with_deltas(varied[:1].repeat(len(SLOPE) - 1, axis=0), varied)

    def _measure(self, picture: Bytes) -> Doubles:
        self._coloured = self._coloured or has_colour(picture)
        if not self._coloured and picture.std() > LEAST_CONTRAST:
            raise VideoError(
                "The picture is grey, and lip-geometry finds the lips by their colour. "
                "Record in colour, or use --method shape-model or the default."
            )
        self.lips = self._finder.push(picture)
        measures = measures_of(self.lips)
        self._seen = min(self._seen + 1, self._width_frames)
        self._width += (measures[0] - self._width) / self._seen
        return np.asarray(measures / self._width**POWERS * UNITS, np.float64)


def measures_of(lips: Lips) -> Doubles:
    """In pixels, in the order of MEASURE_NAMES."""
    x, y = key_points(lips).T
    return np.array(
        [
            x[RIGHT_CORNER] - x[LEFT_CORNER],
            y[INNER_TOP] - y[TOP],
            y[BOTTOM] - y[INNER_BOTTOM],
            y[INNER_BOTTOM] - y[INNER_TOP],
            x[INNER_RIGHT] - x[INNER_LEFT],
            (y[LEFT_CORNER] + y[RIGHT_CORNER]) / 2 - y[TOP],
            lips.tongue,
            lips.teeth,
        ]
    )


def key_points(lips: Lips) -> Doubles:
    """Shape (8, 2), in pixels of the picture."""
    return _key_points(lips.labels, lips.outline[LEFT], lips.outline[RIGHT]) + lips.corner


@image_kernel
def _key_points(labels: Int8s, left: float, right: float) -> Doubles:
    points, weights = np.zeros((INNER_RIGHT + 1, 2)), np.full(INNER_RIGHT + 1, 1e-6)
    width, middle, ajar = right - left, (left + right) / 2, 0.0
    for column in range(len(labels)):
        x, borders = (column + 0.5) * SITE_WIDTH, np.zeros(ARCHES)
        for label in labels[column]:
            for arch in range(label, ARCHES):
                borders[arch] += 1
        if borders[0] == borders[-1]:  # all skin
            continue
        ajar += min(
            max((borders[2] - borders[1] - AJAR_PIXELS[0]) / (AJAR_PIXELS[1] - AJAR_PIXELS[0]), 0.0), 1.0
        )
        for point in range(INNER_LEFT):
            if point < TOP:
                weight = 1e-3 + max(1 - abs(x - (right if point else left)) / (CORNER_SHARE * width), 0.0)
                height = (borders[1] + borders[2]) / 2
            else:
                weight = 1e-3 + max(1 - abs(x - middle) / (MIDDLE_SHARE * width), 0.0)
                height = borders[point - TOP]
            points[point, 1] += weight * height
            weights[point] += weight
    points[:, 1] /= weights
    points[:, 0] = middle
    points[LEFT_CORNER, 0], points[RIGHT_CORNER, 0] = left, right
    points[INNER_LEFT, 0] -= ajar * SITE_WIDTH / 2
    points[INNER_RIGHT, 0] += ajar * SITE_WIDTH / 2
    points[INNER_LEFT:, 1] = (points[LEFT_CORNER, 1] + points[RIGHT_CORNER, 1]) / 2
    return points


def _with_deltas(past: Doubles, measures: Doubles) -> Int16s:
    windows = np.lib.stride_tricks.sliding_window_view(np.vstack([past, measures]), len(SLOPE), axis=0)
    return as_raw(np.hstack([measures, windows @ SLOPE]))
