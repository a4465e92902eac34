import argparse

from lipwire_host.cli.devices import add_target, print_findings

HELP = (
    "Check a Pi's camera, picture, microphone, pins, broker, power and speed. Its service pauses meanwhile."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_target(parser)


def run(args: argparse.Namespace) -> int:
    from lipwire_host.remote.health import doctor

    return print_findings(doctor(args.target))
