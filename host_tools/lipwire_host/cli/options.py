"""Options that several commands share."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lipwire.errors import SettingError
from lipwire_host.methods.registry import METHODS

if TYPE_CHECKING:
    from lipwire_host.training.cache import Cache
    from lipwire_host.training.recipe import Recipe

FEATURES = ("both", "shape", "intensity")
AUDIO_MODES = ("only", "early", "late", "multistream", "coupled")
UNITS = ("words", "visemes")


def add_training_options(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--method", choices=METHODS, default="default", help="the default, or a published one"
    )
    parser.add_argument("--features", choices=FEATURES, default=FEATURES[0], help="which of shape-model's")
    parser.add_argument(
        "--grammar", type=Path, metavar="FILE.jsgf", help="recognise this grammar's sentences"
    )
    parser.add_argument(
        "--units", choices=UNITS, default=UNITS[0], help="what is learnt: whole words, or visemes to chain"
    )
    parser.add_argument("--lexicon", type=Path, metavar="FILE", help="your own pronunciations, for visemes")
    parser.add_argument(
        "--add", action="append", default=[], metavar="PHRASE", help="a command with no recording, by visemes"
    )
    parser.add_argument(
        "--audio", choices=AUDIO_MODES, help="use the voice too; the last two run on the device"
    )
    parser.add_argument(
        "--audio-weight", type=float, metavar="W", help="fix the sound's weight, as published at 0.7"
    )
    parser.add_argument(
        "--roi", type=_roi, metavar="X,Y,W,H", help="the mouth's region in pixels; found if not given"
    )
    parser.add_argument(
        "--mouth",
        type=_mouth,
        metavar="X,Y,W",
        help="the lips' middle and width in pixels; found if not given",
    )
    parser.add_argument("--seed", type=_seed, default=0, help="the same seed gives the same model")
    parser.add_argument("--no-cache", action="store_true", help="compute the features again, and store none")


def chosen_training_options(args: argparse.Namespace) -> list[str]:
    add_training_options(parser := argparse.ArgumentParser())
    defaults = vars(parser.parse_args([])).items()
    return [f"--{name.replace('_', '-')}" for name, default in defaults if getattr(args, name) != default]


def training_options(args: argparse.Namespace) -> tuple["Recipe", "Cache"]:
    from lipwire.model.manifest import Audio
    from lipwire_host.language.jsgf import compile_file
    from lipwire_host.language.lexicon import read_lexicon
    from lipwire_host.recordings.find import find_recordings
    from lipwire_host.training.cache import Cache, default_folder
    from lipwire_host.training.data.locate import marked_mouth
    from lipwire_host.training.recipe import recipe_for

    if args.units != "visemes" and (args.lexicon or args.add):
        raise SettingError("--lexicon and --add spell words in visemes. Give --units visemes too.")
    compiled = compile_file(args.grammar) if args.grammar else None
    for note in compiled.notes if compiled else ():
        print(note, file=sys.stderr)
    lines = compiled.word_lines if compiled else {}
    recipe = recipe_for(
        args.method,
        seed=args.seed,
        roi=args.roi,
        mouth=marked_mouth(find_recordings(args.paths), *args.mouth) if args.mouth else None,
        only=None if args.features == FEATURES[0] else args.features,
        grammar=compiled.grammar if compiled else None,
        word_places={word: f"{args.grammar}, line {line}" for word, line in lines.items()},
        lexicon=read_lexicon(args.lexicon) if args.units == "visemes" else None,
        spelled=tuple(args.add),
        audio=Audio(args.audio) if args.audio else None,
        audio_weight=args.audio_weight,
    )
    return recipe, Cache(None if args.no_cache else default_folder())


def add_recognition_options(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--sensitivity",
        type=_sensitivity,
        action="append",
        default=[],
        metavar="[COMMAND=]S",
        help="from 0 to 1, higher fires more readily (default 0.5); for all commands or for one",
    )
    parser.add_argument(
        "--stop", action="append", default=[], metavar="COMMAND", help="lean toward firing this one"
    )
    parser.add_argument("--no-adapt", action="store_true", help="do not follow changes of light and pose")


def recognition_options(args: argparse.Namespace) -> dict[str, Any]:
    """Keyword arguments for `Recognizer`."""
    each = dict(args.sensitivity)
    overall = {"sensitivity": each.pop("")} if "" in each else {}
    return {**overall, "sensitivities": each, "stop_commands": args.stop, "adapt": not args.no_adapt}


def _roi(text: str) -> tuple[int, ...]:
    parts = text.replace(",", " ").split()
    if len(parts) != 4 or not all(part.isdecimal() for part in parts):
        raise argparse.ArgumentTypeError(f"{text!r} is not four whole numbers, such as 200,300,240,160")
    return tuple(map(int, parts))


def _mouth(text: str) -> tuple[float, ...]:
    parts = text.replace(",", " ").split()
    if len(parts) != 3 or not all(part.replace(".", "", 1).isdecimal() for part in parts):
        raise argparse.ArgumentTypeError(f"{text!r} is not three numbers, such as 320,380,120")
    return tuple(map(float, parts))


def _seed(text: str) -> int:
    if not text.isdecimal() or len(text) > 18:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of up to 18 digits")
    return int(text)


def _sensitivity(text: str) -> tuple[str, float]:
    command, _, value = text.rpartition("=")
    try:
        return command, float(value)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is neither like 0.6 nor like stop=0.6") from None
