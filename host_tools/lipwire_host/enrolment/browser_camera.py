"""The camera of the browser that shows the page. The page sends its frames, each with its time of capture."""

import math
import threading
import time
from collections import deque
from collections.abc import Iterator

import numpy as np

from lipwire.errors import VideoError
from lipwire.events import GAP_SECONDS, Frame
from lipwire.frontend.view import MIN_SIDE

# static/browser_camera.js keeps within these.
MAX_PIXELS, MAX_BATCH_FRAMES = 960 * 540, 15
MAX_BATCH_BYTES = MAX_BATCH_FRAMES * (8 + MAX_PIXELS)
WAITING_FRAMES = 90  # older ones are dropped
WAIT_SECONDS = 0.2
TAKEOVER_SECONDS = 1.0  # of silence from one page, before another is listened to


def frames_in(batch: bytes, width: int, height: int) -> list[Frame]:
    """Each frame is its time in seconds, as a little-endian float64, and then its rows of brightness."""
    if min(width, height) < MIN_SIDE or width * height > MAX_PIXELS or len(batch) % (8 + width * height):
        raise VideoError(f"The page sent no whole {width}x{height} pictures. Load it again.")
    records = np.frombuffer(batch, [("seconds", "<f8"), ("luma", np.uint8, (height, width))])
    if not np.isfinite(records["seconds"]).all():
        raise VideoError("The page sent a picture without its time. Load it again.")
    return [Frame(record["luma"].copy(), float(record["seconds"])) for record in records]


class BrowserCamera:
    """Reads like a `LiveCamera`. Time runs on, with a gap, from one page's clock to the next one's."""

    def __init__(self) -> None:
        self._arrival = threading.Condition()
        self._waiting: deque[Frame] = deque(maxlen=WAITING_FRAMES)
        self._sender, self._heard_at = "", -math.inf
        self._offset, self._seconds = 0.0, -2 * GAP_SECONDS

    def receive(self, sender: str, frames: list[Frame]) -> None:
        """Of two pages that send at once, only the first is used."""
        with self._arrival:
            if frames and sender != self._sender and time.monotonic() - self._heard_at > TAKEOVER_SECONDS:
                self._sender, self._offset = sender, self._seconds + 2 * GAP_SECONDS - frames[0].seconds
            if sender != self._sender:
                return
            self._heard_at = time.monotonic()
            for frame in frames:
                if (seconds := frame.seconds + self._offset) > self._seconds:
                    self._waiting.append(Frame(frame.luma, seconds))
                    self._seconds = seconds
            self._arrival.notify()

    def frames(self) -> Iterator[Frame | None]:
        """None means that no frame came in time. They end if the picture's size changes."""
        shape = None
        while True:
            with self._arrival:
                frame = (
                    self._waiting.popleft() if self._arrival.wait_for(self._has_frame, WAIT_SECONDS) else None
                )
            if frame and (shape := shape or frame.luma.shape) != frame.luma.shape:
                return
            yield frame

    def close(self) -> None:
        with self._arrival:
            self._waiting.clear()

    def _has_frame(self) -> bool:
        return bool(self._waiting)
