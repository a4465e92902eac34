from flask import Blueprint, request

from lipwire.errors import RecordingError
from lipwire_host.enrolment.tryout import Tryout, recognizer_for
from lipwire_host.language.cover import Cover
from lipwire_host.project.report import is_stale, train_project
from lipwire_host.studio.context import bench, show
from lipwire_host.studio.jobs import Job

pages = Blueprint("tryout", __name__, url_prefix="/try")
SHOWN_SENTENCES = 12


@pages.get("")
def page() -> str:
    project = bench().project
    if project.model_path.exists():
        bench().activity = Tryout(project)
    grammar = project.grammar()
    commands = (
        list(dict.fromkeys(Cover(grammar).sentences(1)))[:SHOWN_SENTENCES] if grammar else project.commands()
    )
    return show("try.html", commands=commands, stale=is_stale(project))


@pages.post("/teach")
def teach() -> dict[str, str]:
    workbench, project = bench(), bench().project

    def retrain(job: Job) -> str:
        train_project(project, job.progress)
        while is_stale(project):  # taught again meanwhile
            train_project(project, job.progress)
        if isinstance(current := workbench.activity, Tryout):
            current.recognizer = recognizer_for(project)
        return "Retrained with what you taught it."

    with workbench.lock:
        if not isinstance(tryout := workbench.activity, Tryout):
            raise RecordingError("This page is out of date. Load it again.")
        tryout.teach(request.form.get("attempt", 0, type=int), request.form["command"])
        if not (workbench.job and workbench.job.running):
            workbench.start("tryout", "Retraining", retrain)
    return {}
