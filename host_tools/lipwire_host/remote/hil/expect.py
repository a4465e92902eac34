"""What a take should make a headset do, worked out on the host with the service's own gate and pins."""

from dataclasses import dataclass

from lipwire.agent.reports import Edge
from lipwire.events import Command, Picture
from lipwire.model import Model
from lipwire.model.grammar import Grammar
from lipwire.service.config.schema import HeadsetConfig
from lipwire.service.gate import Gate
from lipwire.service.gpio.bank import PinBank
from lipwire.service.headset import GLITCH_SECONDS, Recognizer
from lipwire.service.notices import Kind, Notice
from lipwire.soundtrack import read_frames
from lipwire.video import naming
from lipwire_host.recordings.find import Recording
from lipwire_host.recordings.labels import Label
from lipwire_host.training.data.sentences import utterances


@dataclass(frozen=True)
class Expected:
    """`commands` and `edges` come of the host's replay. `labels` are those that should pass the gate."""

    commands: list[Command]
    edges: list[Edge]
    labels: tuple[Label, ...]


@dataclass
class _Line:
    value: bool = False


class _Dummy:
    """A headset whose clock is the stream's."""

    def __init__(self, config: HeadsetConfig) -> None:
        self.commands: list[Command] = []
        self.edges: list[Edge] = []
        self._seconds = 0.0
        self._gate = Gate(config, self._tell)
        lines = {action.pin: _Line() for rule in config.commands.values() for action in rule.gpio}
        self._bank = PinBank(lines, config.interlocks, self._tell, lambda: self._seconds)

    def hear(self, commands: list[Command], seconds: float, *, button: bool) -> None:
        self._seconds = seconds
        self._bank.settle()
        self._gate.advance(seconds, button=button, permit=True, pins_on=self._bank.pins_on)
        for admitted in filter(None, map(self._gate.admit, commands)):
            if self._gate.rule(admitted).stop:
                self._bank.all_off()
            self._bank.apply(self._gate.rule(admitted).gpio)
            self.commands.append(admitted)

    def make_safe(self) -> None:
        self._gate.reset()
        self._bank.all_off()

    def _tell(self, notice: Notice) -> None:
        if notice.kind is Kind.PIN:
            self.edges.append(Edge.model_validate(notice.details))


def expect(take: Recording, config: HeadsetConfig, recognizer: Recognizer, model: Model) -> Expected:
    dummy, good_at, seconds = _Dummy(config), 0.0, 0.0
    recognizer.reset()
    with naming(take.video):
        for frame in read_frames(take.video, model.hears and config.microphone.use):
            commands, seconds = recognizer.push(frame), frame.seconds
            if recognizer.picture is Picture.OK:
                good_at = seconds
            elif seconds - good_at > GLITCH_SECONDS:
                dummy.make_safe()
            dummy.hear(commands, seconds, button=config.gate.button is not None)
    dummy.make_safe()
    take.check_length(seconds)
    labels = [
        label._replace(end=min(label.end, seconds))
        for label in utterances(take.labels, model)
        if model.knows(label.text)
    ]
    return Expected(dummy.commands, dummy.edges, _passing(labels, config, model.grammar))


def _passing(labels: list[Label], config: HeadsetConfig, grammar: Grammar | None) -> tuple[Label, ...]:
    """The labels that would be carried out if every one were recognised."""
    dummy, button = _Dummy(config), config.gate.button is not None
    heard = {}
    for label in labels:
        slots = grammar.slots_of(label.text.split()) if grammar else None
        heard[Command(label.text, label.start, label.end, label.end, 1.0, slots)] = label
    dummy.hear([], 0.0, button=button)
    for command in sorted(heard, key=lambda command: command.end):
        dummy.hear([command], command.end, button=button)
    return tuple(heard[command] for command in dummy.commands)
