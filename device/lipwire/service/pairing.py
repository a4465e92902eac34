"""The secret key that a headset shares with its receivers, and the signatures made with it."""

import hmac
import ipaddress
import os
import re
import secrets
import stat
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import quote, urlsplit

from lipwire.errors import SettingError
from lipwire.service.config.schema import Broker, Config, ReceiverConfig
from lipwire.text import read_text

KEY_BYTES = 32
SIGNED = re.compile(rb'(\{.*),"signature":"([0-9a-f]{64})"\}', re.DOTALL)
PAIRING_ADVICE = "Flash both from one computer, or see lipwire-device pair."


@dataclass(frozen=True)
class Key:
    secret: bytes = field(repr=False)

    @classmethod
    def random(cls) -> Self:
        return cls(secrets.token_bytes(KEY_BYTES))

    @property
    def fingerprint(self) -> str:
        """Tells two keys apart and reveals neither, so it may be shown."""
        return self._signature("fingerprint", b"")[:8]

    def sign(self, topic: str, payload: str) -> str:
        """`payload`, a JSON object that is not empty, with "signature" added as its last field."""
        return f'{payload[:-1]},"signature":"{self._signature(topic, payload.encode())}"}}'

    def problem(self, topic: str, payload: bytes) -> str | None:
        """Why this message cannot be trusted, or None if it was signed with this key for this topic."""
        if not (signed := SIGNED.fullmatch(payload)):
            return "not signed"
        matches = hmac.compare_digest(signed[2].decode(), self._signature(topic, signed[1] + b"}"))
        return None if matches else "signed with another key"

    def _signature(self, topic: str, payload: bytes) -> str:
        # No topic holds a zero byte, so the two parts cannot be split in another way.
        return hmac.new(self.secret, topic.encode() + b"\0" + payload, "sha256").hexdigest()


def load_key(config: Config) -> Key | None:
    """None if messages go unsigned. A receiver may do without a key only if its broker is on loopback."""
    if not config.mqtt:
        return None
    path = key_path_of(config)
    if config.mqtt.pairing_file or os.path.lexists(path):
        return read_key(path)
    if isinstance(config, ReceiverConfig) and not is_loopback(config.mqtt):
        raise SettingError(
            f'This receiver is not paired with "{config.receive.headset}", so anybody who reaches the broker '
            "could move the machine. Install both with lipwire flash, or run lipwire-device pair on the "
            f"headset and copy its key to {path}."
        )
    return None


def create_key(config: Config, *, replace: bool = False) -> bool:
    """Returns whether it made one."""
    path = key_path_of(config)
    if is_due := replace or not os.path.lexists(path):
        write_key(path, Key.random())
    return is_due


def headset_name(config: Config) -> str:
    return config.receive.headset if isinstance(config, ReceiverConfig) else config.name


def key_path_of(config: Config) -> Path:
    """By default it is in the user's home, where it is not copied or committed with a project."""
    if config.mqtt and config.mqtt.pairing_file:
        return config.mqtt.pairing_file
    return keys_folder() / key_file_name(headset_name(config))


def keys_folder() -> Path:
    return Path(os.environ.get("LIPWIRE_KEYS") or Path.home() / ".config/lipwire/keys")


def key_file_name(headset: str) -> str:
    return f"{quote(headset, safe='')[:200]}.key"


def is_loopback(broker: Broker) -> bool:
    """No name is looked up: the answer could be another at the next connection."""
    host = str(urlsplit(broker.url).hostname)
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def read_key(path: Path) -> Key:
    text = read_text(path).strip()
    if not re.fullmatch(f"[0-9a-fA-F]{{{2 * KEY_BYTES}}}", text):
        raise SettingError(f"{path} is not a pairing key. Copy it again from the headset or its receiver.")
    if os.name == "posix" and path.stat().st_mode & stat.S_IRWXO:
        raise SettingError(f"{path} is a secret, but other users can open it. Run chmod 600 on it.")
    return Key(bytes.fromhex(text))


def write_key(path: Path, key: Key) -> None:
    """Atomically, and readable only by its owner."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", encoding="ascii", dir=path.parent, delete=False) as draft:
            draft.write(key.secret.hex() + "\n")
            draft.flush()
            os.fsync(draft.fileno())
        Path(draft.name).replace(path)
    except OSError as error:
        raise SettingError(f"{path} cannot be written: {error.strerror}. Check its folder.") from error
