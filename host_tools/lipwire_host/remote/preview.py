"""The device's camera, seen from the host."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain

import numpy as np

from lipwire.agent.wire import Fields
from lipwire.events import Frame
from lipwire.sound import Sound
from lipwire_host.remote.agent import replies


@contextmanager
def preview(
    target: str, camera: dict[str, object] | None = None, microphone: str = ""
) -> Iterator[Iterator[Frame]]:
    """The same frames that the device's recogniser would get, on the camera's clock.

    `camera` stands in for the configured `[camera]` table; a device without a model uses its Pi camera.
    This is refused while an output is on. The service is stopped meanwhile, and starts again by itself
    afterwards, also if the connection is lost. Frames that are not fetched in time are dropped.
    Sound leaves the device only if a `microphone` is named.
    """
    table = {key: value for key, value in (camera or {}).items() if value is not None}
    # A `sensor_mode` of None asks for picamera2's own choice, with which older examples were recorded.
    sensor_mode = table.pop("sensor_mode", "" if "sensor_mode" in (camera or {}) else None)
    request = replies(target, "preview", camera=table, microphone=microphone, sensor_mode=sensor_mode)
    with closing(request) as stream:
        first = next(stream)  # so that a failure shows on entering
        yield (_frame(reply, content) for reply, content in chain([first], stream) if content)


def _frame(reply: Fields, content: bytes) -> Frame:
    luma = np.frombuffer(content, np.uint8, math.prod(reply["shape"])).reshape(reply["shape"])
    samples = np.frombuffer(content[luma.size :], np.int16)
    sound = Sound(samples, reply["sound_seconds"]) if samples.size else None
    return Frame(luma, reply["seconds"], sound=sound, sensor_mode=reply.get("sensor_mode"))
