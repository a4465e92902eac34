"""The machine's end: drives outputs from a headset's messages, and goes safe unless they keep coming."""

import threading
from collections.abc import Iterator

from lipwire.names import ANY_VALUE, name_key
from lipwire.service.admission import Admission
from lipwire.service.bindings import PLACEHOLDER, Binding, Bindings, keyed
from lipwire.service.config.evidence import ADVICE, switches_on
from lipwire.service.config.schema import CommandRule, ReceiverConfig
from lipwire.service.config.values import suggest
from lipwire.service.gpio.claim import ClaimedPins
from lipwire.service.mqtt.messages import OTHERS_STOP, HeadsetStatus
from lipwire.service.notices import Kind, Notice, Tell, warning
from lipwire.service.outputs.group import STOP_COMMAND, OutputGroup
from lipwire.service.outputs.speaker import Speaker
from lipwire.service.pairing import Key
from lipwire.service.status import StatusReporter
from lipwire.service.subscriber import TICK_SECONDS, Order, Subscriber

# While nothing is on, no stop depends on polling. A message ends the wait at once.
IDLE_TICK_SECONDS = 0.1
MAX_WARNINGS = 256
UNLISTED = CommandRule()


class Receiver:
    def __init__(
        self, config: ReceiverConfig, key: Key | None, outputs: OutputGroup, admission: Admission, tell: Tell
    ) -> None:
        self._outputs, self._bank, self._admission, self._tell = outputs, outputs.bank, admission, tell
        self._rules, self._bindings = config.commands, Bindings(config.commands)
        self._has_plugins = bool(config.plugins)
        self._constants = {"headset": config.receive.headset, "pairing": key and key.fingerprint}
        self._warned: set[str] = set()
        self._checked_status: HeadsetStatus | None = None
        self._subscriber = Subscriber(
            config,
            key,
            self._obey,
            outputs.make_safe,
            tell=tell,
            pins_on=lambda: self._bank.stoppable,
            clock=self._bank.clock,
        )
        outputs.link = self._subscriber.link

    def run(
        self, stopping: threading.Event, pins: ClaimedPins, status: StatusReporter, speaker: Speaker
    ) -> None:
        with self._subscriber:
            while not stopping.is_set():
                self.turn(TICK_SECONDS if self._outputs.may_be_on else IDLE_TICK_SECONDS)
                pins.check()
                status.report(self._state(speaker.check()), self._constants, self._subscriber.link)

    def turn(self, wait_seconds: float) -> None:
        """Deals with the messages that have come."""
        self._subscriber.turn(wait_seconds, before=self._poll)
        self._outputs.beat(well=self._subscriber.headset_ready and not self._outputs.failure)
        if (status := self._subscriber.headset_status) != self._checked_status and status and status.commands:
            self._checked_status = status
            self._check_tables(status)

    def _poll(self) -> None:
        if self._admission.permit_was_withdrawn():
            self._subscriber.stop("permit withdrawn")
        if failure := self._outputs.take_failure():
            self._subscriber.stop(failure.fault)
            self._tell(Notice(Kind.FAULT, {"reason": failure.fault, "detail": failure.detail}))
        self._outputs.enforce_conditions()

    def _state(self, sound_problem: str | None) -> dict[str, object]:
        subscriber, failure = self._subscriber, self._outputs.failure
        problems = list(filter(None, [subscriber.link.problem, sound_problem, *self._outputs.problems]))
        return {
            "ready": subscriber.in_touch and not failure,
            "healthy": not (problems or subscriber.pairing_problem),
            "operational": True,
            "problems": problems,
            "fault": failure and failure.fault,
            "pairing_problem": subscriber.pairing_problem,
            "permit": self._admission.permitted,
            "pins_on": self._bank.pins_on,
            "stoppable": self._bank.stoppable,
            "inputs": self._bank.inputs,
            "broker": subscriber.link.connected,
        }

    def _check_tables(self, status: HeadsetStatus) -> None:
        for name, rule in self._rules.items():
            if switches_on(rule) and name_key(name) in status.stop_commands:
                self._warn_once(f'"{name}" is a stop at the headset, so it cannot switch a pin on here.')
            for kind, text, known in _needs(name_key(name), rule, status):
                if text not in map(name_key, known):
                    self._tell(warning(f'The headset has no {kind} "{text}". {suggest(text, known)}'))

    def _tables(self, order: Order) -> list[Binding[CommandRule]]:
        command = order.command
        tables = self._bindings.matching(command.command, command.slots)
        if order.stop and not any(table.rule.stop for table in tables):
            # A stop matches by its name only: a table that matches its slots could start something.
            tables = self._bindings.matching(command.command, None)
        if not tables and self._has_plugins:
            return [Binding(name_key(command.command), UNLISTED)]
        return tables

    def _obey(self, order: Order) -> str | None:
        """Returns why it was refused. A command that is stale or unproven still switches off."""
        if not (tables := self._tables(order)):
            return None
        table, command = tables[0], order.command
        if table.rule.stop:
            if order.stale:
                self._outputs.make_safe(STOP_COMMAND)
                self._outputs.switch_off_for(command, table.rule, None, order.id)
            else:
                self._outputs.carry_out(command, table, order.id)
            return None
        held = self._reason_not_to_start(order, table.rule)
        if len(tables) > 1:  # `check` cannot find this, because a receiver has no grammar
            refusal: str | None = f'both "{table.key[:80]}" and "{tables[1].key[:80]}" match'
        else:
            refusal = self._admission.refusal(table, command.slots)
        if refusal:
            self._tell(Notice(Kind.REFUSED, {"heard": command.command, "reason": held or refusal}))
            return held or refusal
        refusal = None if self._admission.only_switches_off(table.rule) else held
        if not refusal:
            self._admission.accept(table)
        if held:
            self._outputs.switch_off_for(command, table.rule, refusal, order.id)
        else:
            self._outputs.carry_out(command, table, order.id)
        return refusal

    def _reason_not_to_start(self, order: Order, rule: CommandRule) -> str | None:
        if failure := self._outputs.failure:
            return failure.fault
        if order.stale or order.unproven == OTHERS_STOP:
            return order.stale or OTHERS_STOP
        reason = order.unproven or (STOP_COMMAND if order.stop else None)
        if not (reason and switches_on(rule)) or self._admission.only_switches_off(rule):
            return None
        self._warn_once(f'"{order.command.command[:80]}" may not switch a pin on: {reason}. {ADVICE}')
        return reason

    def _warn_once(self, reason: str) -> None:
        if reason not in self._warned and len(self._warned) < MAX_WARNINGS:
            self._warned.add(reason)
            self._tell(warning(reason))


def _needs(name: str, rule: CommandRule, headset: HeadsetStatus) -> Iterator[tuple[str, str, list[str]]]:
    """What a table relies on: its kind, its text, and what the headset has of that kind."""
    slots = {name_key(slot): values for slot, values in (headset.slots or {}).items()}
    for slot, value in keyed(rule.slots).items():
        yield "slot", slot, list(slots)
        if slot in slots and value != ANY_VALUE:
            parts = " ".join(slots[slot]).split()
            yield from ((slot, part, parts) for part in value.split())
    used = [register.slot for register in rule.registers]
    if headset.slots is not None:  # without a grammar, braces are plain text
        for text in (rule.text, rule.say, *(one.payload for one in rule.publish)):
            used += [found["slot"] for found in PLACEHOLDER.finditer(text or "")]
    yield from (("slot", name_key(slot), list(slots)) for slot in used if slot)
    if not rule.slots and headset.slots is None:
        yield "command", name, headset.commands
    elif not rule.slots:
        yield from (("word", word, headset.commands) for word in name.split())
