"""Announces commands as Home Assistant device triggers. Event entities would fire again on reconnection."""

import hashlib
import json
from collections.abc import Iterable

from lipwire.names import name_key
from lipwire.service.mqtt.messages import topic

ANY_SENTENCE = "(any sentence)"


def _token(text: str) -> str:
    """Discovery ids are ASCII, and Home Assistant would read a payload to match as a template."""
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def trigger_leaf(command: str) -> str:
    return f"trigger/{_token(name_key(command))}"


def discovery_topic(prefix: str, name: str, trigger: str) -> str:
    return f"{prefix}/device_automation/lipwire_{_token(name)}/{trigger}/config"


def announcements(prefix: str, name: str, commands: Iterable[str]) -> dict[str, str]:
    """Retained payloads by topic."""
    device = {"identifiers": [f"lipwire_{_token(name)}"], "name": name, "model": "lipwire headset"}
    triggers = {_token(name_key(one)): ("command", one, topic(name, trigger_leaf(one))) for one in commands}
    triggers["safe"] = ("safe", "stop or fault", topic(name, "stop"))
    return {
        discovery_topic(prefix, name, trigger): json.dumps(
            {"automation_type": "trigger", "type": kind, "subtype": label, "topic": source, "device": device}
        )
        for trigger, (kind, label, source) in triggers.items()
    }
