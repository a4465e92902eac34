"""The talk screen. The page itself reads nothing of the project, so its call for help always loads."""

import shutil

from flask import Blueprint, Response, abort, render_template, request, url_for

from lipwire.errors import SettingError
from lipwire.events import Picture
from lipwire.service.outputs.phrases import synthesise
from lipwire_host.enrolment.cameras import picture_to_match
from lipwire_host.project.phrases import add_command
from lipwire_host.project.settings import BROWSER
from lipwire_host.studio.context import bench
from lipwire_host.studio.jobs import Job
from lipwire_host.studio.learning import TRAINING
from lipwire_host.studio.talk_session import HELD_BACK, IMPORTED, TalkSession
from lipwire_host.studio.viewer import Viewer
from lipwire_host.talk import kept
from lipwire_host.talk.board import phrases_of
from lipwire_host.talk.conversation import sees_mouth

pages = Blueprint("talk", __name__, url_prefix="/talk")
LONGEST_WAIT_SECONDS = 0.4
MAX_SPOKEN_CHARACTERS = 500


@pages.get("")
def page() -> str:
    bench().talk().changed()  # the studio may have changed the project
    return render_template("talk.html", max_characters=MAX_SPOKEN_CHARACTERS)


@pages.get("/state")
def state() -> dict[str, object]:
    """Answers as soon as the utterances differ from the page's `mark`, and otherwise after a short wait."""
    workbench, session = bench(), bench().talk()
    viewer = workbench.look(attending=False)
    with session.utterances_changed:
        session.conversation.held = request.args.get("held", "")
        session.conversation.teaching = request.args.get("teaching") == "true"
        if session.needs_update and not (workbench.job and workbench.job.running):
            session.needs_update = False
            workbench.start("train", TRAINING, session.update_model)
        session.utterances_changed.wait_for(
            lambda: session.mark != request.args.get("mark"), LONGEST_WAIT_SECONDS
        )
        job = job if (job := workbench.job) and job.title == TRAINING else None
        now = viewer.monitor.seconds if viewer and viewer.monitor.frames else 0
        return {
            "mark": session.mark,
            "revision": session.revision,
            "utterances": [
                {
                    "id": one.id,
                    "sure": one.sure,
                    "over": bool(one.frames),
                    "seconds_ago": now - one.end,
                    "seconds": one.end - one.start,
                    "alternatives": [guess.as_json() for guess in one.guesses],
                }
                for one in session.conversation.utterances
            ],
            "problem": viewer.problem if viewer else "",
            "live": bool(viewer and viewer.live),
            "advice": _advice(viewer, session) if viewer else "",
            "learning": session.needs_update or bool(job and job.running),
            "training_problem": _training_problem(job) if job and not job.running else "",
        }


def _training_problem(job: Job) -> str:
    if job.failed:
        return f"Learning failed. {job.outcome}"
    return job.outcome if job.outcome in (HELD_BACK, IMPORTED) else ""


def _advice(viewer: Viewer, session: TalkSession) -> str:
    faults = {check.topic: check.advice for check in viewer.monitor.checks if check.advice}
    if not sees_mouth(viewer.monitor) and "Light" not in faults:
        return "Looking for your mouth."
    if advice := faults.get("Light") or faults.get("Frame rate"):
        return advice
    picture = session.reader.stream.picture if session.reader else Picture.OK
    return "" if picture in (Picture.OK, Picture.SETTLING) else f"The picture is not clear: {picture}."


@pages.get("/project")
def project() -> dict[str, object]:
    project, reader = bench().project, bench().talk().reader
    settings, camera, shelf = project.settings(), picture_to_match(project), project.examples
    return {
        "phrases": [
            phrase._asdict() | {"trusted": bool(reader and reader.trusts(phrase.text))}
            for phrase in phrases_of(project)
        ],
        "examples": [
            {
                "name": (name := shelf.name_of(recording)),
                "texts": list(dict.fromkeys(label.text for label in recording.labels)),
                "video": url_for("enrol.takes.video", place="examples", name=name),
            }
            for recording in reversed(shelf.recordings())
        ],
        "set_aside": len(project.trash.recordings()) + len(project.under_review.recordings()),
        "folder": project.folder.name,
        "own_camera": settings.camera == BROWSER,
        "size": [camera.width, camera.height] if camera else None,
        "has_model": project.model_path.exists(),
        "has_espeak": bool(shutil.which("espeak-ng")),
        **settings.model_dump(include={"voice", "scan_seconds", "learning_paused"}),
    }


@pages.post("/answer")
def answer() -> dict[str, object]:
    return {"kept": bench().talk().answer(request.form["utterance"], request.form["text"])}


@pages.post("/undo")
def undo() -> dict[str, object]:
    if bench().talk().take_back(request.form["utterance"]):
        _after_erasing()
    return {}


@pages.post("/erase")
def erase() -> dict[str, object]:
    kept.erase_example(bench().project, request.form["example"])
    _after_erasing()
    return {}


@pages.post("/erase-all")
def erase_all() -> dict[str, object]:
    kept.erase_examples(bench().project)
    bench().talk().erase_model()
    _after_erasing()
    return {}


def _after_erasing() -> None:
    bench().restart_training()
    bench().talk().example_erased()


@pages.post("/add")
def add() -> dict[str, object]:
    add_command(bench().project, request.form["text"])
    bench().talk().changed()
    return {}


@pages.post("/settings")
def settings() -> dict[str, object]:
    form = request.form
    if (scan_seconds := form.get("scan_seconds", type=float)) is None:
        abort(400)
    values = {"voice": form["voice"], "scan_seconds": scan_seconds, "learning_paused": "learn" not in form}
    bench().project.change("Changed the settings of Talk.", **values)
    bench().talk().revision += 1
    return {}


@pages.post("/speech")
def speech() -> Response:
    """For a browser that has no voice of its own on this computer, as is usual on Linux."""
    text, voice = request.form["text"], bench().project.wiring.config().feedback.voice
    if len(text) > MAX_SPOKEN_CHARACTERS:
        raise SettingError(f"That is over {MAX_SPOKEN_CHARACTERS} letters. Say it in parts.")
    return Response(synthesise(text, voice, "Speech").read(), mimetype="audio/wav")
