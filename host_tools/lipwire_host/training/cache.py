"""The feature cache. A key is a hash of all that its entry depends on, so the cache never changes a model."""

import contextlib
import hashlib
import io
import json
import os
import zipfile
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

import lipwire
from lipwire.errors import LipwireError
from lipwire.zips import ZIP_FAULTS
from lipwire_host.files import write_atomically
from lipwire_host.recordings.header import MOST_FILES, file_version, unreadable

Arrays = dict[str, NDArray[Any]]
VIDEO_DIGITS = 12
MAX_CACHE_BYTES = 2 << 30


def default_folder() -> Path:
    return Path(os.environ.get("LIPWIRE_CACHE") or user_cache_path("lipwire"))


def fingerprint(*parts: object) -> str:
    texts = (part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode() for part in parts)
    return hashlib.sha256(b"\0".join(texts)).hexdigest()


def file_fingerprint(path: Path) -> str:
    try:
        return _file_digest(path, file_version(path))
    except OSError as error:
        raise unreadable(path, error) from error


def video_digest(path: Path) -> str:
    """As a model's record names a video."""
    return file_fingerprint(path)[:VIDEO_DIGITS]


@lru_cache(MOST_FILES)
def _file_digest(path: Path, _version: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def code_fingerprint() -> str:
    """Of the code that an entry may depend on: the trainer, and the runtime but for its services."""
    runtime, host = Path(lipwire.__file__).parent, Path(__file__).parents[1]
    folders = ("training", "methods", "locating", "recordings")
    sources = [*runtime.glob("*.py"), *(source for name in folders for source in (host / name).rglob("*.py"))]
    sources += [
        source
        for source in runtime.glob("*/*.py")
        if source.parent.name not in ("service", "agent", "journal")
    ]
    return fingerprint(*(source.read_bytes() for source in sorted(sources)))


class Cache:
    """Holds features, never pictures. Without a folder it holds nothing.

    An entry that is missing or damaged is made again; one that cannot be stored is done without.
    An `owner` shares the size limit with the others, but no entries.
    """

    def __init__(self, folder: Path | None = None, owner: str = "") -> None:
        self._folder, self._prefix = folder, f"{owner or 'shared'}-"
        self.hits = self.misses = 0

    def fetch(self, key: str, make: Callable[[], Arrays]) -> Arrays:
        if self._folder is None:
            return _in_row_order(make())
        path = self._folder / f"{self._prefix}{fingerprint(key, code_fingerprint())}.features"
        with contextlib.suppress(KeyError, ValueError, *ZIP_FAULTS):
            arrays = _read(path)
            path.touch()
            self.hits += 1
            return arrays
        self.misses += 1
        made = _in_row_order(make())
        with contextlib.suppress(OSError, LipwireError):
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            write_atomically(path, _packed(made), durable=False)
        return made

    def erase(self) -> None:
        """The owner's entries."""
        for path in self._folder.glob(f"{self._prefix}*.features") if self._folder else ():
            path.unlink(missing_ok=True)

    def prune(self, max_bytes: int | None = None) -> None:
        """Drop the entries unused for longest, down to the size limit."""
        with contextlib.suppress(OSError):
            entries = (
                [(path.stat(), path) for path in self._folder.glob("*.features")] if self._folder else []
            )
            total = 0
            for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
                total += status.st_size
                if total > (MAX_CACHE_BYTES if max_bytes is None else max_bytes):
                    path.unlink()


def _in_row_order(arrays: Arrays) -> Arrays:
    """As they would come from the cache. BLAS rounds differently in column order."""
    return {name: np.asarray(array, order="C") for name, array in arrays.items()}


def _packed(arrays: Arrays) -> bytes:
    """Not .npz: NumPy parses its headers with `ast`, which is not thread-safe in Python 3.11."""
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr(
            "index.json", json.dumps({name: [a.dtype.str, a.shape] for name, a in arrays.items()})
        )
        for name, array in arrays.items():
            archive.writestr(name, array.tobytes())
    return content.getvalue()


def _read(path: Path) -> Arrays:
    with zipfile.ZipFile(path) as archive:
        return {
            name: np.frombuffer(archive.read(name), dtype).reshape(shape).copy()
            for name, (dtype, shape) in json.loads(archive.read("index.json")).items()
        }
