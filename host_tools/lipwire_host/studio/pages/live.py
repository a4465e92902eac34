"""What the script of a page polls."""

import cv2
import numpy as np
from flask import Blueprint, Response, abort, request

from lipwire.arrays import Bytes
from lipwire_host.enrolment.prompter import Prompter
from lipwire_host.enrolment.tryout import Tryout
from lipwire_host.enrolment.watch import Watch
from lipwire_host.studio.context import bench
from lipwire_host.training.data.framing import region_around

pages = Blueprint("live", __name__, url_prefix="/live")
SHOWN_WIDTH = 640


@pages.get("/state")
def state() -> dict[str, object]:
    workbench, wants = bench(), request.args.get("wants")
    activity = workbench.activity
    attending = (wants, type(activity)) in (("cue", Prompter), ("attempts", Tryout))
    viewer = workbench.look(attending) if wants else None
    answer: dict[str, object] = {}
    if job := workbench.job:
        running = job.running
        answer["job"] = {"running": running, "title": job.title, "stage": job.stage, "share": job.share} | (
            {} if running else {"outcome": job.outcome, "failed": job.failed}
        )
    with workbench.lock:
        if viewer:
            answer["problem"] = viewer.problem
            if viewer.live and viewer.watch.readings:
                answer["camera"] = _camera(viewer.watch)
        if isinstance(activity, Prompter):
            answer["cue"] = activity.cue._asdict()
        if isinstance(activity, Tryout):
            answer["picture"] = activity.recognizer.picture
            answer["attempts"] = [vars(one) | {"frames": len(one.frames)} for one in activity.attempts]
    return answer


@pages.get("/<any(picture, template):kind>.jpg")
def image(kind: str) -> Response:
    viewer = bench().viewer
    with bench().lock:
        if not viewer or not viewer.watch.readings:
            abort(404)
        luma, template = viewer.watch.frames[-1].luma, viewer.watch.readings[-1].template
    shown = _shrunk(luma) if kind == "picture" else cv2.applyColorMap(template, cv2.COLORMAP_INFERNO)
    return Response(cv2.imencode(".jpg", shown)[1].tobytes(), mimetype="image/jpeg")


def _camera(watch: Watch) -> dict[str, object]:
    assert watch.camera
    return {
        "size": [watch.camera.width, watch.camera.height],
        "mouth": watch.mouth._asdict(),
        "region": region_around(watch.mouth, watch.camera),
        "checks": [check._asdict() for check in watch.checks],
        "moving": watch.lips.began is not None,
    }


def _shrunk(luma: Bytes) -> Bytes:
    scale = min(SHOWN_WIDTH / luma.shape[1], 1)
    return np.asarray(cv2.resize(luma, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), np.uint8)
