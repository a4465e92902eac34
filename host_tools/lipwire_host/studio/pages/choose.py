from flask import Blueprint, request
from werkzeug import Response

from lipwire.text import read_text
from lipwire_host.language.jsgf import as_jsgf, compile_text
from lipwire_host.language.lexicon import Lexicon
from lipwire_host.language.vocabulary import ADVICE, by_kind, check_grammar, check_phrases
from lipwire_host.project.fields import about
from lipwire_host.project.grammars import earlier_grammars, set_grammar
from lipwire_host.project.phrases import add_command, remove_command, rename_command, set_role
from lipwire_host.project.settings import TALK
from lipwire_host.project.starters import start_from, starters
from lipwire_host.project.wire_terms import field_name
from lipwire_host.project.wiring import ROLE_NAMES, Role, role_from, role_of
from lipwire_host.resources import data_folder
from lipwire_host.studio.context import back, bench, show, tell
from lipwire_host.studio.refusals import refused

pages = Blueprint("choose", __name__, url_prefix="/choose")
TALK_ROLE_NAMES = {Role.ORDINARY: "Something to say", Role.URGENT: ROLE_NAMES[Role.URGENT]}


@pages.get("")
def page() -> str:
    project, refusal = bench().project, refused()
    commands, grammar, config = project.commands(), project.grammar(), project.wiring.config()
    concerns = check_grammar(grammar, Lexicon()) if grammar else check_phrases(commands, Lexicon())
    draft = as_jsgf(commands) if commands else read_text(data_folder("models") / "lathe.jsgf")
    stored, use = project.grammar_text(), project.settings().use
    return show(
        "choose.html",
        commands=commands,
        roles={name: role_of(config, name) for name in commands},
        role_names=TALK_ROLE_NAMES if use == TALK else ROLE_NAMES,
        field_name=field_name,
        needs_wake=config.gate.has_wake,
        sets={
            name: one for name, one in starters().items() if one.use == use or (not use and one.use != TALK)
        },
        concerns=by_kind(concerns),
        advice=ADVICE,
        text=refusal.form.get("grammar", stored if grammar else draft),
        shown=refusal.shown("grammar", refusal.form.get("shown", stored)),
        earlier=[text for text in earlier_grammars(project) if text.strip() != stored.strip()],
    )


@pages.post("/grammar")
def use_grammar() -> Response:
    with about("grammar"):
        return _switch_grammar(request.form["grammar"], request.form.get("shown"))


@pages.post("/grammar/switch")
def switch_grammar() -> Response:
    """To an earlier one, or to none."""
    return _switch_grammar(request.form["to"], None)


def _switch_grammar(text: str, shown: str | None) -> Response:
    project = bench().project
    bench().check_idle()
    tell(set_grammar(project, text, shown=shown))
    bench().activity = None
    notes = compile_text(project.grammar_text()).notes if project.grammar() else ()
    return back(" ".join(notes), kind="note")


@pages.post("/set")
def start() -> Response:
    return back(start_from(bench().project, request.form["set"]))


@pages.post("/add")
def add() -> Response:
    role = role_from(request.form.get("role", Role.ORDINARY))
    return back(add_command(bench().project, request.form["name"], role), focus="name")


@pages.post("/rename")
def rename() -> Response:
    name = request.form["command"]
    bench().check_idle()
    with about(field := field_name("name", name)):
        change = rename_command(bench().project, name, request.form[field])
    bench().activity = None
    return back(change)


@pages.post("/purpose")
def purpose() -> Response:
    name = request.form["command"]
    with about(field := field_name("role", name)):
        return back(set_role(bench().project, name, role_from(request.form[field])))


@pages.post("/remove")
def remove() -> Response:
    bench().check_idle()
    change = remove_command(bench().project, request.form["remove"])
    bench().activity = None
    return back(change)
