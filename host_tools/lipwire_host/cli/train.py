import argparse
from pathlib import Path

from lipwire_host.cli.options import add_training_options, training_options

HELP = "Train a model on labelled takes, or on folders of clips."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a video, or a folder to search")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL", help="the file to write")
    parser.add_argument(
        "--no-crops", action="store_true", help="write no picture of the crops beside the model"
    )
    add_training_options(parser)


def run(args: argparse.Namespace) -> None:
    from lipwire_host.export import check_model_path, save_model
    from lipwire_host.files import write_atomically
    from lipwire_host.progress import on_terminal
    from lipwire_host.recordings.find import find_recordings
    from lipwire_host.recordings.leftovers import Remarks
    from lipwire_host.summary import command_counts, command_figures, summary
    from lipwire_host.training.calibration.advice import stray_advice
    from lipwire_host.training.data.crops import crop_sheet
    from lipwire_host.training.findings import findings
    from lipwire_host.training.train import train
    from lipwire_host.trials import tally

    check_model_path(args.output)
    recordings = find_recordings(args.paths, remarks := Remarks())
    with on_terminal() as progress:
        trained = train(recordings, *training_options(args), progress, note=remarks)
    save_model(trained.model, args.output)
    crops = args.output.with_suffix(".crops.png")
    if not args.no_crops:
        write_atomically(crops, crop_sheet(trained.model, recordings), durable=False)
    counts = tally(trained.trials, trained.tried.knows)
    print(
        *summary(trained.model, args.output),
        command_counts(trained.model),
        *command_figures(trained.tried, counts),
        *stray_advice(counts),
        *(
            []
            if args.no_crops
            else [f"It learnt from crops like those in {crops}. Each should show the lips."]
        ),
        *remarks.lines(),
        *findings(trained),
        sep="\n",
    )
