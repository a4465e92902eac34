from pathlib import Path

from flask import Blueprint, request, send_file
from werkzeug import Response

from lipwire.errors import RecordingError, SettingError
from lipwire.names import DECOY
from lipwire_host.enrolment.cameras import check_can_prompt, is_video_file
from lipwire_host.enrolment.cutting import words_in_order
from lipwire_host.enrolment.prompter import Prompter, decoy_prompts, prompts_for, prompts_to_reach
from lipwire_host.enrolment.takes import import_takes, remarks
from lipwire_host.project.examples import delete_example, erase_deleted, restore_example
from lipwire_host.project.report import ENOUGH_EXAMPLES
from lipwire_host.studio.context import back, bench, show
from lipwire_host.studio.jobs import Job

pages = Blueprint("enrol", __name__, url_prefix="/enrol")


@pages.get("")
def page() -> str:
    project = bench().project
    commands = project.commands()
    return show(
        "enrol.html",
        commands=commands,
        groups=project.groups(),
        deleted=project.trash.recordings(),
        lacking=prompts_to_reach(project, ENOUGH_EXAMPLES) if commands else [],
        enough=ENOUGH_EXAMPLES,
        from_file=is_video_file(project),
    )


@pages.post("/start")
def start() -> Response:
    project, more = bench().project, request.form.get("more")
    check_can_prompt(project)
    if more is None:
        prompts = prompts_to_reach(project, ENOUGH_EXAMPLES)
    else:
        prompts = decoy_prompts() if more == DECOY else prompts_for(project, more)
    bench().activity = Prompter(project, prompts)
    return back(view=".prompts")


@pages.get("/prompts")
def prompts() -> str | Response:
    return show("prompts.html") if isinstance(bench().activity, Prompter) else back()


@pages.post("/prompts/<any(skip, again):action>")
def steer(action: str) -> dict[str, str]:
    with bench().lock:
        if isinstance(prompter := bench().activity, Prompter):
            (prompter.skip if action == "skip" else prompter.take_back)()
    return {}


@pages.post("/stop")
def stop() -> Response:
    bench().activity = None
    return back("Every example so far is saved.")


@pages.get("/examples/<path:name>")
def video(name: str) -> Response:
    return send_file(bench().project.examples.find(name).video)


@pages.post("/delete")
def delete() -> Response:
    project, name = bench().project, request.form["example"]
    bench().check_idle()
    return back(delete_example(project, name))


@pages.post("/restore")
def restore() -> Response:
    return back(restore_example(bench().project, request.form["example"]))


@pages.post("/erase")
def erase() -> Response:
    if "sure" not in request.form:
        raise SettingError("Erasing cannot be undone. Tick the box first.")
    erase_deleted(bench().project)
    return back("The deleted examples are erased.")


@pages.post("/import")
def bring_in() -> Response:
    project, form = bench().project, request.form
    names = [line for line in form["words"].splitlines() if line.strip()]
    words = words_in_order(names, form.get("repeats", 0, type=int))
    path, by_sound = form["path"].strip().strip('"'), "by_sound" in form
    if not path:
        raise RecordingError("No video is named. Give the path of one, or of a folder of them.")

    def cut(job: Job) -> str:
        return " ".join(remarks(import_takes(project, Path(path), words, by_sound, job.progress)))

    bench().start("enrol", "Cutting", cut)
    return back()
