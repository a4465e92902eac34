from flask import Blueprint, request
from werkzeug import Response

from lipwire.names import name_key
from lipwire_host.language.lexicon import Lexicon
from lipwire_host.language.replacements import replacements_for
from lipwire_host.project.candidate import adopt_candidate
from lipwire_host.project.fields import about
from lipwire_host.project.folder import Project
from lipwire_host.project.freshness import freshness
from lipwire_host.project.phrases import replace_command
from lipwire_host.project.readiness import FEWEST_TESTED, LEAST_RIGHT, MOST_WRONG
from lipwire_host.project.report import Report, last_report, recipe_for, waiting_report
from lipwire_host.recordings.copies import Example
from lipwire_host.recordings.find import is_decoy
from lipwire_host.studio.context import back, bench, show

pages = Blueprint("train", __name__, url_prefix="/train")
MOST_PICTURED = 12


@pages.get("")
def page() -> str:
    project = bench().project
    report, commands = last_report(project), project.commands()
    hopeless = [one.command for one in report.results if one.needs_replacing] if report else []
    return show(
        "train.html",
        report=report,
        waiting=waiting_report(project),
        commands=commands,
        complete=bool(commands) and all(project.commands_to_learn().values()),
        freshness=freshness(project).name,
        suspects=_suspects(project, report) if report else [],
        replacements={
            name: replacements_for(name, commands, Lexicon())
            for name in hopeless
            if name in commands and not project.grammar()
        },
        aim={"right": LEAST_RIGHT, "wrong": MOST_WRONG, "tested": FEWEST_TESTED},
        decoys=project.decoys(),
        pictured=_latest_examples(project),
    )


def _latest_examples(project: Project) -> list[Example]:
    """Of a few commands or sentences."""
    latest = {
        name_key(label.text): Example(recording, label)
        for recording in project.examples.recordings()
        for label in recording.labels
        if not is_decoy(label)
    }
    return list(latest.values())[:MOST_PICTURED]


def _suspects(project: Project, report: Report) -> list[tuple[Example, str]]:
    """With the advice on each. Those that have been corrected since are left out."""
    advice = {(one.example, one.start, one.text): one.advice for one in report.suspects}
    return [
        (Example(recording, label), advice[key])
        for recording in project.examples.recordings()
        for label in recording.labels
        if (key := (project.examples.name_of(recording), label.start, label.text)) in advice
    ]


@pages.post("/start")
def start() -> Response:
    recipe_for(bench().project)
    bench().train("train")
    return back()


@pages.post("/adopt")
def adopt() -> Response:
    bench().check_idle()
    adopt_candidate(bench().project)
    return back("The new model is in use.")


@pages.post("/replace")
def replace() -> Response:
    """Each command has a form of its own, whose field is named by its place in the list."""
    bench().check_idle()
    field = request.form["field"]
    with about(field):
        change = replace_command(bench().project, request.form["command"], request.form[field])
    bench().activity = None
    return back(change, "enrol.page")
