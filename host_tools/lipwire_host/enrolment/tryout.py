"""Live recognition that drives nothing, and keeps each attempt so that it can become an example."""

import math
import secrets
from collections import deque
from dataclasses import dataclass, field

from lipwire.decoding.graphs import HESITATION_SECONDS
from lipwire.errors import RecordingError
from lipwire.events import Command, Frame, Picture, Question, Reason, Rejection
from lipwire.model import Model
from lipwire.names import DECOY
from lipwire.service.bindings import spelt
from lipwire.service.controller import Recognizer
from lipwire.service.plan import make_recognizer
from lipwire_host.enrolment.monitor import MouthMonitor
from lipwire_host.enrolment.prompting import SHORTEST_SECONDS, longest_seconds
from lipwire_host.enrolment.utterances import Burst
from lipwire_host.project.folder import Project
from lipwire_host.project.undoing import undo
from lipwire_host.recordings.labels import Label

KEPT_ATTEMPTS = 5
LEAST_RESEMBLANCE, CLEAR_CONFIDENCE = 0.05, 0.8
DECISION_SECONDS = 1.0  # the recogniser has decided this long after the lips stop
SENTENCE_DECISION_SECONDS = HESITATION_SECONDS + 0.6
# If the lips have not rested this long after an attempt, it is cut out of their movement.
RUN_ON_SECONDS = 2.5
RUN_ON_MARGIN_SECONDS = 0.15
PRIMING_SECONDS = 1.0  # of recent frames, on which a new recogniser settles
NO_COMMAND = "It looked like none of the commands."
BAD_PICTURE = "It cannot become an example, since the picture was bad."
ONE_WORD = "It cannot become an example, since it was one word of a sentence."
START_AGAIN = "Mouth the whole sentence again."
LOST = {
    Reason.BAD_PICTURE: "The picture was bad, or still settling, during the word.",
    Reason.DECOY: "It looked like ordinary talking or chewing.",
    Reason.AMONG_WORDS: "A sentence came with other words. Rest your lips before and after it.",
    Reason.UNFINISHED: "A sentence was begun, but not finished. Pause for under a second between its words.",
    Reason.TOO_LONG: "The sentence went on too long.",
    Reason.NO_ANSWER: "The question had no answer.",
}
ANSWER_SECONDS = 8.0  # on a screen, the choices have to be read first
NO_EDGES = (
    "Its start and end are unclear. To save it as a command, mouth it alone, with a rest before and after."
)


@dataclass
class Attempt:
    """`guess` is the command that fired or came nearest. `frames` come once the attempt is over.

    `hindrance` says why it cannot become a command's example. `change` is the id of its correction.
    The times of one `before_pause` may be on another clock, since the camera may have been opened again.
    """

    start: float
    end: float
    fired: bool
    guess: str
    detail: str
    # Unique across tabs and restarts, so that a correction can only store the utterance that it was shown.
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    frames: list[Frame] = field(default_factory=list)
    hindrance: str = ""
    taught: str = ""
    change: str = ""
    before_pause: bool = False

    @property
    def is_open(self) -> bool:
        return not self.frames and not self.hindrance


