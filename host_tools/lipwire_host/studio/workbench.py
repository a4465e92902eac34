"""All that the studio holds in memory: the camera, what it is being used for, and the current job."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from lipwire.errors import SettingError
from lipwire_host.enrolment.monitor import DEFAULT_MOUTH, MouthMonitor
from lipwire_host.enrolment.prompting import Prompting
from lipwire_host.enrolment.tryout import Tryout
from lipwire_host.enrolment.utterances import Burst
from lipwire_host.project.folder import Project
from lipwire_host.project.history import Change
from lipwire_host.studio.jobs import Job, Work
from lipwire_host.studio.learning import TRAINING, Learner
from lipwire_host.studio.talk_session import TalkSession
from lipwire_host.studio.viewer import Viewer
from lipwire_host.training.data.locate import Mouth

# A page that has been silent for this long is closed or hidden, and nobody sees its prompt.
ATTENTION_SECONDS = 1.5
TALK_ATTENTION_SECONDS = 10  # a busy computer must not lose a phrase


class Workbench:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.lock = threading.RLock()
        self.activity: Prompting | Tryout | None = None
        self.job: Job | None = None
        self.notices: deque[tuple[str, str, str]] = deque(maxlen=2)  # kind, text, and the change to undo
        self.viewer: Viewer | None = None
        self.learner = Learner(project)
        self._talk: TalkSession | None = None
        self._attended_at = self._talked_at = -float("inf")
        self._camera_free = threading.Lock()

    def look(self, attending: bool) -> Viewer | None:
        """Opens the camera or keeps it open, unless a job has the device.

        A page is `attending` if it shows the present activity.
        """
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

    def talk(self) -> TalkSession:
        """Also notes that the talk screen is still open."""
        with self.lock:
            self._talk = self._talk or TalkSession(self.project, self.lock)
            self._talked_at = time.monotonic()
            return self._talk

    @contextmanager
    def camera_released(self) -> Iterator[None]:
        """Closes the camera, ends the activity, and keeps the camera closed during the block."""
        with self._camera_free:
            viewer, self.viewer, self.activity = self.viewer, None, None
            if viewer:
                viewer.close()
            yield

    def close_camera(self) -> None:
        with self.camera_released():
            pass

    def place(self, mouth: Mouth) -> Change:
        with self.lock:
            change = self.project.place_mouth(mouth)
            self.follow_oval()
            return change

    def follow_oval(self) -> None:
        """Gives the monitor the stored oval, which an undo or an edit of the file may have moved."""
        with self.lock:
            mouth = self.project.settings().placed_mouth or DEFAULT_MOUTH
            if self.viewer and self.viewer.monitor.mouth != mouth:
                self.viewer.monitor.move_to(mouth)

    def train(self, step: str) -> None:
        """A training under way starts again. While Try is open, a provisional model comes first."""

        def work(job: Job) -> str:
            corrected = step == "tryout" or job.restarted
            return self.learner.train(job, with_provisional=corrected and isinstance(self.activity, Tryout))

        with self.lock:
            if not self.restart_training():
                self.start(step, TRAINING, work)

    def restart_training(self) -> bool:
        """Call this when the examples have changed. Returns whether a training was under way."""
        self.learner.outdate()
        return bool(self.job and self.job.title == TRAINING and self.job.restart())

    def check_idle(self) -> None:
        if self.job and self.job.running:
            raise SettingError(f"{self.job.title} is still under way. Wait for it to finish.")

    def start(self, step: str, title: str, work: Work) -> None:
        with self.lock:
            self.check_idle()
            self.job = Job(step, title, work)

    def _step(self, monitor: MouthMonitor, bursts: list[Burst]) -> None:
        activity = self.activity
        if activity and time.monotonic() - self._attended_at < ATTENTION_SECONDS:
            activity.step(monitor, bursts)
            return  # what is mouthed for a prompt is not spoken
        if activity:
            activity.pause()
        if self._talk and time.monotonic() - self._talked_at < TALK_ATTENTION_SECONDS:
            self._talk.step(monitor, bursts)
