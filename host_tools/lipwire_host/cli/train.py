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
    from lipwire_host.recordings.copies import copy_notes
    from lipwire_host.recordings.find import find_recordings
    from lipwire_host.recordings.leftovers import Remarks
    from lipwire_host.summary import command_counts, command_figures, summary
    from lipwire_host.training.calibration.advice import advice, decoy_advice
    from lipwire_host.training.data.crops import crop_sheet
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
    decoys, counts = trained.decoy_words, tally(trained.trials, trained.tried.knows)
    print(
        *summary(trained.model, args.output),
        command_counts(trained.model),
        *command_figures(trained.tried, counts),
        *(
            []
            if args.no_crops
            else [f"It learnt from crops like those in {crops}. Each should show the lips."]
        ),
        *([f"Decoys, since the grammar lacks them: {', '.join(decoys)}"] if decoys else []),
        *remarks.lines(),
        *(f"Left out: {why}" for why in trained.left_out),
        *copy_notes(trained.copies).values(),
        *advice(trained.model.look_alikes, trained.suspects),
        *decoy_advice(trained.lost_to_decoys, len(counts.known)),
        sep="\n",
    )
