import argparse
import tempfile
from contextlib import nullcontext
from pathlib import Path

from lipwire.errors import SettingError

HELP = "Train on a synthetic mouth and spot its commands. Needs no camera and no download."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="a new folder for the videos and the model"
    )


def run(args: argparse.Namespace) -> int:
    from lipwire.model import load_model
    from lipwire_host.demo import MODEL, TAKE, build_demo
    from lipwire_host.evaluation.trials import held_out_trials
    from lipwire_host.progress import on_terminal
    from lipwire_host.recordings.find import find_recordings
    from lipwire_host.trials import tally

    if args.keep:
        try:
            args.keep.mkdir(parents=True)
        except OSError as error:
            raise SettingError(f"{args.keep} cannot be made: {error.strerror}. Name a new folder.") from error
    print("This mouth is synthetic: it shows that lipwire works, not how well it reads real lips.")
    print("The first run also compiles the kernels, which takes up to a minute.", flush=True)
    with (
        nullcontext(args.keep) if args.keep else tempfile.TemporaryDirectory() as place,
        on_terminal() as progress,
    ):
        build_demo(Path(place), progress)
        model = load_model(Path(place, MODEL))
        counts = tally(held_out_trials(model, find_recordings([Path(place, TAKE)]), progress), model.knows)
    print(f"\nEnrolled: {', '.join(model.commands)}\n\n{'time':>7}  {'mouthed':24}fired")
    for outcome in counts.outcomes:
        said = outcome.label.text + ("" if outcome.known else " (not enrolled)")
        fired = f"{outcome.fired.command} ({outcome.fired.confidence:.2f})" if outcome.fired else "nothing"
        print(f"{outcome.label.start:5.1f} s  {said:24}{fired}")
    print(
        f"\n{counts.right} of {len(counts.known)} commands right, {counts.wrong} wrong; "
        f"{counts.accepted} of {len(counts.unknown)} unknown words fired."
    )
    return int(counts.wrong + counts.accepted > 0 or counts.right < len(counts.known) / 2)