class Tryout:
    """Recognises as the device would, with the configured sensitivities but no gate."""

    def __init__(self, project: Project) -> None:
        self._project, self._longest_seconds = project, longest_seconds(project)
        self._decision_seconds = SENTENCE_DECISION_SECONDS if project.grammar() else DECISION_SECONDS
        self._asks = project.wiring.config().feedback.ask
        self.attempts: deque[Attempt] = deque(maxlen=KEPT_ATTEMPTS)
        self._bursts: deque[Burst] = deque()
        self._bad_seconds: deque[float] = deque()
        self._recognizer: Recognizer | None = None
        self._next_recognizer: Recognizer | None = None

    @property
    def picture(self) -> Picture:
        return self._recognizer.picture if self._recognizer else Picture.SETTLING

    @property
    def question(self) -> Question | None:
        return self._recognizer.question if self._recognizer else None

    def use(self, recognizer: Recognizer) -> None:
        """It takes over once the lips rest, so that no word is cut in two."""
        self._next_recognizer = recognizer

    def step(self, monitor: MouthMonitor, bursts: list[Burst]) -> None:
        self._bursts += [burst for burst in bursts if burst.clear]
        if self._next_recognizer and (not self._recognizer or self._can_switch(monitor)):
            self._recognizer, self._next_recognizer = self._next_recognizer, None
            for frame in monitor.between(monitor.seconds - PRIMING_SECONDS, monitor.seconds)[:-1]:
                self._recognizer.push(frame)
        if not self._recognizer:
            self._bursts.clear()
            return
        for command in self._recognizer.push(monitor.frames[-1]):
            self.attempts.append(_attempt(command, True, command.command, _how(command)))
        for rejection in self._recognizer.rejections:
            self.attempts.append(_rejected(rejection))
            if rejection.question and self._asks:
                self._recognizer.ask(rejection.question, ANSWER_SECONDS)
        self._note_picture(monitor)
        if burst := self._take_decided_burst(monitor):
            self._close_burst(monitor, burst)
        for attempt in self.attempts:
            if attempt.is_open and monitor.seconds - attempt.end > RUN_ON_SECONDS and not self._bursts:
                self._cut_out(monitor, attempt)

    def pause(self) -> None:
        self._bursts.clear()
        self._bad_seconds.clear()
        if self._recognizer:
            self._recognizer.ask(None)
        for attempt in self.attempts:
            attempt.before_pause = True
            if attempt.is_open:
                attempt.hindrance = "It cannot become an example, since the page was hidden."

    def teach(self, attempt_id: str, text: str) -> None:
        """Save an attempt as an example of the command `text`, or as a decoy."""
        name = text if text == DECOY else self._project.known_utterance(text)
        attempt = self._find(attempt_id)
        if attempt.change:
            raise RecordingError(f"That attempt is corrected already. {attempt.taught} Undo that first.")
        if not attempt.frames or (attempt.hindrance and name != DECOY):
            raise RecordingError(attempt.hindrance or "That attempt is not over yet. Rest your lips.")
        take = self._project.take_of(attempt.frames, Label(attempt.start, attempt.end, name))
        taught = "Saved as no command." if name == DECOY else f'Saved as "{name}".'
        attempt.change = self._project.add_takes([take], f"Corrected an attempt. {taught}").change.id
        attempt.taught = taught

    def take_back(self, attempt_id: str) -> None:
        attempt = self._find(attempt_id)
        if attempt.change:
            undo(self._project, attempt.change)
        attempt.change = attempt.taught = ""

    def _find(self, attempt_id: str) -> Attempt:
        for attempt in self.attempts:
            if attempt.id == attempt_id:
                return attempt
        raise RecordingError("That attempt is no longer kept. Mouth it again, or look under Enrol.")

    def _can_switch(self, monitor: MouthMonitor) -> bool:
        resting = monitor.lips.began is None and not self._bursts and not self.question
        # If the lips never rest, the moment after a command is the next best time.
        recent = self._overlapping(monitor.seconds - DECISION_SECONDS / 2, math.inf)
        return resting or bool(recent and recent[-1].fired)

    def _overlapping(self, start: float, end: float) -> list[Attempt]:
        return [one for one in self.attempts if one.start < end and one.end > start and not one.before_pause]

    def _note_picture(self, monitor: MouthMonitor) -> None:
        if self.picture is not Picture.OK:
            self._bad_seconds.append(monitor.seconds)
        while self._bad_seconds and self._bad_seconds[0] < monitor.frames[0].seconds:
            self._bad_seconds.popleft()

    def _take_decided_burst(self, monitor: MouthMonitor) -> Burst | None:
        """A sentence with pauses is several bursts, which are taken as one."""
        if not self._bursts or monitor.seconds - (first := self._bursts[0]).end <= DECISION_SECONDS:
            return None
        is_sentence = self._decision_seconds > DECISION_SECONDS
        ends = [one.end for one in self._overlapping(first.start, first.end)]
        if is_sentence and not ends:
            may_come = monitor.seconds - monitor.lips.moved < self._decision_seconds
            if may_come and monitor.seconds - first.end < self._longest_seconds:
                return None
        last = self._bursts.popleft()
        while is_sentence and self._bursts and self._bursts[0].start < max(ends, default=-math.inf):
            last = self._bursts.popleft()
        return first._replace(end=last.end)

    def _close_burst(self, monitor: MouthMonitor, burst: Burst) -> None:
        """A movement with a rest on both sides and at most one command gives the most exact example."""
        inside = self._overlapping(burst.start, burst.end)
        if not inside:
            inside = [Attempt(burst.start, burst.end, False, "", NO_COMMAND)]
            self.attempts += inside
        guesses = [attempt for attempt in inside if attempt.fired or attempt.guess]
        if len(guesses) <= 1 and inside[-1].is_open and burst.end - burst.start <= self._longest_seconds:
            attempt = (guesses or inside)[-1]
            attempt.start, attempt.end = burst.start, burst.end
            self._keep(attempt, monitor.around(burst.start, burst.end))

    def _cut_out(self, monitor: MouthMonitor, attempt: Attempt) -> None:
        """By the recogniser's own times, which are right only for a word that resembled a command."""
        self._keep(
            attempt,
            monitor.between(attempt.start - RUN_ON_MARGIN_SECONDS, attempt.end + RUN_ON_MARGIN_SECONDS),
        )
        if not attempt.guess or attempt.end - attempt.start < SHORTEST_SECONDS:
            attempt.hindrance = attempt.hindrance or NO_EDGES

    def _keep(self, attempt: Attempt, frames: list[Frame]) -> None:
        """Frames of a bad picture around the attempt are left out."""
        since = max((bad for bad in self._bad_seconds if bad <= attempt.end), default=-math.inf)
        until = min((bad for bad in self._bad_seconds if bad > attempt.end), default=math.inf)
        if since < attempt.start:
            attempt.frames = [frame for frame in frames if since < frame.seconds < until]
        attempt.hindrance = "" if attempt.frames else BAD_PICTURE


