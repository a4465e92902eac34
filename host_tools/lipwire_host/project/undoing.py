"""Takes one change back, and keeps whatever was changed after it."""

from contextlib import suppress
from itertools import takewhile
from tomllib import TOMLDecodeError

from lipwire.errors import SettingError
from lipwire.service.config.reading import key_path, validate
from lipwire.service.config.schema import HeadsetConfig
from lipwire.service.plan import blaming
from lipwire_host.project.documents import values_in, with_values
from lipwire_host.project.folder import Project
from lipwire_host.project.history import Change, Edit, Move, exact_text
from lipwire_host.project.merging import ConflictError, merge_lines, merge_tables
from lipwire_host.project.phrases import write_rename
from lipwire_host.project.toml_text import Table
from lipwire_host.project.wire_checks import check_no_evidence_lost
from lipwire_host.project.wire_terms import in_form_terms
from lipwire_host.project.wiring import names_in, same_name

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
            if earlier.renamed and _changed_since(project, earlier):
                write_rename(project, change, *reversed(earlier.renamed))
            else:
                _step_back(project, change, earlier)
            if not change.steps:
                raise SettingError("There is nothing left of that change to undo.")
        history.forget(earlier)
    return change


def _changed_since(project: Project, rename: Change) -> bool:
    """Whether the new name may stand anywhere that the renaming did not write it."""
    written = {project.folder / step.path: step.after for step in rename.steps if isinstance(step, Edit)}
    old, new = rename.renamed
    holders = [
        recording.label_file
        for shelf in (project.examples, project.trash, project.under_review)
        for recording in shelf.recordings()
        if any(same_name(label.text, new) for label in recording.labels)
    ]
    if any(same_name(name, new) for name in names_in(project.wiring.config())):
        holders.append(project.wiring.path)
    has_spread = not same_name(old, new) and not written.keys() >= set(holders)
    return has_spread or any(exact_text(path) != text for path, text in written.items())


def _step_back(project: Project, change: Change, earlier: Change) -> None:
    for step in reversed(earlier.steps):
        if isinstance(step, Move):
            _move_back(change, step)
        else:
            _edit_back(change, step)
    change.renamed = earlier.renamed[::-1]
    now, then = exact_text(project.wiring.path), change.read(project.wiring.path)
    if now and then and now != then and not earlier.renamed:
        with blaming("That cannot be undone now"), in_form_terms():
            _check_names_not_renamed(project, earlier, values_in(now), values_in(then))
            # A merge of the old text with later changes has never been checked.
            if then not in (step.before for step in earlier.steps if isinstance(step, Edit)):
                project.wiring.check_no_worse(values_in(now), values_in(then))
                check_no_evidence_lost(project, values_in(now), values_in(then))


def _check_names_not_renamed(project: Project, earlier: Change, before: Table, after: Table) -> None:
    """Wiring must not come back under a name that its phrase no longer has."""
    old, new = (names_in(validate(HeadsetConfig, values, project.folder)) for values in (before, after))
    for later in takewhile(lambda change: change.id != earlier.id, project.history.changes()):
        for name in set(new) - set(old):
            if later.renamed and same_name(name, later.renamed[0]) and not project.spelling(name):
                raise SettingError(f'"{name}" has been renamed since. Undo that first.')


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
