"""What every page needs."""

from contextlib import suppress
from dataclasses import replace
from urllib.parse import urlsplit

from flask import current_app, redirect, render_template, request, url_for
from werkzeug import Response

from lipwire_host.enrolment.cameras import can_prompt
from lipwire_host.enrolment.course import NextStep, Stage, next_step
from lipwire_host.project.freshness import Freshness, freshness
from lipwire_host.project.history import Change
from lipwire_host.project.settings import TALK
from lipwire_host.studio.workbench import Workbench

STEPS = {
    "fit": "Fit",
    "choose": "Choose",
    "enrol": "Enrol",
    "train": "Train",
    "tryout": "Try",
    "wire": "Wire",
}
TALK_STEPS = {"fit": "Fit", "choose": "Choose", "enrol": "Enrol", "train": "Train", "talk": "Talk"}
LAST_STEP = ".step"


def bench() -> Workbench:
    workbench: Workbench = current_app.extensions["workbench"]
    return workbench


def steps_shown() -> dict[str, str]:
    return TALK_STEPS if bench().project.settings().use == TALK else STEPS


def finished_steps(course: NextStep) -> dict[str, bool]:
    project = bench().project
    return {
        "fit": bool(project.settings().mouth),
        "choose": course.stage is not Stage.CHOOSE,
        "enrol": course.stage not in (Stage.CHOOSE, Stage.FIRST_ROUND, Stage.EXTRA_ROUND),
        "train": freshness(project) is Freshness.CURRENT,
        "tryout": bool(course.test and course.test.passed),
    }


def step_to_resume() -> str:
    """The step that was open last. Until the first round is recorded, it is the first unfinished one."""
    project = bench().project
    course, settings, steps = next_step(project), project.settings(), steps_shown()
    if not settings.use and settings.camera == "" and course.stage is Stage.CHOOSE:
        return "use"
    if course.stage not in (Stage.CHOOSE, Stage.FIRST_ROUND):
        with suppress(OSError, ValueError):
            if (step := (project.folder / LAST_STEP).read_text("ascii")) in steps:
                return step
    finished = finished_steps(course)
    finished["fit"] |= finished["enrol"]  # videos can be added with no camera
    return next(step for step in steps if not finished.get(step))


def show(template: str, **values: object) -> str:
    """Renders a page. A finished job's outcome is shown once, on the step that started it."""
    workbench, project = bench(), bench().project
    step = (request.blueprint or "").partition(".")[0]
    with workbench.lock:
        if (job := workbench.job) and not job.running:
            if job.step == step:
                change = job.change and job.change.steps and replace(job.change, summary=job.outcome)
                tell(change or job.outcome, "problem" if job.failed else "done")
                workbench.job = None
            job = None
        notices = list(workbench.notices)
        workbench.notices.clear()
    if step in STEPS:
        with suppress(OSError):
            (project.folder / LAST_STEP).write_text(step, "ascii")
    workbench.follow_oval()
    talking = project.settings().use == TALK
    return render_template(
        template,
        steps=steps_shown(),
        step_names=STEPS,
        talking=talking,
        noun="phrase" if talking else "command",
        this_step=step,
        notices=notices,
        course=(course := next_step(project)),
        finished=finished_steps(course),
        can_prompt=can_prompt(project),
        project=project,
        grammar=project.grammar(),
        settings=project.settings(),
        job=job,
        **values,
    )


def tell(notice: str | Change, kind: str = "done") -> None:
    """Shows a notice on the next page. That of a change is its summary, with an Undo button."""
    if isinstance(notice, str):
        text, change_id = notice, ""
    else:
        text, change_id = (notice.summary, notice.id) if notice.steps else ("Nothing has changed.", "")
    bench().notices.append((kind, text, change_id))


def back(notice: str | Change = "", view: str = ".page", kind: str = "done", focus: str = "") -> Response:
    """`view` is an endpoint or a path. `focus` is the id of the control to go on from."""
    if notice:
        tell(notice, kind)
    return redirect(view if view.startswith("/") else url_for(view, focus=focus or None), 303)


def posting_page() -> str:
    """The path of the page whose form was sent."""
    if (referrer := request.referrer or "").startswith(request.host_url):
        return "/" + urlsplit(referrer).path.lstrip("/\\")
    return step_page()


def step_page() -> str:
    """The path of the step that the request's address lies under."""
    return "/" + request.path.split("/")[1]
