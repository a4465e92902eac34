"""Writes that happen whole or not at all."""

import os
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

from lipwire.errors import SettingError

BUSY_WAITS_SECONDS = (0.01, 0.05, 0.2, 0.5)


def check_writable(path: Path) -> None:
    """Refuse a hopeless output path before the work rather than after it."""
    try:
        if path.is_dir():
            raise SettingError(f"{path} is a folder. Give a file name.")
        if not path.parent.is_dir():
            raise SettingError(
                f"{path} cannot be written: there is no folder {path.parent}. Create it first."
            )
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise _unwritable(path, error) from error


def write_atomically(path: Path, content: bytes, durable: bool = True) -> None:
    """With `durable`, the content also survives a power cut."""
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        replace_file(draft, path)
    except OSError as error:
        raise _unwritable(path, error) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def replace_file(draft: Path, path: Path) -> None:
    """Windows refuses while either file is open, as it is to a reading thread or a virus scanner."""
    for seconds in BUSY_WAITS_SECONDS:
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(seconds)
    draft.replace(path)


def _unwritable(path: Path, error: OSError) -> SettingError:
    return SettingError(f"{path} cannot be written: {error.strerror}. Choose another place.")
