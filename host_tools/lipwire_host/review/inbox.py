"""A project's copy of its headset's clips, and the wearer's answers, each of which can be undone."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lipwire.errors import RecordingError, SettingError, VideoError
from lipwire.frontend.view import has_shape
from lipwire.journal.clip import CLIP_ID, Clip, Header, header_of, unpack
from lipwire.names import DECOY, name_key
from lipwire_host.files import write_atomically
from lipwire_host.progress import Progress, quietly
from lipwire_host.project.folder import Project
from lipwire_host.project.history import Change, changing
from lipwire_host.remote import records
from lipwire_host.review.clues import Clue, Question, most_useful_first, question_about
from lipwire_host.review.takes import as_take
from lipwire_host.training.data.selection import CLIPS_FOR_EACH_COMMAND

# Hidden, so that `lipwire train` on the whole project passes it by.
FOLDER = ".clips"
CLIP, QUESTION, ANSWER = ".clip", ".json", ".answer"


class Fetched(NamedTuple):
    """`unusable` clips are damaged, or from a camera of another shape. `change` added the confirmed ones."""

    new: int
    unusable: int
    change: Change | None


class Inbox:
    def __init__(self, project: Project) -> None:
        self._project, self._folder = project, project.folder / FOLDER

    def fetch(self, target: str, progress: Progress = quietly) -> Fetched:
        """Afterwards it holds the clips that the device holds, and no others."""
        with changing(self._folder):
            self._folder.mkdir(exist_ok=True)
        camera = self._project.headset_camera() or self._project.camera()
        known = {path.stem for path in self._folder.glob(f"*{CLIP}")}
        questions = {question.header.id: question for question in self._stored()}
        present, new, unusable = set(), [], 0
        for done, (clip_id, content, entries) in enumerate(records.clips(target, known & questions.keys())):
            progress(f"Clip {done + 1}", 0, 0)
            try:
                header = header_of(content) if content else questions[clip_id].header
            except (VideoError, KeyError):
                unusable += 1
                continue
            if camera and not has_shape(camera, header.frame[::-1]):
                unusable += 1
                continue
            present.add(header.id)
            question = question_about(header, entries)
            if content:
                write_atomically(self._path(header.id, CLIP), content, durable=False)
                new.append(question)
            if content or (entries and question != questions[clip_id]):
                stored = {"header": header.model_dump(), "clue": question.clue.name, "guess": question.guess}
                write_atomically(self._path(header.id, QUESTION), json.dumps(stored).encode(), durable=False)
        self._keep_only(present)
        progress("Adding what you confirmed on the headset", 0, 0)
        return Fetched(len(new), unusable, self._add_confirmed(new))

    def erase(self) -> None:
        """The examples that were made of them stay."""
        self._keep_only(set())

    def questions(self) -> list[Question]:
        """Those without an answer, most useful first."""
        stored, answers = self._stored(), self._answers()
        given = [answers[one.header.id] for one in stored if one.header.id in answers]
        return most_useful_first((one for one in stored if one.header.id not in answers), given)

    def clip(self, clip_id: str) -> Clip:
        try:
            return unpack(self._path(clip_id, CLIP).read_bytes())
        except OSError:
            raise RecordingError("That clip is not here any more. Fetch the clips again.") from None

    def answer(self, clip_id: str, text: str) -> Change:
        """`text` is a command, a sentence of the grammar, or DECOY."""
        is_decoy = name_key(text) == DECOY
        text = DECOY if is_decoy else self._project.known_utterance(text)
        what = "something to ignore" if is_decoy else f'an example of "{text}"'
        return self._add({clip_id: text}, f"Added a clip as {what}.")

    def skip(self, clip_id: str) -> Change:
        with self._project.history.operation("Skipped a clip.") as change:
            self._note(change, {clip_id: ""})
        return change

    def _add_confirmed(self, questions: list[Question]) -> Change | None:
        """Of each command, only as many as training would use."""
        newest: dict[str, list[str]] = {}
        answered = self._answers()
        for question in reversed(questions):
            if question.clue is Clue.CONFIRMED and question.header.id not in answered:
                with suppress(SettingError):  # it has been renamed or removed, so the wearer is asked
                    newest.setdefault(self._project.known_utterance(question.guess), []).append(
                        question.header.id
                    )
        texts = {one: text for text, ids in newest.items() for one in ids[:CLIPS_FOR_EACH_COMMAND]}
        clips = f"{len(texts)} clip{'s' * (len(texts) != 1)}"
        return self._add(texts, f"Added {clips} that you had confirmed on the headset.") if texts else None

    def _add(self, texts: Mapping[str, str], summary: str) -> Change:
        takes = (as_take(self.clip(clip_id), text) for clip_id, text in texts.items())
        return self._project.add_takes(takes, summary, also=lambda change: self._note(change, texts)).change

    def _note(self, change: Change, texts: Mapping[str, str]) -> None:
        for clip_id, text in texts.items():
            if change.read(path := self._path(clip_id, ANSWER)) is not None:
                raise RecordingError("That clip has its answer already. Undo that to give another.")
            change.write(path, text)

    def _stored(self) -> list[Question]:
        found = []
        for path in self._folder.glob(f"*{QUESTION}"):
            with suppress(OSError, ValueError, LookupError, TypeError):  # the next fetch writes it again
                stored = json.loads(path.read_bytes())
                found.append(Question(Header(**stored["header"]), Clue[stored["clue"]], stored["guess"]))
        return found

    def _answers(self) -> dict[str, str]:
        with changing(self._folder):
            return {path.stem: path.read_text("utf-8", "replace") for path in self._folder.glob(f"*{ANSWER}")}

    def _keep_only(self, ids: set[str]) -> None:
        """Answers stay, so that a clip which is fetched again does not become a second example."""
        with changing(self._folder):
            for path in self._folder.glob("*"):
                if path.suffix in (CLIP, QUESTION) and path.stem not in ids:
                    path.unlink()

    def _path(self, clip_id: str, suffix: str) -> Path:
        if not re.fullmatch(CLIP_ID, clip_id):
            raise RecordingError("There is no such clip. Choose one from the page.")
        return self._folder / f"{clip_id}{suffix}"
