"""The examples that the talk screen keeps, learns from, and erases."""

from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise

from lipwire.errors import RecordingError, UnseenWordsError
from lipwire.events import GAP_SECONDS, Frame
from lipwire.model import load_model
from lipwire.names import DECOY
from lipwire_host.comparison import WorseModelError
from lipwire_host.progress import Progress
from lipwire_host.project.candidate import CANDIDATE, CANDIDATE_REPORT, REPORT, adopt_candidate
from lipwire_host.project.examples import delete_example
from lipwire_host.project.folder import Project
from lipwire_host.project.freshness import is_trained
from lipwire_host.project.history import changing
from lipwire_host.project.phrases import add_command
from lipwire_host.project.report import train_project, waiting_report
from lipwire_host.recordings.find import Recording
from lipwire_host.recordings.footage import TALK_TAG
from lipwire_host.recordings.labels import Label
from lipwire_host.training.cache import video_digest


def keep_example(project: Project, frames: Sequence[Frame], label: Label) -> Recording:
    """A text that is no phrase yet becomes one."""
    if not frames or any(after.seconds - before.seconds > GAP_SECONDS for before, after in pairwise(frames)):
        raise RecordingError("The picture stalled, so that one was not kept as an example.")
    if label.text != DECOY:
        if not project.grammar() and not project.spelling(label.text):
            add_command(project, label.text)
        label = label._replace(text=project.known_utterance(label.text))
    take = project.take_of(frames, label, TALK_TAG + datetime.now().astimezone().isoformat())
    return project.add_takes([take], "Kept an example in Talk.").recordings[0]


def has_examples(project: Project) -> bool:
    return bool(project.sentences())


def learn(project: Project, progress: Progress) -> None:
    """An example that shows no movement goes to the trash, or one slip would end all learning.

    A better model stays, unless it has learnt an example that the user has since taken back.
    """
    while not (is_trained(project) or waiting_report(project)):
        try:
            train_project(project, progress)
            return
        except WorseModelError:
            if _has_learnt_erased(project):
                adopt_candidate(project)
            return
        except UnseenWordsError as error:
            named = [one for one in project.examples.recordings() if str(one.video) in str(error)]
            if not named:
                raise
            delete_example(project, project.examples.name_of(named[0]))


def _has_learnt_erased(project: Project) -> bool:
    training = load_model(project.model_path).manifest.training
    present = {video_digest(one.video) for one in project.examples.recordings()}
    return bool(training and set(training.videos) - present)


def erase_example(project: Project, name: str) -> None:
    """For good, and not to the trash."""
    with project.history.locked():
        project.examples.erase([project.examples.find(name)])


def erase_examples(project: Project) -> None:
    with project.history.locked():
        for shelf in (project.examples, project.trash, project.under_review):
            shelf.erase(shelf.recordings())


def erase_model(project: Project) -> None:
    """With its features in the cache."""
    with changing(project.folder):
        project.cache().erase()
        for name in (project.model_path.name, REPORT, CANDIDATE, CANDIDATE_REPORT):
            (project.folder / name).unlink(missing_ok=True)
