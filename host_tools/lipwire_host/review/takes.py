"""A clip as a video: to look at, or to train on beside the enrolment's recordings."""

import cv2
import numpy as np

from lipwire.arrays import Bytes
from lipwire.events import Frame
from lipwire.frontend.resample import FrameResampler
from lipwire.journal.clip import Clip
from lipwire_host.project.folder import Take
from lipwire_host.recordings.footage import CLIP_TAG, encode
from lipwire_host.recordings.labels import Label
from lipwire_host.recordings.rate import RATE_HZ


def as_film(clip: Clip) -> bytes:
    return encode(_frames(clip))


def as_take(clip: Clip, text: str) -> Take:
    """The mouth is put back where it was in the camera's frame. Its edges are drawn out to fill the rest."""
    header = clip.header
    frames = [
        Frame(_placed(frame.luma, clip), frame.seconds, sensor_mode=header.sensor_mode)
        for frame in _frames(clip)
    ]
    label = Label(header.start, min(header.end, frames[-1].seconds), text)
    return Take(encode(frames, CLIP_TAG + header.time), [label])


def _frames(clip: Clip) -> list[Frame]:
    """At a steady rate: the recogniser skips pictures while the mouth rests."""
    resampler = FrameResampler(RATE_HZ)
    timed = zip(clip.pictures, clip.header.seconds, strict=True)
    pictures = [due for picture, seconds in timed for due in resampler.push(picture, seconds)]
    return [Frame(picture, tick / RATE_HZ) for tick, picture in enumerate(pictures)]


def _placed(picture: Bytes, clip: Clip) -> Bytes:
    size = np.array(clip.header.frame)
    low, high = np.reshape(clip.header.box, (2, 2)) * size
    scale = (high - low) / picture.shape[::-1]
    # OpenCV counts from the middle of the first pixel.
    matrix = np.column_stack([np.diag(scale), low + (scale - 1) / 2])
    placed = cv2.warpAffine(
        picture, matrix, clip.header.frame, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
    return np.asarray(placed, np.uint8)
