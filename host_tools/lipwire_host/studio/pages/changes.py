from itertools import islice

from flask import Blueprint, request
from werkzeug import Response

from lipwire_host.project.folder import Project
from lipwire_host.project.undoing import undo
from lipwire_host.studio.context import back, bench, posting_page, show

pages = Blueprint("changes", __name__, url_prefix="/changes")
SHOWN_CHANGES = 200


@pages.get("")
def page() -> str:
    changes = islice(bench().project.history.changes(), SHOWN_CHANGES)
    return show("changes.html", changes=list(changes))


@pages.post("/undo")
def take_back() -> Response | dict[str, str]:
    workbench = bench()
    before = _camera_settings(workbench.project)
    change = undo(workbench.project, request.form["change"])
    workbench.restart_training()
    if _camera_settings(workbench.project) != before:
        workbench.close_camera()
    if request.accept_mimetypes.best == "application/json":
        return {"summary": change.summary, "change": change.id}
    return back(change, posting_page())


def _camera_settings(project: Project) -> object:
    """What the running camera was opened with."""
    return project.settings().model_dump(exclude={"commands"}), project.wiring.config().camera
