"""Compares what a device did with what it should have done."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from statistics import median

from lipwire.agent.reports import Edge, Finding, Observation
from lipwire.events import Command
from lipwire.names import name_key
from lipwire.service.bindings import Bindings
from lipwire.service.config.schema import HeadsetConfig
from lipwire_host.remote.hil.expect import Expected
from lipwire_host.trials import Tally, Trial, tally

# Image stages differ in their last bits between processors, which can move a decision by a frame or two.
DECISION_TOLERANCE_SECONDS = 0.1


@dataclass(frozen=True)
class Result:
    video: Path
    config: HeadsetConfig
    expected: Expected
    seen: Observation
    looped_pins: Collection[int]
    allowed_miss_percent: float

    @cached_property
    def findings(self) -> list[Finding]:
        return [self._replay(), self._labels(), self._mqtt(), *self._pins(), self._frames()]

    @cached_property
    def figures(self) -> dict[str, float]:
        """A delay runs from the end of a labelled word, and a lag from the deciding frame, to the command."""
        confirmed = Bindings({name: rule for name, rule in self.config.commands.items() if rule.confirm})
        commands = self.seen.published if self.config.mqtt else self.seen.carried_out
        timed = [one for one in commands if not confirmed.find(one.command.command, one.command.slots)]
        ends = {outcome.fired: outcome.label.end for outcome in self._tally.outcomes if outcome.label.line}
        spans = {
            "delay": [one.seconds - ends[one.command] for one in timed if one.command in ends],
            "lag": [one.seconds - one.command.emitted for one in timed],
        }
        figures = {
            f"{name}_{summary.__name__}_ms": 1000 * summary(seconds)
            for name, seconds in spans.items()
            for summary in (median, max)
            if seconds
        }
        costs = self.seen.model_dump(
            include={"dropped", "cpu_percent", "memory_mb", "celsius"}, exclude_none=True
        )
        return {name: round(value, 1) for name, value in (figures | costs).items()}

    @property
    def _commands(self) -> list[Command]:
        return [timed.command for timed in self.seen.carried_out]

    @cached_property
    def _tally(self) -> Tally:
        labels = self.expected.labels
        return tally([Trial(self.video, labels, False, self._commands, [])], lambda _: True)

    def _replay(self) -> Finding:
        detail = f"{len(self._commands)} fired on the device, {len(self.expected.commands)} on the host"
        for got, due in zip_longest(self._commands, self.expected.commands):
            alike = got and due and (got.command, got.slots) == (due.command, due.slots)
            if not alike or abs(got.emitted - due.emitted) > DECISION_TOLERANCE_SECONDS:
                return Finding.of(
                    "replay", detail, problem=f"{_described(got)} came where the host has {_described(due)}."
                )
        return Finding.of("replay", detail)

    def _labels(self) -> Finding:
        counts, problem = self._tally, None
        missed = [outcome.label for outcome in counts.outcomes if not outcome.fired]
        wrong = [command for _, command in counts.strays if not self._confirms_a_miss(command)]
        wrong += [outcome.fired for outcome in counts.outcomes if outcome.fired and not outcome.right]
        if wrong:
            problem = f"{_described(wrong[0])} should not have fired."
        elif 100 * len(missed) > self.allowed_miss_percent * len(counts.outcomes):
            problem = f'"{missed[0].text}" at {missed[0].start:.1f} s was missed.'
        return Finding.of(
            "labels", f"{counts.right} right, {len(missed)} missed, {len(wrong)} wrong", problem=problem
        )

    def _confirms_a_miss(self, command: Command) -> bool:
        """A confirmation that has a table of its own acts alone when the word before it is missed."""
        earlier = [outcome for outcome in self._tally.outcomes if outcome.label.end <= command.end]
        if not earlier or earlier[-1].fired:
            return False
        label, tables = earlier[-1].label, Bindings(self.config.commands)
        missed, own = tables.find(label.text, None), tables.find(command.command, command.slots)
        return (
            missed is not None
            and name_key(missed.rule.confirm or "") == (own.key if own else name_key(command.command))
            and command.emitted - label.end <= self.config.gate.confirm_seconds
        )

    def _mqtt(self) -> Finding:
        if not self.config.mqtt:
            return Finding.skipped("mqtt", "No broker is configured")
        sent, got = (
            [(one.id, one.command) for one in ones] for ones in (self.seen.carried_out, self.seen.published)
        )
        problem = "Each command must arrive once, in order. See lipwire doctor." if sent != got else None
        return Finding.of("mqtt", f"{len(sent)} sent, {len(got)} received", problem=problem)

    def _pins(self) -> Iterator[Finding]:
        outputs = {action.pin for rule in self.config.commands.values() for action in rule.gpio}
        for check, pins, edges, absence in (
            ("pins", outputs, self.seen.switched, "No output is configured"),
            ("wires", self.looped_pins, self.seen.wired, "No pin is looped back"),
        ):
            if not pins:
                yield Finding.skipped(check, absence)
            elif not edges and not any(edge.pin in pins for edge in self.expected.edges):
                yield Finding.skipped(check, "The take switches none")
            else:
                levels = (
                    (pin, _levels(edges, pin), _levels(self.expected.edges, pin)) for pin in sorted(pins)
                )
                problems = (f"Pin {pin} went [{got}], not [{due}]." for pin, got, due in levels if got != due)
                yield Finding.of(check, f"{len(edges)} edges", problem=next(problems, None))

    def _frames(self) -> Finding:
        faults = f"; faults: {', '.join(self.seen.faults)}" if self.seen.faults else ""
        problem = "The device does not keep up. See lipwire doctor." if self.seen.dropped else None
        return Finding.of("frames", f"{self.seen.dropped} dropped{faults}", problem=problem)


def _described(command: Command | None) -> str:
    return f'"{command.command}" at {command.emitted:.2f} s' if command else "nothing"


def _levels(edges: list[Edge], pin: int) -> str:
    return " ".join("on" if edge.on else "off" for edge in edges if edge.pin == pin)
