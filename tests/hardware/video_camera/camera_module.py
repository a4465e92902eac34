"""A model of picamera2 over a Camera Module 3 Wide, on virtual time.

Its behaviour and figures follow picamera2 0.3.38 (the choice of mode, controls, buffers) and Raspberry Pi's
libcamera (af.cpp, agc_channel.cpp, ipa_base.cpp, imx708_wide.json). It is simpler than either.
"""

import errno
import math
from collections import deque
from types import SimpleNamespace

import numpy as np

# Each mode's size, and the width of the sensor that it shows.
MODES = {(1536, 864): 3072, (2304, 1296): 4608, (4608, 2592): 4608}
LENS_DEGREES = 102
AUTOFOCUS = ("AfMode", "AfRange", "LensPosition")
OTHER_CONTROLS = ("FrameDurationLimits", "AeEnable", "AwbEnable", "ExposureTime", "AnalogueGain")
MANUAL, CONTINUOUS = 0, 2
IDLE, SCANNING, FOCUSED, FAILED = range(4)
RANGES = {0: (0, 12), 1: (4, 32), 2: (0, 32)}
COARSE_STEP, FINE_STEP, FRAMES_A_STEP = 2.0, 0.5, 6
# The normal exposure mode: time and gain rise in turn, to these limits.
EXPOSURE_STAGES = ((15_000, 1), (30_000, 2), (60_000, 4), (66_666, 16))
CONTROL_DELAY_FRAMES = 6
READOUT_SECONDS = 0.017


