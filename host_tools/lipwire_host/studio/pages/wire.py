import json
from collections.abc import Mapping

from flask import Blueprint, abort, request
from werkzeug import Response

from lipwire_host.project.fields import Edited
from lipwire_host.project.freshness import Freshness, freshness
from lipwire_host.project.sending import send_project
from lipwire_host.project.wire_form import NEW_ROWS, form_texts, rows, save_wiring, wiring_problem
from lipwire_host.project.wire_terms import field_name
from lipwire_host.project.wiring import ROLE_NAMES
from lipwire_host.studio.context import back, bench, show, tell
from lipwire_host.studio.jobs import Job
from lipwire_host.studio.refusals import refused

pages = Blueprint("wire", __name__, url_prefix="/wire")
UNVERIFIED_NOTE = "The model does not say which examples it learnt: train again if you have changed any. "


@pages.get("")
def page() -> str:
    """After a refusal, the edited fields hold what was typed, and the others what the file holds now."""
    project, refusal = bench().project, refused()
    stored = form_texts(project)
    edits = {field: edit for field, edit in _edits(refusal.form).items() if field in stored}
    return show(
        "wire.html",
        rows=rows(project),
        new_rows=NEW_ROWS if project.grammar() else (),
        texts=stored | {field: edit.typed for field, edit in edits.items()},
        shown=stored | {field: refusal.shown(field, edit.shown) for field, edit in edits.items()},
        problem="" if refusal.error else wiring_problem(project),
        field_name=field_name,
        role_names=ROLE_NAMES,
    )


@pages.post("/save")
def save() -> Response:
    workbench, project = bench(), bench().project
    sending, password = "send" in request.form, request.form.get("password") or None
    worse = "accept_worse" in request.form
    workbench.check_idle()
    change = save_wiring(project, _edits(request.form), sending)
    if not sending:
        tell(change)
        unsendable = wiring_problem(project, flashed=True)
        return back(unsendable and f"This cannot be sent to a headset. {unsendable}", kind="note")
    if change.steps:
        tell(change)
    if (state := freshness(project)) in (Freshness.MISSING, Freshness.STALE):
        return back("Nothing is sent: the model is missing or out of date. Train, then send.", kind="problem")
    doubt = UNVERIFIED_NOTE * (state is Freshness.UNVERIFIED)

    def send(job: Job) -> str:
        with workbench.camera_released():
            return doubt + send_project(project, job.report, password, worse)

    workbench.start("wire", "Sending", send)
    return back()


def _edits(form: Mapping[str, str]) -> dict[str, Edited]:
    """The fields that differ from what the page showed, which it sends along as "shown"."""
    try:
        shown = dict(json.loads(form.get("shown", "{}")))
    except (ValueError, TypeError):
        abort(400)
    # A browser sends each newline as CRLF, and an empty box not at all.
    pairs = {
        name: Edited(str(text), form.get(name, "").replace("\r\n", "\n")) for name, text in shown.items()
    }
    return {name: edit for name, edit in pairs.items() if edit.typed != edit.shown}
