"""The feature cache. A key is a hash of all that its entry depends on, so the cache never changes a model."""

import contextlib
import hashlib
import io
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
from lipwire.errors import LipwireError, VideoError
from lipwire_host.files import write_atomically

Arrays = dict[str, NDArray[Any]]
MAX_CACHE_BYTES = 2 << 30


def default_folder() -> Path:
    return Path(os.environ.get("LIPWIRE_CACHE") or user_cache_path("lipwire"))


def fingerprint(*parts: object) -> str:
    texts = (part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode() for part in parts)
    return hashlib.sha256(b"\0".join(texts)).hexdigest()


def file_fingerprint(path: Path) -> str:
    try:
        status = path.stat()
        return _file_digest(path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    except OSError as error:
        raise VideoError(f"{path} cannot be read: {error.strerror}. Check the path.") from error


@lru_cache(1 << 15)
def _file_digest(path: Path, *_version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def code_fingerprint() -> str:
    """Of the code that an entry may depend on: the trainer, and the runtime but for its services."""
    runtime, host = Path(lipwire.__file__).parent, Path(__file__).parents[1]
    folders = ("training", "methods", "locating", "recordings")
    sources = [*runtime.glob("*.py"), *(source for name in folders for source in (host / name).rglob("*.py"))]
    sources += [source for source in runtime.glob("*/*.py") if source.parent.name not in ("service", "agent")]
    return fingerprint(*(source.read_bytes() for source in sorted(sources)))


class Cache:
    """Holds features, never pictures. Without a folder it holds nothing.

    An entry that is missing or damaged is made again; one that cannot be stored is done without.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self.hits = self.misses = 0

    def fetch(self, key: str, make: Callable[[], Arrays]) -> Arrays:
        if self._folder is None:
            return make()
        path = self._folder / f"{fingerprint(key, code_fingerprint())}.features"
        with contextlib.suppress(OSError, ValueError, EOFError, zipfile.BadZipFile), np.load(path) as stored:
            arrays = dict(stored)
            path.touch()
            self.hits += 1
            return arrays
        self.misses += 1
        made: dict[str, Any] = make()
        np.savez(content := io.BytesIO(), **made)
        with contextlib.suppress(OSError, LipwireError):
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            write_atomically(path, content.getvalue(), durable=False)
        return made

    def prune(self) -> None:
        """Drop the entries unused for longest, down to the size limit."""
        with contextlib.suppress(OSError):
            entries = (
                [(path.stat(), path) for path in self._folder.glob("*.features")] if self._folder else []
            )
            total = 0
            for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
                total += status.st_size
                if total > MAX_CACHE_BYTES:
                    path.unlink()
