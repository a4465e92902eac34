"""PortAudio, as the speaker and the microphone share it."""

import ctypes
import threading
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyaudio import PyAudio

# PortAudio's search for devices makes these libraries print a screenful, unless they are given a handler.
ERROR_HOOKS = {"libasound.so.2": "snd_lib_error_set_handler", "libjack.so.0": "jack_set_error_function"}
_IGNORE_MESSAGE = ctypes.CFUNCTYPE(None)(lambda: None)
# Hold this to start or end PortAudio, or to open or close a stream: none of those is thread-safe.
CHANGING = threading.Lock()


def start_portaudio() -> "PyAudio":
    """It looks for devices only when no other user has it started."""
    import pyaudio

    for library, hook in ERROR_HOOKS.items():
        with suppress(OSError):
            getattr(ctypes.CDLL(library), hook)(_IGNORE_MESSAGE)
    return pyaudio.PyAudio()
