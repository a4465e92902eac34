"""The camera as the service opens it, for the agent's own use while the service is stopped."""

from collections.abc import Generator, Mapping
from contextlib import closing, suppress
from dataclasses import replace

from lipwire.agent import layout, releases
from lipwire.errors import CameraError
from lipwire.events import Frame
from lipwire.model import load_model
from lipwire.service.config.reading import validate
from lipwire.service.config.schema import Camera
from lipwire.service.config.values import PICAMERA, WIDEST
from lipwire.service.sources.choice import choose_source
from lipwire.service.sources.feed import Feed
from lipwire.service.sources.microphone import Microphone
from lipwire.service.sources.source import Exposure, Mode

# Before there is a model. Small enough to cross a Zero 2 W's Wi-Fi uncompressed.
FIRST_MODE = Mode(320, 240, 30)
# Camera Module 3 is 16:9, so a 4:3 picture would lose a quarter of its width.
FIRST_PI_MODE = Mode(384, 216, 30, WIDEST)
WAIT_SECONDS = 0.5


def camera_frames(
    wanted: Mapping[str, object] | None = None,
    microphone: Microphone | None = None,
    *,
    sensor_mode: str | None = None,
    exposure: Exposure | None = None,
) -> Generator[Frame, None, None]:
    """From the current release's camera, or the `[camera]` table `wanted`. Late frames are dropped.

    They carry sound only if a `microphone` is given. `sensor_mode` replaces the release's, and with ""
    picamera2 chooses.
    """
    camera, mode = Camera(), None
    if (release := releases.at(layout.CURRENT)) and release.is_headset:
        config = release.headset_config()
        camera, mode = config.camera, Mode.chosen(config.camera, load_model(config.model).camera)
    if wanted:
        camera = validate(Camera, dict(wanted), layout.STATE)
    mode = Mode.chosen(camera, mode or (FIRST_PI_MODE if camera.source == PICAMERA else FIRST_MODE))
    if sensor_mode is not None:
        mode = replace(mode, sensor_mode=sensor_mode or None)
    exposure = exposure or Exposure(mouth_seen=True)
    source = choose_source(camera.source, mode, exposure, microphone)
    feed = Feed(source, camera.max_delay_seconds, wait_for_camera=False)
    with closing(feed), suppress(EOFError):
        feed.start()
        while not feed.problem:
            # Like the service, use nothing from a camera that is still adjusting.
            if (capture := feed.take(WAIT_SECONDS)) and exposure.locked:
                yield capture.frame
        raise CameraError(f"{feed.problem}. Check the camera's cable.")
