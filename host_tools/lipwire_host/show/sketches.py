"""What each method sees in a picture, as marks to draw. All places are in pixels of the model's picture."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from lipwire.arrays import Bytes, Doubles, Floats
from lipwire.frontend.descriptors import light_normaliser
from lipwire.frontend.extractor import FeatureSetup
from lipwire.frontend.motion import MotionTemplate
from lipwire.frontend.tracker import crop_mouths
from lipwire.model import Model
from lipwire_host.methods.contours import LANDMARKS, OFFSETS
from lipwire_host.methods.extractor import host_extractor
from lipwire_host.methods.flow_pca import WINDOWS, FlowExtractor
from lipwire_host.methods.lip_geometry import MEASURE_NAMES, GeometryExtractor, key_points
from lipwire_host.methods.shape_fitting import SHAPE_MODES
from lipwire_host.methods.shape_model import WEIGHT_UNIT, ShapeExtractor
from lipwire_host.methods.window import LIP_LINE, WINDOW, in_picture

Colour = tuple[int, int, int]
GREEN, YELLOW, BLUE, WHITE = (70, 230, 110), (255, 220, 60), (90, 190, 255), (255, 255, 255)
# Red, green, blue and opacity, for each label of the field.
LABEL_TINTS = np.array([(0, 0, 0, 0), (*GREEN, 70), (*YELLOW, 70), (*GREEN, 70), (0, 0, 0, 0)], np.uint8)
HEAT = cv2.applyColorMap(np.arange(256, dtype=np.uint8), cv2.COLORMAP_INFERNO).reshape(256, 3)[:, ::-1]
TEMPLATE_TINTS = np.column_stack([HEAT, np.minimum(np.arange(256), 200)]).astype(np.uint8)
ARROW_FRAMES = 6  # an arrow is as long as the flow of this many frames
LANE_RAW, LANE_PIXELS, LANE_DEVIATIONS = 1800, 2.0, 3.0  # half the height of a curve's lane


class Line(NamedTuple):
    points: Doubles
    colour: Colour
    closed: bool = True


@dataclass(frozen=True)
class Sketch:
    """`box` holds the corners, clockwise from the top left, of what is enlarged; `tint` covers just that.

    Each of the `curves` is scaled to move by about one either way.
    """

    title: str
    box: Doubles
    curves: dict[str, float]
    tint: Bytes | None = None
    lines: list[Line] = field(default_factory=list)
    dots: Doubles = field(default_factory=lambda: np.zeros((0, 2)))


Sketcher = Callable[[Bytes], Sketch]


def corners(left: float, top: float, right: float, bottom: float) -> Doubles:
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], float)


def motion_sketcher(model: Model) -> Sketcher:
    """The default method's template is of the tracked mouth, and the published one's of the whole ROI."""
    manifest, crop = model.manifest, model.manifest.front_end.crop
    tracker = FeatureSetup.of(model).tracker() if manifest.front_end.tracker else None
    shape = crop.shape if tracker else (manifest.geometry.height, manifest.geometry.width)
    motion = manifest.motion
    if manifest.front_end.whole_utterance:  # its template is of the whole utterance
        motion = motion.model_copy(update={"window_frames": manifest.horizon_frames})
    template = MotionTemplate(motion, shape[0] * shape[1])
    before: Floats | None = None

    def sketch(picture: Bytes) -> Sketch:
        nonlocal before
        crops, box, curves = picture[None].astype(np.float32), corners(0, 0, shape[1], shape[0]), {}
        if tracker:
            poses, matches = tracker.track(picture[None])
            light_normaliser(crop)(crops := crop_mouths(picture[None], poses, crop))
            box = in_picture((box - box.mean(0)) * crop.pixel + LIP_LINE + (0, crop.drop), poses[0])
            curves = {"mouth match": 2 * float(matches[0])}
        levels = template.push(crops, crops[0] if before is None else before).reshape(shape)
        before = crops[0]
        return Sketch(
            "motion template", box, {"movement": levels.mean() / 64, **curves}, TEMPLATE_TINTS[levels]
        )

    return sketch


def geometry_sketcher(extractor: GeometryExtractor) -> Sketcher:

    def sketch(picture: Bytes) -> Sketch:
        raw, lips = extractor.extract(picture[None]).raw[0], extractor.lips
        assert lips
        curves = dict(zip(MEASURE_NAMES, (raw / LANE_RAW).tolist(), strict=False))
        box = corners(0, 0, *WINDOW) + lips.corner
        return Sketch(
            "lip mask and key points", box, curves, LABEL_TINTS[lips.labels.T], dots=key_points(lips)
        )

    return sketch


def shape_sketcher(extractor: ShapeExtractor) -> Sketcher:

    def sketch(picture: Bytes) -> Sketch:
        weights = extractor.extract(picture[None]).raw[0, :SHAPE_MODES] / WEIGHT_UNIT
        ends = extractor.landmarks[:, None] + OFFSETS[:, [0, -1]]
        rings = in_picture(extractor.landmarks, extractor.pose).reshape(2, LANDMARKS // 2, 2)
        lines = [Line(profile, BLUE, closed=False) for profile in in_picture(ends, extractor.pose)]
        return Sketch(
            "contours and grey-level profiles",
            in_picture(corners(0, 0, *WINDOW), extractor.pose),
            {f"shape mode {n}": weight / LANE_DEVIATIONS for n, weight in enumerate(weights.tolist(), 1)},
            lines=[*lines, Line(rings[0], GREEN), Line(rings[1], YELLOW)],
        )

    return sketch


def flow_sketcher(extractor: FlowExtractor) -> Sketcher:
    names = [f"{side}, {way}" for side in ("above", "below", "left", "right") for way in ("across", "down")]

    def sketch(picture: Bytes) -> Sketch:
        extractor.extract(picture[None])
        boxes = np.array([corners(*window) for window in WINDOWS])
        arrows = np.stack(
            [boxes.mean(1), boxes.mean(1) + ARROW_FRAMES * extractor.curves.reshape(-1, 2)], axis=1
        )
        lines = [Line(box, GREEN) for box in in_picture(boxes, extractor.pose)]
        return Sketch(
            "flow in four windows",
            in_picture(corners(0, 0, *WINDOW), extractor.pose),
            dict(zip(names, (extractor.curves / LANE_PIXELS).tolist(), strict=True)),
            lines=lines + [Line(arrow, YELLOW, closed=False) for arrow in in_picture(arrows, extractor.pose)],
            dots=in_picture(arrows[:, 1], extractor.pose),
        )

    return sketch


def sketcher_of(model: Model) -> Sketcher:
    match extractor := host_extractor(model):
        case GeometryExtractor():
            return geometry_sketcher(extractor)
        case ShapeExtractor():
            return shape_sketcher(extractor)
        case FlowExtractor():
            return flow_sketcher(extractor)
    return motion_sketcher(model)
