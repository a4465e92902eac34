"""The interface for an output of one's own, and the thread that each one runs on."""

import math
import pkgutil
import sys
import threading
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
START_SECONDS = 2.0
# A call that takes longer than this has hung.
HUNG_SECONDS = 5.0
# From a plugin's constructor, these show a mistake that waiting does not cure.
MISTAKES = (ImportError, NameError, TypeError)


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
    """Raises `SettingError` for a mistake, and otherwise what the plugin raises."""
    factory = find_factory(plugin, folder)
    try:
        return factory(**plugin.options)
    except MISTAKES as error:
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
    """An output on its own thread. If a command would be late, the output is made safe instead.

    It is made on that thread too, and again each second until that works: its machine may be off.
    """

    def __init__(self, name: str, make: Callable[[], Output], tell: Tell) -> None:
        """Raises the `SettingError` of `make`."""
        # Why it cannot be made or made safe, while that lasts.
        self.problem: str | None = None
        self._name, self._make, self._tell = name, make, tell
        self._output: Output | None = None
        self._failure: str | None = None
        self._mistake: SettingError | None = None
        self._busy_since, self._safe_tried_at = math.inf, -math.inf
        self._tried, self._lock = threading.Event(), threading.Lock()
        self._worker = Worker(name, lambda error: tell(warning(f"{name}: {describe(error)}")))
        self.safe()
        self._tried.wait(START_SECONDS)
        with self._lock:
            if not self._tried.is_set():
                self._failure = self.problem = f"{name} is slow to start"
        if self._mistake:
            self.close()
            raise self._mistake

    @property
    def hang(self) -> str | None:
        return f"{self._name} does not answer" if time.monotonic() - self._busy_since > HUNG_SECONDS else None

    def send(self, command: Command) -> None:
        now = time.monotonic()
        if self._is_in_time(command, min(now, self._busy_since)):
            self._worker.post(partial(self._carry_out, command, now))

    def safe(self) -> None:
        self._worker.post(self._make_safe, replace=True)

    def take_failure(self) -> str | None:
        """One that has begun since the last call. With a `problem`, this tries again now and then."""
        if self.problem and time.monotonic() - self._safe_tried_at >= RETRY_SECONDS:
            self._safe_tried_at = time.monotonic()
            self.safe()
        with self._lock:
            failure, self._failure = self._failure, None
            return failure

    def close(self) -> None:
        self._worker.close()

    def _make_safe(self) -> None:
        self._busy_since = self._safe_tried_at = time.monotonic()
        problem = None
        try:
            if self._output is None:
                self._output = self._make()
            self._output.safe()
        except Exception as error:
            if isinstance(error, SettingError):
                self._mistake = error
            problem = f"{self._name} failed ({describe(error)})"
        with self._lock:
            if problem and not self.problem:
                self._failure = problem
            self.problem, self._busy_since = problem, math.inf
            self._tried.set()

    def _is_in_time(self, command: Command, since: float) -> bool:
        in_time = time.monotonic() - since <= MAX_WAIT_SECONDS
        if not in_time:
            self._tell(undelivered(command.command, f"{self._name} is too slow"))
            self.safe()  # the command may have meant off
        return in_time

    def _carry_out(self, command: Command, posted_at: float) -> None:
        if self._output is not None and self._is_in_time(command, posted_at):
            self._busy_since = time.monotonic()
            try:
                self._output.send(command)
            except Exception as error:
                self._failure = f"{self._name} failed ({describe(error)})"
            self._busy_since = math.inf
