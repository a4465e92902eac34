"""Two models on the same examples and decoys, none of which either has learnt from when it is judged.

Of what a model was trained on, its own cross-validation speaks. All else is played to the finished model.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from pydantic import BaseModel

from lipwire.decoding.acceptance import thresholds
from lipwire.errors import LipwireError, VideoError
from lipwire.events import Command
from lipwire.model import Model
from lipwire.model.manifest import HeldOut
from lipwire.names import DECOY, name_key
from lipwire.soundtrack import read_frames
from lipwire_host.progress import Progress, quietly
from lipwire_host.recognizers import clip_recognizer, follows_streams, stream_recognizer
from lipwire_host.recordings.find import Recording
from lipwire_host.recordings.footage import captured_at
from lipwire_host.replay import Replay
from lipwire_host.training.cache import video_digest
from lipwire_host.trials import fired_between

WRONG_COST = 3  # in misses: a wrong command moves a machine
# A loss counts from this many standard errors. Two equal models pass it once in twenty times.
STANDARD_ERRORS = 1.645
# One command has broken if it has lost this many examples, and half of all that it has.
FEWEST_LOST = 4
SENTENCES = "sentences"


class WorseModelError(LipwireError):
    """A model would replace a better one."""


class Score(BaseModel):
    right: int = 0
    wrong: int = 0


class Row(BaseModel):
    command: str
    examples: int
    old: Score
    new: Score


class Comparison(BaseModel):
    """`losses` say how the new model is worse. With other commands, the old one is no choice all the same."""

    rows: list[Row]
    decoys: Row
    losses: list[str]
    same_commands: bool

    @property
    def is_worse(self) -> bool:
        return bool(self.losses) and self.same_commands

    @property
    def total(self) -> Row:
        old, new = _total([row.old for row in self.rows]), _total([row.new for row in self.rows])
        return Row(command="in all", examples=sum(row.examples for row in self.rows), old=old, new=new)

    def lines(self) -> Iterator[str]:
        width = max(len(row.command) for row in [*self.rows, self.total])
        yield f"{'held out':<{width}}  examples    right: old  new    wrong: old  new"
        for row in [*self.rows, self.total, *([self.decoys] if self.decoys.examples else [])]:
            right = f"{row.old.right:>12} {row.new.right:>4}" if row is not self.decoys else " " * 17
            wrong = f"{row.old.wrong:>12} {row.new.wrong:>4}"
            yield f"{row.command:<{width}}  {row.examples:>8}  {right}  {wrong}"


class _Pair(NamedTuple):
    """One example. It is `familiar` if the old model was trained on it."""

    label: str
    old: Score
    new: Score
    familiar: bool

    @property
    def loss(self) -> int:
        return self.old.right - self.new.right + WRONG_COST * (self.new.wrong - self.old.wrong)


class _Judge:
    def __init__(self, model: Model, recordings: dict[str, Recording]) -> None:
        self.model, self._recordings = model, recordings
        training = model.manifest.training
        self.learnt = set(training.videos if training else ())
        self.record = {
            (one.video, one.start, one.end): one for one in (training.held_out if training else ())
        }
        self._played = cache(self._play)

    def score(self, example: HeldOut) -> Score | None:
        """None where it cannot be judged fairly."""
        if example.label != DECOY and not self.model.knows(example.label):
            return None
        fired = self._fired(example)
        if fired is None:
            return None
        right = int(any(name_key(command) == name_key(example.label) for command in fired[:1]))
        return Score(right=right, wrong=len(fired) - right)

    def _fired(self, example: HeldOut) -> tuple[str, ...] | None:
        if example.video in self.learnt:
            own = self.record.get((example.video, example.start, example.end))
            return own.fired if own else None
        recording = self._recordings.get(example.video)
        # A model that does not list its videos may have learnt any, but is older than the recorder.
        if recording and (self.learnt or captured_at(recording.video)):
            with suppress(VideoError):  # such as from a camera of another shape
                fired = self._played(recording)
                if recording.is_clip and recording.has_words:
                    return tuple(one.command for one in fired)
                return fired_between(fired, example.start, example.end)
        return None

    def _play(self, recording: Recording) -> list[Command]:
        """As cross-validation does it: a clip as a whole, and with no check of the picture."""
        if recording.is_clip and recording.has_words:
            frames = read_frames(recording.video, self.model.hears)
            guess, sure = clip_recognizer(self.model).judge(frames, thresholds(self.model))
            return [guess] if sure else []
        recognizer = stream_recognizer(self.model, doze=False, trust_picture=True)
        return [command for command, refusal in Replay(recognizer, recording.video) if not refusal]


def compare(
    old: Model, new: Model, recordings: Sequence[Recording] = (), progress: Progress = quietly
) -> Comparison | None:
    """None if no example can be judged for both. Without `recordings`, only those of both trainings can."""
    if not (follows_streams(old) and follows_streams(new)):
        return None
    by_digest = {video_digest(recording.video): recording for recording in recordings}
    before, after = _Judge(old, by_digest), _Judge(new, by_digest)
    # The newer label counts: it may be a correction.
    examples, pairs = list((before.record | after.record).values()), []
    for done, example in enumerate(examples):
        progress("Comparing with the old model", done, len(examples))
        if (was := before.score(example)) and (now := after.score(example)):
            pairs.append(_Pair(example.label, was, now, example.video in before.learnt))
    groups = defaultdict[str, list[_Pair]](list)
    spellings = {name_key(command): command for command in new.commands}
    for pair in pairs:
        name = SENTENCES if new.grammar else spellings.get(name_key(pair.label), pair.label)
        groups[DECOY if pair.label == DECOY else name].append(pair)
    decoys = groups.pop(DECOY, [])
    if not groups:
        return None
    rows = [_row(name, groups[name]) for name in sorted(groups, key=name_key)]
    same = set(map(name_key, old.commands)) == spellings.keys() and old.grammar == new.grammar
    return Comparison(
        rows=rows, decoys=_row("decoys", decoys), losses=_losses(pairs, rows), same_commands=same
    )


def _total(scores: list[Score]) -> Score:
    return Score(right=sum(one.right for one in scores), wrong=sum(one.wrong for one in scores))


def _row(name: str, pairs: list[_Pair]) -> Row:
    old, new = _total([pair.old for pair in pairs]), _total([pair.new for pair in pairs])
    return Row(command=name, examples=len(pairs), old=old, new=new)


def _losses(pairs: list[_Pair], rows: list[Row]) -> list[str]:
    """New examples are mostly the old model's mistakes, so a gain on them must not hide a loss elsewhere."""
    losses: list[str] = []
    for where, own in (
        ("in all", pairs),
        ("on the earlier examples", [one for one in pairs if one.familiar]),
    ):
        total, spread = sum(one.loss for one in own), math.hypot(*(one.loss for one in own))
        if total > STANDARD_ERRORS * spread and not losses:
            row = _row("", own)
            losses.append(
                f"It gets {row.new.right} right and {row.new.wrong} wrong {where}, "
                f"and the old one {row.old.right} and {row.old.wrong}."
            )
    if losses and sum(one.loss for one in pairs) < 0:
        row = _row("", pairs)
        losses[0] += (
            f" But with the newer ones and decoys it gets {row.new.right} right and {row.new.wrong} wrong,"
            f" and the old one {row.old.right} and {row.old.wrong}."
        )
    losses += [
        f'It gets "{row.command}" right {row.new.right} times, and the old one {row.old.right} times.'
        for row in rows
        if row.old.right - row.new.right >= max(FEWEST_LOST, row.examples / 2)
    ]
    return losses
