"""`lipwire-device`."""

import argparse
import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from lipwire.errors import LipwireError, RestartError, SettingError, is_interrupt
from lipwire.service.footprint import configure_libraries
from lipwire.text import printable_output


@printable_output()
def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    configure_libraries()
    try:
        args.run(args)
    except (LipwireError, RestartError) as error:
        print(f"lipwire-device: {' '.join(str(error).splitlines())}", file=sys.stderr)
        return 2 if isinstance(error, LipwireError) else 1
    except (KeyboardInterrupt, SystemError) as error:
        if not is_interrupt(error):
            raise
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="lipwire-device", description="Camera in, machinery out.")
    commands = parser.add_subparsers(required=True, dest="command")
    run, check, receive, pair, off = (
        commands.add_parser(name, help=summary, description=summary)
        for name, summary in {
            "run": "read commands from the camera and drive the outputs",
            "check": "check a configuration, touching no pin",
            "receive": "drive outputs at the machine from a headset's MQTT messages",
            "pair": "make the key with which a headset that you start by hand signs its commands",
            "off": "switch off the pins and coils of a service that was killed",
        }.items()
    )
    for command in (run, check, receive, pair):
        command.add_argument("--config", type=Path, required=True, metavar="FILE", help="the TOML file")
    for command in (run, receive, off):
        command.add_argument(
            "--runtime-dir",
            type=Path,
            required=command is off,
            metavar="DIR",
            help="where the service keeps status.json and the list of its pins",
        )
    for command in (run, receive):
        command.add_argument("--simulate-pins", action="store_true", help="print what the pins would do")
        command.add_argument(
            "--state-dir",
            type=Path,
            # The units use the variable, since a release from before this option would refuse it.
            default=os.environ.get("LIPWIRE_STATE_DIR") or None,
            metavar="DIR",
            help="where to keep the journal that lipwire logs reads, and the recorder's clips",
        )
        command.set_defaults(run=_serve)
    run.add_argument("--source", help="a camera or a video file to use in place of camera.source")
    run.add_argument(
        "--dry-run",
        action="store_true",
        help="move nothing: simulate pins and coils, use no keys, plugins or sound, publish as NAME-dry-run",
    )
    run.add_argument(
        "--rehearsal-dir",
        type=Path,
        metavar="DIR",
        help="if this folder exists, play the clip that lipwire hil has put there",
    )
    pair.add_argument("--new", action="store_true", help="replace the key, for instance if it has leaked")
    pair.set_defaults(run=_pair)
    check.set_defaults(run=_check)
    off.set_defaults(run=_off)
    return parser


def _check(args: argparse.Namespace) -> None:
    from lipwire.service import plan
    from lipwire.service.config.reading import read_toml

    settings = read_toml(args.config)
    make_plan = plan.plan_receiver if plan.is_for_receiver(settings) else plan.plan_headset
    with plan.blaming(args.config):
        make_plan(settings, args.config.parent)
    print(f"{args.config} is good.")


def _pair(args: argparse.Namespace) -> None:
    from lipwire.service import pairing, plan
    from lipwire.service.config.reading import read_toml

    settings = read_toml(args.config)
    check = plan.check_receiver if plan.is_for_receiver(settings) else plan.check_headset
    with plan.blaming(args.config):
        config = check(settings, args.config.parent)
        if not config.mqtt:
            raise SettingError("[mqtt] is missing, so there is nothing to pair. Add it.")
    made, path = pairing.create_key(config, replace=args.new), pairing.key_path_of(config)
    print(f"{'Made' if made else 'Kept'} the key {pairing.read_key(path).fingerprint} in {path}.")
    print(
        f'"{pairing.headset_name(config)}" and each of its receivers need this same file, and nobody else '
        "may see it. Copy it to the others with scp -p and restart them all, or flash them from here."
    )


def _serve(args: argparse.Namespace) -> None:
    from lipwire.service import launch, plan, rehearsal
    from lipwire.service.config.reading import read_toml
    from lipwire.service.journaling import Journaling
    from lipwire.service.outputs.console import Console

    settings, folder = read_toml(args.config), args.config.parent
    is_rehearsal = args.command == "run" and args.rehearsal_dir and args.rehearsal_dir.exists()
    if is_rehearsal:
        settings = plan.with_source(settings, str(args.rehearsal_dir / rehearsal.CLIP_FILE))
    elif args.command == "run" and args.source:
        settings = plan.with_source(settings, args.source)
    with plan.blaming(args.config):
        planned = (plan.plan_headset if args.command == "run" else plan.plan_receiver)(settings, folder)
    with closing(Console()) as console, ExitStack() as stack:
        options = launch.Options(console.tell, launch.stop_on_signals(), args.runtime_dir, args.simulate_pins)
        if args.state_dir:
            test = (
                {"test": True}
                if is_rehearsal or args.simulate_pins or getattr(args, "dry_run", False)
                else {}
            )
            journaling = Journaling(
                args.state_dir, planned.config, options, stack, release=_release(folder), **test
            )
            options = journaling.options
            if isinstance(planned, plan.HeadsetPlan):
                planned = journaling.applied_to(planned, may_record=not is_rehearsal)
        if isinstance(planned, plan.ReceiverPlan):
            launch.run_receiver(planned, options)
        elif is_rehearsal:
            rehearsal.rehearse(planned, args.rehearsal_dir, options)
        else:
            launch.run_headset(planned, options, dry_run=args.dry_run)


def _release(folder: Path) -> str | None:
    """The name that `lipwire flash` gave to the configuration's folder, if it did."""
    return folder.resolve().name if folder.resolve().parent.name == "releases" else None


def _off(args: argparse.Namespace) -> None:
    from lipwire.service.cleanup import switch_off

    switch_off(args.runtime_dir)
