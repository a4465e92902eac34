"""The interface for an output of one's own, and the thread that each one runs on."""

import math
import pkgutil
import sys
import time
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Protocol

from lipwire.errors import SettingError
from lipwire.events import Command
from lipwire.service.config.schema import Plugin
from lipwire.service.config.values import LIBRARIES_FOLDER
from lipwire.service.notices import Tell, describe, undelivered, warning
from lipwire.service.outputs.worker import Worker

MAX_WAIT_SECONDS = 1.0
RETRY_SECONDS = 1.0


class Output(Protocol):
    def send(self, command: Command) -> None:
        """Carry out a command that has passed the gate."""

    def safe(self) -> None:
        """Stop whatever moves. Called at the start, on a stop command, on every fault and at the end."""


def find_factory(plugin: Plugin, folder: Path) -> Callable[..., Output]:
    """Imports "module:name", looking beside the configuration file too."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    # First, so that a required version comes before the system's.
    if (libraries := folder / LIBRARIES_FOLDER).is_dir() and str(libraries) not in sys.path:
        sys.path.insert(0, str(libraries))
    try:
        factory: Callable[..., Output] = pkgutil.resolve_name(plugin.factory)
    except Exception as error:  # importing runs the user's code
        raise SettingError(
            f'plugins.factory: "{plugin.factory}" cannot be imported ({describe(error)}). '
            f"{_import_advice(plugin, error)}"
        ) from error
    return factory


def make_plugin(plugin: Plugin, folder: Path) -> Output:
    factory = find_factory(plugin, folder)
    try:
        return factory(**plugin.options)
    except Exception as error:
        advice = _import_advice(plugin, error) if isinstance(error, ImportError) else "Check its options."
        raise SettingError(
            f'plugins.factory: "{plugin.factory}" failed to start ({describe(error)}). {advice}'
        ) from error


def _import_advice(plugin: Plugin, error: Exception) -> str:
    if isinstance(error, ModuleNotFoundError) and error.name:
        if f"{plugin.factory.partition(':')[0]}.".startswith(f"{error.name}."):
            return (
                'Write "module:Class", and put the module beside this file or its library in '
                "plugins.requirements."
            )
        return (
            f'It needs "{error.name}". Name the library that has it in plugins.requirements, for '
            "lipwire flash to install. Without flash, install it with pip."
        )
    if isinstance(error, ImportError):
        return "Check the versions of the libraries that it imports, and plugins.requirements."
    # The last frame is pkgutil's if the name is wrong, and otherwise in the code that was imported.
    if traceback.extract_tb(error.__traceback__)[-1].name == "resolve_name":
        return 'Write "module:Class".'
    return "Correct the plugin's code."


class ThreadedOutput:
    """An output on its own thread. If a command would be late, the output is made safe instead."""

    def __init__(self, output: Output, tell: Tell) -> None:
        # Why the last call failed, until the service has dealt with it.
        self.failure: str | None = None
        self._output, self._tell = output, tell
        self._name = type(output).__name__
        self._busy_since = math.inf
        self._unsafe, self._safe_tried_at = False, -math.inf
        self._worker = Worker(self._name, lambda error: tell(warning(f"{self._name}: {describe(error)}")))
        self.safe()

    def send(self, command: Command) -> None:
        now = time.monotonic()
        if self._is_in_time(command, min(now, self._busy_since)):
            self._worker.post(partial(self._carry_out, command, now))

    def safe(self) -> None:
        self._worker.post(self._make_safe, replace=True)

    def is_unsafe(self) -> bool:
        """Whether `safe` failed. Asking tries it again, now and then."""
        if self._unsafe and time.monotonic() - self._safe_tried_at >= RETRY_SECONDS:
            self._safe_tried_at = time.monotonic()
            self.safe()
        return self._unsafe

    def close(self) -> None:
        self._worker.close()

    def _make_safe(self) -> None:
        self._safe_tried_at = time.monotonic()
        try:
            self._output.safe()
        except Exception as error:
            self._unsafe, self.failure = True, f"{self._name}: {describe(error)}"
        else:
            self._unsafe = False

    def _is_in_time(self, command: Command, since: float) -> bool:
        in_time = time.monotonic() - since <= MAX_WAIT_SECONDS
        if not in_time:
            self._tell(undelivered(command.command, f"{self._name} is too slow"))
            self.safe()  # the command may have meant off
        return in_time

    def _carry_out(self, command: Command, posted_at: float) -> None:
        if self._is_in_time(command, posted_at):
            self._busy_since = time.monotonic()
            try:
                self._output.send(command)
            except Exception as error:
                self.failure = f"{self._name}: {describe(error)}"
            self._busy_since = math.inf
