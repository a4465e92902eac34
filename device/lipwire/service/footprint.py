"""Keeps numba's share of the service's memory down, for a Pi with 512 MB."""

import ctypes
import mmap
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def without_scipy() -> Iterator[None]:
    """Wherever scipy is installed, numba loads it to see whether it could use BLAS. No kernel does."""
    if "scipy" in sys.modules:
        yield
        return
    sys.modules["scipy"] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules["scipy"]


def release_compiler() -> None:
    """Unmaps LLVM's code, which is idle once the kernels are loaded. The system reads it back on demand."""
    if sys.platform == "linux":
        # Code only: the library's data has been relocated, and would not come back the same.
        code = r"(?m)^(\w+)-(\w+) r-xp .*/libllvmlite\.so$"
        for start, end in re.findall(code, Path("/proc/self/maps").read_text("latin-1")):
            length = ctypes.c_size_t(int(end, 16) - int(start, 16))
            ctypes.CDLL(None).madvise(ctypes.c_void_p(int(start, 16)), length, mmap.MADV_DONTNEED)
