"""The addresses of the receivers that were flashed from this computer, for `lipwire logs`."""

import json
from contextlib import suppress
from pathlib import Path

from lipwire.errors import SettingError
from lipwire.service import pairing
from lipwire.service.config.schema import Config, ReceiverConfig
from lipwire_host.files import write_atomically


def remember(target: str, config: Config) -> None:
    stored = _headsets()
    headsets = {other: headset for other, headset in stored.items() if other != target}
    if isinstance(config, ReceiverConfig):
        headsets[target] = config.receive.headset
    if headsets != stored:
        with suppress(OSError, SettingError):  # `logs` then has to be given the receiver
            _path().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(_path(), json.dumps(headsets, indent=1).encode())


def targets_of(headset: str) -> list[str]:
    return [target for target, name in _headsets().items() if name == headset]


def _path() -> Path:
    return pairing.keys_folder() / "receivers.json"


def _headsets() -> dict[str, str]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(_path().read_bytes()))
    return {}
