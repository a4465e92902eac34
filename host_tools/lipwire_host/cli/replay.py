import argparse
import json
import sys
from pathlib import Path

from lipwire_host.cli.options import add_recognition_options, recognition_options

HELP = "Play videos through the device's recogniser as live streams, and print what fires."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("videos", nargs="+", metavar="VIDEO")
    parser.add_argument("--json", action="store_true", help="one JSON object a line")
    parser.add_argument(
        "--explain", action="store_true", help="also tell, on standard error, what was rejected"
    )
    add_recognition_options(parser)


def run(args: argparse.Namespace) -> None:
    from lipwire import load_model
    from lipwire_host.recognizers import stream_recognizer
    from lipwire_host.replay import Replay

    recognizer = stream_recognizer(load_model(args.model), **recognition_options(args))
    for video in args.videos:
        replay = Replay(recognizer, Path(video))
        for command, refusal in replay:
            times = f"{command.start:6.2f} to {command.end:6.2f} s"
            line = f"{video}  {times}  {command.command}  ({command.confidence:.2f})"
            if not refusal:
                print(json.dumps({"file": video, **command.as_json()}) if args.json else line, flush=True)
            elif args.explain:
                print(f"{line}  rejected: {refusal}", file=sys.stderr)
        for fault, seconds in replay.faults.items():
            print(f"{video}: nothing could fire for {seconds:.1f} s: {fault}", file=sys.stderr)
        if replay.lacks_sound:
            print(f"{video}: it has no sound for the model to hear", file=sys.stderr)
