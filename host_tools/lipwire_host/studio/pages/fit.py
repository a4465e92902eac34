import time

from flask import Blueprint, abort, request
from werkzeug import Response

from lipwire.errors import VideoError
from lipwire.service.config.values import DEFAULT_MICROPHONE
from lipwire_host.enrolment.cameras import check_has_sound, choose_camera, is_video_file
from lipwire_host.enrolment.meter import mouth_in
from lipwire_host.enrolment.monitor import DEFAULT_MOUTH
from lipwire_host.project.fields import about
from lipwire_host.project.settings import BROWSER, HEADSET
from lipwire_host.remote.setup import set_up
from lipwire_host.remote.ssh import check_target
from lipwire_host.studio.context import back, bench, show
from lipwire_host.studio.jobs import Job
from lipwire_host.training.data.locate import Mouth

pages = Blueprint("fit", __name__, url_prefix="/fit")
TALK_TENTHS = 40


@pages.get("")
def page() -> str:
    project = bench().project
    settings = project.settings()
    is_named = settings.camera in ("", BROWSER, HEADSET)
    return show(
        "fit.html",
        mouth=settings.placed_mouth or DEFAULT_MOUTH,
        source=project.wiring.source(),
        kind="file" if is_video_file(project) else settings.camera if is_named else "local",
    )


@pages.post("/<any(camera, file):field>")
def local(field: str) -> Response:
    bench().check_idle()
    with about(field), bench().camera_released():
        choose_camera(bench().project, request.form[field])
    return back()


@pages.post("/headset")
def headset() -> Response:
    workbench, project, form = bench(), bench().project, request.form
    device, source, password = form["device"].strip(), form["source"], form["password"] or None

    def install(job: Job) -> str:
        with workbench.camera_released():
            set_up(device, job.report, password)
            choose_camera(project, HEADSET, device, source)
        return f"{device} is set up."

    workbench.check_idle()
    with about("device"):
        if "set_up" in form:
            check_target(device)
            if not project.settings().device:  # kept in the form, should the installation fail
                project.change("Named the headset.", device=device)
            workbench.start("fit", "Setting up", install)
        else:
            with workbench.camera_released():
                choose_camera(project, HEADSET, device, source)
    return back()


@pages.post("/microphone")
def microphone() -> Response:
    workbench = bench()
    workbench.check_idle()
    name = (request.form["microphone"].strip() or DEFAULT_MICROPHONE) if "record" in request.form else ""
    check_has_sound(workbench.project.settings().camera, name)
    summary = "Your voice is recorded from now on." if name else "No sound is recorded from now on."
    with workbench.camera_released():
        workbench.project.change(summary, microphone=name)
    return back(summary)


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
            frames = viewer.monitor.between(viewer.monitor.seconds - TALK_TENTHS / 10, viewer.monitor.seconds)
        try:
            job.change = workbench.place(mouth_in(frames))
        except VideoError as error:
            raise VideoError(f"{error} The oval has not moved.") from error
        return "The oval has moved. Check that it sits on the lips."

    workbench.start("fit", "Finding the mouth", search)
    return back()
