import argparse
import json
from pathlib import Path

from lipwire.errors import SettingError

HELP = "Say where the mouth is in each video, which is where training would look."
MOST_PICTURED = 200


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("videos", nargs="+", metavar="VIDEO")
    parser.add_argument("--json", action="store_true", help="one JSON object a line")
    parser.add_argument(
        "--picture", type=Path, metavar="OUT.png", help="also write a frame of each, with the mouth marked"
    )


def run(args: argparse.Namespace) -> None:
    from lipwire_host.files import write_atomically
    from lipwire_host.locating.search import MouthFinder
    from lipwire_host.locating.sheets import check_sheet_path, marked, sheet
    from lipwire_host.locating.videos import locate

    if args.picture:
        check_sheet_path(args.picture)
        if len(args.videos) > MOST_PICTURED:
            raise SettingError(f"--picture shows up to {MOST_PICTURED} videos. Give fewer.")
    finder, tiles = MouthFinder(), []
    for video in args.videos:
        lips, picture, shown, problem = locate(video, finder)
        place = {name: round(getattr(lips, name), 1) if lips else None for name in ("x", "y", "width")}
        text = (
            f"x {lips.x:.0f}, y {lips.y:.0f}, {lips.width:.0f} pixels wide"
            if lips
            else f"no mouth. {problem}"
        )
        print(json.dumps({"file": video, **place}) if args.json else f"{video}  {text}", flush=True)
        if args.picture:
            name = "/".join(Path(video).parts[-2:])  # clips of one name differ by their folder
            tiles.append((name if lips else f"no mouth: {name}", marked(picture, shown)))
    if args.picture:
        write_atomically(args.picture, sheet(tiles, columns=4))
