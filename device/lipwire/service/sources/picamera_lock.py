"""When, and at which values, a Pi camera's exposure and focus are locked.

Their hunting looks like motion, so both are locked. But a lock taken while the headset lay on a desk is
wrong for a face, so they run free until a mouth has been in view for a while.
"""

import math
from collections.abc import Collection, Mapping
from enum import Enum, auto
from typing import Any

from lipwire.service.sources.source import Exposure, Focus, LockedSettings, Mode

Controls = dict[str, Any]

# libcamera's AfMode, AfRange, AfState and AeFlickerMode.
AF_MANUAL, AF_CONTINUOUS, AF_FULL_RANGE = 0, 2, 2
AF_FOCUSED, AF_FAILED = 2, 3
FLICKER_MANUAL = 1

NEAR_DIOPTRES = 15.0  # 6.7 cm. The lens would otherwise start at 1 m.
SETTLE_SECONDS = 1.0
FOCUSED_SECONDS = 0.3
MAX_FOCUS_SECONDS = 8.0  # a contrast scan of the Wide lens's whole range takes under 5 s at 30 fps
CONTROL_DELAY_FRAMES = 10  # six queued requests, and the sensor's own delay
MAX_GAIN = 8.0  # above this, a longer exposure is better than more noise
MANUAL_EXPOSURE = {"ExposureTime", "AnalogueGain"}
# To picamera2, an exposure time and a gain of 0 mean automatic.
FREE_EXPOSURE = {"AeEnable": True, "ExposureTime": 0, "AnalogueGain": 0.0, "AwbEnable": True}


class _State(Enum):
    STARTING = auto()
    FREE = auto()
    LOCKING = auto()


class CameraLock:
    def __init__(self, mode: Mode, exposure: Exposure, offered: Collection[str]) -> None:
        self._exposure, self._fps = exposure, mode.fps
        self._flicker_us = flicker_period_us(mode.fps, mode.mains_hz)
        self._takes_exposure = all(name in offered for name in MANUAL_EXPOSURE)
        self._has_motor = "LensPosition" in offered
        self._autofocus = self._has_motor and mode.focus_cm is None
        self._state, self._frames_to_lock = _State.STARTING, 0
        self._unseen_at = self._unfocused_at = -math.inf
        self._focus = Focus.FIXED
        self.at_start: Controls = {
            "AfMode": AF_MANUAL,
            "LensPosition": 100 / mode.focus_cm if mode.focus_cm else NEAR_DIOPTRES,
            "AeFlickerMode": FLICKER_MANUAL,
            "AeFlickerPeriod": self._flicker_us,
        }

    def update(self, metadata: Mapping[str, Any], seconds: float) -> Controls:
        """Takes each frame's metadata, and returns the controls to set."""
        if self._state is _State.STARTING or not self._exposure.mouth_seen:
            self._unseen_at = self._unfocused_at = seconds
            return {} if self._state is _State.FREE else self._release()
        if self._state is _State.FREE:
            if self._autofocus and metadata.get("AfState") != AF_FOCUSED:
                self._unfocused_at = seconds
            waited, focused = seconds - self._unseen_at, seconds - self._unfocused_at >= FOCUSED_SECONDS
            if waited >= (SETTLE_SECONDS if focused else MAX_FOCUS_SECONDS):
                return self._lock(metadata)
        elif not self._exposure.locked:
            self._frames_to_lock -= 1
            if self._frames_to_lock <= 0:
                dioptres = metadata.get("LensPosition") if self._has_motor else None
                self._exposure.settings = LockedSettings(
                    self._focus, dioptres, metadata.get("ExposureTime"), metadata.get("AnalogueGain")
                )
                self._exposure.locked = True
        return {}

    def _release(self) -> Controls:
        self._state, self._exposure.locked = _State.FREE, False
        return FREE_EXPOSURE | (
            {"AfMode": AF_CONTINUOUS, "AfRange": AF_FULL_RANGE} if self._autofocus else {}
        )

    def _lock(self, metadata: Mapping[str, Any]) -> Controls:
        self._state, self._frames_to_lock = _State.LOCKING, CONTROL_DELAY_FRAMES
        controls: Controls = {"AwbEnable": False}
        if self._autofocus:
            controls["AfMode"] = AF_MANUAL  # which leaves the lens where it is, even in the middle of a scan
            self._focus = Focus.FOUND if metadata.get("AfState") == AF_FOCUSED else Focus.NOT_FOUND
            if metadata.get("AfState") not in (AF_FOCUSED, AF_FAILED):
                controls["LensPosition"] = NEAR_DIOPTRES
        if not (self._takes_exposure and metadata.keys() >= MANUAL_EXPOSURE):
            return controls | {"AeEnable": False}
        total_us = metadata["ExposureTime"] * metadata["AnalogueGain"] * metadata.get("DigitalGain", 1.0)
        time_us = exposure_time_us(total_us, self._flicker_us, 1e6 / self._fps)
        return controls | {"ExposureTime": time_us, "AnalogueGain": max(total_us / time_us, 1.0)}


def flicker_period_us(fps: float, mains_hz: int | None) -> int:
    """Lamps flicker at twice the mains frequency. An exposure of whole periods does not see that.

    At 25 and 50 fps, the bands of 50 Hz mains stand still, so only 60 Hz needs cancelling. At 30 and 60 fps
    it is the other way round. So the default serves both kinds of mains.
    """
    return round(1e6 / (2 * (mains_hz or (60 if 100 % round(fps) == 0 else 50))))


def exposure_time_us(total_us: float, flicker_us: int, frame_us: float) -> int:
    """The shortest exposure without flicker, for `total_us` of time x gain.

    libcamera's own choice reaches 15 to 30 ms before it adds gain, which blurs moving lips.
    """
    periods = min(math.ceil(total_us / MAX_GAIN / flicker_us), math.ceil(frame_us / flicker_us) - 1)
    if total_us < flicker_us or periods < 1:
        return max(round(min(total_us, 0.9 * frame_us)), 1)
    return periods * flicker_us
