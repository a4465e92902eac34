"""Where the mouth is in a video, or else why none is seen."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from lipwire.arrays import Bytes
from lipwire.video import read_video
from lipwire_host.locating.lips import Lips
from lipwire_host.locating.search import MouthFinder
from lipwire_host.locating.stills import stills_of

DARK_LEVEL = 32  # nearly all of a picture is below this grey level if it is too dark; video's black is 16
LIGHT_GRID = (
    32,
    24,
)  # brightness is averaged over so many cells, so that a sensor's noise is not taken for light


class Located(NamedTuple):
    """`lips` are in pixels of the video, and `shown` in those of `picture`, a frame from its middle."""

    lips: Lips | None
    picture: Bytes
    shown: Lips | None
    problem: str = ""


def locate(video: Path | str, finder: MouthFinder) -> Located:
    pictures, scale = stills_of(read_video(video))
    middle, lips = pictures[len(pictures) // 2], finder.find(pictures)
    if lips is None:
        return Located(None, middle, None, why_no_mouth(pictures, finder))
    return Located(lips.scaled(scale), middle, lips)


def is_dark(pictures: Sequence[Bytes]) -> bool:
    cells = [cv2.resize(picture, LIGHT_GRID, interpolation=cv2.INTER_AREA) for picture in pictures]
    return bool(np.percentile(cells, 99) < DARK_LEVEL)


def why_no_mouth(pictures: Sequence[Bytes], finder: MouthFinder) -> str:
    """The likely cause and its cure, for pictures in which `finder` finds none."""
    if is_dark(pictures):
        return "The picture is too dark. Light the mouth from the front."
    if finder.is_upside_down(pictures):
        return "The picture seems to be upside down or on its side. Turn the camera, or the video."
    return "Aim the camera at the lips and keep it level, with both corners in view and nothing in front."
