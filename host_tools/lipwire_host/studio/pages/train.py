from flask import Blueprint
from werkzeug import Response

from lipwire_host.project.report import Grade, is_stale, last_report, train_project
from lipwire_host.studio.context import back, bench, show
from lipwire_host.studio.jobs import Job

pages = Blueprint("train", __name__, url_prefix="/train")


@pages.get("")
def page() -> str:
    project = bench().project
    return show("train.html", report=last_report(project), stale=is_stale(project), decoys=project.decoys())


@pages.post("/start")
def start() -> Response:
    project = bench().project

    def work(job: Job) -> str:
        report, units = train_project(project, job.progress), "words" if project.grammar() else "commands"
        strong = sum(verdict.grade is Grade.STRONG for verdict in report.verdicts)
        how = " by updating the last full training" if report.updated else ""
        return f"Trained{how}. Strong {units}: {strong} of {len(report.verdicts)}."

    bench().start("train", "Training", work)
    return back()
