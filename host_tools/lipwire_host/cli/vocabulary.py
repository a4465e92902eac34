import argparse
import json
from dataclasses import asdict
from pathlib import Path

from lipwire.errors import SettingError

HELP = "Say which phrases will look alike on the lips, before any is recorded."
MOST_LISTED = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("phrases", nargs="*", metavar="PHRASE", help="a command; quote one of several words")
    parser.add_argument("--grammar", type=Path, metavar="FILE", help="check a JSGF grammar instead")
    parser.add_argument("--lexicon", type=Path, metavar="FILE", help="pronunciations of your own")
    parser.add_argument("--json", action="store_true", help="print one JSON object for each warning")


def run(args: argparse.Namespace) -> None:
    from lipwire_host.language.jsgf import read_grammar
    from lipwire_host.language.lexicon import read_lexicon
    from lipwire_host.language.vocabulary import ADVICE, Kind, by_kind, check_grammar, check_phrases

    if bool(args.phrases) == bool(args.grammar):
        raise SettingError("Give either phrases or --grammar FILE.")
    if files := [phrase for phrase in args.phrases if phrase.lower().endswith(".jsgf")]:
        raise SettingError(f"{files[0]} is named like a grammar. Put --grammar before it.")
    lexicon = read_lexicon(args.lexicon)
    groups = by_kind(
        check_grammar(read_grammar(args.grammar), lexicon)
        if args.grammar
        else check_phrases(args.phrases, lexicon)
    )
    for kind, concerns in groups.items():
        if args.json:
            print(*(json.dumps(asdict(concern)) for concern in concerns), sep="\n")
            continue
        print(*concerns[:MOST_LISTED], sep="\n")
        if len(concerns) > MOST_LISTED:
            print(f"There are {len(concerns) - MOST_LISTED} more, which --json lists.")
        print(f"  {ADVICE[kind]}{' Or spell them out for --lexicon.' * (kind is Kind.UNCHECKED)}")
    if not groups and not args.json:
        print("No two look alike, and each moves the lips.")
