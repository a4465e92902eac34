"""All the outputs of a headset or a receiver, which carry out a command or are made safe together."""

import threading
import uuid
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from lipwire.events import Command
from lipwire.service.bindings import Binding, payloads, register_value
from lipwire.service.config.schema import CommandRule
from lipwire.service.config.values import is_input
from lipwire.service.gate import RECEIVER_STOP
from lipwire.service.gpio.bank import PinBank
from lipwire.service.modbus.plc import Plc
from lipwire.service.mqtt.messages import OTHERS_STOP
from lipwire.service.mqtt.publisher import Publisher
from lipwire.service.notices import Kind, Notice, Tell
from lipwire.service.outputs.output import ThreadedOutput
from lipwire.service.outputs.speaker import Speaker

OUTPUT_FAILED, PLC_LOST = "output failed", "PLC lost"
STOP_COMMAND = "stop command"


class Failure(NamedTuple):
    fault: str
    detail: str


def cause_of(command: Command) -> str:
    return f'command "{command.command}"'


class OutputGroup:
    """Thread-safe. Pins and coils come first, and nothing here waits.

    With `has_remote`, commands also reach outputs whose state is unknown: MQTT subscribers or plugins.
    `unproven` gives the reason why a command may not switch a receiver's pin on. A receiver sets `link`,
    for the rules' own topics. What the stops among `rules` publish is also sent on a fault.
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
        plc: Plc | None = None,
        unproven: Callable[[Command], str | None] = lambda _: None,
        rules: Iterable[CommandRule] = (),
    ) -> None:
        self.bank, self.publisher = bank, publisher
        self.link = publisher.link if publisher else None
        self._others, self._speaker, self._plc, self._tell = others, speaker, plc, tell
        self._has_remote, self._unproven = has_remote, unproven
        self._safe_messages = [message for rule in rules if rule.stop for message in payloads(rule, None)]
        # Whether remote outputs have had a command since they were last made safe, and its conditions.
        self._remote_on = False
        self._conditional: dict[str, CommandRule] = {}
        self._lock = threading.RLock()

    @property
    def may_be_on(self) -> bool:
        """What receivers report is not used: it lags, and other subscribers report nothing."""
        return self._remote_on or bool(self.bank.stoppable)

    @property
    def may_move_machine(self) -> bool:
        """As `may_be_on`, but without the subscribers that neither ping nor stand in the configuration."""
        has_receivers = self.publisher and self.publisher.receivers
        is_wired = bool(self._others or self._plc or self._safe_messages or has_receivers)
        return bool(self.bank.stoppable) or (self._remote_on and is_wired)

    @property
    def failure(self) -> Failure | None:
        """Why an output cannot be made safe, while that lasts."""
        if self._plc and (problem := self._plc.problem):
            return Failure(PLC_LOST, problem)
        problems = filter(None, (output.problem for output in self._others))
        return next((Failure(OUTPUT_FAILED, problem) for problem in problems), None)

    @property
    def problems(self) -> list[str]:
        """A sentence for each output that does not work."""
        found = [self._plc and self._plc.problem, *(one.problem or one.hang for one in self._others)]
        return [f"{problem.rstrip('.')}." for problem in found if problem]

    def take_failure(self) -> Failure | None:
        """One that has begun since the last call. Call often: it also retries outputs that have failed."""
        if self._plc and (detail := self._plc.take_failure()):
            return Failure(PLC_LOST, detail)
        details = filter(None, (output.take_failure() for output in self._others))
        return next((Failure(OUTPUT_FAILED, detail) for detail in details), None)

    def beat(self, *, well: bool) -> None:
        """Call from the main loop, so that the PLC's heartbeat ends if the loop does."""
        if self._plc:
            self._plc.beat(well=well)

    def carry_out(self, command: Command, table: Binding[Any], command_id: str | None = None) -> None:
        """For a command that `Admission` has not refused."""
        rule: CommandRule = table.rule
        with self._lock:
            if rule.stop:
                self.make_safe(STOP_COMMAND)
            elif self._has_remote or rule.registers:
                self._remote_on = True
                if rule.only_while:
                    self._conditional[table.key] = rule
            self._switch(command, rule)
            command_id = self._tell_command(command, command_id)
            self._send(command, table, command_id)
            if self._speaker:
                self._speaker.say(table.key, command.slots)
            for output in () if rule is RECEIVER_STOP else self._others:
                output.send(command)

    def switch_off_for(
        self, command: Command, rule: CommandRule, refusal: str | None, command_id: str | None = None
    ) -> None:
        """For a command that may start nothing. It needs no `refusal` if its table only switches off."""
        with self._lock:
            self.bank.apply_offs(rule.actions, cause_of(command))
            if refusal:
                self._tell(Notice(Kind.REFUSED, {"heard": command.command, "reason": refusal}))
            else:
                self._tell_command(command, command_id)
            if self.publisher:
                self.publisher.send_expired(command, uuid.uuid4().hex)
            # Only a plugin, or the device behind a topic, knows whether the command means off.
            for output in self._others:
                output.safe()
            if rule.publish:
                self._publish_safe()
            if rule.registers and self._plc:
                self._plc.reset_registers(cause_of(command), [one.address for one in rule.registers])

    def enforce_conditions(self) -> None:
        """Makes what is not a pin safe when the `only_while` of a command that it has had ends."""
        with self._lock:
            for key, rule in list(self._conditional.items()):
                own = [action.output for action in rule.actions if action.output in self.bank.pins_on]
                if not (reason := self.bank.unmet(rule.only_while, own)):
                    continue
                del self._conditional[key]
                if rule.registers and self._plc:
                    self._plc.reset_registers(reason, [one.address for one in rule.registers])
                # A receiver has its own pins as conditions, but it cannot know the headset's inputs.
                lost_input = self.bank.unmet(list(filter(is_input, rule.only_while)))
                if self.publisher and (lost_input or not (rule.actions or rule.registers)):
                    self._make_remote_safe(reason)
                    self._tell(Notice(Kind.SAFE, {"reason": reason}))
                    return
                for output in self._others:
                    output.safe()
                if rule.publish:
                    self._publish_safe()

    def make_safe(self, reason: str) -> None:
        with self._lock:
            try:
                self.bank.make_safe(reason)
            finally:
                self._make_remote_safe(reason)
            if self._speaker and reason == STOP_COMMAND:
                self._speaker.hush()
            self._tell(Notice(Kind.SAFE, {"reason": reason}))

    def _switch(self, command: Command, rule: CommandRule) -> None:
        # Registers first, so that a speed is set before its motor starts.
        if self._plc:
            for register in rule.registers:
                value = register_value(register, command.slots)
                self._plc.set_register(register.address, value, cause_of(command))
        self.bank.apply(rule.actions, rule.only_while, cause_of(command))

    def _send(self, command: Command, table: Binding[Any], command_id: str) -> None:
        rule: CommandRule = table.rule
        messages = [] if rule.stop else payloads(rule, command.slots)  # `make_safe` has sent a stop's
        if self.publisher:
            unproven = OTHERS_STOP if rule is RECEIVER_STOP else self._unproven(command)
            self.publisher.send(
                command, command_id, table.key, stop=rule.stop, unproven=unproven, publications=messages
            )
        elif self.link:
            for message in messages:
                self.link.publish(*message)

    def _tell_command(self, command: Command, command_id: str | None) -> str:
        command_id = command_id or uuid.uuid4().hex
        self._tell(Notice(Kind.COMMAND, {**command.as_json(), "id": command_id}))
        return command_id

    def _publish_safe(self) -> None:
        if self.link:
            for message in self._safe_messages:
                self.link.publish_reliably(*message)

    def _make_remote_safe(self, reason: str) -> None:
        was_on, self._remote_on, self._conditional = self._remote_on, False, {}
        if self.publisher:
            self.publisher.stop(reason)
        if was_on or reason == STOP_COMMAND:
            self._publish_safe()
        if self._plc:
            self._plc.reset_registers(reason)
        for output in self._others:
            output.safe()
