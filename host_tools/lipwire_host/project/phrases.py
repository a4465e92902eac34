"""Operations on a project's list of phrases."""

from lipwire.errors import SettingError
from lipwire.names import DECOY, name_key
from lipwire.service.config.reading import read_toml
from lipwire.service.config.schema import HeadsetConfig
from lipwire.service.config.values import spelt_output
from lipwire_host.project.fields import about
from lipwire_host.project.folder import Project, command_name
from lipwire_host.project.history import Change
from lipwire_host.project.label_files import rewrite_labels
from lipwire_host.project.wire_checks import check_no_evidence_lost
from lipwire_host.project.wire_terms import in_form_terms
from lipwire_host.project.wiring import (
    GATE_ROLES,
    ROLE_NAMES,
    Role,
    check_guards_kept,
    keys_set,
    names_in,
    remove_table,
    role_of,
    rule_for,
    same_name,
    table_name,
    write_role,
)


def add_command(project: Project, text: str, role: Role = Role.ORDINARY) -> Change:
    with project.history.operation("") as change:
        project.check_has_no_grammar()
        config = project.wiring.config()
        with about("name"):
            name = _unused_name(project, text)
            project.write_settings(change, commands=[*project.settings().commands, name])
        change.summary = f'Added "{name}".'
        if role is not Role.ORDINARY:  # or a role that the file already gives it would be lost
            with about("role"):
                change.summary += " " + _write_role(project, change, config, name, role)
    return change


def set_role(project: Project, name: str, role: Role) -> Change:
    with project.history.operation("") as change:
        name = project.known_utterance(name)
        change.summary = _write_role(project, change, project.wiring.config(), name, role)
    return change


def rename_command(project: Project, name: str, text: str) -> Change:
    """Its examples, deleted ones too, and its wiring follow."""
    with project.history.operation("") as change:
        write_rename(project, change, name, text)
        change.summary = 'Renamed "{}" to "{}", with its examples and wiring.'.format(*change.renamed)
    return change


def write_rename(project: Project, change: Change, name: str, text: str) -> None:
    project.check_has_no_grammar()
    old = project.known_command(name)
    new = command_name(text) if same_name(text, old) else _name_without_leftovers(project, text)
    change.renamed = [old, new]
    if new == old:
        return
    for shelf in (project.examples, project.trash, project.under_review):
        for recording in shelf.recordings():
            own = (label for label in recording.labels if same_name(label.text, old))
            rewrite_labels(change, shelf, recording, {label: label._replace(text=new) for label in own})
    _rename_wiring(project, change, old, new)


def replace_command(project: Project, name: str, text: str) -> Change:
    """Another phrase takes over its wiring. Its examples go, since they show the old phrase."""
    with project.history.operation("") as change:
        project.check_has_no_grammar()
        old, new = project.known_command(name), _name_without_leftovers(project, text)
        change.summary = f'Replaced "{old}" with "{new}", which keeps its wiring and needs examples.'
        _rename_wiring(project, change, old, new)
        listed = project.settings().commands
        if not any(same_name(one, old) for one in listed):  # only its examples named it
            project.write_settings(change, commands=[*listed, new])
        _drop_examples(project, change, old)
    return change


def _rename_wiring(project: Project, change: Change, old: str, new: str) -> None:
    listed = project.settings().commands
    project.write_settings(change, commands=[new if same_name(one, old) else one for one in listed])
    with project.wiring.editing(change) as stored:
        tables = stored.get("commands", {})
        if table_name(stored, old) in tables:
            tables[new] = tables.pop(table_name(stored, old))
        mentions = [(stored.get("gate", {}), role.value) for role in GATE_ROLES]
        for table, key in mentions + [(table, "confirm") for table in tables.values()]:
            if same_name(table.get(key), old):
                table[key] = new


