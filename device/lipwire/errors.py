"""Every error that lipwire raises on purpose. Each message is one line: what, where, what to do."""


class LipwireError(Exception):
    """Bad input. The command lines print the message and exit 2."""


class VideoError(LipwireError):
    """A video cannot be read, or does not show what the model was trained on."""


class ModelError(LipwireError):
    """A model file is missing, damaged or too new, or cannot do what was asked of it."""


class RecordingError(LipwireError):
    """Labels or examples cannot be trained on."""


class SettingError(LipwireError):
    """An option or a configuration key has a value that cannot work."""


class CameraError(LipwireError):
    """A live camera has stopped giving pictures. Opening it again may help."""


class DeviceError(LipwireError):
    """A device cannot be reached, or cannot do what was asked of it."""


class RestartError(Exception):
    """A fault that only a new process can clear. Not bad input: the command lines exit 1."""


class NoMouthError(RecordingError):
    """The recordings show no mouth, or a hidden one."""


class UnseenWordsError(RecordingError):
    """A recording does not show the words of its labels. Training can do without a few such."""


def is_interrupt(error: BaseException | None) -> bool:
    """Whether Ctrl+C caused this. Within a numba call it arrives wrapped in a `SystemError`."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__cause__ or error.__context__
    return error is not None
