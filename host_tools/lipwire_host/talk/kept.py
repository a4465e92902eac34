"""The examples that the talk screen keeps, learns from, and erases."""

from collections.abc import Sequence
from itertools import pairwise

from lipwire.errors import RecordingError, UnseenWordsError
from lipwire.events import GAP_SECONDS, Frame
from lipwire.names import DECOY
from lipwire_host.progress import Progress
from lipwire_host.project.examples import delete_example
from lipwire_host.project.folder import Project
from lipwire_host.project.history import changing
from lipwire_host.project.phrases import add_command
from lipwire_host.project.report import train_project
from lipwire_host.project.succession import CANDIDATE, CANDIDATE_REPORT, REPORT
from lipwire_host.recordings.find import Recording
from lipwire_host.recordings.labels import Label
from lipwire_host.training.cache import Cache, default_folder


def keep_example(project: Project, frames: Sequence[Frame], label: Label) -> Recording:
    """A text that is no phrase yet becomes one."""
    if not frames or any(after.seconds - before.seconds > GAP_SECONDS for before, after in pairwise(frames)):
        raise RecordingError("The picture stalled, so that one was not kept as an example.")
    if label.text != DECOY:
        if not project.grammar() and not project.spelling(label.text):
            add_command(project, label.text)
        label = label._replace(text=project.known_utterance(label.text))
    return project.add_takes([project.take_of(frames, label)], "Kept an example in Talk.").recordings[0]


def has_examples(project: Project) -> bool:
    return bool(project.sentences())


def learn(project: Project, progress: Progress) -> None:
    """An example that shows no movement goes to the trash, or one slip would end all learning."""
    while True:
        try:
            # The newest model is always used. If it is worse, it earns less trust, and so asks more often.
            train_project(project, progress, keep_better=False)
            return
        except UnseenWordsError as error:
            named = [one for one in project.examples.recordings() if str(one.video) in str(error)]
            if not named:
                raise
            delete_example(project, project.examples.name_of(named[0]))


def erase_example(project: Project, name: str) -> None:
    """For good, and not to the trash."""
    with project.history.locked():
        project.examples.erase([project.examples.find(name)])


def erase_examples(project: Project) -> None:
    with project.history.locked():
        for shelf in (project.examples, project.trash, project.under_review):
            shelf.erase(shelf.recordings())


def erase_model(project: Project) -> None:
    """With the feature cache, which does not know what project an entry came from."""
    with changing(project.folder):
        for name in (project.model_path.name, REPORT, CANDIDATE, CANDIDATE_REPORT):
            (project.folder / name).unlink(missing_ok=True)
    Cache(default_folder()).prune(max_bytes=0)
