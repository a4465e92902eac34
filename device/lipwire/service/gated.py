"""The headset's gate and fault rules, for a program that carries the commands out itself."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lipwire.errors import SettingError
from lipwire.events import Command, Frame, check_frame
from lipwire.model import Model, check_model
from lipwire.service.admission import Admission
from lipwire.service.config.command_checks import check_commands
from lipwire.service.config.reading import key_path
from lipwire.service.controller import Controller
from lipwire.service.dialogue import Soundless
from lipwire.service.gpio.bank import PinBank
from lipwire.service.notices import Kind, Notice
from lipwire.service.plan import check_headset, make_recognizer
from lipwire.service.simulation import RecordingOutputs

RULE_KEYS = {"slots", "stop", "urgent", "confirm", "contexts", "enter", "sensitivity", "lockout_seconds"}
PIN_KEYS = ("button", "permit")
UNREAD_PIN = {"pin": 17}  # a button's mode needs one, but `push` is told its state


class GatedRecognizer:
    """`gate`, `commands` and `recognition` are the tables of a headset's configuration, without outputs.

    Use it from one thread. Its clock is the frames'.
    """

    def __init__(
        self,
        model: Model,
        *,
        gate: Mapping[str, Any],
        commands: Mapping[str, Mapping[str, Any]] | None = None,
        recognition: Mapping[str, Any] | None = None,
        ask: bool = False,
    ) -> None:
        """With `ask`, the program must show the wearer each question that `notices` holds."""
        check_model(model)
        tables = {"gate": gate, "commands": commands or {}, "recognition": recognition or {}}
        _check_no_outputs(tables)
        tables["feedback"] = {"ask": bool(ask)}
        if str(gate.get("mode")).lower() in ("button", "both", "either"):
            tables["gate"] = {**gate, "button": UNREAD_PIN}
        config = check_headset({"model": "given"} | {name: dict(one) for name, one in tables.items()}, Path())
        check_commands(config, model.commands, model.look_alikes, model.grammar)
        self.notices: list[Notice] = []
        self._seconds, self._button = 0.0, False
        bank = PinBank({}, [], self._tell, lambda: self._seconds)
        self._outputs = RecordingOutputs(bank, self._tell, has_remote=True)
        recognizer = make_recognizer(config, model)
        self._controller = Controller(
            config,
            recognizer,
            self._outputs,
            Admission(bank),
            self._tell,
            button=lambda: self._button,
            voice=Soundless(),
        )

    @property
    def is_open(self) -> bool:
        return self._controller.ready and self._controller.gate.is_open

    @property
    def must_stop(self) -> bool:
        """Whether the last frame brought a stop command or a fault, so that everything must go off."""
        return any(notice.kind is Kind.SAFE for notice in self.notices)

    def push(self, frame: Frame, *, button: bool = False) -> list[Command]:
        """The commands to carry out now, stops included. `notices` then says what else happened."""
        check_frame(frame)
        self.notices, self._outputs.commands = [], []
        self._seconds, self._button = float(frame.seconds), button
        self._controller.poll()
        self._controller.see(frame)
        return self._outputs.commands

    def _tell(self, notice: Notice) -> None:
        self.notices.append(notice)


def _check_no_outputs(tables: Mapping[str, Mapping[str, Any]]) -> None:
    """An output that was accepted here and never driven would mislead."""
    for name, table in tables.items():
        if not isinstance(table, Mapping):
            raise SettingError(f"{name} is {table!r:.40}. Give a dict, like the table [{name}] of a headset.")
    given = [key_path("gate", key) for key in PIN_KEYS if key in tables["gate"]]
    for name, rule in tables["commands"].items():
        keys = rule.keys() - RULE_KEYS if isinstance(rule, Mapping) else ()
        given += [key_path("commands", name, str(key)) for key in keys]
    if given:
        raise SettingError(
            f"{given[0]} cannot be used here: your program drives the outputs and reads the pins. "
            f"A command may have {', '.join(sorted(RULE_KEYS))}."
        )
