"""What every page needs."""

from urllib.parse import urlsplit

from flask import current_app, redirect, render_template, request, session, url_for
from werkzeug import Response

from lipwire_host.project.history import Change
from lipwire_host.project.report import is_stale
from lipwire_host.studio.workbench import Workbench

STEPS = {
    "fit": "Fit",
    "choose": "Choose",
    "enrol": "Enrol",
    "train": "Train",
    "tryout": "Try",
    "wire": "Wire",
}
MAX_NOTICE_LENGTH = 1500  # a notice travels in a cookie


def bench() -> Workbench:
    workbench: Workbench = current_app.extensions["workbench"]
    return workbench


def finished_steps() -> dict[str, bool]:
    project = bench().project
    commands = project.commands()
    return {
        "fit": bool(project.settings().mouth),
        "choose": bool(commands),
        "enrol": bool(commands) and all(commands.values()),
        "train": project.model_path.exists() and not is_stale(project),
    }


def show(template: str, **values: object) -> str:
    """A finished job's outcome is told once, on its own step."""
    workbench, job = bench(), bench().job
    if job and not job.running and job.step == request.blueprint:
        tell(job.outcome, "problem" if job.failed else "done")
        workbench.job = None
    return render_template(
        template,
        steps=STEPS,
        notices=session.pop("notices", []),
        finished=finished_steps(),
        project=workbench.project,
        grammar=workbench.project.grammar(),
        settings=workbench.project.settings(),
        job=job if job and workbench.job is job and (job.running or job.step == request.blueprint) else None,
        **values,
    )


def tell(notice: str | Change, kind: str = "done") -> None:
    """Shows a notice on the next page. That of a change is its summary, with an Undo button."""
    if isinstance(notice, str):
        text, change_id = notice, ""
    else:
        text, change_id = (notice.summary, notice.id) if notice.steps else ("Nothing has changed.", "")
    session["notices"] = [*session.get("notices", [])[-1:], (kind, text[:MAX_NOTICE_LENGTH], change_id)]


def back(notice: str | Change = "", view: str = ".page", kind: str = "done", focus: str = "") -> Response:
    """`view` is an endpoint or a path. `focus` is the id of the control to go on from."""
    if notice:
        tell(notice, kind)
    return redirect(view if view.startswith("/") else url_for(view, focus=focus or None), 303)


def posting_page() -> str:
    """The path of the page whose form was sent."""
    if (referrer := request.referrer or "").startswith(request.host_url):
        return "/" + urlsplit(referrer).path.lstrip("/\\")
    return url_for(".page") if request.blueprint else "/"
