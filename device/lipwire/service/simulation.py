"""A headset's controller on the stream's clock, with pins in memory. It runs faster than real time."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from lipwire.events import Command, EncodedFrame, Frame, Picture, Question, Rejection
from lipwire.service.admission import Admission
from lipwire.service.bindings import Binding
from lipwire.service.config.schema import HeadsetCommand, HeadsetConfig
from lipwire.service.controller import Controller, Recognizer
from lipwire.service.dialogue import Soundless, Voice, without_prompts
from lipwire.service.gpio.bank import PinBank
from lipwire.service.notices import Notice, Tell
from lipwire.service.outputs.group import OutputGroup


@dataclass
class MemoryLine:
    value: bool = False


class RecordingOutputs(OutputGroup):
    commands: list[Command]

    def carry_out(
        self, command: Command, table: Binding[HeadsetCommand], command_id: str | None = None
    ) -> None:
        self.commands.append(command)
        super().carry_out(command, table, command_id)


class SimulatedHeadset:
    """Its button, permit and inputs are active. `commands` are those that were carried out."""

    def __init__(
        self,
        config: HeadsetConfig,
        recognizer: Recognizer,
        tell: Tell = lambda _: None,
        voice: Voice | None = None,
    ) -> None:
        self.notices: list[tuple[float, Notice]] = []
        self._seconds, self._also_tell = 0.0, tell
        lines = {action.output: MemoryLine() for rule in config.commands.values() for action in rule.actions}
        inputs = dict.fromkeys(config.inputs, lambda: True)
        self.bank = PinBank(lines, config.interlocks, self._tell, lambda: self._seconds, inputs=inputs)
        outputs = RecordingOutputs(self.bank, self._tell, has_remote=bool(config.mqtt or config.plugins))
        self.commands = outputs.commands = []
        recognizer.reset()
        self.controller = Controller(
            config if voice else without_prompts(config),
            recognizer,
            outputs,
            Admission(self.bank),
            self._tell,
            button=lambda: bool(config.gate.button),
            voice=voice or Soundless(),
        )

    def see(self, frame: Frame) -> None:
        while (due := self.bank.settle()) <= frame.seconds:
            self._seconds = due
        self._seconds = frame.seconds
        self.controller.poll()
        self.controller.see(frame)

    def _tell(self, notice: Notice) -> None:
        self.notices.append((self._seconds, notice))
        self._also_tell(notice)


class ScriptedRecognizer:
    """Gives each of `commands` at the first frame from its `emitted` on."""

    picture = Picture.OK
    may_have_missed_stop = is_waiting = has_talked = False
    question = None
    slack_seconds = 0.0

    def __init__(self, commands: Iterable[Command]) -> None:
        self.rejections: list[Rejection] = []
        self._waiting = sorted(commands, key=lambda command: command.emitted)

    def look_ahead(self, frames: Iterable[Frame | EncodedFrame]) -> None:
        pass

    def push(self, frame: Frame | EncodedFrame) -> list[Command]:
        due = []
        while self._waiting and self._waiting[0].emitted <= frame.seconds:
            due.append(self._waiting.pop(0))
        return due

    def ask(self, question: Question | None, seconds: float = 0) -> bool:
        return False

    def reset(self) -> None:
        """There is no stream to forget."""

    def set_stop_commands(self, commands: Collection[str]) -> None:
        """The script does not depend on them."""
