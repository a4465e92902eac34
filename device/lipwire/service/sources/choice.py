"""Which source a configured `camera.source` means."""

from functools import partial
from pathlib import Path

from lipwire.service.config.values import PICAMERA
from lipwire.service.sources.ffmpeg import webcam_frames
from lipwire.service.sources.file import file_frames
from lipwire.service.sources.microphone import Microphone
from lipwire.service.sources.mjpeg import mjpeg_frames
from lipwire.service.sources.picamera import picamera_frames
from lipwire.service.sources.source import Exposure, Mode, Source


def choose_source(
    source: str | int | Path, mode: Mode, exposure: Exposure, microphone: Microphone | None = None
) -> Source:
    """A video file's own sound stands in for the `microphone`."""
    if isinstance(source, Path):
        return partial(file_frames, source, microphone is not None)
    if microphone:
        return partial(microphone.beside, choose_source(source, mode, exposure))
    if source == PICAMERA:
        return partial(picamera_frames, mode, exposure)
    if isinstance(source, str) and source.startswith("http://"):
        return partial(mjpeg_frames, source, mode.fps)
    return partial(webcam_frames, source, mode)
