"""What a headset with a grammar says back to the wearer: a question about one word, or a number."""

import re
from typing import Protocol

from lipwire.events import Command, Question
from lipwire.names import name_key
from lipwire.service.config.schema import HeadsetCommand, HeadsetConfig
from lipwire.service.notices import Kind, Notice, Tell

SECONDS_A_WORD = 0.5  # of a question, before the time for its answer begins
NUMBER_WORDS = frozenset(
    {"zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"}
    | {"eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"}
    | {"twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety", "hundred", "thousand"}
)


class Listener(Protocol):
    """As `lipwire.Recognizer` has them."""

    @property
    def question(self) -> Question | None: ...
    @property
    def is_waiting(self) -> bool: ...
    @property
    def has_talked(self) -> bool: ...
    def ask(self, question: Question | None, seconds: float = ...) -> bool: ...


class Voice(Protocol):
    @property
    def can_ask(self) -> bool: ...
    @property
    def can_speak(self) -> bool: ...
    @property
    def is_speaking(self) -> bool: ...
    def ask(self, question: Question) -> None: ...
    def speak(self, text: str) -> None: ...
    def hush(self) -> None: ...


class Soundless:
    """A voice whose questions are only told as notices."""

    can_ask, can_speak, is_speaking = True, False, False

    def ask(self, question: Question) -> None: ...
    def speak(self, text: str) -> None: ...
    def hush(self) -> None: ...


class Dialogue:
    """The gate decides when; this knows whether the wearer can be told, and what the mouth has done since."""

    def __init__(self, config: HeadsetConfig, listener: Listener, voice: Voice, tell: Tell) -> None:
        self._feedback, self._answer_seconds = config.feedback, config.gate.confirm_seconds
        self.listener, self.voice, self._tell = listener, voice, tell
        self._has_prompted = self._has_read_back = False

    def ask(self, question: Question) -> bool:
        """Returns whether the question was put."""
        seconds = self._answer_seconds + SECONDS_A_WORD * len(question.words)
        if not (self._feedback.ask and self.voice.can_ask and self.listener.ask(question, seconds)):
            return False
        self._has_prompted = True
        details = {"heard": str(question), "slot": question.slot, "choices": list(question.choices)}
        self._tell(Notice(Kind.ASK, details))
        self.voice.ask(question)
        return True

    def reads_back(self, command: Command, rule: HeadsetCommand) -> bool:
        """A table that says `read_back = true` insists, even if nothing can be spoken."""
        if rule.read_back is not None:
            return rule.read_back
        only_off = bool(rule.actions) and all(one.action == "off" for one in rule.actions)
        cannot_wait = rule.urgent or (only_off and not rule.registers)
        # A wearer who has heard one number relies on hearing the next, even if the sound has failed since.
        is_expected = self.voice.can_speak or self._has_read_back
        return self._feedback.read_back and is_expected and has_number(command) and not cannot_wait

    def read_back(self, command: Command) -> None:
        self._has_prompted = self._has_read_back = True
        self._tell(Notice(Kind.READ_BACK, {"heard": command.command}))
        self.voice.speak(command.command)

    def end(self) -> None:
        """No answer is awaited any more, and a prompt that is still being spoken is cut off."""
        if self._has_prompted:
            self._has_prompted = False
            self.listener.ask(None)
            self.voice.hush()


def without_prompts(config: HeadsetConfig) -> HeadsetConfig:
    """For a run that has no wearer to hear them."""
    commands = {name: rule.model_copy(update={"read_back": None}) for name, rule in config.commands.items()}
    feedback = config.feedback.model_copy(update={"ask": False, "read_back": False})
    return config.model_copy(update={"commands": commands, "feedback": feedback})


def has_number(command: Command) -> bool:
    parts = re.findall(r"\d|[^\W\d_]+", name_key(" ".join((command.slots or {}).values())))
    return any(part in NUMBER_WORDS or part.isdigit() for part in parts)
