"""Live recognition that drives nothing, and keeps each attempt so that it can become an example."""

import itertools
from collections import deque
from dataclasses import dataclass, field

from lipwire.errors import RecordingError
from lipwire.events import Command, Frame, Reason
from lipwire.model import load_model
from lipwire.names import DECOY
from lipwire.service.bindings import spelt
from lipwire.service.controller import Recognizer
from lipwire.service.plan import make_recognizer
from lipwire_host.enrolment.prompter import longest_seconds
from lipwire_host.enrolment.utterances import Burst
from lipwire_host.enrolment.watch import TAIL_SECONDS, Watch
from lipwire_host.project.folder import Project
from lipwire_host.recordings.labels import Label

KEPT_ATTEMPTS = 5
NO_LIKENESS, CLEAR = 0.05, 0.8  # of confidence, which is a margin over the threshold and no probability
VERDICT_SECONDS = 1.0  # the recogniser has had its say this long after the lips stop


@dataclass
class Attempt:
    """`frames` come once the lips rest, and only if the movement was one utterance in a good picture."""

    number: int
    start: float
    end: float
    fired: bool
    headline: str
    detail: str
    frames: list[Frame] = field(default_factory=list)
    taught: str = ""


class Tryout:
    """Recognises as the device would, with the configured sensitivities but no gate."""

    def __init__(self, project: Project) -> None:
        self._project, self._longest_seconds = project, longest_seconds(project)
        self.attempts: deque[Attempt] = deque(maxlen=KEPT_ATTEMPTS)
        self._numbers = itertools.count(1)
        self._bursts: deque[Burst] = deque()
        self.recognizer = recognizer_for(project)

    def step(self, watch: Watch, bursts: list[Burst]) -> None:
        for command in self.recognizer.push(watch.frames[-1]):
            self._note(command, True, command.command, f"Recognised{_how(command)}")
        for rejection in self.recognizer.rejections:
            self._note(
                rejection.nearest, False, "Nothing fired", self._why(rejection.reason, rejection.nearest)
            )
        self._bursts += [burst for burst in bursts if burst.clear]
        if self._bursts and watch.seconds - self._bursts[0].end > VERDICT_SECONDS:
            self._close(watch, self._bursts.popleft())

    def pause(self) -> None:
        self._bursts.clear()

    def teach(self, number: int, text: str) -> None:
        """Save an attempt as an example of the command `text`, or as a decoy."""
        name = text if text == DECOY else self._project.known_utterance(text)
        attempt = next((attempt for attempt in self.attempts if attempt.number == number), None)
        if attempt is None or not attempt.frames:
            raise RecordingError("That attempt is no longer kept. Mouth it again.")
        self._project.add_example(attempt.frames, Label(attempt.start, attempt.end, name))
        attempt.frames = []
        attempt.taught = "Saved as no command." if name == DECOY else f'Saved as "{name}".'

    def _why(self, reason: Reason, nearest: Command) -> str:
        if reason is Reason.BAD_PICTURE:
            return "The picture was bad, or still settling, during the word."
        if reason is Reason.DECOY:
            return "It looked like ordinary talking or chewing."
        if nearest.confidence < NO_LIKENESS:
            return f'It looked like none of the commands. The nearest was "{nearest.command}".'
        return f'It came nearest to "{nearest.command}", but not near enough.'

    def _note(self, span: Command | Burst, fired: bool, headline: str, detail: str) -> Attempt:
        self.attempts.append(Attempt(next(self._numbers), span.start, span.end, fired, headline, detail))
        return self.attempts[-1]

    def _close(self, watch: Watch, burst: Burst) -> None:
        inside = [one for one in self.attempts if one.start < burst.end and one.end > burst.start]
        inside = inside or [self._note(burst, False, "Nothing fired", "It looked like none of the commands.")]
        frames = watch.around(burst.start, burst.end)
        fired = [attempt for attempt in inside if attempt.fired]
        brief = burst.end - burst.start <= self._longest_seconds
        if brief and len(fired) <= 1 and watch.flawed < burst.start - TAIL_SECONDS:
            attempt = (fired or inside)[-1]
            attempt.start, attempt.end, attempt.frames = burst.start, burst.end, frames


def _how(command: Command) -> str:
    margin = "clearly" if command.confidence >= CLEAR else "narrowly"
    return f" {margin}: {spelt(command.slots)}." if command.slots else f" {margin}."


def recognizer_for(project: Project) -> Recognizer:
    model, config = load_model(project.model_path), project.wiring.config()
    # The configuration may name a command that the model has yet to learn.
    rules = {
        name: rule
        for name, rule in config.commands.items()
        if (model.grammar if rule.slots else model.words_of(name))
    }
    return make_recognizer(config.model_copy(update={"commands": rules}), model)
