"""A Raspberry Pi camera module."""

import atexit
import errno
from typing import TYPE_CHECKING, Any

from lipwire.errors import RestartError, SettingError
from lipwire.events import Frame
from lipwire.service.config.values import WIDEST
from lipwire.service.sources.picamera_lock import CameraLock
from lipwire.service.sources.source import Exposure, Frames, Mode

if TYPE_CHECKING:
    from picamera2 import Picamera2

CAPTURE_SECONDS = 1.0
FIRST_CAPTURE_SECONDS = 5.0
CHECK_CABLE = "Check its cable, and that no other program uses it."
NO_MEMORY = (
    "There is not enough memory for its buffers (CMA). Stop other programs that use the camera or the "
    "screen, or raise cma in config.txt."
)


def picamera_frames(mode: Mode, exposure: Exposure) -> Frames:
    """Frames on the sensor's clock."""
    exposure.locked = False
    camera, lock = _start(mode, exposure)
    width, height = camera.camera_config["main"]["size"]
    sensor = camera.camera_config.get("sensor")
    sensor_mode = "{}x{}".format(*sensor["output_size"]) if sensor else None
    wait_seconds = FIRST_CAPTURE_SECONDS
    try:
        while True:
            request = camera.capture_request(wait=wait_seconds)
            try:
                luma = request.make_array("main")[:height, :width]  # rows are padded; colour lies below
                metadata = request.get_metadata()
            finally:
                request.release()
            wait_seconds, seconds = CAPTURE_SECONDS, metadata["SensorTimestamp"] / 1e9
            if controls := _offered(camera, lock.update(metadata, seconds)):
                camera.set_controls(controls)
            yield Frame(luma, seconds, sensor_mode=sensor_mode)
    except GeneratorExit:
        camera.close()
        raise
    except Exception as error:
        # After a cable fault, closing the camera can hang for ever.
        atexit.unregister(camera.close)
        raise RestartError("The Pi camera has stopped giving pictures. Check its cable.") from error


def _start(mode: Mode, exposure: Exposure) -> tuple["Picamera2", CameraLock]:
    try:
        from picamera2 import Picamera2
    except ImportError as error:
        raise SettingError(
            'camera.source is "picamera", but picamera2 is missing. On a Pi, install python3-picamera2; '
            "elsewhere, choose another source."
        ) from error
    try:
        camera = Picamera2()
        lock, period_us = CameraLock(mode, exposure, camera.camera_controls), round(1e6 / mode.fps)
        configuration = camera.create_video_configuration(
            main={"format": "YUV420", "size": (mode.width, mode.height)},
            sensor=_sensor(camera, mode.sensor_mode),
            controls=_offered(camera, {"FrameDurationLimits": (period_us, period_us), **lock.at_start}),
        )
        camera.configure(configuration)
        camera.start()
    except IndexError as error:
        # libcamera looks for camera modules only once in a process.
        raise RestartError(
            "The Pi camera did not start (none is connected). Switch off, and check its cable."
        ) from error
    except (RuntimeError, OSError) as error:
        advice = NO_MEMORY if getattr(error, "errno", None) == errno.ENOMEM else CHECK_CABLE
        raise RestartError(f"The Pi camera did not start ({error}). {advice}") from error
    return camera, lock


def _sensor(camera: "Picamera2", sensor_mode: str | None) -> dict[str, tuple[int, ...]]:
    """picamera2 takes the mode nearest to this size, or without one, to the picture's: a cropped mode."""
    if sensor_mode is None:
        return {}
    if sensor_mode == WIDEST:
        # Binned 2x2, a sensor shows all of its area at 30 fps or more. `sensor_modes` would say so too,
        # but it allocates buffers in every mode, which takes 60 MB for the largest.
        return {"output_size": tuple(side // 2 for side in camera.sensor_resolution)}
    return {"output_size": tuple(map(int, sensor_mode.split("x")))}


def _offered(camera: "Picamera2", controls: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in controls.items() if name in camera.camera_controls}
