"""What goes into the recogniser and what comes out. Times are seconds on the stream's own clock."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lipwire.errors import VideoError
from lipwire.sound import Sound

GAP_SECONDS = 0.5  # a longer gap between frames ends the stream
ANSWER_SECONDS = 5.0  # for which the answer to a question is usually awaited


@dataclass(frozen=True, slots=True)
class Frame:
    """One picture: `luma` is uint8, shape (height, width); padded rows are fine.

    `colour`, where the source has any, makes the same picture in RGB. Few methods call it.
    `sound`, for a model that hears, is what has come since the frame before.
    `sensor_mode`, such as "2304x1296", is a Pi camera's. It decides how much of the scene is in view.
    """

    luma: NDArray[np.uint8]
    seconds: float
    colour: Callable[[], NDArray[np.uint8]] | None = None
    sound: Sound | None = None
    sensor_mode: str | None = None


@dataclass(frozen=True, slots=True)
class EncodedFrame:
    """A frame that is decoded only if it is looked at.

    `luma` makes the picture, at least so wide if the camera's is. It gives None if the picture is damaged.
    """

    luma: Callable[[float], NDArray[np.uint8] | None]
    seconds: float
    sound: Sound | None = None

    def decoded(self, least_width: float = math.inf) -> Frame | None:
        luma = self.luma(least_width)
        return None if luma is None else Frame(luma, self.seconds, sound=self.sound)


def check_frame(frame: Frame) -> None:
    """For frames from a user's program. The picture's shape is checked where it is used."""
    if not isinstance(frame, Frame):
        raise VideoError(f"A frame is of type {type(frame).__name__}. Give a lipwire.Frame(luma, seconds).")
    if not isinstance(frame.luma, np.ndarray):
        raise VideoError(f"A frame's luma is of type {type(frame.luma).__name__}. Give a uint8 NumPy array.")
    if not isinstance(frame.seconds, (float, Real)) or not math.isfinite(frame.seconds):
        raise VideoError(f"A frame is stamped {frame.seconds!r}. Give its time in seconds.")
    if frame.sound is not None and not isinstance(frame.sound, Sound):
        raise VideoError("A frame's sound is of another type. Give a lipwire.Sound(samples, seconds).")


class Alternative(NamedTuple):
    """One guess at an utterance."""

    command: str
    confidence: float

    def as_json(self) -> dict[str, object]:
        return {"command": self.command, "confidence": round(self.confidence, 3)}


@dataclass(frozen=True, slots=True)
class Question:
    """A sentence whose `words` are sure but for the one at `place`, from 0, which is one of `choices`.

    `slot` is the slot that this word decides, if it decides any.
    """

    words: tuple[str, ...]
    place: int
    slot: str | None
    choices: tuple[str, ...]

    def __str__(self) -> str:
        return " ".join("?" if place == self.place else word for place, word in enumerate(self.words))


@dataclass(frozen=True, slots=True)
class Command:
    """A command, mouthed from `start` to `end` and decided at the frame stamped `emitted`.

    Under a grammar, `command` is a sentence and `slots` holds what its tags say.
    `alternatives` are up to three guesses, best first, so the first is this command.
    It had `evidence` and `needed` so much to fire, both in nats.
    If an earlier command ended before `follows_from`, the wearer has mouthed something else in between.
    If it has `answered` a question, its times are those of the one word that was the answer.
    """

    command: str
    start: float
    end: float
    emitted: float
    confidence: float
    slots: Mapping[str, str] | None = field(default=None, hash=False)
    alternatives: tuple[Alternative, ...] = field(default=(), compare=False)
    evidence: float = field(default=0, compare=False)
    needed: float = field(default=0, compare=False)
    follows_from: float = field(default=-math.inf, compare=False)
    answered: Question | None = field(default=None, compare=False)

    def as_json(self) -> dict[str, object]:
        times = {"start": self.start, "end": self.end, "emitted": self.emitted}
        rounded = {name: round(seconds, 6) for name, seconds in times.items()}
        slots = {} if self.slots is None else {"slots": dict(self.slots)}
        asked = {"asked": str(self.answered)} if self.answered else {}
        return {"command": self.command, **slots, **rounded, "confidence": round(self.confidence, 3), **asked}


class Reason(StrEnum):
    """Why an utterance fired nothing."""

    UNSURE = "unsure"
    DECOY = "decoy"
    BAD_PICTURE = "bad picture"
    # Under a grammar only.
    AMONG_WORDS = "among other words"
    UNFINISHED = "unfinished"
    TOO_LONG = "too long"
    NO_ANSWER = "no answer"


@dataclass(frozen=True, slots=True)
class Rejection:
    """An utterance that fired nothing, with the command that it came nearest to.

    Of a sentence that was unfinished or too long, `nearest` has only some words.
    With a `question`, one more word from the wearer could settle it: see `Recognizer.ask`.
    """

    nearest: Command
    reason: Reason
    question: Question | None = None


class Flaw(IntEnum):
    """How badly one moment of the stream is spoilt."""

    NONE = 0
    ALTERED = 1  # by a flash or a shadow
    HIDDEN = 2  # its frame was lost, or does not show the mouth


class Picture(StrEnum):
    """The state of the picture check. Only a stop fires unless it is `OK`."""

    OK = "ok"
    SETTLING = "settling"
    TOO_DARK = "too dark"
    TOO_BRIGHT = "too bright"
    BLURRED = "blurred"
    FROZEN = "frozen"
    TOO_SLOW = "too slow"
    MOUTH_LOST = "mouth lost"
    UPSIDE_DOWN = "upside down"
