import re
from dataclasses import replace

from flask import Blueprint, request
from werkzeug import Response

from lipwire.errors import SettingError
from lipwire.names import name_key
from lipwire.service.bindings import spelt
from lipwire_host.project.report import is_stale
from lipwire_host.project.wiring import Action, Plan, Role, binding_from
from lipwire_host.remote.flash import flash
from lipwire_host.remote.ssh import check_target
from lipwire_host.studio.context import back, bench, show
from lipwire_host.studio.jobs import Job

pages = Blueprint("wire", __name__, url_prefix="/wire")
COMMAND_KEY = re.compile(r'\bcommands\."?([^".]+)"?\.(?:gpio\.)?')
NEW_ROWS = 3


@pages.get("")
def page() -> str:
    project = bench().project
    plan = _typed_plan() if request.form else project.wiring.plan(_rows())
    return show("wire.html", plan=plan, spelt=spelt, new_rows=_new_rows() if project.grammar() else [])


@pages.post("/save")
def save() -> Response:
    workbench, project, plan = bench(), bench().project, _typed_plan()
    device, password = request.form["device"].strip(), request.form["password"] or None
    workbench.check_idle()
    if list(plan.actions) != _rows():
        raise SettingError("The commands have changed since this page was shown. Open Wire again.")
    try:
        grammar = project.grammar()
        project.wiring.save(_with_rows_changed(plan) if grammar else plan, grammar)
    except SettingError as error:
        # The checks name a key of the file. The form knows it by its command.
        raise SettingError(COMMAND_KEY.sub(r'"\1", ', str(error))) from error
    if "send" not in request.form:
        project.change(device=device)
        return back("Saved.")
    check_target(device)
    project.change(device=device)
    if not project.model_path.exists() or is_stale(project):
        raise SettingError("The wiring is saved, but the model is missing or out of date. Train, then send.")

    def send(job: Job) -> str:
        workbench.without_camera(
            lambda: flash(device, project.model_path, project.wiring.path, job.report, password)
        )
        return f"Sent. {device} is running your commands."

    workbench.start("wire", "Sending", send)
    return back()


def _rows() -> list[str]:
    project = bench().project
    return project.wiring.named() if project.grammar() else list(project.commands())


def _typed_action(row: int) -> Action:
    form = request.form
    typed = {key: form.get(f"{key}-{row}", "") for key in ("confirm", "action", "seconds", "say", "keys")}
    return Action(
        role=form.get(f"role-{row}", Role.ORDINARY, type=Role), pin=form.get(f"pin-{row}"), slots={}, **typed
    )


def _typed_plan() -> Plan:
    """Without the new rows."""
    form = request.form
    actions = {name: _typed_action(row) for row, name in enumerate(form.getlist("command"))}
    return Plan(form["name"], form["mode"], form["button"], form["broker"], "home_assistant" in form, actions)


def _new_rows() -> list[tuple[str, Action]]:
    typed = enumerate(request.form.getlist("when"), len(request.form.getlist("command")))
    return [(text, _typed_action(row)) for row, text in typed] or [("", Action())] * NEW_ROWS


def _with_rows_changed(plan: Plan) -> Plan:
    removed = request.form.getlist("remove")
    actions = {name: action for name, action in plan.actions.items() if name not in removed}
    for text, action in _new_rows():
        name, slots = binding_from(text)
        if name_key(name) in map(name_key, [*plan.actions, *actions]):
            raise SettingError(f'"{name}" has a row already. Change that one.')
        if name:
            actions[name] = replace(action, slots=slots)
        elif replace(action, action=Action.action) != Action():
            raise SettingError("A new row has no sentence or slots. Say when it should act.")
    return replace(plan, actions=actions)
