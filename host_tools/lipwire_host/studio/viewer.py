"""Runs the camera while a page is looking, and no longer."""

import threading
import time
from collections.abc import Callable
from contextlib import closing

from lipwire.errors import LipwireError, RestartError
from lipwire.events import GAP_SECONDS, Frame
from lipwire_host.enrolment.browser_camera import BrowserCamera
from lipwire_host.enrolment.cameras import LiveCamera, source_for
from lipwire_host.enrolment.monitor import MouthMonitor
from lipwire_host.enrolment.utterances import Burst
from lipwire_host.project.folder import Project
from lipwire_host.project.settings import BROWSER

IDLE_SECONDS = 30


class Viewer:
    """`monitor` is read and changed under `lock`, which `listener` is called with.

    `problem` is the message of the error that ended the thread, if one did.
    """

    def __init__(
        self, project: Project, lock: threading.RLock, listener: Callable[[MouthMonitor, list[Burst]], None]
    ) -> None:
        settings = project.settings()
        self.monitor = MouthMonitor(project.headset_camera(), settings.placed_mouth)
        self.problem = ""
        self.wanted_at, self._shown_at = time.monotonic(), -float("inf")
        self.camera = BrowserCamera() if settings.camera == BROWSER else LiveCamera(source_for(project))
        self._lock, self._listener = lock, listener
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="viewer", daemon=True)
        self._thread.start()

    @property
    def ended(self) -> bool:
        return not self._thread.is_alive()

    @property
    def live(self) -> bool:
        return not self.problem and time.monotonic() - self._shown_at < 4 * GAP_SECONDS

    def close(self) -> None:
        """Call this without the lock."""
        self._closing.set()
        self._thread.join()

    def _run(self) -> None:
        try:
            with closing(self.camera):
                for frame in self.camera.frames():
                    if self._closing.is_set() or time.monotonic() - self.wanted_at > IDLE_SECONDS:
                        return
                    if frame:
                        self._take(frame)
        except (LipwireError, RestartError) as error:
            self.problem = str(error)

    def _take(self, frame: Frame) -> None:
        with self._lock:
            self._listener(self.monitor, self.monitor.push(frame))
            self._shown_at = time.monotonic()
