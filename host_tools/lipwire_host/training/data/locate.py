"""Where the mouth is in the first recordings: by the face networks, or at the wearer's oval, which wins."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lipwire.arrays import Bytes, Doubles
from lipwire.errors import NoMouthError, RecordingError, SettingError
from lipwire.events import Frame
from lipwire.video import read_video
from lipwire_host.locating.lips import Lips, Sighting, median_of
from lipwire_host.locating.search import LEAST_WIDTH_PIXELS, MouthFinder, evenly
from lipwire_host.locating.stills import stills_of
from lipwire_host.locating.videos import why_no_mouth
from lipwire_host.recordings.find import Recording
from lipwire_host.training.parallel import cancellable, parallel_map

SEARCHED_RECORDINGS = 4
SEARCHED_WORDS = 30  # of a take


class Mouth(NamedTuple):
    """As shares of the picture's width, its height, and its width again."""

    x: float
    y: float
    width: float

    @classmethod
    def of(cls, lips: Lips, shape: tuple[int, ...]) -> "Mouth":
        return cls(lips.x / shape[1], lips.y / shape[0], lips.width / shape[1])

    def lips(self, shape: tuple[int, ...]) -> Lips:
        return Lips(self.x * shape[1], self.y * shape[0], self.width * shape[1])


def marked_mouth(recordings: list[Recording], x: float, y: float, width: float) -> Mouth:
    """From pixels of the first recording."""
    first = next((one for one in recordings if one.has_words), recordings[0]).video
    rows, columns = next(read_video(first)).luma.shape
    if x >= columns or y >= rows or not LEAST_WIDTH_PIXELS <= width <= columns:
        raise SettingError(
            f"The mouth {x:g},{y:g},{width:g} does not fit the {columns}x{rows} picture of {first}. "
            f"Give the lips' middle and their width in pixels, at least {LEAST_WIDTH_PIXELS}."
        )
    return Mouth.of(Lips(x, y, width), (rows, columns))


def sight_mouth(
    recordings: list[Recording], low: Doubles, high: Doubles, oval: Mouth | None
) -> list[Sighting]:
    """Some whole frames, each with its lips. They are sought between two corners, as shares of the frame."""
    if oval and not ((low <= oval[:2]) & (oval[:2] <= high)).all():
        raise SettingError("The marked mouth is outside the ROI. Move one of them, or leave --roi out.")

    def look(recording: Recording) -> tuple[list[Sighting], list[Bytes]]:
        pictures = stills_of(cancellable(spoken_frames(recording))).pictures
        shape = pictures[0].shape
        (left, top), (right, bottom) = (
            (low * shape[::-1]).astype(int),
            np.ceil(high * shape[::-1]).astype(int),
        )
        finder, region = MouthFinder(), np.s_[top:bottom, left:right]
        found = finder.at_oval(pictures, oval.lips(shape)) if oval else finder.sightings(pictures, region)
        return found, [picture[region] for picture in pictures]

    looks = parallel_map(look, searched := evenly(recordings, SEARCHED_RECORDINGS))
    if sightings := [sighting for found, _ in looks for sighting in found]:
        return sightings
    where = " inside the ROI" if low.any() or (high < 1).any() else ""
    others = " or the other recordings" if len(searched) > 1 else ""
    raise NoMouthError(
        f"No mouth is seen{where} in {searched[0].video}{others}. {why_no_mouth(looks[0][1], MouthFinder())} "
        "If the lips are plain to see, mark them with --mouth or the studio's oval."
    )


def usual_mouth(sightings: list[Sighting]) -> Mouth:
    return Mouth(*median_of([Lips(*Mouth.of(lips, picture.shape)) for picture, lips in sightings])[:3])


def spoken_frames(recording: Recording) -> Iterator[Frame]:
    labels, seconds, found = deque(recording.labels[:SEARCHED_WORDS]), 0.0, False
    for frame in read_video(recording.video):
        seconds = frame.seconds
        while labels and labels[0].end < seconds:
            labels.popleft()
        if not labels:
            break
        if labels[0].start <= seconds:
            found = True
            yield frame
    else:
        recording.check_length(seconds)
    if not found:
        raise RecordingError(
            f"{recording.video} shows no word of a tenth of a second or more. Check its labels."
        )
