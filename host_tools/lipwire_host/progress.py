"""How long jobs say where they are."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from lipwire.text import printable, printable_output

Progress = Callable[[str, int, int], None]  # the stage, the steps of it done, and the steps it has


def quietly(stage: str, done: int, total: int) -> None:
    """Report nothing."""


@contextmanager
def on_terminal() -> Iterator[Progress]:
    """A bar on standard error, which vanishes at the end. A pipe or a log gets none."""
    from rich import console, progress

    terminal = console.Console(file=sys.__stderr__)  # sys.stderr would show the bar's own escapes
    columns = (
        progress.SpinnerColumn(),
        "{task.description}",
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
    )
    with (
        progress.Progress(
            *columns, console=terminal, transient=True, disable=not terminal.is_terminal
        ) as bar,
        printable_output(),
    ):  # again, because the bar replaces both streams
        task = bar.add_task("Starting")
        yield lambda stage, done, total: bar.update(
            task, description=printable(stage), completed=done, total=total
        )
