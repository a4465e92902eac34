"""Checks a model and a configuration, and bundles them with the files that the configuration names."""

import json
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import tomli_w

from lipwire.agent import bundle
from lipwire.agent.wire import MAX_PAYLOAD_BYTES, Report
from lipwire.errors import SettingError
from lipwire.journal.clock import iso_time
from lipwire.model import load_model
from lipwire.model.manifest import Manifest
from lipwire.recognizer import Recognizer
from lipwire.self_test import check_self_test
from lipwire.service import pairing, plan
from lipwire.service.config.command_checks import check_commands
from lipwire.service.config.evidence import check_evidence
from lipwire.service.config.reading import key_path, read_toml
from lipwire.service.config.schema import Config, HeadsetConfig

MAX_RELEASE_BYTES = MAX_PAYLOAD_BYTES - (1 << 20)
BROKER_FILES = ("password_file", "ca_file", "cert_file", "key_file", "pairing_file")


@dataclass(frozen=True)
class Draft:
    """A checked release, still without its pairing key. A receiver's has no `manifest`."""

    config: Config
    manifest: Manifest | None
    files: bundle.Files

    @property
    def takes_key(self) -> bool:
        """Whether it gets this computer's pairing key. With `mqtt.pairing_file` it has its own."""
        return self.config.mqtt is not None and self.config.mqtt.pairing_file is None

    def packed(self, report: Report, note: str | None = None) -> bytes:
        """With this computer's key for the headset, which is made if there is none."""
        about = {"flashed": iso_time(time.time()), "note": note}
        files = {**self.files, bundle.ABOUT_FILE: json.dumps(about).encode()}
        if not self.takes_key:
            return bundle.pack(files)
        path = pairing.key_path_of(self.config)
        if pairing.create_key(self.config):
            report(
                f'Made a new pairing key for "{pairing.headset_name(self.config)}" in {path}. '
                "Flash the headset and each of its receivers from this computer"
            )
        return bundle.pack({**files, bundle.KEY_FILE: pairing.read_key(path).secret})


def build_release(
    model: Path | None, config: Path, report: Report = lambda _line: None, note: str | None = None
) -> bytes:
    """For a device that cannot be asked for its pairing key."""
    return draft_release(model, config).packed(report, note)


def draft_release(
    model: Path | None, config: Path, name: str | None = None, settings: plan.Settings | None = None
) -> Draft:
    """`model` and `name` replace those in the configuration, and `settings` all of its values."""
    settings, folder = settings or read_toml(config), config.parent
    if name is not None:
        settings["name"] = name
    checked: Config
    manifest = None
    sources: dict[str, Path] = {}
    if plan.is_for_receiver(settings):
        if model:
            raise SettingError(f"{config} is for a receiver, which has no model. Leave the model out.")
        with plan.blaming(config):
            checked = plan.check_receiver(settings, folder)
            check_fit_for_flashing(checked)
    else:
        with plan.blaming(config):
            checked = plan.check_headset(settings | ({"model": model.absolute()} if model else {}), folder)
            check_fit_for_flashing(checked)
        manifest = _check_model(model or checked.model, checked, config)
        sources = {bundle.MODEL_FILE: checked.model}
        settings["model"] = bundle.MODEL_FILE
    sources |= plugin_sources(checked, folder)
    with plan.blaming(config):
        shipped = shipped_files(checked, settings, folder)
    for number, (keys, path) in enumerate(shipped.items()):
        _table_with(keys, settings)[keys[-1]] = bundled = f"files/{number}.{keys[-1]}"
        sources[bundled] = path
    if checked.mqtt and not checked.mqtt.pairing_file:
        key_file = pairing.key_file_name(pairing.headset_name(checked))
        settings["mqtt"]["pairing_file"] = f"{bundle.KEYS_LINK}/{key_file}"
    config_file = bundle.HEADSET_FILE if isinstance(checked, HeadsetConfig) else bundle.RECEIVER_FILE
    with plan.blaming(config):
        return Draft(checked, manifest, {config_file: tomli_w.dumps(settings).encode(), **_read(sources)})


def check_fit_for_flashing(config: Config) -> None:
    if isinstance(config, HeadsetConfig) and isinstance(config.camera.source, Path):
        raise SettingError(
            "camera.source is a video, which would drive the outputs at every start. "
            "Name a camera, and play videos with lipwire hil."
        )
    if typing := [name for name, rule in config.commands.items() if rule.keys or rule.text]:
        raise SettingError(
            f"{key_path('commands', typing[0])} has keys or text, but a flashed device has no desktop "
            "to type on. Put them in a receiver's file, and start lipwire-device receive on the desktop."
        )


def _check_model(path: Path, checked: HeadsetConfig, config: Path) -> Manifest:
    model = load_model(path)
    with plan.blaming(path):
        check_self_test(model)
        Recognizer(model)  # which refuses a model that cannot follow a stream
    with plan.blaming(config):
        check_commands(checked, model.commands, model.look_alikes, model.grammar)
        check_evidence(checked, model.manifest)
    return model.manifest


def is_on_device(given: str) -> bool:
    """An absolute path in a configuration is one on the device."""
    return given.startswith("/")


def shipped_files(config: Config, settings: plan.Settings, folder: Path) -> dict[tuple[str, ...], Path]:
    """The files that go with a release, by the keys that name them."""
    given = {keys: _table_with(keys, settings)[keys[-1]] for keys in _file_keys(config)}
    paths = {keys: folder / text for keys, text in given.items() if not is_on_device(text)}
    for keys, path in paths.items():
        if not path.is_file():
            raise SettingError(f"{key_path(*keys)}: {path} is missing. Check the path.")
    return paths


def _table_with(keys: tuple[str, ...], settings: plan.Settings) -> plan.Settings:
    for key in keys[:-1]:
        settings = settings[key]
    return settings


def _file_keys(config: Config) -> Iterator[tuple[str, ...]]:
    yield from (("mqtt", key) for key in BROKER_FILES if getattr(config.mqtt, key, None))
    yield from (("commands", name, "play") for name, rule in config.commands.items() if rule.play)


def plugin_sources(config: Config, folder: Path) -> dict[str, Path]:
    """The modules and packages that lie beside the configuration. Others must be on the device already."""
    tops = {re.split(r"\W", plugin.factory)[0] for plugin in config.plugins} - {""}
    found = (
        path for top in tops for pattern in (f"{top}.py", f"{top}/**/*.py") for path in folder.glob(pattern)
    )
    named = {path.relative_to(folder).as_posix(): path for path in found}
    return {name: path for name, path in named.items() if bundle.FILE_NAME.fullmatch(name)}


def _read(sources: dict[str, Path]) -> dict[str, bytes]:
    try:
        if sum(path.stat().st_size for path in sources.values()) > MAX_RELEASE_BYTES:
            raise SettingError(f"Its files come to over {MAX_RELEASE_BYTES >> 20} MB. Use smaller ones.")
        return {name: path.read_bytes() for name, path in sources.items()}
    except OSError as error:
        raise SettingError(f"{error.filename} cannot be read: {error.strerror}. Check the path.") from error
