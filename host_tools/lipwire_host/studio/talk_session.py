"""What the talk screen holds in memory: the conversation, its model, and whether there is more to learn."""

import threading
from collections import deque
from contextlib import suppress

from lipwire.errors import LipwireError, RecordingError
from lipwire.model import load_model
from lipwire_host.enrolment.monitor import MouthMonitor
from lipwire_host.enrolment.utterances import Burst
from lipwire_host.project.folder import Project
from lipwire_host.project.report import last_report, waiting_report
from lipwire_host.recordings.footage import TALK_TAG, captured_at
from lipwire_host.recordings.labels import Label
from lipwire_host.studio.jobs import Job
from lipwire_host.talk import kept
from lipwire_host.talk.conversation import Conversation, Reader, sees_mouth, with_pause
from lipwire_host.talk.trust import trusted_phrases
from lipwire_host.training.cache import video_digest

UNDOABLE_EXAMPLES = 50
HELD_BACK = "The newest model read you worse, so the one before stays. It tries again with the next example."
IMPORTED = "This model was trained on other recordings, so it stays. To replace it, train in the studio."


class TalkSession:
    """`conversation` is used under `lock`. `utterances_changed` is a condition on that lock.

    `revision` counts the changes to the phrases, the examples and the model.
    """

    def __init__(self, project: Project, lock: threading.RLock) -> None:
        self._project, self.utterances_changed = project, threading.Condition(lock)
        self.conversation = Conversation()
        self.reader: Reader | None = None
        self.revision = 0
        self.needs_update = True
        self._kept: deque[tuple[str, str]] = deque(maxlen=UNDOABLE_EXAMPLES)

    @property
    def mark(self) -> str:
        """Differs whenever the page has something new to show of the utterances."""
        return "".join(one.id[:4] + "." * bool(one.frames) for one in self.conversation.utterances)

    def step(self, monitor: MouthMonitor, bursts: list[Burst]) -> None:
        before = self.mark
        self.conversation.step(monitor, with_pause(monitor, bursts) if sees_mouth(monitor) else [])
        if self.mark != before:
            self.utterances_changed.notify_all()

    def answer(self, utterance_id: str, text: str) -> bool:
        """The user has said what an utterance was. Returns whether it is kept as an example."""
        with self.utterances_changed:
            if utterance := self.conversation.find(utterance_id):
                utterance.answered, frames = True, self.conversation.cut(utterance)
        if self._project.settings().learning_paused:
            return False
        if not utterance:
            raise RecordingError("That was too long ago to keep as an example.")
        self.take_back(utterance_id)
        recording = kept.keep_example(self._project, frames, Label(utterance.start, utterance.end, text))
        self._kept.append((utterance_id, self._project.examples.name_of(recording)))
        self.changed()
        return True

    def take_back(self, utterance_id: str) -> bool:
        """Erases its example, and returns whether there was one."""
        names = [name for one, name in self._kept if one == utterance_id]
        for name in names:
            self._kept.remove((utterance_id, name))
            with suppress(RecordingError):  # it is erased already
                kept.erase_example(self._project, name)
        return bool(names)

    def changed(self) -> None:
        self.needs_update, self.revision = True, self.revision + 1

    def example_erased(self) -> None:
        """The model goes with the last example, unless it was trained elsewhere."""
        if not kept.has_examples(self._project) and not _has_imported_model(self._project):
            self.erase_model()
        self.changed()

    def erase_model(self) -> None:
        """And the utterances in memory. Call this once no example is left."""
        with self.utterances_changed:
            self.conversation.utterances = []
            self._use(None)
        kept.erase_model(self._project)

    def update_model(self, job: Job) -> str:
        """Trains it if it is out of date, and loads it. The old model stays in use meanwhile."""
        project = self._project
        with suppress(LipwireError):  # a damaged one is replaced below, if there are examples
            self._load()
        if kept.has_examples(project):
            if _has_imported_model(project):
                return IMPORTED
            kept.learn(project, job.progress)
            if not kept.has_examples(project):  # they were erased as the training ended
                self.erase_model()
        self._load()
        return HELD_BACK if waiting_report(project) else "The model has learnt all your examples."

    def _load(self) -> None:
        project = self._project
        if project.model_path.exists():
            model, known = load_model(project.model_path), self.reader
            if not known or known.model.manifest != model.manifest:
                trusted = trusted_phrases(model, last_report(project))
                self._use(Reader(model, trusted, project.wiring.config().recognition))

    def _use(self, reader: Reader | None) -> None:
        with self.utterances_changed:
            self.reader, self.revision = reader, self.revision + 1
            self.conversation.use(reader)


def _has_imported_model(project: Project) -> bool:
    """One that was copied in without its recordings. The project could not train it again."""
    videos = [one.video for one in project.examples.recordings()]
    if last_report(project) or not all(captured_at(video, [TALK_TAG]) for video in videos):
        return False
    with suppress(LipwireError):
        training = load_model(project.model_path).manifest.training
        return not training or set(training.videos).isdisjoint(map(video_digest, videos))
    return False
