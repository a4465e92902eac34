"""All the outputs of a headset, which carry out a command or are made safe together."""

import threading
import uuid
from collections.abc import Callable, Sequence

from lipwire.events import Command
from lipwire.service.bindings import Binding
from lipwire.service.config.schema import HeadsetCommand
from lipwire.service.gate import RECEIVER_STOP
from lipwire.service.gpio.bank import PinBank
from lipwire.service.mqtt.publisher import Publisher
from lipwire.service.notices import Kind, Notice, Tell
from lipwire.service.outputs.output import ThreadedOutput
from lipwire.service.outputs.speaker import Speaker


class OutputGroup:
    """Thread-safe. Pins come first, and nothing here waits.

    With `has_remote`, commands also reach outputs whose state is unknown: MQTT subscribers or plugins.
    `unproven` gives the reason why a command may not switch a receiver's pin on.
    """

    def __init__(
        self,
        bank: PinBank,
        tell: Tell,
        *,
        has_remote: bool = False,
        publisher: Publisher | None = None,
        others: Sequence[ThreadedOutput] = (),
        speaker: Speaker | None = None,
        unproven: Callable[[Command], str | None] = lambda _: None,
    ) -> None:
        self.bank, self.publisher = bank, publisher
        self._others, self._speaker, self._tell = others, speaker, tell
        self._has_remote, self._unproven = has_remote, unproven
        # The tables of the commands that remote outputs have had since they were last made safe.
        self._remote_rules: list[HeadsetCommand] = []
        self._lock = threading.RLock()

    @property
    def may_be_on(self) -> bool:
        """What receivers report is not used: it lags, and other subscribers report nothing."""
        return bool(self.bank.pins_on or self._remote_rules)

    def carry_out(self, command: Command, table: Binding[HeadsetCommand]) -> None:
        rule = table.rule
        with self._lock:
            if rule.stop:
                self.make_safe("stop command")
                if self._speaker:
                    self._speaker.hush()
            elif self._has_remote and not any(rule is known for known in self._remote_rules):
                self._remote_rules.append(rule)
            self.bank.apply(rule.gpio, rule.only_while)
            command_id = self._tell_command(command)
            if self.publisher:
                unproven = self._unproven(command)
                # Such a command has bypassed the gate, although other outputs may not take it for a stop.
                unproven = "another receiver declares it a stop" if rule is RECEIVER_STOP else unproven
                self.publisher.send(command, command_id, table.key, stop=rule.stop, unproven=unproven)
            if self._speaker:
                self._speaker.say(table.key, command.slots)
            for output in () if rule is RECEIVER_STOP else self._others:
                output.send(command)

    def switch_off_for(self, command: Command, rule: HeadsetCommand, *, obeyed: bool) -> None:
        """For a late command. It is `obeyed` if switching off is all that its table asks for."""
        with self._lock:
            self.bank.apply_offs(rule.gpio)
            if obeyed:
                self._tell_command(command)
            else:
                self._tell(Notice(Kind.REFUSED, {"heard": command.command, "reason": "late"}))
            if self.publisher:
                self.publisher.send_expired(command, uuid.uuid4().hex)
            for output in self._others:  # only the plugin knows whether the command means off
                output.safe()

    def enforce_conditions(self) -> None:
        """Makes remote outputs safe when the `only_while` of a command with no pin of its own has ended."""
        with self._lock:
            for rule in self._remote_rules:
                if not rule.gpio and (unmet := rule.unmet(self.bank.pins_energised)):
                    self._make_remote_safe(unmet)
                    self._tell(Notice(Kind.SAFE, {"reason": unmet}))
                    return

    def make_safe(self, reason: str) -> None:
        with self._lock:
            try:
                self.bank.all_off()
            finally:
                self._make_remote_safe(reason)
            self._tell(Notice(Kind.SAFE, {"reason": reason}))

    def is_unsafe(self) -> bool:
        return any(output.is_unsafe() for output in self._others)

    def take_failure(self) -> str | None:
        for output in self._others:
            if failure := output.failure:
                output.failure = None
                return failure
        return None

    def _tell_command(self, command: Command) -> str:
        command_id = uuid.uuid4().hex
        self._tell(Notice(Kind.COMMAND, {**command.as_json(), "id": command_id}))
        return command_id

    def _make_remote_safe(self, reason: str) -> None:
        self._remote_rules = []
        if self.publisher:
            self.publisher.stop(reason)
        for output in self._others:
            output.safe()