class CameraModule:
    """The scene is `dioptres` away, needs `light_us` of time x gain, and has lamps on `mains_hz`.

    Without `phase_detection`, as in poor light, the lens scans. With `dioptres` None it finds nothing.
    """

    sensor_resolution = (4608, 2592)

    def __init__(self, *, phase_detection=False, has_motor=True):
        names = (*OTHER_CONTROLS, "AeFlickerMode", "AeFlickerPeriod", *AUTOFOCUS * has_motor)
        self.camera_controls = dict.fromkeys(names)
        self.dioptres, self.light_us, self.mains_hz = 16.5, 27_000, None
        self.phase_detection, self.free_cma_mb = phase_detection, 64
        self.lens, self.af_state, self.time_us, self.gain = 1.0, IDLE, 20_000, 1.0
        self.controls = {"AfMode": MANUAL, "AfRange": 0, "AeEnable": True, "AwbEnable": True}
        self.held, self.unplugged, self.closed = 0, False, False
        self._pending, self._scan, self._seconds, self._count = deque(), iter(()), 100.0, 0

    @property
    def view_degrees(self):
        """Across the picture, which is the middle of the mode if that is wider."""
        (width, height), mode = self._size, self.camera_config["sensor"]["output_size"]
        share = MODES[mode] / self.sensor_resolution[0] * min(1, width * mode[1] / (height * mode[0]))
        return 2 * math.degrees(math.atan(share * math.tan(math.radians(LENS_DEGREES / 2))))

    @property
    def is_adjusting(self):
        controls = self.controls
        exposure_is_fixed = controls.get("ExposureTime") and controls.get("AnalogueGain")
        exposure_is_free = controls["AeEnable"] and not exposure_is_fixed
        return bool(controls["AfMode"] != MANUAL or controls["AwbEnable"] or exposure_is_free)

    def create_video_configuration(self, main, controls, sensor=None):
        return {"main": dict(main), "controls": controls, "sensor": sensor or {}}

    def configure(self, config):
        self._size = config["main"]["size"]
        wanted = config["sensor"].get("output_size") or self._size

        def misfit(mode):
            return sum(
                max(2 * (want - has), (has - want) / 4) for want, has in zip(wanted, mode, strict=True)
            )

        mode = min(MODES, key=misfit)
        if 6 * 1.25 * math.prod(mode) > self.free_cma_mb << 20:
            raise OSError(errno.ENOMEM, "Cannot allocate memory")
        self.camera_config = config | {"sensor": {"output_size": mode, "bit_depth": 10}}

    def start(self):
        self._apply(self._checked(self.camera_config["controls"]))

    def set_controls(self, controls):
        self._pending.append((self._count + CONTROL_DELAY_FRAMES, self._checked(controls)))

    def close(self):
        self.closed = True

    def capture_request(self, wait):
        if self.unplugged:
            raise TimeoutError
        self._count, self.held = self._count + 1, self.held + 1
        while self._pending and self._pending[0][0] <= self._count:
            self._apply(self._pending.popleft()[1])
        self.lens, self.af_state = next(self._scan, (self.lens, self.af_state))
        self._meter()
        luma, seconds = self.expose()
        height, width = luma.shape
        planes = np.pad(luma, [(0, height // 2), (0, -width % 64)], constant_values=255)
        metadata = {"SensorTimestamp": round(seconds * 1e9), "ExposureTime": self.time_us}
        metadata |= {"AnalogueGain": self.gain, "DigitalGain": 1.0}
        if "AfMode" in self.camera_controls:
            metadata |= {"AfState": self.af_state, "LensPosition": self.lens}
        return SimpleNamespace(
            make_array=lambda _: planes, get_metadata=lambda: metadata, release=self._release
        )

    def expose(self):
        """A plain grey scene, in which each row gathers the lamps' light over its own exposure."""
        self._seconds += self.controls["FrameDurationLimits"][0] / 1e6
        (width, height), level = self._size, 120 * self.time_us * self.gain / self.light_us
        rows = np.full(height, level)
        if self.mains_hz:
            turn, exposure = 4 * np.pi * self.mains_hz, self.time_us / 1e6
            starts = self._seconds + np.linspace(0, READOUT_SECONDS, height)
            rows *= 1 + 0.5 * (np.sin(turn * (starts + exposure)) - np.sin(turn * starts)) / (turn * exposure)
        return np.repeat(rows.clip(0, 255).round().astype(np.uint8)[:, None], width, 1), self._seconds

    def _release(self):
        self.held -= 1

    def _checked(self, controls):
        for name in controls.keys() - self.camera_controls.keys():
            raise RuntimeError(f"Control {name} is not advertised by libcamera")
        return controls

    def _apply(self, controls):
        old_mode = self.controls["AfMode"]
        self.controls |= controls
        if self.controls["AfMode"] == MANUAL:  # a scan is abandoned where it is
            self._scan, self.af_state = iter(()), IDLE
            self.lens = controls.get("LensPosition", self.lens)
        elif old_mode == MANUAL:
            self._scan = self._focus(*RANGES[self.controls["AfRange"]])

    def _focus(self, far, near):
        """The lens's position and the state, frame by frame."""
        while True:
            scene = self.dioptres
            peak = near if scene is None else min(max(scene, far), near)
            # Phases show the way only from near the right place.
            if not (self.phase_detection and scene and abs(self.lens - scene) < 4):
                coarse = np.arange(far, min(peak + 2 * COARSE_STEP, near) + 0.1, COARSE_STEP)
                for position in (*coarse, *(peak + FINE_STEP * np.arange(2, -3, -1))):
                    yield from [(float(position), SCANNING)] * FRAMES_A_STEP
            while self.dioptres == scene:
                yield peak, FOCUSED if peak == scene else FAILED

    def _meter(self):
        controls, frame_us = self.controls, self.controls["FrameDurationLimits"][0]
        if controls.get("ExposureTime") and controls.get("AnalogueGain"):
            self.time_us = min(controls["ExposureTime"], frame_us)
            self.gain = min(max(controls["AnalogueGain"], 1), 16)
        elif controls["AeEnable"]:
            time_us, gain = 0, 1
            for longest_us, highest_gain in EXPOSURE_STAGES:
                time_us = min(self.light_us / gain, longest_us, frame_us)
                gain = min(self.light_us / time_us, highest_gain)
                if time_us * gain >= self.light_us - 1:
                    break
            if controls.get("AeFlickerMode") and time_us >= (period := controls["AeFlickerPeriod"]):
                time_us -= time_us % period
            self.time_us, self.gain = round(time_us), min(self.light_us / time_us, 16)
