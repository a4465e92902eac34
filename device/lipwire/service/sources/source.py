"""What every source of frames has in common."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise
from typing import TYPE_CHECKING

from lipwire.events import EncodedFrame, Frame
from lipwire.service.config.values import WIDEST

if TYPE_CHECKING:
    from lipwire.model import manifest
    from lipwire.service.config.schema import Camera


Frames = Generator[Frame, None, None]
CameraFrames = Generator[Frame | EncodedFrame, None, None]
# Opens the camera afresh. Its frames raise `CameraError` if it is lost, and end only with a file.
Source = Callable[[], CameraFrames]

STANDARD_FPS = (10, 15, 20, 24, 25, 30, 50, 60, 90, 120, 240)


def standard_fps(measured: float) -> int:
    """The rate that a camera was set to. Dropped frames lower a measured one, and AVFoundation refuses 29."""
    fitting = (low for low, high in pairwise(STANDARD_FPS) if measured <= low + (high - low) / 4)
    return next(fitting, STANDARD_FPS[-1])


@dataclass(frozen=True, slots=True)
class Mode:
    """What a camera is asked for. Only a Pi camera takes the last three."""

    width: int
    height: int
    fps: float
    sensor_mode: str | None = None  # None lets picamera2 choose one by the size
    focus_cm: float | None = None
    mains_hz: int | None = None

    @classmethod
    def chosen(cls, camera: "Camera", enrolled: "manifest.Camera | Mode") -> "Mode":
        """As configured, and otherwise as at the enrolment."""
        # An MJPEG camera is not asked: its rate is whatever was measured.
        is_stream = str(camera.source).startswith("http://")
        sensor_mode = camera.sensor_mode or enrolled.sensor_mode
        if sensor_mode == WIDEST:  # a wish, which the enrolment has made definite
            sensor_mode = enrolled.sensor_mode or WIDEST
        return cls(
            camera.width or enrolled.width,
            camera.height or enrolled.height,
            camera.fps or (enrolled.fps if is_stream else standard_fps(enrolled.fps)),
            sensor_mode,
            camera.focus_cm,
            camera.mains_hz,
        )


class Focus(StrEnum):
    FOUND = "found"
    NOT_FOUND = "not found"
    FIXED = "fixed"


@dataclass(frozen=True, slots=True)
class LockedSettings:
    """What a Pi camera reports once it is locked. A lens without a motor has no `dioptres`."""

    focus: Focus
    dioptres: float | None
    exposure_us: int | None
    gain: float | None


@dataclass(slots=True)
class Exposure:
    """The service sets `mouth_seen`; a camera that is still adjusting to it clears `locked`."""

    mouth_seen: bool = False
    locked: bool = True
    settings: LockedSettings | None = None
