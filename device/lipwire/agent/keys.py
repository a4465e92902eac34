"""The pairing keys on a device, one for each headset's name."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from lipwire.agent import layout
from lipwire.agent.releases import Release
from lipwire.errors import SettingError
from lipwire.service.pairing import Key, headset_name, key_file_name, read_key, write_key


def stored_key(headset: str) -> Key | None:
    """A damaged key counts as none, so that a flash replaces it."""
    with suppress(SettingError):
        return read_key(_path(headset))
    return None


def _path(headset: str) -> Path:
    return layout.KEYS / key_file_name(headset)


@dataclass(frozen=True)
class KeyChange:
    headset: str
    old: Key | None
    new: Key

    @classmethod
    def needed(cls, release: Release, key: Key | None) -> "KeyChange | None":
        """None if the release needs no key, or the device already has this one."""
        if key is None:
            return None
        headset = headset_name(release.config())
        return None if (old := stored_key(headset)) == key else cls(headset, old, key)

    def prepare(self) -> None:
        """The checks need a key to be there. One that is in use stays until the service has stopped."""
        write_key(_path(self.headset), self.old or self.new)

    @contextmanager
    def on_trial(self) -> Iterator[None]:
        write_key(_path(self.headset), self.new)
        try:
            yield
        except BaseException:
            self.prepare()
            raise