def _attempt(command: Command, fired: bool, guess: str, detail: str) -> Attempt:
    hindrance = ONE_WORD if command.answered else ""
    return Attempt(command.start, command.end, fired, guess, detail, hindrance=hindrance)


def _how(command: Command) -> str:
    margin = "clearly" if command.confidence >= CLEAR_CONFIDENCE else "narrowly"
    margin = "with your answer" if command.answered else margin
    return f"Recognised {margin}: {spelt(command.slots)}." if command.slots else f"Recognised {margin}."


def _rejected(rejection: Rejection) -> Attempt:
    nearest, guess = rejection.nearest, ""
    if rejection.reason in LOST:
        detail = LOST[rejection.reason]
    elif nearest.answered:
        detail = "The answer was unsure too."
    elif question := rejection.question:
        detail, guess = f'It read "{question}", but was unsure of that one word.', nearest.command
    elif nearest.confidence < LEAST_RESEMBLANCE:
        detail = NO_COMMAND
    else:
        detail, guess = f'It came nearest to "{nearest.command}", but not near enough.', nearest.command
    if rejection.reason is Reason.NO_ANSWER:  # it has the times of the sentence, which is listed already
        return Attempt(nearest.emitted, nearest.emitted, False, "", detail, hindrance=START_AGAIN)
    return _attempt(nearest, False, guess, detail)


def recognizer_for(project: Project, model: Model) -> Recognizer:
    config = project.wiring.config()
    # The configuration may name a command that the model has yet to learn.
    rules = {
        name: rule
        for name, rule in config.commands.items()
        if (model.grammar if rule.slots else model.words_of(name))
    }
    return make_recognizer(config.model_copy(update={"commands": rules}), model)
