"""Training in the background, and the model that Try uses meanwhile."""

import contextlib
import threading
import time
from pathlib import Path
from typing import NamedTuple

from lipwire.model import Model, load_model
from lipwire_host.enrolment.tryout import Tryout, recognizer_for
from lipwire_host.project.folder import Project
from lipwire_host.project.freshness import Freshness, freshness
from lipwire_host.project.grades import Grade
from lipwire_host.project.report import provisional_model, train_project
from lipwire_host.studio.jobs import Job

TRAINING = "Training"


class ModelStatus(NamedTuple):
    """`kind` is "current", "busy" or "stale"."""

    kind: str
    text: str


class Learner:
    """A provisional model holds a correction until the full training has saved its own. It is never saved."""

    def __init__(self, project: Project) -> None:
        self._project, self._following = project, threading.Lock()
        self._provisional: Model | None = None
        self._provisional_is_latest = False
        self._in_use: object = None
        self._provisional_in_use: Model | None = None
        self._freshness, self._freshness_key = Freshness.MISSING, object()

    def train(self, job: Job, with_provisional: bool) -> str:
        """The work of a job, which is restarted whenever the examples change."""
        project, self._provisional_is_latest = self._project, False
        if not job.restarted:
            self._provisional = None
        if with_provisional:
            if freshness(project) is Freshness.CURRENT:  # a correction was undone before it was learnt
                self._provisional = None
                return "The model has learnt all your examples."
            self._provisional, self._provisional_is_latest = provisional_model(project, job.progress), True
        report = train_project(project, job.progress)
        self._provisional, results = None, report.results
        if report.readiness:
            return "Trained. The grammar works." if report.readiness.works else "Trained."
        strong = sum(result.grade is Grade.STRONG for result in results)
        return f"Trained. Strong phrases: {strong} of {len(results)}."

    def outdate(self) -> None:
        """The examples have changed."""
        self._provisional_is_latest = False

    def follow(self, tryout: Tryout, job: Job | None) -> ModelStatus:
        """Gives `tryout` the newest model, wherever that was trained, and says which it is."""
        training = job if job and job.title == TRAINING else None
        running = bool(training and training.running)
        with self._following:
            is_latest, provisional = self._provisional_is_latest, self._provisional if running else None
            stamps = _stamp(self._project.model_path), _stamp(self._project.wiring.path)
            if (tryout, stamps) != self._in_use or provisional is not self._provisional_in_use:
                tryout.use(recognizer_for(self._project, provisional or load_model(self._project.model_path)))
                self._in_use, self._provisional_in_use = (tryout, stamps), provisional
            if running and provisional and is_latest:
                return ModelStatus("busy", "Your correction is in use. The full training goes on meanwhile.")
            if running:
                return ModelStatus("busy", "Learning your latest changes. They are not in use yet.")
            # A page asks many times a second, and this reads the model and the labels.
            if (key := (int(time.monotonic()), stamps, job)) != self._freshness_key:
                self._freshness, self._freshness_key = freshness(self._project), key
        if self._freshness is Freshness.STALE:
            cause = f" {training.outcome}" if training and training.failed else ""
            return ModelStatus("stale", f"The model has not learnt your latest changes.{cause}")
        learnt = self._freshness is Freshness.CURRENT
        return ModelStatus("current", "The model has learnt all your examples." if learnt else "")


def _stamp(path: Path) -> tuple[int, int] | None:
    with contextlib.suppress(OSError):
        return (status := path.stat()).st_mtime_ns, status.st_ino
    return None
