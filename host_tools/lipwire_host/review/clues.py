"""What the events after an utterance say about it, and which clips are most worth an answer."""

from collections import Counter
from collections.abc import Iterable, Sequence
from enum import StrEnum
from itertools import takewhile
from typing import NamedTuple

from lipwire.journal.clip import Header
from lipwire.journal.recorder import FAINT_CONFIDENCE
from lipwire.journal.segments import Entry
from lipwire.names import name_key
from lipwire.service.notices import Kind
from lipwire.service.outputs.group import STOP_COMMAND

REPEAT_SECONDS, REGRET_SECONDS = 6.0, 3.0
SURE_CONFIDENCE = 0.75
# Each clip of one command, before or already answered, makes the next worth this much less.
# It is large: if only one of two look-alikes has recent examples, the other is then read as that one.
REPETITION_COST = 1.25


class Clue(StrEnum):
    """As the wearer is told."""

    STOPPED = "It fired, and a stop followed at once."
    CANCELLED = "It asked for a confirmation, and got none."
    REPEATED = "It fired nothing, and then this command did fire."
    IDLE_WAKE = "It woke the headset, but no command followed."
    NEAR_MISS = "It nearly fired."
    BARELY = "It only just fired."
    FAR_MISS = "It fired nothing."
    FIRED = "It fired."
    CONFIRMED = "You confirmed it on the headset."


WORTH = {
    Clue.STOPPED: 4.0,
    Clue.CANCELLED: 3.5,
    Clue.REPEATED: 3.0,
    Clue.IDLE_WAKE: 2.5,
    Clue.NEAR_MISS: 2.0,
    Clue.BARELY: 1.5,
    Clue.FAR_MISS: 1.25,
    Clue.FIRED: 1.0,
    Clue.CONFIRMED: 0.0,
}
LIKELY_WRONG = (Clue.STOPPED, Clue.CANCELLED)  # these come first, however many there are


class Question(NamedTuple):
    """`guess` is what the clip most likely shows."""

    header: Header
    clue: Clue
    guess: str


def question_about(header: Header, entries: Sequence[Entry]) -> Question:
    """`entries` are the journal's, from the clip's own on."""
    if not header.rejected:
        usual = Clue.FIRED if header.confidence >= SURE_CONFIDENCE else Clue.BARELY
        return Question(header, (entries and _outcome(entries[0], entries[1:])) or usual, header.heard)
    soon = (one for one in entries[1:] if one["uptime"] - entries[0]["uptime"] <= REPEAT_SECONDS)
    fired = next((one["heard"] for one in soon if one["event"] == "utterance" and not one["rejected"]), None)
    if fired == header.heard:
        return Question(header, Clue.REPEATED, header.heard)
    clue = Clue.NEAR_MISS if header.confidence >= FAINT_CONFIDENCE else Clue.FAR_MISS
    return Question(header, clue, header.heard)


def _outcome(own: Entry, later: Sequence[Entry]) -> Clue | None:
    at_once = list(takewhile(lambda one: one["event"] != "utterance", later))
    kinds = {one["event"] for one in at_once}
    if any(map(_is_stop, at_once)):
        return None
    carried_out = [one for one in later if one["event"] == Kind.COMMAND and one.get("start") == own["start"]]
    if carried_out:
        delays = [one["uptime"] - carried_out[0]["uptime"] for one in later if _is_stop(one)]
        if any(0 <= delay <= REGRET_SECONDS for delay in delays):
            return Clue.STOPPED
        return Clue.CONFIRMED if Kind.CONFIRM in kinds else None
    if Kind.CONFIRM in kinds:
        return Clue.CANCELLED
    ends = (Kind.ASLEEP, Kind.COMMAND, Kind.CONFIRM)
    end = next((one["event"] for one in later if one["event"] in ends), None)
    return Clue.IDLE_WAKE if Kind.AWAKE in kinds and end == Kind.ASLEEP else None


def _is_stop(entry: Entry) -> bool:
    return bool(entry["event"] == Kind.SAFE and entry.get("reason") == STOP_COMMAND)


def most_useful_first(questions: Iterable[Question], answered: Iterable[str]) -> list[Question]:
    """`answered` are the labels given so far. Within a clue, those nearest to the threshold come first."""
    asked = Counter(map(name_key, answered))
    worths = []
    for question in sorted(questions, key=lambda one: (-_worth(one), one.header.id)):
        repeats = 0 if question.clue in LIKELY_WRONG else asked[name_key(question.guess)]
        worths.append((_worth(question) - REPETITION_COST * repeats, question))
        asked[name_key(question.guess)] += 1
    return [question for _, question in sorted(worths, key=lambda pair: -pair[0])]


def _worth(question: Question) -> float:
    return WORTH[question.clue] - abs(question.header.confidence - 0.5) / 2
