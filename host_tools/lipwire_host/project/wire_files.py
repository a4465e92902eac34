"""Checks the files and the speech that device.toml names, as far as this computer can."""

import ast
import re
import shutil
from pathlib import Path

from lipwire.errors import SettingError
from lipwire.service.config.schema import HeadsetConfig
from lipwire.service.mqtt.link import make_client
from lipwire.service.outputs.phrases import load_phrases
from lipwire.service.pairing import read_key
from lipwire_host.project.toml_text import Table
from lipwire_host.remote.release import BROKER_FILES, is_on_device, plugin_sources, shipped_files


def check_named_files(config: HeadsetConfig, stored: Table, folder: Path) -> None:
    """Files that lie on the device are left to the send, and so is speech if espeak-ng is not here."""
    shipped = shipped_files(config, stored, folder)
    if config.mqtt and not any(is_on_device(stored["mqtt"].get(key, "")) for key in BROKER_FILES):
        make_client(config.mqtt, config.name)
        if config.mqtt.pairing_file:
            read_key(config.mqtt.pairing_file)
    audible = {
        name: rule
        for name, rule in config.commands.items()
        if ("commands", name, "play") in shipped or (rule.say and shutil.which("espeak-ng"))
    }
    load_phrases(config.model_copy(update={"commands": audible}))
    _check_plugins(config, folder)


def _check_plugins(config: HeadsetConfig, folder: Path) -> None:
    """They are read and not imported, since they may need the device's libraries and hardware."""
    sources = {name: path.read_bytes() for name, path in plugin_sources(config, folder).items()}
    for name, source in sources.items():
        try:
            ast.parse(source)
        except SyntaxError as error:
            raise SettingError(f"The plugin {name}, line {error.lineno}: {error.msg}. Correct it.") from error
    for plugin in config.plugins:
        module, _, attribute = plugin.factory.partition(":")
        used = re.escape(attribute.partition(".")[0])
        name = f"{module.replace('.', '/')}.py"
        if name in sources and not re.search(rf"\b{used}\b|import \*".encode(), sources[name]):
            raise SettingError(f'The plugin {name} has no "{attribute}". Correct factory in device.toml.')
