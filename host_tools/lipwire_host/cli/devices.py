"""What the commands that reach a device share."""

import argparse
import getpass
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lipwire.agent.reports import Finding

TARGET_HELP = "as for ssh: pi@headset.local, a name from ~/.ssh/config, or ssh://pi@headset.local:2222"
RECORDS_TARGET_HELP = "as for ssh, such as pi@headset.local; or a service's --state-dir, such as ./state"

report = partial(print, flush=True)


def add_target(parser: argparse._ActionsContainer, *, optional: bool = False) -> None:
    parser.add_argument("target", nargs="?" if optional else None, metavar="TARGET", help=TARGET_HELP)


def add_sudo_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--sudo-password-file", type=Path, metavar="FILE", help="for scripts; at a terminal you are asked"
    )


def with_sudo(args: argparse.Namespace, work: Callable[[str | None], None]) -> None:
    """Asks for the password only once a device has wanted one."""
    from lipwire.text import read_password
    from lipwire_host.remote.setup import SudoPasswordError

    if args.sudo_password_file:
        return work(read_password(args.sudo_password_file))
    try:
        return work(None)
    except SudoPasswordError as error:
        if not sys.stdin.isatty():
            raise SudoPasswordError(
                f"{error} Give it with --sudo-password-file, or run this at a terminal."
            ) from error
    try:
        password = getpass.getpass("Password for sudo on the device: ")
    except EOFError:
        raise SudoPasswordError("No password was typed. Run this again to give it.") from None
    return work(password)


def print_findings(findings: Sequence["Finding"]) -> bool:
    """Returns whether any has failed."""
    from lipwire.agent.reports import CheckStatus

    for finding in findings:
        report(finding.as_line())
    return any(finding.status is CheckStatus.FAILED for finding in findings)
