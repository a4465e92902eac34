"""Takes what is private out of a finding, so that it can go into a public bug report."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from urllib.parse import unquote, urlsplit

from lipwire.service.config.schema import Config, HeadsetConfig
from lipwire.service.pairing import headset_name, key_file_name

HIDDEN = "[hidden]"
# Hiding these would garble the findings, and show what was hidden.
ORDINARY_WORDS = {"lipwire", "headset", "receiver", "camera", "pi"}
# A URL or an IPv4 address.
ADDRESS = re.compile(r"\w+://\S*[^\s.,)]|(?<![\w.])(\d{1,3}\.){3}\d{1,3}(?=:\d|[)'\"])")
# A plugin's own error may hold anything.
PLUGIN_ERROR = re.compile(r"(plugins\.factory: [^(]*)\(.*", re.DOTALL)


def private_words(config: Config | None) -> set[str]:
    """The names, addresses and passwords that the device knows."""
    words: list[str | None] = []
    if config and "name" in config.model_fields_set:
        words.append(config.name)
    if config and config.mqtt:
        words += [
            config.mqtt.username,
            urlsplit(config.mqtt.url).hostname,
            key_file_name(headset_name(config)),
        ]
        if config.mqtt.password_file:
            with suppress(OSError):
                words.append(config.mqtt.password_file.read_text("utf-8", "replace").strip())
    if config:
        words += _texts([plugin.options for plugin in config.plugins])
        words.append(urlsplit(config.modbus.url).hostname if config.modbus else None)
    if isinstance(config, HeadsetConfig):
        url = urlsplit(str(config.camera.source))
        words += [url.hostname, url.username, url.password, unquote(url.password or "")]
    elif config:
        words.append(config.receive.headset)
    return {word for word in words if word and word.casefold() not in ORDINARY_WORDS}


def redact(text: str, private: Collection[str]) -> str:
    text = ADDRESS.sub(HIDDEN, PLUGIN_ERROR.sub(rf"\1{HIDDEN}", text))
    words = "|".join(map(re.escape, sorted(private, key=len, reverse=True)))
    return re.sub(rf"(?i)(?<![^\W_])({words})(?![^\W_])", HIDDEN, text) if words else text


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)
