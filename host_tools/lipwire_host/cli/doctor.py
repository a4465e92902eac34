import argparse
import platform
from datetime import date
from importlib.metadata import version
from pathlib import Path

from lipwire.errors import SettingError
from lipwire_host.cli.devices import add_target, print_findings, report

HELP = "Check a Pi's camera, focus, light, sound, pins, broker, heat, CPU and memory. Its service pauses."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_target(parser)
    parser.add_argument(
        "--report",
        type=Path,
        metavar="FILE",
        help="also write the findings as text for a bug report, with no picture, name, address or password",
    )


def run(args: argparse.Namespace) -> int:
    from lipwire_host.remote.health import doctor

    if args.report:
        _check_report_path(args.report)
    failed, lines, ending = False, [], ["The checks ended early, after the last line above."]
    try:
        for finding, public in doctor(args.target):
            failed |= print_findings([finding])
            lines.append(public.as_line())
        ending = []
    finally:
        # A device that crashes half way is the one whose report matters most.
        if args.report and lines:
            _write_report(args.report, lines + ending)
    return failed


def _check_report_path(path: Path) -> None:
    from lipwire_host.files import check_writable

    check_writable(path)
    if path.exists() and not path.is_file():
        raise SettingError(f"--report {path} is not an ordinary file. Give a name such as report.txt.")


def _write_report(path: Path, lines: list[str]) -> None:
    from lipwire_host.files import write_atomically

    host = f"lipwire {version('lipwire')} on {platform.system()}, Python {platform.python_version()}"
    write_atomically(
        path, "\n".join([f"lipwire doctor, {date.today()}, from {host}", "", *lines, ""]).encode()
    )
    report(f"Wrote {path}. You can attach it to a bug report.")
