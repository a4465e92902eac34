"""All that the studio holds in memory: the camera, what it is being used for, and the job in hand."""

import threading
import time
from collections.abc import Callable

from lipwire.errors import SettingError
from lipwire_host.enrolment.prompter import Prompter
from lipwire_host.enrolment.tryout import Tryout
from lipwire_host.enrolment.utterances import Burst
from lipwire_host.enrolment.watch import Watch
from lipwire_host.project.folder import Project
from lipwire_host.studio.jobs import Job, Work
from lipwire_host.studio.viewer import Viewer
from lipwire_host.training.data.locate import Mouth

# A page that has been silent for this long is closed or hidden, and nobody sees its prompt.
ATTENTION_SECONDS = 1.5


class Workbench:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.lock = threading.RLock()
        self.activity: Prompter | Tryout | None = None
        self.job: Job | None = None
        self.viewer: Viewer | None = None
        self._attended_at = -float("inf")
        self._camera_free = threading.Lock()

    def look(self, attending: bool) -> Viewer | None:
        """A page wants the picture. There is none while a job has the device."""
        if attending:
            self._attended_at = time.monotonic()
        if not self._camera_free.acquire(blocking=False):
            return self.viewer
        try:
            if self.viewer is None or (self.viewer.ended and not self.viewer.problem):
                if activity := self.activity:
                    activity.pause()  # its times are on the old clock
                self.viewer = Viewer(self.project, self.lock, self._step)
            self.viewer.wanted_at = time.monotonic()
            return self.viewer
        finally:
            self._camera_free.release()

    def without_camera(self, work: Callable[[], object] = lambda: None) -> None:
        """Let go of the camera, do `work`, and leave the next look to open it afresh."""
        with self._camera_free:
            viewer, self.viewer, self.activity = self.viewer, None, None
            if viewer:
                viewer.close()
            work()

    def place(self, mouth: Mouth) -> None:
        with self.lock:
            self.project.place_mouth(mouth)
            if self.viewer:
                self.viewer.watch.move_to(mouth)

    def check_idle(self) -> None:
        if self.job and self.job.running:
            raise SettingError(f"{self.job.title} is still under way. Wait for it to finish.")

    def start(self, step: str, title: str, work: Work) -> None:
        with self.lock:
            self.check_idle()
            self.job = Job(step, title, work)

    def _step(self, watch: Watch, bursts: list[Burst]) -> None:
        if activity := self.activity:
            if time.monotonic() - self._attended_at < ATTENTION_SECONDS:
                activity.step(watch, bursts)
            else:
                activity.pause()
