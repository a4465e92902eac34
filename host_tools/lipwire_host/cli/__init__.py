"""The `lipwire` command. Its modules parse and print; heavy libraries load only when one runs."""

import argparse
import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from typing import NoReturn

from lipwire.errors import LipwireError, is_interrupt
from lipwire.text import printable_output

VERBS = (
    "demo",
    "talk",
    "studio",
    "vocabulary",
    "record",
    "edit",
    "locate",
    "train",
    "replay",
    "recognize",
    "visemes",
    "evaluate",
    "show",
    "inspect",
    "export",
    "live",
    "setup",
    "flash",
    "rollback",
    "status",
    "logs",
    "recorder",
    "hil",
    "doctor",
)
# Loading numba and scipy makes many lasting objects. By default they are scanned again and again.
GARBAGE_THRESHOLD = 100_000


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See `{self.prog} --help`.\n")


@printable_output()
def main(arguments: Sequence[str] | None = None) -> int:
    parser = Parser(prog="lipwire", description="Train, test and export models of silently mouthed commands.")
    parser.add_argument("--version", action="version", version=f"lipwire {version('lipwire')}")
    verbs = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in VERBS:
        module = import_module(f"{__name__}.{name}")
        verb = verbs.add_parser(name, help=module.HELP, description=module.HELP)
        module.add_arguments(verb)
        verb.set_defaults(run=module.run)
    args = parser.parse_args(arguments)
    if arguments is None:  # this is the process's whole job
        gc.set_threshold(GARBAGE_THRESHOLD)
        atexit.register(gc.freeze)
    try:
        return int(args.run(args) or 0)
    except LipwireError as error:
        problem = str(error)
    except ModuleNotFoundError as error:
        if error.name in sys.stdlib_module_names:
            raise
        problem = (
            f"This command needs {error.name}. Install lipwire with its host extra: pip install '.[host]'"
        )
    except (KeyboardInterrupt, SystemError, ImportError) as error:
        if not is_interrupt(error):
            raise
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    print("lipwire:", *problem.splitlines(), file=sys.stderr)
    return 2
