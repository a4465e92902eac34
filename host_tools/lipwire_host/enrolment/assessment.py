"""The short test that ends an enrolment: each command once, then half a minute of talk."""

import contextlib
import random

from pydantic import BaseModel, ValidationError

from lipwire.errors import LipwireError
from lipwire.model import load_model
from lipwire.names import DECOY, name_key
from lipwire_host.enrolment.monitor import MouthMonitor
from lipwire_host.enrolment.prompting import Prompting
from lipwire_host.enrolment.prompts import Prompt
from lipwire_host.enrolment.tryout import SENTENCE_DECISION_SECONDS, recognizer_for
from lipwire_host.enrolment.utterances import Burst
from lipwire_host.files import write_atomically
from lipwire_host.language.cover import Cover
from lipwire_host.project.folder import Project
from lipwire_host.training.cache import file_fingerprint

RESULT = ".test.json"
TALK_SECONDS = 30
COUNTDOWN_STEP_SECONDS = 10  # a screen reader speaks each change


class Answer(BaseModel):
    asked: str
    fired: list[str]

    @property
    def right(self) -> bool:
        return [*map(name_key, self.fired)] == [name_key(self.asked)]


class AssessmentResult(BaseModel):
    """`model` is the fingerprint of its file. `talk` is what the talk fired, unless it was skipped."""

    model: str
    answers: list[Answer]
    skipped: int
    talk: list[str] | None

    @property
    def failures(self) -> list[Answer]:
        return [answer for answer in self.answers if not answer.right]

    @property
    def passed(self) -> bool:
        return not self.failures and not self.skipped and self.talk == []

    @property
    def headline(self) -> str:
        if self.talk or any(answer.fired for answer in self.failures):
            return "It fired when it should not have"
        if self.failures:
            return "It missed some, but fired nothing wrong"
        return "It passed the test" if self.passed else "The test is incomplete"

    def sentences(self) -> list[str]:
        lines = [f"It recognised {len(self.answers) - len(self.failures)} of {len(self.answers)}."]
        lines += [f'"{answer.asked}" fired {_listed(answer.fired)}.' for answer in self.failures]
        if self.skipped:
            lines.append(f"You skipped {self.skipped}.")
        if self.talk is None:
            return [*lines, "You skipped the talk, so it is not known whether talk fires a command."]
        return [*lines, f"Half a minute of talk fired {_listed(self.talk)}."]


def last_result(project: Project) -> AssessmentResult | None:
    """None unless it is of the present model."""
    with contextlib.suppress(OSError, ValidationError, LipwireError):
        result = AssessmentResult.model_validate_json((project.folder / RESULT).read_bytes())
        if result.model == file_fingerprint(project.model_path):
            return result
    return None


class Assessment(Prompting):
    """Recognises the camera's frames as the device would, with no gate. It stores only the result."""

    closing_text = "The test is over"

    def __init__(self, project: Project) -> None:
        self._fingerprint, model = file_fingerprint(project.model_path), load_model(project.model_path)
        texts = list(dict.fromkeys(Cover(model.grammar).sentences(1) if model.grammar else model.commands))
        prompts = [Prompt(text, text) for text in random.sample(texts, len(texts))]
        super().__init__(project, [*prompts, Prompt(DECOY, "Talk about your day")])
        self._recognizer, self._commands = recognizer_for(project, model), len(texts)
        self._fired: list[str] = []  # since the last prompt appeared, so a late command still counts for it
        self._answers: list[list[str]] = []
        self._talk: list[str] = []
        self._talked_seconds = self._decided_by = 0.0
        self._decision_seconds = SENTENCE_DECISION_SECONDS if model.grammar else 0

    def step(self, monitor: MouthMonitor, bursts: list[Burst]) -> None:
        if self._prompts:
            self._fired.extend(command.command for command in self._recognizer.push(monitor.frames[-1]))
            super().step(monitor, bursts)
            self._save_if_over()

    def pause(self) -> None:
        super().pause()
        self._fired, self._decided_by = [], 0.0

    def skip(self) -> None:
        super().skip()
        self._save_if_over()

    def _ask(self, seconds: float) -> None:
        if seconds < self._decided_by and not self._fired:
            return  # or a sentence that fires late would count for the next prompt
        super()._ask(seconds)
        self._fired = self._talk if self._prompts[0].label == DECOY else []

    def _take_answer(self, monitor: MouthMonitor, burst: Burst) -> None:
        self._answers.append(self._fired)
        self._decided_by = burst.end + self._decision_seconds
        self._advance("")

    def _follow_talk(self, monitor: MouthMonitor, bursts: list[Burst], asked: float) -> None:
        """Only the time for which the lips move is counted."""
        if monitor.lips.began is not None and len(monitor.frames) > 1:
            self._talked_seconds += monitor.seconds - monitor.frames[-2].seconds
        left = TALK_SECONDS - self._talked_seconds // COUNTDOWN_STEP_SECONDS * COUNTDOWN_STEP_SECONDS
        self._remark, self._again = f"About {left:.0f} seconds of talk to go.", False
        if self._talked_seconds >= TALK_SECONDS:
            self._answers.append(self._talk)
            self._advance("")

    def _drop_last_answer(self) -> None:
        if self._answers.pop() is self._talk:
            self._talk, self._talked_seconds = [], 0.0

    def _save_if_over(self) -> None:
        if self._prompts:
            return
        pairs = zip(self._answered, self._answers, strict=True)
        answers = [
            Answer(asked=prompt.label, fired=fired) for prompt, fired in pairs if prompt.label != DECOY
        ]
        result = AssessmentResult(
            model=self._fingerprint,
            answers=answers,
            skipped=self._commands - len(answers),
            talk=self._talk if self._talk or self._talked_seconds >= TALK_SECONDS else None,
        )
        write_atomically(self._project.folder / RESULT, result.model_dump_json().encode())


def _listed(commands: list[str]) -> str:
    return ", then ".join(f'"{command}"' for command in commands) or "nothing"
