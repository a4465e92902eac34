"""On PYTHONPATH, this is a Pi camera that shows the video $CAMERA_VIDEO in a loop, at its own size."""

import os
import time
from pathlib import Path

from camera_module import CameraModule

from lipwire.video import read_video

VIDEO = Path(os.environ["CAMERA_VIDEO"])
PERIOD_SECONDS = 1 / 30


class Picamera2(CameraModule):
    def __init__(self):
        if not VIDEO.exists():
            raise IndexError("list index out of range")  # as picamera2 says that no camera is connected
        super().__init__(phase_detection=True)
        self._frames = self._loop()

    def configure(self, config):
        super().configure(config)
        self.camera_config["main"]["size"] = next(read_video(VIDEO)).luma.shape[::-1]

    def expose(self):
        luma, seconds = next(self._frames)
        time.sleep(max(0, seconds - time.monotonic()))
        return luma, seconds

    def _loop(self):
        began = time.monotonic()
        while True:
            for frame in read_video(VIDEO):
                yield frame.luma, began + frame.seconds
            began += frame.seconds + PERIOD_SECONDS
