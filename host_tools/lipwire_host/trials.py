"""What a model made of labelled video, word by word."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path

from lipwire.events import Command, Picture
from lipwire.names import name_key
from lipwire_host.recordings.labels import Label


@dataclass(frozen=True)
class Trial:
    """`nearest` holds the best guess at each utterance, sure or not. A `whole` clip has no delay."""

    video: Path
    labels: tuple[Label, ...]
    whole: bool
    fired: list[Command]
    nearest: list[Command]
    fault_seconds: Mapping[Picture, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    """One labelled word, with the first command that it fired and the best guess at it."""

    video: Path
    label: Label
    known: bool
    fired: Command | None
    nearest: Command | None
    delay_seconds: float | None

    def is_own(self, command: Command | None) -> bool:
        return command is not None and name_key(command.command) == name_key(self.label.text)

    @property
    def right(self) -> bool:
        return self.is_own(self.fired)

    @property
    def where(self) -> str:
        return f"{self.video} at {self.label.start:.1f} s" if self.label.line else str(self.video)


@dataclass(frozen=True)
class Tally:
    """`strays` are commands that fired on silence, or a second time on one word."""

    outcomes: list[Outcome]
    strays: list[tuple[Path, Command]]

    @property
    def known(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.known]

    @property
    def unknown(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if not outcome.known]

    @property
    def right(self) -> int:
        return sum(outcome.right for outcome in self.outcomes)

    @property
    def wrong(self) -> int:
        return len(self.strays) + sum(bool(outcome.fired) and not outcome.right for outcome in self.known)

    @property
    def accepted(self) -> int:
        return sum(bool(outcome.fired) for outcome in self.unknown)

    @property
    def nearest_right(self) -> int:
        return sum(outcome.is_own(outcome.nearest) for outcome in self.outcomes)

    def right_by_command(self) -> Counter[str]:
        return Counter(outcome.fired.command for outcome in self.outcomes if outcome.fired and outcome.right)


def tally(trials: Iterable[Trial], knows: Callable[[str], bool]) -> Tally:
    """Each command is matched to the label that it overlaps most."""
    outcomes, strays = [], []
    for trial in trials:
        fired, nearest = by_label(trial.fired, trial.labels), by_label(trial.nearest, trial.labels)
        strays += [(trial.video, command) for command in fired.get(None, [])]
        for label in trial.labels:
            own = fired.get(label, [])
            first = own[0] if own else None
            strays += [(trial.video, command) for command in own[1:]]
            best = max(nearest.get(label, []), key=lambda command: command.confidence, default=None)
            delay = first.emitted - label.end if first and not trial.whole else None
            outcomes.append(Outcome(trial.video, label, knows(label.text), first, best, delay))
    return Tally(outcomes, strays)


def fired_between(commands: Iterable[Command], start: float, end: float) -> tuple[str, ...]:
    """The names of those whose middle lies in this time."""
    return tuple(one.command for one in commands if start <= (one.start + one.end) / 2 < end)


def by_label(commands: list[Command], labels: tuple[Label, ...]) -> dict[Label | None, list[Command]]:
    """`labels` are in order of time."""
    matched: dict[Label | None, list[Command]] = {}
    for command in commands:
        first = bisect_right(labels, command.start, key=attrgetter("end"))
        near = labels[first : bisect_left(labels, command.end, key=attrgetter("start"))]
        overlaps = [(min(label.end, command.end) - max(label.start, command.start), label) for label in near]
        overlap, label = max(overlaps, default=(0, None))
        matched.setdefault(label if overlap > 0 else None, []).append(command)
    return matched
