from flask import Blueprint, request
from werkzeug import Response

from lipwire.errors import RecordingError, SettingError
from lipwire.model import load_model
from lipwire.names import DECOY
from lipwire_host.enrolment.assessment import Assessment, last_result
from lipwire_host.enrolment.cameras import check_can_prompt
from lipwire_host.enrolment.tryout import Tryout
from lipwire_host.language.cover import Cover
from lipwire_host.project.freshness import is_trained
from lipwire_host.studio.context import back, bench, show
from lipwire_host.studio.learning import TRAINING

pages = Blueprint("tryout", __name__, url_prefix="/try")
SHOWN_SENTENCES = 12


@pages.get("")
def page() -> str:
    workbench, project = bench(), bench().project
    if project.model_path.exists():
        load_model(project.model_path)  # says so if it is damaged
        with workbench.lock:
            if not isinstance(workbench.activity, Tryout):  # all tabs share one
                workbench.activity = Tryout(project)
    grammar = project.grammar()
    commands = (
        list(dict.fromkeys(Cover(grammar).sentences(1)))[:SHOWN_SENTENCES] if grammar else project.commands()
    )
    return show("try.html", commands=commands)


@pages.post("/<any(teach, undo):action>")
def correct(action: str) -> dict[str, str]:
    workbench, attempt = bench(), request.form["attempt"]
    with workbench.lock:
        if not isinstance(tryout := workbench.activity, Tryout):
            raise RecordingError("This page is out of date. Load it again.")
        if workbench.job and workbench.job.title != TRAINING:
            workbench.check_idle()
        if action == "teach":
            tryout.teach(attempt, request.form["command"])
        else:
            tryout.take_back(attempt)
        workbench.train("tryout")
    return {}


@pages.get("/test")
def test() -> str:
    project = bench().project
    result = last_result(project)
    missed = [answer.asked for answer in result.failures] if result else []
    # Under a grammar, examples are asked for by the word.
    names = [word for sentence in missed for word in sentence.split()] if project.grammar() else missed
    more = [name for name in dict.fromkeys(names) if project.spelling(name)]
    return show("test.html", result=result, more=more + [DECOY] * bool(result and result.talk))


@pages.post("/test/start")
def start_test() -> Response:
    workbench, project = bench(), bench().project
    workbench.check_idle()
    check_can_prompt(project)
    if not is_trained(project):
        raise SettingError("The model has not learnt your latest changes. Train it first.")
    workbench.activity = Assessment(project)
    return back(view=".test_prompts")


@pages.get("/test/prompts")
def test_prompts() -> str | Response:
    is_running = isinstance(bench().activity, Assessment)
    return show("prompts.html", is_test=True) if is_running else back(view=".test")
