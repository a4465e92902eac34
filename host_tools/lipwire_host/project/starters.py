"""Sets of commands to start from."""

from typing import Any, NamedTuple

from lipwire.errors import SettingError
from lipwire.service.config.reading import read_toml
from lipwire_host.project.folder import Project
from lipwire_host.resources import data_folder


class Starter(NamedTuple):
    title: str
    about: str
    commands: list[str]
    device: dict[str, Any]


def starters() -> dict[str, Starter]:
    return {
        name: Starter(**table) for name, table in read_toml(data_folder("models") / "starters.toml").items()
    }


def start_from(project: Project, name: str) -> None:
    sets = starters()
    if name not in sets:
        raise SettingError(f'There is no set "{name}". Choose from: {", ".join(sets)}.')
    project.check_has_no_grammar()
    if project.commands():
        raise SettingError("A set is for a project with no commands yet. Add further ones by name.")
    project.wiring.merge(sets[name].device)
    project.change(commands=sets[name].commands)
