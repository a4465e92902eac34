"""Takes one change back, and keeps whatever was changed after it."""

from contextlib import suppress
from tomllib import TOMLDecodeError

from lipwire.errors import SettingError
from lipwire.service.config.reading import key_path
from lipwire.service.plan import blaming
from lipwire_host.project.documents import values_in, with_values
from lipwire_host.project.folder import Project
from lipwire_host.project.history import Change, Edit, Move, exact_text
from lipwire_host.project.merging import ConflictError, merge_lines, merge_tables
from lipwire_host.project.wire_checks import check_no_evidence_lost
from lipwire_host.project.wire_terms import in_form_terms

UNDONE, REDONE = "Undone: ", "Done again: "


def undo(project: Project, change_id: str) -> Change:
    """The result is a change too, and can be undone in turn."""
    history = project.history
    with history.locked():
        earlier = history.find(change_id)
        summary = earlier.summary.removeprefix(UNDONE).removeprefix(REDONE)
        with history.operation(
            (REDONE if earlier.summary.startswith(UNDONE) else UNDONE) + summary
        ) as change:
            for step in reversed(earlier.steps):
                if isinstance(step, Move):
                    _move_back(change, step)
                else:
                    _edit_back(change, step)
            _check_merged_wiring(project, change, earlier)
            if not change.steps:
                raise SettingError("There is nothing left of that change to undo.")
        history.forget(earlier)
    return change


def _check_merged_wiring(project: Project, change: Change, earlier: Change) -> None:
    """An old part among newer ones makes a file that has never been checked."""
    path = project.wiring.path
    now, then = exact_text(path), change.read(path)
    restored = [step.before for step in earlier.steps if isinstance(step, Edit)]
    if now and then and then not in (now, *restored):
        before, after = values_in(now), values_in(then)
        with blaming("That cannot be undone now"), in_form_terms(after.get("commands", {})):
            project.wiring.check_no_worse(before, after)
            check_no_evidence_lost(project, before, after)


def _move_back(change: Change, move: Move) -> None:
    """A video that is back already, or was erased, is passed over."""
    video = change.folder / move.target
    if video.exists():
        change.move(video, change.folder / move.path, video.with_name(move.labels) if move.labels else None)


def _edit_back(change: Change, edit: Edit) -> None:
    path = change.folder / edit.path
    current = change.read(path)
    try:
        if current in (edit.after, edit.before):
            change.write(path, edit.before)
        elif edit.after is None or edit.before is None or current is None:
            raise ConflictError
        else:
            merge = _merge_toml if path.suffix == ".toml" else merge_lines
            change.write(path, merge(edit.after, edit.before, current))
    except (ConflictError, TOMLDecodeError) as error:
        what = f"{key_path(*error.key)} in " if isinstance(error, ConflictError) and error.key else ""
        raise SettingError(
            f"That cannot be undone, since {what}{edit.path} has been changed again. Undo that change first."
        ) from None


def _merge_toml(base: str, wanted: str, current: str) -> str:
    """The values decide. Where the lines merge too, they bring back comments and digits as written."""
    values = merge_tables(values_in(base), values_in(wanted), values_in(current)) or {}
    with suppress(ConflictError, TOMLDecodeError):
        return with_values(merge_lines(base, wanted, current), values)
    return with_values(current, values)
