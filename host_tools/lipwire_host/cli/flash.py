import argparse
from functools import partial
from pathlib import Path

from lipwire.errors import SettingError
from lipwire_host.cli.devices import add_sudo_option, add_target, report, with_sudo

HELP = "Put a model and a configuration on a Pi, which keeps its old ones unless the new ones prove healthy."
MAX_NOTE_LENGTH = 200


def add_arguments(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group(required=True)
    add_target(where, optional=True)
    where.add_argument("--card", type=Path, metavar="FOLDER", help="the boot partition of a set-up Pi's card")
    where.add_argument("--fleet", type=Path, metavar="FILE", help="an inventory of devices")
    parser.add_argument("--config", type=Path, metavar="FILE", help="a headset's or a receiver's")
    parser.add_argument("--model", type=Path, metavar="MODEL", help="in place of the one that --config names")
    parser.add_argument("--note", metavar="TEXT", help="for lipwire status to show beside this release")
    parser.add_argument(
        "--examples",
        type=Path,
        action="append",
        metavar="PATH",
        help="recordings on which to compare the model with the device's (default: the project's)",
    )
    parser.add_argument(
        "--accept-worse", action="store_true", help="replace the device's model even if that is better"
    )
    add_sudo_option(parser)


def run(args: argparse.Namespace) -> None:
    if args.fleet and (args.config or args.model):
        raise SettingError(
            "The inventory names each model and configuration. Leave out --model and --config."
        )
    if not (args.fleet or args.config):
        raise SettingError("--config is missing. Give the device's configuration file.")
    if len(args.note or "") > MAX_NOTE_LENGTH:
        raise SettingError(f"--note has over {MAX_NOTE_LENGTH} characters. Shorten it.")
    from lipwire_host.remote.flash import flash, flash_card
    from lipwire_host.remote.fleet import flash_fleet
    from lipwire_host.remote.replacing import FlashOptions, examples_beside

    options = FlashOptions(
        args.note, args.examples or (examples_beside(args.config) if args.config else []), args.accept_worse
    )
    if args.fleet:
        with_sudo(args, partial(flash_fleet, args.fleet, report, options=options))
    elif args.card:
        flash_card(args.card, args.model, args.config, report, args.note)
    else:
        with_sudo(args, partial(flash, args.target, args.model, args.config, report, options=options))
