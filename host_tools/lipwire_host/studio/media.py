"""A recording as a page shows it. A `fingerprint` is unused, except as a key of the function's cache."""

from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from lipwire.arrays import Bytes
from lipwire.model import load_model
from lipwire.video import read_video, stated_seconds
from lipwire_host.recordings.find import Recording
from lipwire_host.show.mp4 import encode_pictures
from lipwire_host.training.data.crops import example_crops

PLAYED_WIDTH, MOVEMENT_WIDTH = 480, 64
POINTS_A_SECOND = 30


def shrunk(luma: Bytes, width: int) -> Bytes:
    """With even sides, as H.264 needs."""
    size = np.maximum(np.rint(np.multiply(luma.shape[::-1], min(width / luma.shape[1], 1) / 2)), 1) * 2
    return np.asarray(cv2.resize(luma, size.astype(int).tolist(), interpolation=cv2.INTER_AREA), np.uint8)


def first_picture(video: Path) -> bytes:
    """As a JPEG file."""
    return cv2.imencode(".jpg", shrunk(next(read_video(video)).luma, PLAYED_WIDTH))[1].tobytes()


def length_seconds(video: Path) -> float:
    return stated_seconds(video) or max(frame.seconds for frame in read_video(video))


@lru_cache(maxsize=4)  # a player asks for several ranges
def playable(video: Path, fingerprint: str) -> bytes:
    """A small grey MP4, for a kind of video that the browser cannot play."""
    return encode_pictures((frame.seconds, shrunk(frame.luma, PLAYED_WIDTH)) for frame in read_video(video))


@lru_cache(maxsize=32)  # the words of one take are asked for one by one
def crop_strips(model_path: Path, recording: Recording, fingerprint: str) -> list[bytes]:
    """For each label, a PNG file of the crops that the model learns from."""
    crops = example_crops(load_model(model_path), recording, recording.labels)
    return [cv2.imencode(".png", np.hstack(list(own)))[1].tobytes() for own in crops]


@lru_cache(maxsize=4)  # each edit of a word loads the page again
def movement_curve(video: Path, fingerprint: str) -> str:
    """An SVG picture of how much changes from frame to frame, as wide as the video is long."""
    seconds, changes, before = [], [], None
    for frame in read_video(video):
        small = cv2.resize(frame.luma, (MOVEMENT_WIDTH, MOVEMENT_WIDTH), interpolation=cv2.INTER_AREA)
        seconds.append(frame.seconds)
        changes.append(0.0 if before is None else cv2.norm(small, before))
        before = small
    times = np.arange(0, length := length_seconds(video), 1 / POINTS_A_SECOND)
    levels = gaussian_filter1d(np.interp(times, seconds, changes), 1.5)
    low, high = np.percentile(levels, [2, 99])
    heights = np.clip((levels - low) / (high - low + 1e-9), 0, 1)
    points = " ".join(f"{time:.2f},{1 - height:.2f}" for time, height in zip(times, heights, strict=True))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {length} 1" preserveAspectRatio="none">'
        f'<polygon fill="#758583" points="0,1 {points} {length},1"/></svg>'
    )
