"""Applies the rules of `lipwire-device check` and `lipwire flash` to wiring that is not saved yet."""

from contextlib import suppress

from lipwire.errors import LipwireError
from lipwire.model import load_model
from lipwire.model.manifest import Manifest
from lipwire.names import name_key
from lipwire.service.config.command_checks import check_commands, check_sensor_mode
from lipwire.service.config.evidence import check_evidence
from lipwire.service.config.reading import validate
from lipwire.service.config.schema import HeadsetConfig
from lipwire.service.plan import check_headset, check_receiver
from lipwire_host.project.desktop import desktop_part, headset_part, typing_commands
from lipwire_host.project.fields import FieldError
from lipwire_host.project.folder import Project
from lipwire_host.project.toml_text import Table
from lipwire_host.project.wire_files import check_named_files
from lipwire_host.remote.release import check_fit_for_flashing


def check_wiring(project: Project, stored: Table, flashed: bool = False) -> None:
    config, manifest = check_headset(stored, project.folder), _manifest(project)
    look_alikes = manifest.look_alikes if manifest else ()
    check_commands(config, list(project.commands()), look_alikes, project.grammar())
    check_evidence(config, manifest)
    check_sensor_mode(config, manifest.camera.sensor_mode if manifest else None)
    check_named_files(config, stored, project.folder)
    if not flashed:
        return
    check_fit_for_flashing(check_headset(headset_part(stored), project.folder))
    if typing := typing_commands(config):
        if not config.mqtt:
            raise FieldError(
                f'"{typing[0]}" presses keys, which reach a desktop through a broker. Give its address.',
                "broker",
            )
        check_receiver(desktop_part(stored, config), project.folder)


def check_no_evidence_lost(project: Project, before: Table, after: Table) -> None:
    """For a change that need not leave the project ready to run."""
    old, new = (validate(HeadsetConfig, values, project.folder) for values in (before, after))
    manifest = _manifest(project)
    try:
        check_evidence(old, manifest)
    except LipwireError:
        return
    check_evidence(new, manifest)


def _manifest(project: Project) -> Manifest | None:
    """None unless there is a model of the project's present commands."""
    with suppress(LipwireError):
        model = load_model(project.model_path)
        same_commands = set(map(name_key, model.commands)) == set(map(name_key, project.commands()))
        if same_commands and model.grammar == project.grammar():
            return model.manifest
    return None
