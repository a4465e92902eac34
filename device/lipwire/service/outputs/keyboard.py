"""Keys and text, typed into the desktop that the service runs on."""

from collections.abc import Mapping

from lipwire.errors import SettingError
from lipwire.events import Command
from lipwire.service.bindings import Bindings, fill
from lipwire.service.config.schema import CommandRule
from lipwire.service.config.values import split_chord


class Keyboard:
    def __init__(self, rules: Mapping[str, CommandRule]) -> None:
        try:
            from pynput import keyboard
        except ImportError as error:  # also what pynput raises without a display
            raise SettingError(
                "Commands with keys or text need pynput and a desktop (X11 on Linux). "
                "Install lipwire's extra `keys`, and start the service from the desktop."
            ) from error
        self._bindings = Bindings(rules)
        self._named_keys = keyboard.Key
        self._controller = keyboard.Controller()

    def send(self, command: Command) -> None:
        if table := self._bindings.find(command.command, command.slots):
            self._controller.type(fill(table.rule.text or "", command.slots))
            for chord in table.rule.keys:
                *held, last = (key if len(key) == 1 else self._named_keys[key] for key in split_chord(chord))
                with self._controller.pressed(*held):
                    self._controller.tap(last)

    def safe(self) -> None:
        """No key stays down between commands."""
