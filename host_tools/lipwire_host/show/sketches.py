"""What each method sees in a picture, as marks to draw. All places are in pixels of the model's picture."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from lipwire.arrays import Bytes, Doubles, Floats
from lipwire.frontend.descriptors import standardise
from lipwire.frontend.motion import MotionTemplate
from lipwire.frontend.tracker import CROP_DROP, CROP_PIXEL, MouthTracker, crop_mouths
from lipwire.model import Model
from lipwire.model.manifest import Method
from lipwire.model.tables import CROP_SHAPE, LANDMARKS, SHAPE_MODES
from lipwire_host.methods.contours import OFFSETS
from lipwire_host.methods.extractor import learnt_of
from lipwire_host.methods.flow_pca import WINDOWS, FlowExtractor
from lipwire_host.methods.lip_geometry import MEASURE_NAMES, GeometryExtractor, key_points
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
    """The default method's template is of the steadied mouth, and the published one's of the whole ROI."""
    manifest, mouths = model.manifest, model.tables.mouths
    tracker = None if mouths is None else MouthTracker(mouths)
    shape = CROP_SHAPE if tracker else (manifest.geometry.height, manifest.geometry.width)
    motion = manifest.motion
    if manifest.method.takes_whole:  # its template is of the whole utterance
        motion = motion.model_copy(update={"window_frames": manifest.horizon_frames})
    template = MotionTemplate(motion, shape[0] * shape[1])
    before: Floats | None = None

    def sketch(picture: Bytes) -> Sketch:
        nonlocal before
        crops, box, curves = picture[None].astype(np.float32), corners(0, 0, shape[1], shape[0]), {}
        if tracker:
            poses, matches = tracker.track(picture[None])
            standardise(crops := crop_mouths(picture[None], poses))
            box = in_picture((box - box.mean(0)) * CROP_PIXEL + LIP_LINE + (0, CROP_DROP), poses[0])
            curves = {"mouth match": 2 * float(matches[0])}
        levels = template.push(crops, crops[0] if before is None else before).reshape(shape)
        before = crops[0]
        return Sketch(
            "motion template", box, {"movement": levels.mean() / 64, **curves}, TEMPLATE_TINTS[levels]
        )

    return sketch


def geometry_sketcher(model: Model) -> Sketcher:
    eye = GeometryExtractor(learnt_of(model))

    def sketch(picture: Bytes) -> Sketch:
        raw, lips = eye.see(picture[None]).raw[0], eye.lips
        assert lips
        curves = dict(zip(MEASURE_NAMES, (raw / LANE_RAW).tolist(), strict=False))
        box = corners(0, 0, *WINDOW) + lips.corner
        return Sketch(
            "lip mask and key points", box, curves, LABEL_TINTS[lips.labels.T], dots=key_points(lips)
        )

    return sketch


def shape_sketcher(model: Model) -> Sketcher:
    eye = ShapeExtractor(learnt_of(model))

    def sketch(picture: Bytes) -> Sketch:
        weights = eye.see(picture[None]).raw[0, :SHAPE_MODES] / WEIGHT_UNIT
        ends = eye.landmarks[:, None] + OFFSETS[:, [0, -1]]
        rings = in_picture(eye.landmarks, eye.pose).reshape(2, LANDMARKS // 2, 2)
        lines = [Line(profile, BLUE, closed=False) for profile in in_picture(ends, eye.pose)]
        return Sketch(
            "contours and grey-level profiles",
            in_picture(corners(0, 0, *WINDOW), eye.pose),
            {f"shape mode {n}": weight / LANE_DEVIATIONS for n, weight in enumerate(weights.tolist(), 1)},
            lines=[*lines, Line(rings[0], GREEN), Line(rings[1], YELLOW)],
        )

    return sketch


def flow_sketcher(model: Model) -> Sketcher:
    eye = FlowExtractor(learnt_of(model))
    names = [f"{side}, {way}" for side in ("above", "below", "left", "right") for way in ("across", "down")]

    def sketch(picture: Bytes) -> Sketch:
        eye.see(picture[None])
        boxes = np.array([corners(*window) for window in WINDOWS])
        arrows = np.stack([boxes.mean(1), boxes.mean(1) + ARROW_FRAMES * eye.curves.reshape(-1, 2)], axis=1)
        lines = [Line(box, GREEN) for box in in_picture(boxes, eye.pose)]
        return Sketch(
            "flow in four windows",
            in_picture(corners(0, 0, *WINDOW), eye.pose),
            dict(zip(names, (eye.curves / LANE_PIXELS).tolist(), strict=True)),
            lines=lines + [Line(arrow, YELLOW, closed=False) for arrow in in_picture(arrows, eye.pose)],
            dots=in_picture(arrows[:, 1], eye.pose),
        )

    return sketch


SKETCHERS: dict[Method, Callable[[Model], Sketcher]] = {
    Method.DEFAULT: motion_sketcher,
    Method.STT_ZERNIKE: motion_sketcher,
    Method.STT_ZERNIKE_CLIP: motion_sketcher,
    Method.LIP_GEOMETRY: geometry_sketcher,
    Method.SHAPE_MODEL: shape_sketcher,
    Method.FLOW_PCA: flow_sketcher,
}
