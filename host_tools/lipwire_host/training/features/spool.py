"""Holds raw features until PCA has shrunk them. A large corpus has 600 MB of them."""

import os
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from lipwire.arrays import Int16s
from lipwire.errors import SettingError

MEMORY_BYTES = 96 << 20  # more than this goes to a temporary file


class Spool:
    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(MEMORY_BYTES)  # noqa: SIM115 (see `close`)
        self._lock = threading.Lock()

    def keep(self, features: Int16s) -> Callable[[], Int16s]:
        """Returns a function that reads them back."""
        shape, size = features.shape, features.nbytes
        try:
            with self._lock:
                offset = self._file.seek(0, os.SEEK_END)
                self._file.write(features.tobytes())
                self._file.flush()
        except OSError as error:
            raise SettingError(
                f"{tempfile.gettempdir()} cannot hold the features: {error.strerror}. "
                "Free 1 GB there, or set TMPDIR to another folder."
            ) from error

        def read() -> Int16s:
            with self._lock:
                self._file.seek(offset)
                return np.frombuffer(self._file.read(size), np.int16).reshape(shape).copy()

        return read

    def close(self) -> None:
        with suppress(OSError):  # a write that failed is tried again on closing
            self._file.close()