def remove_command(project: Project, name: str) -> Change:
    """Its wiring goes too, and its examples go to the trash. In a mixed take it becomes a decoy."""
    with project.history.operation("") as change:
        project.check_has_no_grammar()
        name, config = project.known_command(name), project.wiring.config()
        _check_not_needed(config, name)
        change.summary = f'Removed "{name}"{_belongings(config, name, len(project.commands()[name]))}.'
        with in_form_terms(), project.wiring.editing(change) as stored:
            remove_table(stored, name)
        _drop_examples(project, change, name)
        listed = project.settings().commands
        project.write_settings(change, commands=[one for one in listed if not same_name(one, name)])
    return change


def _drop_examples(project: Project, change: Change, name: str) -> None:
    for recording in project.examples.recordings():
        own = [label for label in recording.labels if same_name(label.text, name)]
        if own and len(own) == len(recording.labels):
            project.discard(change, project.examples, recording)
        else:
            decoys = {label: label._replace(text=DECOY) for label in own}
            rewrite_labels(change, project.examples, recording, decoys)


def _unused_name(project: Project, text: str) -> str:
    if known := project.spelling(name := command_name(text)):
        raise SettingError(f'"{known}" is in the list already. Choose another phrase.')
    return name


def _name_without_leftovers(project: Project, text: str) -> str:
    """What an earlier phrase of that name left behind would be mixed with the renamed one's."""
    name = _unused_name(project, text)
    if any(same_name(name, one) for one in names_in(project.wiring.config())):
        raise SettingError(f'"{name}" still has a row under Wire. Remove that first, or choose another name.')
    if any(same_name(name, label.text) for one in project.trash.recordings() for label in one.labels):
        raise SettingError(f'"{name}" has deleted examples. Erase them under Enrol, or choose another name.')
    return name


def _write_role(project: Project, change: Change, config: HeadsetConfig, name: str, role: Role) -> str:
    """Returns a sentence about it."""
    old, holder = role_of(config, name), getattr(config.gate, role) if role in GATE_ROLES else None
    if role is not old:
        with in_form_terms():
            with project.wiring.editing(change) as stored:
                write_role(stored, name, old, role)
            check_no_evidence_lost(project, read_toml(project.wiring.path), stored)
    if role is Role.ORDINARY:
        return f'"{name}" is now an ordinary phrase.'
    instead = f', in place of "{holder}"' if holder and name_key(holder) != name_key(name) else ""
    return f'"{name}" is now {"the" if role in GATE_ROLES else "a"} {ROLE_NAMES[role].lower()}{instead}.'


def _check_not_needed(config: HeadsetConfig, name: str) -> None:
    others = {other: rule for other, rule in config.commands.items() if not same_name(other, name)}
    for other, rule in others.items():
        if same_name(rule.confirm, name):
            raise SettingError(f'"{name}" confirms "{other}". Change that first, under Wire.')
    is_last_stop = rule_for(config, name).stop and not any(rule.stop for rule in others.values())
    if is_last_stop and any(rule.actions for rule in others.values()):
        raise SettingError(
            f'"{name}" is the only stop phrase, and outputs are wired. Choose another stop first.'
        )
    check_guards_kept(config, config.model_copy(update={"commands": others}), name)


def _belongings(config: HeadsetConfig, name: str, examples: int) -> str:
    rule, role = rule_for(config, name), role_of(config, name)
    others = keys_set(rule) - {"gpio", "coil", "say", "stop", "urgent"}
    parts = [
        *[f"its {examples} example{'s' * (examples > 1)}"] * bool(examples),
        *[f"its purpose as {ROLE_NAMES[role].lower()}"] * (role is not Role.ORDINARY),
        *(spelt_output(action.output) for action in rule.actions),
        *["its speech"] * bool(rule.say),
        *[f"its settings ({', '.join(sorted(others))})"] * bool(others),
    ]
    return f", with {' and '.join(filter(None, (', '.join(parts[:-1]), parts[-1])))}" if parts else ""
