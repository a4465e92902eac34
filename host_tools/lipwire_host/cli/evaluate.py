import argparse
import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from lipwire.errors import SettingError
from lipwire_host.cli import options

if TYPE_CHECKING:
    from lipwire_host.evaluation.figures import Figures
    from lipwire_host.evaluation.subject import Subject

HELP = "Measure a model on labelled recordings, or measure recordings by leaving one out at a time."
USAGE = "%(prog)s [options] MODEL PATH...\n       %(prog)s [options] --leave-one-out PATH..."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = USAGE
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a video, or a folder to search")
    parser.add_argument(
        "--leave-one-out", action="store_true", help="train on all recordings but one, in turn"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write a self-contained report")
    options.add_recognition_options(parser.add_argument_group("with a model"))
    options.add_training_options(parser.add_argument_group("with --leave-one-out"))


def run(args: argparse.Namespace) -> None:
    from lipwire_host.evaluation.figures import figures_of
    from lipwire_host.evaluation.protocols import held_out, leave_one_out
    from lipwire_host.files import check_writable, write_atomically
    from lipwire_host.progress import on_terminal

    _check(args)
    if args.html:
        check_writable(args.html)
    with on_terminal() as progress:
        if args.leave_one_out:
            model, trials, subject = leave_one_out(args.paths, *options.training_options(args), progress)
        else:
            settings = options.recognition_options(args)
            model, trials, subject = held_out(args.paths[0], args.paths[1:], progress, **settings)
    protocol = "leave-one-out" if args.leave_one_out else "held-out"
    figures = figures_of(model, trials, protocol, subject.common_sensitivity)
    if args.html:
        from lipwire_host.evaluation.report import html_report

        write_atomically(args.html, html_report(model, trials, figures, subject).encode())
    if args.json:
        print(json.dumps(asdict(figures) | asdict(subject)))
    else:
        _print_table(figures, subject)


def _check(args: argparse.Namespace) -> None:
    if args.html and args.html.suffix.lower() not in (".html", ".htm"):
        raise SettingError(f"{args.html} is not named like a web page. Name it like report.html.")
    if args.leave_one_out:
        if args.sensitivity or args.stop or args.no_adapt:
            raise SettingError("--sensitivity, --stop and --no-adapt need a model. Drop --leave-one-out.")
    elif len(args.paths) < 2:
        raise SettingError("Give a model and recordings, or --leave-one-out and recordings.")
    elif chosen := options.chosen_training_options(args):
        raise SettingError(f"{chosen[0]} is a choice of training. Use it with --leave-one-out, or drop it.")


def _print_table(figures: "Figures", subject: "Subject") -> None:
    from rich import box, console, table

    from lipwire_host.evaluation.figures import headlines, labelling_notes

    words = table.Table("mouthed", "examples", "right", "nothing", "fired instead", box=box.SIMPLE_HEAD)
    for row in figures.confusion:
        others = ", ".join(
            f"{command} {count}" for command, count in row.fired.items() if command != row.said
        )
        right = str(row.fired.get(row.said, 0)) if row.known else "not enrolled"
        words.add_row(row.said, str(row.examples), right, str(row.missed), others)
    console.Console(markup=False, emoji=False, highlight=False).print(words)
    for name, value in [*subject.lines(), *headlines(figures)]:
        print(f"{name:28}{value}")
    for note in subject.notes + labelling_notes(figures):
        print(note)
