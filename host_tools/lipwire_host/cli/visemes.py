import argparse
import json
from pathlib import Path

HELP = "Print the timed MPEG-4 visemes of a video, as for driving an avatar. 0 is rest."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="one trained with --units visemes")
    parser.add_argument("video", type=Path, metavar="VIDEO")
    parser.add_argument("--json", action="store_true", help="one JSON object a line")


def run(args: argparse.Namespace) -> None:
    from lipwire import load_model
    from lipwire.video import naming, read_video
    from lipwire_host.language.visemes import VISEME_NAMES
    from lipwire_host.viseme_stream import viseme_stream

    with naming(args.video):
        for viseme, start, end in viseme_stream(load_model(args.model), read_video(args.video)):
            name = VISEME_NAMES.get(viseme, "rest")
            fields = {"viseme": viseme, "name": name, "start": round(start, 3), "end": round(end, 3)}
            print(json.dumps(fields) if args.json else f"{start:7.2f} to {end:7.2f} s  {viseme:2}  {name}")
