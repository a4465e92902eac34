"""All of a headset's outputs, behind two verbs: carry out, and make safe."""

import threading
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field

from lipwire.events import Command
from lipwire.service.bindings import Binding
from lipwire.service.config.schema import HeadsetCommand
from lipwire.service.gpio.bank import PinBank
from lipwire.service.mqtt.publisher import Publisher
from lipwire.service.notices import Kind, Notice, Tell
from lipwire.service.outputs.output import ThreadedOutput
from lipwire.service.outputs.speaker import Speaker


@dataclass
class OutputGroup:
    """Thread-safe. Pins come first, and nothing here waits."""

    bank: PinBank
    publisher: Publisher | None
    others: Sequence[ThreadedOutput]
    speaker: Speaker
    tell: Tell
    _lock: threading.RLock = field(default_factory=threading.RLock)

    def carry_out(self, command: Command, binding: Binding[HeadsetCommand]) -> None:
        rule = binding.rule
        with self._lock:
            if rule.stop:
                self.make_safe("stop command")
                self.speaker.hush()
            self.bank.apply(rule.gpio)
            command_id = uuid.uuid4().hex
            self.tell(Notice(Kind.COMMAND, {**command.as_json(), "id": command_id}))
            if self.publisher:
                self.publisher.send(command, command_id, binding.key, stop=rule.stop)
            self.speaker.say(binding.key, command.slots)
            for output in self.others:
                output.send(command)

    def make_safe(self, reason: str) -> None:
        with self._lock:
            try:
                self.bank.all_off()
            finally:
                if self.publisher:
                    self.publisher.stop(reason)
                for output in self.others:
                    output.safe()
            self.tell(Notice(Kind.SAFE, {"reason": reason}))

    def is_unsafe(self) -> bool:
        return any(output.is_unsafe() for output in self.others)

    def take_failure(self) -> str | None:
        for output in self.others:
            if failure := output.failure:
                output.failure = None
                return failure
        return None
