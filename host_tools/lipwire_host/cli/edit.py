import argparse
from itertools import islice
from pathlib import Path

from lipwire.errors import SettingError

HELP = "Add, rename or remove a project's phrases, list its changes, or undo one."
LISTED_CHANGES = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="PROJECT", help="the project's folder")
    one = parser.add_argument_group("one change; with none, the latest changes are listed")
    what = one.add_mutually_exclusive_group()
    what.add_argument("--add", metavar="PHRASE")
    what.add_argument("--rename", nargs=2, metavar=("PHRASE", "NEW"), help="with its examples and wiring")
    what.add_argument(
        "--purpose", nargs=2, metavar=("PHRASE", "PURPOSE"), help="ordinary, wake, stop, urgent or sleep"
    )
    what.add_argument("--remove", metavar="PHRASE", help="with its wiring; its examples go to the trash")
    what.add_argument("--no-grammar", action="store_true", help="go back to phrases, and keep a copy")
    what.add_argument(
        "--undo", nargs="?", type=int, const=1, metavar="N", help="change N of the list (default: the latest)"
    )


def run(args: argparse.Namespace) -> None:
    from lipwire_host.project import phrases
    from lipwire_host.project.folder import SETTINGS, Project
    from lipwire_host.project.grammars import set_grammar
    from lipwire_host.project.undoing import undo
    from lipwire_host.project.wiring import role_from

    if not (args.folder / SETTINGS).is_file():
        raise SettingError(
            f"{args.folder} has no {SETTINGS}. Name a folder that lipwire studio or record made."
        )
    project = Project.open(args.folder)
    latest = dict(enumerate(islice(project.history.changes(), LISTED_CHANGES), 1))
    if args.add is not None:
        change = phrases.add_command(project, args.add)
    elif args.rename:
        change = phrases.rename_command(project, *args.rename)
    elif args.purpose:
        change = phrases.set_role(project, args.purpose[0], role_from(args.purpose[1]))
    elif args.remove is not None:
        change = phrases.remove_command(project, args.remove)
    elif args.no_grammar:
        change = set_grammar(project, "")
    elif args.undo in latest:
        change = undo(project, latest[args.undo].id)
    elif args.undo is not None:
        raise SettingError(f"There is no change {args.undo}. Leave out --undo to list them.")
    else:
        lines = [f"{number:>2}  {one.made_at:%d %b %H:%M}  {one.summary}" for number, one in latest.items()]
        print("\n".join(lines) or "There are no changes yet.")
        return
    print(change.summary if change.steps else "Nothing has changed.")
