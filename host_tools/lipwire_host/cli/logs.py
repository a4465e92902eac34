import argparse
import json
import sys
from contextlib import closing
from datetime import datetime

from lipwire.errors import SettingError
from lipwire.text import printable
from lipwire_host.cli.devices import RECORDS_TARGET_HELP, report

HELP = "Show what a headset and its receivers have heard and done, and why."
DEFAULT_COUNT = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", nargs="+", metavar="TARGET", help=RECORDS_TARGET_HELP)
    parser.add_argument(
        "--since", metavar="TIME", help='on this computer\'s clock: 14:00, 30m, yesterday, "2027-01-04 14:00"'
    )
    parser.add_argument(
        "-n",
        "--lines",
        type=int,
        metavar="N",
        help=f"only the last N events (without --since: {DEFAULT_COUNT})",
    )
    parser.add_argument("-f", "--follow", action="store_true", help="go on showing new events, until Ctrl+C")
    parser.add_argument("--json", action="store_true", help="one JSON object for each event")


def run(args: argparse.Namespace) -> None:
    from lipwire_host.remote.log_lines import Lines, parse_since
    from lipwire_host.remote.logs import joined_entries

    if args.lines is not None and not 0 <= args.lines <= sys.maxsize:
        raise SettingError(f"--lines {args.lines} is out of range. Give 0 or more.")
    since = None if args.since is None else parse_since(args.since, datetime.now())
    count = DEFAULT_COUNT if args.lines is None and since is None else args.lines
    lines, entry = Lines(), None
    with closing(joined_entries(args.targets, since, count, args.follow, _warn)) as entries:
        for entry in entries:
            for line in [json.dumps(entry)] if args.json else lines.of(entry):
                report(printable(line))
    if entry is None:
        _warn("There are no events" + (f" since {args.since}." if args.since else "."))


def _warn(line: str) -> None:
    print(f"lipwire: {line}", file=sys.stderr, flush=True)
