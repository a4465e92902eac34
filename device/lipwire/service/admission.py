"""The conditions that a command must meet, which are the same at a headset and at a receiver."""

import json
import math
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from lipwire.service.bindings import Binding, Slots, register_value
from lipwire.service.config.schema import CommandRule
from lipwire.service.gpio.bank import PinBank
from lipwire.service.supervision import write_json


class Admission:
    """The permit, lockouts, `only_while` and the bounds of registers. No stop or fault resets a lockout.

    Lockouts are also kept in `lockout_file`, for the next process if this one fails.
    """

    def __init__(
        self, bank: PinBank, permit: Callable[[], bool] = lambda: True, lockout_file: Path | None = None
    ) -> None:
        self._bank, self._permit, self._file = bank, permit, lockout_file
        self.permitted = permit()
        self._accepted_at: dict[str, float] = {}
        if lockout_file:
            with suppress(OSError, ValueError):
                stored = json.loads(lockout_file.read_bytes())
                # The clock restarts at each boot, so a time in the future is from an earlier boot.
                self._accepted_at = {key: at for key, at in stored.items() if at <= bank.clock()}

    def permit_was_withdrawn(self) -> bool:
        """Reads the permit, and returns whether it has dropped since the last call."""
        was_permitted, self.permitted = self.permitted, self._permit()
        return was_permitted and not self.permitted

    def refusal(self, table: Binding[Any], slots: Slots | None) -> str | None:
        rule: CommandRule = table.rule
        # Only an exempt pin is still on without the permit, and it may be switched off.
        is_on = any(action.output in self._bank.pins_on for action in rule.actions)
        if not (self.permitted or (is_on and self.only_switches_off(rule))):
            return "no permit"
        if self._bank.clock() < self._accepted_at.get(table.key, -math.inf) + table.rule.locked_for_seconds:
            return "locked out"
        try:
            for register in rule.registers:
                register_value(register, slots)
        except ValueError as error:
            return str(error)
        return self._bank.unmet(rule.only_while)

    def only_switches_off(self, rule: CommandRule) -> bool:
        """Such a command is obeyed even when it is late."""
        actions = rule.actions
        return bool(actions) and not rule.registers and self._bank.switching_off(actions) == actions

    def accept(self, table: Binding[Any]) -> None:
        if table.rule.locked_for_seconds:
            self._accepted_at[table.key] = self._bank.clock()
            if self._file:
                with suppress(OSError):  # the status file reports a full disk
                    write_json(self._file, self._accepted_at)

    def forget(self) -> None:
        """Call when the service is shut down on purpose."""
        if self._file:
            with suppress(OSError):
                self._file.unlink()
