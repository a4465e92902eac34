import argparse
import threading
import webbrowser
from collections.abc import Callable
from pathlib import Path

HELP = "Open the studio in a browser: fit, choose commands, enrol, train, try and flash."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        nargs="?",
        type=Path,
        default=Path("lipwire-project"),
        metavar="PROJECT",
        help="the project's folder, made if need be (default: %(default)s)",
    )
    add_server_arguments(parser, "any free one")


def run(args: argparse.Namespace) -> None:
    from lipwire_host.project.folder import Project
    from lipwire_host.studio.app import serve

    serve(Project.open(args.folder), [args.port or 0], announcing("The studio", args))


def add_server_arguments(parser: argparse.ArgumentParser, usual_port: str) -> None:
    parser.add_argument("--port", type=_port, help=f"on 127.0.0.1 (default: {usual_port})")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


def announcing(title: str, args: argparse.Namespace) -> Callable[[str], None]:
    def ready(address: str) -> None:
        print(f"{title} for {args.folder} is at {address}\nCtrl+C closes it.", flush=True)
        if not args.no_browser:
            # A browser in the terminal does not return until it is closed.
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    return ready


def _port(text: str) -> int:
    if not text.isdecimal() or len(text) > 5 or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)
