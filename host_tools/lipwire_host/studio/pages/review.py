import io

from flask import Blueprint, request, send_file
from werkzeug import Response

from lipwire.errors import SettingError
from lipwire.names import DECOY, name_key
from lipwire_host.project.fields import about
from lipwire_host.project.folder import Project
from lipwire_host.project.freshness import is_stale
from lipwire_host.remote.records import describe_recorder, recorder
from lipwire_host.review.clues import Question
from lipwire_host.review.inbox import Inbox
from lipwire_host.review.takes import as_film
from lipwire_host.studio.context import back, bench, show
from lipwire_host.studio.jobs import Job

pages = Blueprint("review", __name__, url_prefix="/review")
# D, S and U mean decoy, skip and undo.
KEYS = "123456789abcefghijklmnopqrtvwxyz"
FIRST_CONTROL = "first-answer"


@pages.get("")
def page() -> str:
    project = bench().project
    questions = Inbox(project).questions()
    guess, others = _choices(project, questions[0]) if questions else (None, [])
    return show(
        "review.html",
        question=questions[0] if questions else None,
        left=len(questions),
        guess=guess,
        others=others,
        stale=is_stale(project),
    )


def _choices(project: Project, question: Question) -> tuple[str | None, list[tuple[str | None, str]]]:
    """The guess, unless the project has it no more, and the other answers with their keys.

    A command keeps its key from clip to clip. Under a grammar, the keys go to the other guesses.
    """
    if grammar := project.grammar():
        guesses = dict.fromkeys([question.guess, *question.header.alternatives])
        names = [text for text in guesses if grammar.slots_of(text.split()) is not None]
    else:
        names = list(project.commands())
    guess = next((name for name in names if name_key(name) == name_key(question.guess)), None)
    keyed = [(KEYS[number] if number < len(KEYS) else None, name) for number, name in enumerate(names)]
    return guess, keyed


@pages.get("/clip/<clip_id>")
def clip(clip_id: str) -> Response:
    return send_file(io.BytesIO(as_film(Inbox(bench().project).clip(clip_id))), "video/mp4")


@pages.post("/answer")
def answer() -> Response:
    inbox, clip_id = Inbox(bench().project), request.form["clip"]
    if "skip" in request.form:
        return back(inbox.skip(clip_id), focus=FIRST_CONTROL)
    with about("sentence"):
        text = DECOY if "decoy" in request.form else request.form.get("text") or request.form["sentence"]
        change = inbox.answer(clip_id, text)
    bench().restart_training()
    return back(change, focus=FIRST_CONTROL)


@pages.post("/fetch")
def fetch() -> Response:
    workbench, device = bench(), _device()

    def work(job: Job) -> str:
        new, unusable, job.change = Inbox(workbench.project).fetch(device, job.progress)
        said = [
            f"New clips: {new}.",
            job.change and job.change.summary,
            unusable and f"Left out, as damaged or from another camera: {unusable}.",
            f"The recorder is {describe_recorder(recorder(device))}.",
        ]
        return " ".join(text for text in said if text)

    workbench.start("review", "Fetching", work)
    return back()


@pages.post("/recorder")
def switch() -> Response:
    workbench, device, action = bench(), _device(), request.form["action"]

    def work(_: Job) -> str:
        if action != "erase":
            return f"The recorder is {describe_recorder(recorder(device, on=action == 'on'))}."
        Inbox(workbench.project).erase()
        state = recorder(device, erase=True)
        return f"The clips are erased, here and on the headset. The recorder is {describe_recorder(state)}."

    workbench.start("review", "Asking the headset", work)
    return back()


def _device() -> str:
    if device := bench().project.settings().device:
        return device
    raise SettingError("This project has no headset yet. Give its address under Wire, and send to it.")
