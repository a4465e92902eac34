"""The lipwire runtime: load a model, push frames, get commands."""

from importlib import import_module
from typing import TYPE_CHECKING

from lipwire.errors import LipwireError

if TYPE_CHECKING:
    from lipwire.clips import ClipRecognizer
    from lipwire.events import Alternative, Command, Frame, Picture, Question, Reason, Rejection
    from lipwire.model import Model, load_model
    from lipwire.recognizer import Recognizer
    from lipwire.service.gated import GatedRecognizer
    from lipwire.sound import Sound
    from lipwire.soundtrack import read_frames
    from lipwire.video import read_video

__all__ = [
    "Alternative",
    "ClipRecognizer",
    "Command",
    "Frame",
    "GatedRecognizer",
    "LipwireError",
    "Model",
    "Picture",
    "Question",
    "Reason",
    "Recognizer",
    "Rejection",
    "Sound",
    "load_model",
    "read_frames",
    "read_video",
]


def __getattr__(name: str) -> object:
    # Imported on first use, so that `--help` does not wait for numba.
    homes = ("events", "video", "soundtrack", "model", "recognizer", "clips", "service.gated")
    for home in homes if name in __all__ else ():
        if hasattr(module := import_module(f"lipwire.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module 'lipwire' has no attribute {name!r}")
