import argparse
import json

from lipwire.errors import SettingError
from lipwire_host.cli.devices import RECORDS_TARGET_HELP, report

HELP = "Switch a headset's recorder of mouth clips on or off, or erase its clips."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", metavar="TARGET", help=RECORDS_TARGET_HELP)
    parser.add_argument(
        "action", nargs="?", choices=["on", "off", "erase"], help="without one, show its state"
    )
    parser.add_argument("--clips", type=int, metavar="N", help="how many to keep (at first 300)")
    parser.add_argument("--days", type=float, metavar="N", help="how long to keep one (at first 14)")
    parser.add_argument("--json", action="store_true", help="print the state as JSON")


def run(args: argparse.Namespace) -> None:
    from lipwire.journal.clip_store import MOST_CLIPS, MOST_DAYS
    from lipwire_host.remote.records import describe_recorder, recorder

    changes: dict[str, object] = {"on": args.action == "on"} if args.action in ("on", "off") else {}
    for name, most in (("clips", MOST_CLIPS), ("days", MOST_DAYS)):
        if (value := getattr(args, name)) is not None:
            if not 0 < value <= most:
                raise SettingError(f"--{name} {value} is out of range. Give more than 0, and {most} at most.")
            changes[name] = value
    state = recorder(args.target, erase=args.action == "erase", **changes)
    erased = f"Clips erased: {state['erased']}. " if args.action == "erase" else ""
    report(json.dumps(state) if args.json else f"{erased}The recorder is {describe_recorder(state)}.")
