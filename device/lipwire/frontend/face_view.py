"""The ROI that follows a whole face, and is the fixed one in a picture without a face."""

from collections.abc import Callable

import numpy as np

from lipwire.arrays import Bytes, Int16s
from lipwire.events import Frame
from lipwire.frontend.face import NETWORKS, Face
from lipwire.frontend.follower import FaceFollower
from lipwire.frontend.patches import Placing, Region, load_patch_kernels
from lipwire.frontend.tracker import MouthTracker
from lipwire.frontend.view import View, check_luma, has_shape
from lipwire.model import Model
from lipwire.model.manifest import Camera, Geometry
from lipwire.model.settings import TrackerSettings

SEEN_MATCH = 0.7  # of the tracker in the fixed ROI, above which the picture is a headset's
HEADSET_PAUSE_SECONDS = 3.0  # between searches for a face in such a picture, if the model knows both kinds
CHECK_SECONDS = 0.5
IMAGINED_SPAN = 0.67  # a face that is smaller than this, beside a headset's mouth, may be imagined


class FaceView(View):
    """For a geometry with `following`. Without a `tracker`, it cannot tell the wearer from other people."""

    def __init__(
        self, camera: Camera, geometry: Geometry, colour: bool, tracker: MouthTracker | None
    ) -> None:
        super().__init__(camera, geometry, colour)
        assert geometry.following
        self._following, self._size = geometry.following, (geometry.height, geometry.width)
        self._tracker = tracker
        self._home = (geometry.left + geometry.right) / 2, (geometry.top + geometry.bottom) / 2
        likeness = self._likeness if self._tracker else None
        self._follower = FaceFollower(self._following.follower, self._home, likeness)
        self.reset()

    @property
    def shows_stranger(self) -> bool:
        return self._follower.refused

    @property
    def is_fixed(self) -> bool:
        return self._is_headset

    @property
    def least_width(self) -> float:
        """A face may be small in the frame."""
        return super().least_width if self._is_headset else np.inf

    def reset(self) -> None:
        self._follower.reset()
        self._frame_shape: tuple[int, ...] = ()
        self._placing: Placing | None = None  # None is the fixed ROI
        self._is_headset = False
        self._checked_seconds = self._paused_until = -np.inf

    def warm_up(self) -> None:
        """A headset's model turns to a face only while it sees no mouth, when a wait does no harm."""
        if self._following.faces:
            load_patch_kernels()
            NETWORKS.get()

    def of(self, frame: Frame) -> Bytes:
        self._follow(frame)
        return super().of(frame)

    def later(self, frame: Frame) -> Callable[[], Bytes]:
        self._follow(frame)
        return self._cut(frame.luma, self._placing) if self._placing else super().later(frame)

    def picture(self, luma: Bytes) -> Bytes:
        return self._cut(luma, self._placing)() if self._placing else super().picture(luma)

    def _follow(self, frame: Frame) -> None:
        luma, following = frame.luma, self._following
        if luma.shape != self._frame_shape or luma.dtype != np.uint8:
            check_luma(luma)
            # A live camera's frames are halved once they are known to be a headset's: see `least_width`.
            enrolled = [
                (self._camera.height >> halvings, self._camera.width >> halvings) for halvings in range(4)
            ]
            is_headset = luma.shape in enrolled or (self._is_headset and has_shape(self._camera, luma.shape))
            self.reset()
            self._frame_shape, self._is_headset = luma.shape, is_headset and not following.faces
        if self._is_headset or self._checked_seconds <= frame.seconds < self._paused_until:
            return
        # A model of a headset alone tries its fixed ROI first, and so loads no network.
        if not following.faces and self._sees_headset(frame):
            self._is_headset = True
        elif face := self._follower.follow(luma, frame.seconds):
            self._placing = self._placing_of(face)
        elif following.faces and self._sees_headset(frame):
            self._paused_until = frame.seconds + HEADSET_PAUSE_SECONDS
            self._follower.reset()
        elif following.faces and not self._placing and not has_shape(self._camera, luma.shape):
            height, width = luma.shape
            step = (self._geometry.right - self._geometry.left) * width / self._geometry.width
            self._placing = Placing(complex(self._home[0] * width, self._home[1] * height), complex(step))

    def _sees_headset(self, frame: Frame) -> bool:
        if self._placing or not self._following.headset or not has_shape(self._camera, frame.luma.shape):
            return False
        if 0 <= frame.seconds - self._checked_seconds < CHECK_SECONDS:
            return False
        self._checked_seconds = frame.seconds
        return not self._tracker or self._match(super().picture(frame.luma)) >= SEEN_MATCH

    def _placing_of(self, face: Face) -> Placing:
        return Placing(face.mouth, face.span / self._following.span_pixels)

    def _cut(self, luma: Bytes, placing: Placing) -> Callable[[], Bytes]:
        return Region(luma, placing, self._size).picture

    def _likeness(self, luma: Bytes, face: Face) -> float:
        """In a headset's view, the networks can take nostrils for eyes and see a small face around them."""
        likeness = self._match(self._cut(luma, self._placing_of(face))())
        is_possible = self._following.headset and has_shape(self._camera, luma.shape)
        is_small = abs(face.span) < IMAGINED_SPAN * self._roi_span(luma.shape[1])
        return 0 if is_possible and is_small and self._match(super().picture(luma)) > likeness else likeness

    def _roi_span(self, frame_width: int) -> float:
        """That of a face whose mouth is as large as the fixed ROI expects."""
        geometry = self._geometry
        return self._following.span_pixels * (geometry.right - geometry.left) * frame_width / geometry.width

    def _match(self, picture: Bytes) -> float:
        assert self._tracker
        return self._tracker.likeness(picture)


def new_view(
    camera: Camera, geometry: Geometry, tracker: TrackerSettings | None, mouths: Int16s | None, colour: bool
) -> View:
    if not geometry.following:
        return View(camera, geometry, colour)
    return FaceView(
        camera, geometry, colour, MouthTracker(mouths, tracker) if tracker and mouths is not None else None
    )


def view_of(model: Model, colour: bool = True) -> View:
    """With `colour` off, it gives grey pictures even to a method that uses colour."""
    settings = model.manifest.front_end
    geometry, mouths = model.manifest.geometry, model.tables.mouths
    return new_view(model.camera, geometry, settings.tracker, mouths, colour and settings.colour)
