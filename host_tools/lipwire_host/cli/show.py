import argparse
from pathlib import Path

HELP = "Make a video of what a model's method sees in a recording, and of what fires."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("video", type=Path, metavar="VIDEO")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="OUT.mp4", help="the file to write"
    )


def run(args: argparse.Namespace) -> None:
    from lipwire import load_model
    from lipwire_host.progress import on_terminal
    from lipwire_host.show.film import check_film_path, write_film

    check_film_path(args.output)
    with on_terminal() as progress:
        write_film(load_model(args.model), args.video, args.output, progress)
    print(args.output)
