"""Sets of commands to start from."""

from typing import Any, NamedTuple

from lipwire.errors import SettingError
from lipwire.service.config.reading import read_toml
from lipwire_host.project.folder import Project
from lipwire_host.project.history import Change
from lipwire_host.project.wire_terms import in_form_terms
from lipwire_host.project.wiring import table_of
from lipwire_host.resources import data_folder


class Starter(NamedTuple):
    title: str
    about: str
    use: str
    commands: list[str]
    device: dict[str, Any]


def starters() -> dict[str, Starter]:
    return {
        name: Starter(**table) for name, table in read_toml(data_folder("models") / "starters.toml").items()
    }


def start_from(project: Project, name: str) -> Change:
    sets = starters()
    if name not in sets:
        raise SettingError(f'There is no set "{name}". Choose from: {", ".join(sets)}.')
    starter = sets[name]
    with project.history.operation(f'Added the set "{starter.title}".') as change:
        project.check_has_no_grammar()
        if project.commands():
            raise SettingError("A set is for a project with no phrases yet. Add further ones by name.")
        with in_form_terms(), project.wiring.editing(change) as stored:
            if gate := starter.device["gate"]:
                stored.setdefault("gate", {}).update(gate)
            for command, rule in starter.device["commands"].items():
                table = table_of(stored, command)
                table.update(rule | table)
        project.write_settings(change, commands=starter.commands)
    return change
