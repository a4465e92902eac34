"""`lipwire live`: the device's service on this computer's camera."""

import argparse
from contextlib import closing, nullcontext
from pathlib import Path

from lipwire.service.notices import Kind, Notice, warning

HELP = "run the device's service on a webcam, with simulated pins"
REMOTE_OUTPUTS = ("mqtt", "modbus", "plugins")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a model from lipwire train")
    parser.add_argument(
        "--camera",
        default="0",
        help="a webcam's number, a V4L2 device, an MJPEG URL or a video file (default: %(default)s)",
    )
    parser.add_argument(
        "--config",
        type=Path,
        metavar="FILE",
        help="a device configuration to try, without real pins, broker, PLC or plugins (default: no gate)",
    )
    parser.add_argument(
        "--real-outputs",
        action="store_true",
        help="also use the configuration's [mqtt], [modbus] and plugins, which can move a real machine",
    )
    parser.add_argument("--json", action="store_true", help="print JSON lines, as the device does")


def run(args: argparse.Namespace) -> None:
    from lipwire.service import launch, plan
    from lipwire.service.config.reading import read_toml
    from lipwire.service.outputs.console import Console, as_json

    settings = read_toml(args.config) if args.config else {"gate": {"mode": "always"}}
    settings = plan.with_source(settings, args.camera) | {"model": args.model.absolute()}
    folder = args.config.parent if args.config else Path.cwd()
    left_out = [] if args.real_outputs else [key for key in REMOTE_OUTPUTS if settings.get(key)]
    with plan.blaming(args.config) if args.config else nullcontext():
        plan.check_headset(settings, folder)
        # Before planning, which imports each plugin and so runs its code.
        settings = settings if args.real_outputs else plan.without_remote_outputs(settings)
        headset_plan = plan.plan_headset(settings, folder)
    with closing(Console(as_json if args.json else _as_text)) as console:
        if left_out:
            console.tell(warning(f"This is a trial without {' or '.join(left_out)}. See --real-outputs."))
        options = launch.Options(
            console.tell,
            launch.stop_on_signals(),
            simulate_pins=True,
            simulate_plc=not args.real_outputs,
            wait_for_camera=False,
            has_screen=True,
        )
        launch.run_headset(headset_plan, options)


def _as_text(notice: Notice) -> str:
    from lipwire.service.bindings import spelt

    details = notice.details
    if notice.kind is Kind.COMMAND:
        slots = details.get("slots")
        told = f"{spelt(slots)}; " if slots and isinstance(slots, dict) else ""
        text = f"{details['command']} ({told}confidence {details['confidence']:.2f})"
    elif notice.kind is Kind.PIN or notice.kind is Kind.COIL:
        text = f"{details[notice.kind]} {'on' if details['on'] else 'off'}"
    elif notice.kind is Kind.CONFIRM:
        text = f'{details["heard"]}? Mouth "{details["with"]}"'
    elif notice.kind is Kind.ASK and isinstance(choices := details["choices"], list):
        text = f"{details['heard']}  Mouth that one word: {', '.join(choices)}"
    else:
        text = ": ".join(map(str, details.values()))
    return f"{notice.kind:<12}{text}".rstrip()
