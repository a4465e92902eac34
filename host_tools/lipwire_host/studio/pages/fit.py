import time

from flask import Blueprint, abort, request
from werkzeug import Response

from lipwire.errors import VideoError
from lipwire.service.config.values import DEFAULT_MICROPHONE
from lipwire_host.enrolment.cameras import choose_camera, is_video_file
from lipwire_host.enrolment.meter import mouth_in
from lipwire_host.enrolment.watch import CENTRE
from lipwire_host.project.settings import HEADSET
from lipwire_host.remote.setup import set_up
from lipwire_host.studio.context import back, bench, show
from lipwire_host.studio.jobs import Job
from lipwire_host.training.data.locate import Mouth

pages = Blueprint("fit", __name__, url_prefix="/fit")
TALK_TENTHS = 40


@pages.get("")
def page() -> str:
    project = bench().project
    settings = project.settings()
    return show(
        "fit.html",
        mouth=settings.placed_mouth or CENTRE,
        source=project.wiring.source(),
        kind="file" if is_video_file(project) else "headset" if settings.camera in ("", HEADSET) else "local",
    )


@pages.post("/camera")
def camera() -> Response:
    workbench, form = bench(), request.form
    workbench.check_idle()
    if form["camera"] == HEADSET:
        with workbench.project.history.operation("Chose the headset's camera.") as change:
            workbench.project.wiring.write_source(change, form["source"])
    workbench.without_camera(lambda: choose_camera(workbench.project, form["camera"], form.get("device", "")))
    if "set_up" in form:
        device, password = workbench.project.settings().device, form["password"] or None

        def install(job: Job) -> str:
            workbench.without_camera(lambda: set_up(device, job.report, password))
            return f"{device} is set up."

        workbench.start("fit", "Setting up", install)
    return back()


@pages.post("/microphone")
def microphone() -> Response:
    workbench = bench()
    workbench.check_idle()
    name = (request.form["microphone"].strip() or DEFAULT_MICROPHONE) if "record" in request.form else ""
    workbench.without_camera(lambda: workbench.project.change(microphone=name))
    return back("Your voice is recorded from now on." if name else "No sound is recorded from now on.")


@pages.post("/reopen")
def reopen() -> dict[str, str]:
    if (viewer := bench().viewer) and viewer.ended:
        bench().viewer = None
    return {}


@pages.post("/mouth")
def mouth() -> Response | dict[str, str]:
    try:
        placed = Mouth(*(float(request.form[name]) / 100 for name in Mouth._fields))
    except ValueError:
        abort(400)
    bench().place(placed)
    return back(view="choose.page") if "onward" in request.form else {}


@pages.post("/find")
def find() -> Response:
    workbench = bench()

    def search(job: Job) -> str:
        for tenth in range(TALK_TENTHS):
            job.progress("Keep talking", tenth, TALK_TENTHS)
            time.sleep(0.1)
        with workbench.lock:
            if not (viewer := workbench.viewer) or not viewer.live:
                raise VideoError("There is no picture to find the mouth in. Connect the camera first.")
            frames = viewer.watch.between(viewer.watch.seconds - TALK_TENTHS / 10, viewer.watch.seconds)
        workbench.place(mouth_in(frames))
        return "The guide has moved. Check that it sits on the lips."

    workbench.start("fit", "Finding the mouth", search)
    return back()
