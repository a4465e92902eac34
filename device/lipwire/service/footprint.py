"""Keeps numba's share of the service's memory and start-up time down, for a Pi with 512 MB."""

import ctypes
import gc
import mmap
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# LLVM's higher levels make these kernels no faster, and no matrix of the service is worth a second thread.
LIBRARY_SETTINGS = {"NUMBA_OPT": "1", "OPENBLAS_NUM_THREADS": "1"}
COMPILING_GC_THRESHOLD = 20_000  # new objects; at Python's default, collecting is a tenth of compiling


def configure_libraries() -> None:
    """For a process of lipwire's own, before it imports numpy."""
    for name, value in LIBRARY_SETTINGS.items():
        os.environ.setdefault(name, value)


@contextmanager
def collecting_seldom() -> Iterator[None]:
    usual = gc.get_threshold()
    gc.set_threshold(COMPILING_GC_THRESHOLD)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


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


@contextmanager
def releasing_compiler() -> Iterator[None]:
    """Unmaps LLVM's library after each kernel that is loaded. The system reads back what is used again."""
    from numba.core import event

    class Releaser(event.Listener):  # type: ignore[misc]
        depth = 0

        def on_start(self, _: object) -> None:
            self.depth += 1

        def on_end(self, _: object) -> None:
            self.depth -= 1
            if not self.depth:
                _unmap(unchanged)

    unchanged = _unchanged_parts_of_llvm()
    _unmap(unchanged)
    with event.install_listener("numba:compiler_lock", Releaser()):
        yield


def _unchanged_parts_of_llvm() -> list[range]:
    """Data that has been relocated is anonymous, and would not come back the same."""
    if sys.platform != "linux":
        return []
    part = r"(?m)^(\w+)-(\w+) r-.p .*/libllvmlite\.so\n(?:.*\n)*?Anonymous: +(\d+)"
    found = re.findall(part, Path("/proc/self/smaps").read_text("latin-1"))
    return [range(int(start, 16), int(end, 16)) for start, end, anonymous_kb in found if anonymous_kb == "0"]


def _unmap(parts: list[range]) -> None:
    for part in parts:
        ctypes.CDLL(None).madvise(ctypes.c_void_p(part.start), ctypes.c_size_t(len(part)), mmap.MADV_DONTNEED)
