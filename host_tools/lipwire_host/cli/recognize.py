import argparse
import json
from pathlib import Path

HELP = "Take each clip as one utterance, and print the best guess however poor it is."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("clips", nargs="+", metavar="CLIP")
    parser.add_argument("--json", action="store_true", help="one JSON object a line")


def run(args: argparse.Namespace) -> None:
    from lipwire import load_model
    from lipwire.soundtrack import read_frames
    from lipwire.video import naming
    from lipwire_host.recognizers import clip_recognizer

    recognizer = clip_recognizer(model := load_model(args.model))
    for clip in args.clips:
        with naming(clip):
            guess = recognizer.recognize(read_frames(clip, model.hears))
        ranked = [one.as_json() for one in guess.alternatives]
        fields = {"file": clip, **ranked[0], "alternatives": ranked}
        print(
            json.dumps(fields) if args.json else f"{clip}  {guess.command}  ({guess.confidence:.2f})",
            flush=True,
        )
