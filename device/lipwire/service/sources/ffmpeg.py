"""Cameras that FFmpeg reads: V4L2 devices and a laptop's webcam."""

import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import av
from av.container import InputContainer

from lipwire.errors import CameraError
from lipwire.events import Frame
from lipwire.service.sources.decoder import JpegDecoder, make_strict, undamaged
from lipwire.service.sources.source import CameraFrames, Mode
from lipwire.video import luma_of

# Probing holds frames back, and they would then arrive late.
NO_PROBING = {"probesize": "32", "analyzeduration": "0"}


def webcam_frames(device: str | int, mode: Mode) -> CameraFrames:
    """Frames on the driver's clock."""
    with lost_as(f"camera {device}"), _open_webcam(device, mode) as container:
        codec, jpegs = container.streams.video[0].codec_context, JpegDecoder()
        make_strict(codec)
        for packet in _packets(container):
            if codec.name != "mjpeg":
                pictures = undamaged(codec, packet)
                yield from (Frame(luma_of(one), one.time) for one in pictures if one.time is not None)
            elif packet.pts is not None:
                yield jpegs.frame(bytes(packet), float(packet.pts * packet.time_base))


@contextmanager
def lost_as(label: str) -> Iterator[None]:
    try:
        yield
    except (av.FFmpegError, OSError) as error:
        # FFmpeg's own message holds the URL, and with it any password.
        raise CameraError(f"{label}: {error.strerror}") from None
    raise CameraError(f"{label}: The stream ended")


def _open_webcam(device: str | int, mode: Mode) -> InputContainer:
    options = {"video_size": f"{mode.width}x{mode.height}", "framerate": str(round(mode.fps)), **NO_PROBING}
    if platform.system() == "Darwin":
        return av.open(f"{device}:none", "r", format="avfoundation", options=options)
    if platform.system() == "Windows":
        names = [found.name for found in av.enumerate_input_devices("dshow") if "video" in found.media_types]
        if not isinstance(device, int) or device >= len(names):
            raise FileNotFoundError(0, "No such camera")
        return av.open(f"video={names[device]}", "r", format="dshow", options=options)
    path = f"/dev/video{device}" if isinstance(device, int) else device
    # USB 2 carries large pictures at the full rate only as MJPEG, which not every camera offers.
    with suppress(av.FFmpegError):
        return av.open(path, "r", format="v4l2", options={"input_format": "mjpeg", **options})
    return av.open(path, "r", format="v4l2", options=options)


def _packets(container: InputContainer) -> Iterator["av.Packet[av.VideoStream]"]:
    stream = container.streams.video[0]
    while True:
        try:
            yield from (packet for packet in container.demux(stream) if packet.size)
            return
        except av.error.BlockingIOError:  # how AVFoundation says "no frame yet"
            time.sleep(0.005)
