"""Pictures as an MP4 file for viewing. Examples are stored by `recordings.footage` instead."""

import io
from collections.abc import Iterable

import av

from lipwire.arrays import Bytes
from lipwire_host.recordings.footage import TIME_BASE

QUALITY = {"crf": "22", "preset": "ultrafast", "threads": "1"}


def encode_pictures(pictures: Iterable[tuple[float, Bytes]], comment: str = "") -> bytes:
    """Each is grey or RGB, with even sides, and comes with its time in seconds."""
    with av.open(content := io.BytesIO(), "w", format="mp4") as container:
        container.metadata["comment"] = comment
        stream = container.add_stream("libx264", options=dict(QUALITY))
        assert isinstance(stream, av.VideoStream)
        codec, tick = stream.codec_context, -1
        for seconds, image in pictures:
            if tick < 0:
                codec.height, codec.width, codec.time_base = image.shape[0], image.shape[1], TIME_BASE
            picture = av.VideoFrame.from_ndarray(image, "gray" if image.ndim == 2 else "rgb24")
            picture.pts = tick = max(round(seconds / TIME_BASE), tick + 1)
            picture.time_base = TIME_BASE
            container.mux(stream.encode(picture))
        container.mux(stream.encode(None))
    return content.getvalue()
