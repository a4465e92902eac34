from contextlib import suppress
from typing import NamedTuple

from flask import Blueprint, request
from werkzeug import Response

from lipwire.errors import SettingError
from lipwire.names import DECOY, name_key
from lipwire_host.enrolment.cameras import check_can_prompt, is_video_file
from lipwire_host.enrolment.course import next_step
from lipwire_host.enrolment.importing import Order, check_order, end_review, import_takes, review_of
from lipwire_host.enrolment.prompter import Prompter
from lipwire_host.enrolment.prompting import Prompting
from lipwire_host.enrolment.prompts import EXTRA_ROUND_EXAMPLES, decoy_prompts, prompts_for, prompts_to_reach
from lipwire_host.project.examples import erase_deleted, restore_example
from lipwire_host.project.folder import Project
from lipwire_host.project.grades import FIRST_ROUND_EXAMPLES
from lipwire_host.project.readiness import alike_by_spelling
from lipwire_host.recordings.copies import Example
from lipwire_host.studio.context import back, bench, show
from lipwire_host.studio.jobs import Job
from lipwire_host.studio.pages import takes

pages = Blueprint("enrol", __name__, url_prefix="/enrol")
pages.register_blueprint(takes.pages)


class Group(NamedTuple):
    """`command` is what to record more of, if anything."""

    title: str
    command: str
    examples: list[Example]


@pages.get("")
def page() -> str:
    project = bench().project
    commands = project.commands()
    return show(
        "enrol.html",
        commands=commands,
        groups=_groups(project),
        whole_takes=[recording for recording in project.examples.recordings() if len(recording.labels) > 1],
        reviews=[(recording, review_of(recording)) for recording in project.under_review.recordings()],
        deleted=project.trash.recordings(),
        lacking=prompts_to_reach(project, FIRST_ROUND_EXAMPLES) if commands else [],
        same=_same_words(project),
        enough=FIRST_ROUND_EXAMPLES,
        from_file=is_video_file(project),
    )


def _same_words(project: Project) -> list[tuple[str, ...]]:
    with suppress(SettingError):  # Choose shows a mistake in the lexicon
        if grammar := project.grammar():
            return alike_by_spelling(grammar, project.lexicon(), exactly=True)
    return []


def _groups(project: Project) -> list[Group]:
    groups = {
        name_key(name): Group(name, name, []) for name in ([] if project.grammar() else project.commands())
    }
    sentences = Group("Sentences", "", [])
    groups[DECOY] = Group("Talking and chewing", DECOY, [])
    for recording in project.examples.recordings():
        for label in recording.labels:
            groups.get(name_key(label.text), sentences).examples.append(Example(recording, label))
    return [sentences] * bool(sentences.examples) + list(groups.values())


@pages.post("/start")
def start() -> Response:
    project, more = bench().project, request.form.getlist("more")
    check_can_prompt(project)
    if more:
        wanted = {project.known_command(name): EXTRA_ROUND_EXAMPLES for name in more if name != DECOY}
        prompts = prompts_for(project, wanted) + decoy_prompts() * (DECOY in more)
    else:
        prompts = next_step(project).prompts or prompts_to_reach(project, FIRST_ROUND_EXAMPLES)
    bench().activity = Prompter(project, prompts)
    return back(view=".prompts")


@pages.get("/prompts")
def prompts() -> str | Response:
    return show("prompts.html", is_test=False) if isinstance(bench().activity, Prompter) else back()


@pages.post("/prompts/<any(skip, again):action>")
def steer(action: str) -> dict[str, str]:
    with bench().lock:
        if isinstance(prompting := bench().activity, Prompting):
            (prompting.skip if action == "skip" else prompting.take_back)()
    return {}


@pages.post("/stop")
def stop() -> Response:
    bench().activity = None
    return back("Every example so far is saved.")


@pages.post("/restore")
def restore() -> Response:
    change = restore_example(bench().project, request.form["example"])
    bench().restart_training()
    return back(change)


@pages.post("/erase")
def erase() -> Response:
    if "sure" not in request.form:
        raise SettingError("Erasing cannot be undone. Tick the box first.")
    erase_deleted(bench().project)
    return back("The deleted examples are erased.")


@pages.post("/import")
def add_videos() -> Response:
    """With `instead`, the take of that name is under review, and is discarded to be cut again."""
    project, form = bench().project, request.form
    repeats, by_sound = form.get("repeats", 0, type=int), "by_sound" in form
    order = Order(
        path=form["path"],
        words=form["words"],
        repeats=repeats,
        by_sound=by_sound,
        labelled="labelled" in form,
    )
    bench().check_idle()
    check_order(project, order)
    if "instead" in form:
        end_review(project, form["instead"], accepted=False)

    def cut(job: Job) -> str:
        summary, job.change = import_takes(project, order, job.progress)
        return summary

    bench().start("enrol", "Cutting", cut)
    return back()
