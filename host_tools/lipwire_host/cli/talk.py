import argparse
from pathlib import Path

from lipwire_host.cli.studio import add_server_arguments, announcing

HELP = "Open the talk screen, which shows and speaks the phrases that you mouth. It is not a medical device."
# A browser remembers its permission for the camera by the port.
USUAL_PORT = 8417


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="the project's folder, made if need be")
    add_server_arguments(parser, f"{USUAL_PORT}, or any free one if that is taken")


def run(args: argparse.Namespace) -> None:
    from lipwire_host.studio.app import serve
    from lipwire_host.talk.board import open_for_talk

    ports = [USUAL_PORT, 0] if args.port is None else [args.port]
    serve(open_for_talk(args.folder), ports, announcing("The talk screen", args), "/talk")
