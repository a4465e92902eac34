from flask import Blueprint, request
from werkzeug import Response

from lipwire.text import read_text
from lipwire_host.language.jsgf import as_jsgf, compile_text
from lipwire_host.language.lexicon import Lexicon
from lipwire_host.language.vocabulary import ADVICE, by_kind, check_grammar, check_phrases
from lipwire_host.project.starters import start_from, starters
from lipwire_host.project.wiring import Role
from lipwire_host.resources import data_folder
from lipwire_host.studio.context import back, bench, show

pages = Blueprint("choose", __name__, url_prefix="/choose")


@pages.get("")
def page() -> str:
    project = bench().project
    commands, grammar = project.commands(), project.grammar()
    concerns = check_grammar(grammar, Lexicon()) if grammar else check_phrases(commands, Lexicon())
    draft = as_jsgf(commands) if commands else read_text(data_folder("models") / "lathe.jsgf")
    return show(
        "choose.html",
        commands=commands,
        plan=project.wiring.plan(commands),
        sets=starters(),
        concerns=by_kind(concerns),
        advice=ADVICE,
        text=request.form.get("grammar", project.grammar_text() if grammar else draft),
    )


@pages.post("/grammar")
def use_grammar() -> Response:
    workbench, text = bench(), request.form["grammar"]
    workbench.check_idle()
    workbench.project.set_grammar(text)
    workbench.activity = None
    if not workbench.project.grammar():
        return back("There is no grammar now. Each sentence that you have recorded is a command.")
    return back(" ".join(("The grammar is saved.", *compile_text(workbench.project.grammar_text()).notes)))


@pages.post("/set")
def start() -> Response:
    start_from(bench().project, request.form["set"])
    return back("The set is added. Remove or add phrases as you like.")


@pages.post("/add")
def add() -> Response:
    role = request.form.get("role", Role.ORDINARY, type=Role)
    return back(f'Added "{bench().project.add_command(request.form["name"], role)}".')


@pages.post("/remove")
def remove() -> Response:
    workbench, name = bench(), request.form["remove"]
    workbench.check_idle()
    workbench.activity = None
    workbench.project.remove_command(name)
    return back(f'Removed "{name}". Any examples of it are among the deleted ones, under Enrol.')
