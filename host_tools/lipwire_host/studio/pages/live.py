"""What the script of a page polls."""

import cv2
from flask import Blueprint, Response, abort, request

from lipwire_host.enrolment.assessment import Assessment
from lipwire_host.enrolment.browser_camera import MAX_BATCH_BYTES, BrowserCamera, frames_in
from lipwire_host.enrolment.monitor import MouthMonitor
from lipwire_host.enrolment.prompter import Prompter
from lipwire_host.enrolment.prompting import Prompting
from lipwire_host.enrolment.tryout import Attempt, Tryout
from lipwire_host.studio.context import bench
from lipwire_host.studio.media import shrunk
from lipwire_host.training.data.framing import region_around

pages = Blueprint("live", __name__, url_prefix="/live")
SHOWN_WIDTH = 640
# What a page asks for. It attends only to that kind of activity, since another tab may have started another.
WANTS = {Prompter: "cue", Assessment: "test", Tryout: "attempts"}


@pages.get("/state")
def state() -> dict[str, object]:
    workbench, wants = bench(), request.args.get("wants")
    activity = workbench.activity
    attending = activity is not None and wants == WANTS[type(activity)]
    viewer = workbench.look(attending) if wants else None
    answer: dict[str, object] = {}
    if job := workbench.job:
        running = job.running
        answer["job"] = {"running": running, "title": job.title, "stage": job.stage, "share": job.share} | (
            {} if running else {"outcome": job.outcome, "failed": job.failed}
        )
    if attending and isinstance(activity, Tryout):
        answer["model"] = workbench.learner.follow(activity, job)._asdict()
    with workbench.lock:
        if viewer:
            answer["problem"] = viewer.problem
            if viewer.live and viewer.monitor.readings:
                answer["camera"] = _camera(viewer.monitor)
        if isinstance(activity, Prompting) and (attending or not wants):
            answer["cue"] = activity.cue._asdict()
        if isinstance(activity, Tryout):
            answer["picture"] = activity.picture
            if question := activity.question:
                answer["question"] = {"text": str(question), "choices": question.choices}
            answer["attempts"] = list(map(_attempt, activity.attempts))
    return answer


@pages.post("/frames")
def receive() -> dict[str, object]:
    """From the browser's own camera."""
    request.max_content_length = MAX_BATCH_BYTES
    width, height = (request.args.get(side, 0, type=int) for side in ("width", "height"))
    frames, viewer = frames_in(request.get_data(), width, height), bench().viewer
    if viewer and isinstance(viewer.camera, BrowserCamera):
        viewer.camera.receive(request.args["sender"], frames)
    return {}


@pages.get("/<any(picture, template):kind>.jpg")
def image(kind: str) -> Response:
    viewer = bench().viewer
    with bench().lock:
        if not viewer or not viewer.monitor.readings:
            abort(404)
        luma, template = viewer.monitor.frames[-1].luma, viewer.monitor.readings[-1].template
    shown = (
        shrunk(luma, SHOWN_WIDTH) if kind == "picture" else cv2.applyColorMap(template, cv2.COLORMAP_INFERNO)
    )
    return Response(cv2.imencode(".jpg", shown)[1].tobytes(), mimetype="image/jpeg")


def _camera(monitor: MouthMonitor) -> dict[str, object]:
    mouth = monitor.followed or monitor.mouth
    return {
        "size": [monitor.camera.width, monitor.camera.height],
        "mouth": mouth._asdict(),
        "region": region_around(mouth, monitor.camera),
        "checks": [check._asdict() for check in monitor.checks],
        "moving": monitor.lips.began is not None,
    }


def _attempt(attempt: Attempt) -> dict[str, object]:
    return vars(attempt) | {"frames": len(attempt.frames)}
