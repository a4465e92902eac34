import json

from flask import Blueprint, request
from werkzeug import Response

from lipwire.errors import SettingError
from lipwire.text import decoded, read_text
from lipwire_host.language.jsgf import as_jsgf, compile_text
from lipwire_host.language.lexicon import MAX_LEXICON_BYTES, Lexicon, parse_lexicon
from lipwire_host.language.visemes import VISEME_PHONES
from lipwire_host.language.vocabulary import ADVICE, by_kind, check_grammar, check_phrases
from lipwire_host.project.fields import about
from lipwire_host.project.folder import Project
from lipwire_host.project.grammars import earlier_grammars, set_grammar
from lipwire_host.project.lexicons import set_lexicon, unspelt_words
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
    lexicon, lexicon_problem = _lexicon(project)
    concerns = check_grammar(grammar, lexicon) if grammar else check_phrases(commands, lexicon)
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
        lexicon=project.lexicon_text() if grammar else "",
        lexicon_problem=lexicon_problem,
        unspelt=unspelt_words(project, lexicon) if grammar else [],
        viseme_sounds={number: " ".join(phones).lower() for number, phones in VISEME_PHONES.items()},
    )


def _lexicon(project: Project) -> tuple[Lexicon, str]:
    """A mistake in the file is shown on the page where it can be mended."""
    try:
        return project.lexicon(), ""
    except SettingError as error:
        return Lexicon(), str(error)


@pages.post("/lexicon")
def use_lexicon() -> Response:
    # The text comes twice, as shown and as typed, and a file may come with it.
    request.max_content_length = request.max_form_memory_size = 4 * MAX_LEXICON_BYTES
    project, form, file = bench().project, request.form, request.files.get("file")
    bench().check_idle()
    if not file:
        return back(set_lexicon(project, form["units"], form["lexicon"], shown=form["shown_lexicon"]))
    name = (file.filename or "")[:100]
    with about("file"):
        text = decoded(
            file.read(MAX_LEXICON_BYTES + 1), name, MAX_LEXICON_BYTES, SettingError, json.detect_encoding
        )
        parse_lexicon(text, name)
    return back(set_lexicon(project, form["units"], text, name))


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
