"""PortAudio, as the speaker and the microphone share it."""

import ctypes
import threading
from contextlib import suppress
from typing import TYPE_CHECKING

from lipwire.names import name_key
from lipwire.service.config.values import AUTO_SPEAKER, DEFAULT_SPEAKER

if TYPE_CHECKING:
    from pyaudio import PyAudio

# PortAudio's search for devices makes these libraries print a screenful, unless they are given a handler.
ERROR_HOOKS = {"libasound.so.2": "snd_lib_error_set_handler", "libjack.so.0": "jack_set_error_function"}
_IGNORE_MESSAGE = ctypes.CFUNCTYPE(None)(lambda: None)
# Hold this to start or end PortAudio, or to open or close a stream: none of those is thread-safe.
CHANGING = threading.Lock()
SOUND_SERVERS = {"pulse", "pipewire"}


def start_portaudio() -> "PyAudio":
    """It looks for devices only when no other user has it started."""
    import pyaudio

    for library, hook in ERROR_HOOKS.items():
        with suppress(OSError):
            getattr(ctypes.CDLL(library), hook)(_IGNORE_MESSAGE)
    return pyaudio.PyAudio()


def outputs_of(audio: "PyAudio") -> dict[str, int]:
    """The index of each device that plays, by its name."""
    devices = map(audio.get_device_info_by_index, range(audio.get_device_count()))
    return {str(one["name"]): int(one["index"]) for one in devices if one["maxOutputChannels"]}


class OutputChoice:
    """Finds the device that `feedback.speaker` means.

    A Pi's default is its own jack or a monitor, and nothing tells whether anybody listens to those.
    So there, "auto" is a card that was plugged in. Once it has had one, it does not fall back.
    """

    def __init__(self, setting: str) -> None:
        self._setting = name_key(setting)
        self._had_card = False

    def find(self, audio: "PyAudio") -> tuple[str, int]:
        """Its name and index. Raises `OSError` if it is not there."""
        outputs = outputs_of(audio)
        if self._setting not in (AUTO_SPEAKER, DEFAULT_SPEAKER):
            for name in sorted(outputs, key=lambda name: name_key(name) != self._setting):
                if self._setting in name_key(name):
                    return name, outputs[name]
            raise OSError(f"feedback.speaker is none of: {', '.join(outputs) or 'no outputs'}")
        # With a sound server, the user has chosen the default, and the server holds the cards.
        if self._setting == AUTO_SPEAKER and not SOUND_SERVERS & outputs.keys():
            cards = [name for name in outputs if "(hw:" in name and not is_built_in(name)]
            default = audio.get_default_output_device_info()["name"] if outputs else None
            if cards and (self._had_card or default in cards or any(map(is_built_in, outputs))):
                self._had_card, name = True, min(cards, key=lambda name: "USB" not in name)
                return name, outputs[name]
            if self._had_card:
                raise OSError("the sound card has been unplugged")
        device = audio.get_default_output_device_info()
        return str(device["name"]), int(device["index"])


def is_built_in(name: str) -> bool:
    """Whether this output is a Pi's own jack or HDMI port."""
    return name.startswith(("bcm2835 ", "vc4-hdmi"))
