import argparse
from pathlib import Path

from lipwire.errors import SettingError

HELP = "Record examples at prompts in the terminal, or label takes that exist."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="a project's folder; with --label, the takes"
    )
    parser.add_argument(
        "--words", nargs="+", default=[], metavar="PHRASE", help="commands to add; with --label, their order"
    )
    parser.add_argument(
        "--repeats",
        type=int,
        metavar="N",
        help="examples of each command or word (default: 5); "
        "with --label, rounds of the words in a take (default: 1)",
    )
    prompted = parser.add_argument_group("at prompts")
    prompted.add_argument("--set", metavar="NAME", help="start from a set: machine, home or aid")
    prompted.add_argument(
        "--grammar", type=Path, metavar="FILE", help="record sentences of this JSGF grammar, which is copied"
    )
    source = prompted.add_mutually_exclusive_group()
    source.add_argument("--device", metavar="USER@HOST", help="use the headset's camera, over SSH")
    source.add_argument("--camera", help="use a webcam's number, a V4L2 device or an MJPEG URL")
    prompted.add_argument(
        "--microphone",
        nargs="?",
        const="default",
        metavar="NAME",
        help='record the voice too, from now on; "" stops that',
    )
    parser.add_argument_group("for takes that exist").add_argument(
        "--label",
        nargs="?",
        const="motion",
        choices=("motion", "sound"),
        help="write Audacity labels beside each take, from its motion (the default) or its sound",
    )


def run(args: argparse.Namespace) -> None:
    if args.label and (args.set or args.grammar or args.device or args.camera or args.microphone):
        raise SettingError(
            "--label works on takes that exist. "
            "Leave out --set, --grammar, --device, --camera and --microphone."
        )
    if args.grammar and (args.set or args.words):
        raise SettingError("--grammar gives all the commands. Leave out --set and --words.")
    if not args.label and (len(args.paths) > 1 or args.paths[0].is_file()):
        raise SettingError("Prompts are recorded into one project's folder. To label takes, add --label.")
    (_label if args.label else _prompt)(args)


def _label(args: argparse.Namespace) -> None:
    from lipwire_host.enrolment.cutting import words_in_order
    from lipwire_host.enrolment.takes import label_takes, remarks
    from lipwire_host.progress import on_terminal

    if not args.words:
        raise SettingError("--label needs the words of a take in their order. Add --words.")
    words = words_in_order(args.words, 1 if args.repeats is None else args.repeats)
    with on_terminal() as progress:
        cuts = label_takes(args.paths, words, args.label == "sound", progress)
    print(*remarks(cuts), sep="\n")


def _prompt(args: argparse.Namespace) -> None:
    from lipwire_host.enrolment.cameras import choose_camera
    from lipwire_host.enrolment.course import next_step
    from lipwire_host.enrolment.prompting import Phase
    from lipwire_host.enrolment.prompts import prompts_to_reach
    from lipwire_host.enrolment.terminal import cues
    from lipwire_host.language.jsgf import grammar_text, read_grammar
    from lipwire_host.project.folder import GRAMMAR, LEXICON, MODEL, Project
    from lipwire_host.project.grades import FIRST_ROUND_EXAMPLES
    from lipwire_host.project.grammars import set_grammar
    from lipwire_host.project.phrases import add_command
    from lipwire_host.project.settings import HEADSET
    from lipwire_host.project.starters import start_from

    folder = args.paths[0]
    project = Project.open(folder)
    if args.device or args.camera:
        choose_camera(project, args.camera or HEADSET, args.device or "")
    if args.grammar:
        read_grammar(args.grammar)  # to an empty file, a project would answer by dropping its grammar
        set_grammar(project, grammar_text(args.grammar), str(args.grammar))
    if args.microphone is not None:
        project.change(microphone=args.microphone.strip())
    if project.settings().microphone:
        print("Your voice is recorded too: say each phrase aloud.", flush=True)
    if args.set:
        start_from(project, args.set)
    for name in args.words:
        if not project.spelling(name):
            add_command(project, name)
    remark, verb = "", "Say: " if project.settings().microphone else "Mouth: "
    prompts = prompts_to_reach(project, FIRST_ROUND_EXAMPLES if args.repeats is None else args.repeats)
    if args.repeats is None:
        prompts = prompts or next_step(project).prompts
    for cue in cues(project, prompts):
        if cue.remark and (cue.phase is Phase.REST or cue.remark != remark):
            print(f"      {cue.remark}", flush=True)
        remark = cue.remark
        if cue.phase in (Phase.MOUTH, Phase.CHATTER):
            print(f"{cue.done + 1}/{cue.total}  {verb * (cue.phase is Phase.MOUTH)}{cue.text}", flush=True)
        elif not cue.remark:
            print(f"{cue.text}.", flush=True)
    grammar = f' --grammar "{folder / GRAMMAR}"' if project.grammar() else ""
    if project.learns_visemes():
        grammar += " --units visemes" + f' --lexicon "{folder / LEXICON}"' * project.lexicon_path.exists()
    audio = " --audio multistream" if project.settings().microphone else ""
    print(f'Next: lipwire train "{folder}"{grammar}{audio} -o "{folder / MODEL}"')
