"""Measures the lips before there is a model: the runtime's own stages, tracking a generic mouth."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from lipwire.arrays import Bytes, Floats, Int16s
from lipwire.errors import VideoError
from lipwire.events import GAP_SECONDS, Frame
from lipwire.frontend.face import MOUTH_TO_SPAN
from lipwire.frontend.follower import FaceFollower
from lipwire.frontend.motion import MotionTemplate
from lipwire.frontend.patches import Placing, Region
from lipwire.frontend.resample import FrameResampler
from lipwire.frontend.streams import StreamExtractor
from lipwire.frontend.tracker import MouthTracker, crop_mouths
from lipwire.frontend.view import MIN_SIDE, View
from lipwire.model.manifest import MAX_PICTURE_SIDE, Camera, Geometry
from lipwire.model.settings import FollowerSettings, FrontEndSettings
from lipwire_host.locating.lips import Lips
from lipwire_host.locating.search import MouthFinder
from lipwire_host.locating.stills import stills_of
from lipwire_host.locating.videos import is_dark, why_no_mouth
from lipwire_host.recordings.rate import RATE_HZ
from lipwire_host.training.data.framing import region_around
from lipwire_host.training.data.locate import Mouth
from lipwire_host.training.data.templates import MOUTH_PIXELS, as_templates, generic_mouth
from lipwire_host.training.features.zernike import zernike_table
from lipwire_host.training.recipe import Recipe

SETTINGS = FrontEndSettings()
COLUMNS, CROP_SHAPE = SETTINGS.columns, SETTINGS.crop.shape
# It follows quickly: what an ROI lags behind a swaying head would count as movement of the lips.
FOLLOWER = FollowerSettings(quick_spans=0.02)
SWAY_MOVEMENT = 60  # what is left of that, for each mouth width a second by which the head moves
JUMP_PIXELS = 8
FOLLOWED_SHAPE = 64, 128  # small, so that the generic mouth cannot settle on the nose


class Reading(NamedTuple):
    """One tick. `movement` is the size of the lips' flow, and `match` how well the lip line was found."""

    seconds: float
    movement: float
    match: float
    appearance: Int16s
    picture: Bytes
    template: Bytes


def mouth_in(frames: Iterable[Frame]) -> Mouth:
    """Where the mouth is in some footage. Raises `VideoError` if it shows none."""
    pictures, finder = stills_of(frames).pictures, MouthFinder()
    if not pictures:
        raise VideoError("There is too little video to find the mouth in. Give a few seconds of talking.")
    # The finder raises the contrast, so it can take the noise of a black picture for lips.
    if not is_dark(pictures) and (lips := finder.find(pictures)):
        return Mouth.of(lips, pictures[0].shape)
    raise VideoError(f"No mouth is seen. {why_no_mouth(pictures, finder)}")


class Meter:
    """Takes frames of the shape of `camera`, or any that show a whole face.

    Once it has seen a whole face it follows that, and `followed` is where its mouth last was.
    """

    def __init__(self, camera: Camera, mouth: Mouth) -> None:
        x, y, width, height = region_around(mouth, camera)
        halves = np.rint(np.array([width, height]) * MOUTH_PIXELS / (mouth.width * camera.width) / 2)
        columns, rows = np.clip(2 * halves, MIN_SIDE, MAX_PICTURE_SIDE).astype(int).tolist()
        geometry = Geometry(
            left=x / camera.width,
            top=y / camera.height,
            right=(x + width) / camera.width,
            bottom=(y + height) / camera.height,
            width=columns,
            height=rows,
            rate_hz=RATE_HZ,
        )
        (self._motion,) = Recipe().motions(RATE_HZ)
        self._view, self._zernike = View(camera, geometry), zernike_table(CROP_SHAPE, True)
        self._tracker = MouthTracker(as_templates(generic_mouth()[None]))
        self._seconds, self._content = -np.inf, b""
        self._follower, self.sees_face = FaceFollower(FOLLOWER, home=mouth[:2]), False
        self._placing: Placing | None = None
        self.followed: Mouth | None = None
        self._restart()

    def push(self, frame: Frame) -> list[Reading]:
        """A repeated picture gives no reading, so a frozen camera cannot pass for a resting mouth."""
        before, picture = self._placing, self._picture(frame)
        if picture.tobytes() == self._content or frame.seconds <= self._seconds:
            return []
        if frame.seconds - self._seconds > GAP_SECONDS:
            self._restart()
        sway = _mouth_widths(before, self._placing) / (frame.seconds - self._seconds)
        self._seconds, self._content = frame.seconds, picture.tobytes()
        return [self._tick(due, sway) for due in self._clock.push(picture, frame.seconds)]

    def _picture(self, frame: Frame) -> Bytes:
        luma = frame.luma
        face = self._follower.follow(luma, frame.seconds)
        self.sees_face = bool(face)
        if face:
            if not self._placing:  # the picture's size changes
                self._restart()
            self._placing = Placing(face.mouth, face.span * MOUTH_TO_SPAN / MOUTH_PIXELS)
            lips = Lips(face.mouth.real, face.mouth.imag, abs(face.span) * MOUTH_TO_SPAN)
            self.followed = Mouth.of(lips, luma.shape)
        if self._placing:
            return Region(luma, self._placing, FOLLOWED_SHAPE).picture()
        return self._view.picture(luma)

    def _restart(self) -> None:
        self._clock, self._ticks = FrameResampler(RATE_HZ), 0
        self._streams = StreamExtractor(SETTINGS, self._motion, self._zernike, RATE_HZ)
        self._template = MotionTemplate(self._motion, self._zernike.shape[1])
        self._crop: Floats | None = None
        self._place: complex | None = None
        self._tracker.reset()

    def _tick(self, picture: Bytes, sway: float) -> Reading:
        poses, matches = self._tracker.track(picture[None])
        crops = crop_mouths(picture[None], poses)
        raw = self._streams.extract(crops)[0]
        template = self._template.push(crops, crops[0] if self._crop is None else self._crop)
        seconds = self._clock.seconds(self._ticks)
        place, before = complex(*poses[0, :2]), self._place
        self._crop, self._place, self._ticks = crops[0], place, self._ticks + 1
        flow = float(np.sqrt(np.mean(raw[COLUMNS["flow"]].astype(float) ** 2)))
        # The flow means nothing while the tracker jumps to another place.
        movement = 0 if before and abs(place - before) > JUMP_PIXELS else max(flow - SWAY_MOVEMENT * sway, 0)
        appearance = raw[COLUMNS["appearance"]]
        return Reading(seconds, movement, matches[0], appearance, picture, template.reshape(CROP_SHAPE))


def _mouth_widths(before: Placing | None, after: Placing | None) -> float:
    """How far a followed face has moved, at about a mouth's width from the lips."""
    if not (before and after):
        return 0
    return abs((after.centre - before.centre) / after.step) / MOUTH_PIXELS + abs(after.step / before.step - 1)
