"""What every page needs."""

from flask import current_app, flash, redirect, render_template, request, url_for
from werkzeug import Response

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
        finished=finished_steps(),
        project=workbench.project,
        grammar=workbench.project.grammar(),
        settings=workbench.project.settings(),
        job=job if job and workbench.job is job and (job.running or job.step == request.blueprint) else None,
        **values,
    )


def tell(notice: str, kind: str = "done") -> None:
    flash(notice[:MAX_NOTICE_LENGTH], kind)


def back(notice: str = "", view: str = ".page", kind: str = "done") -> Response:
    if notice:
        tell(notice, kind)
    return redirect(url_for(view), 303)
