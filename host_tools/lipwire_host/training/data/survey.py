"""Which recordings show a whole face, and which a headset's view. A few of each kind are looked at."""

from collections import defaultdict
from itertools import compress, islice
from typing import NamedTuple

import numpy as np

from lipwire.arrays import Bytes
from lipwire.errors import NoMouthError
from lipwire.frontend.face import Face
from lipwire.frontend.follower import FaceFollower
from lipwire.frontend.view import MIN_SIDE
from lipwire_host.recordings.find import Recording
from lipwire_host.recordings.header import header_of
from lipwire_host.training.data.locate import Mouth, sight_mouth, spoken_frames, usual_mouth
from lipwire_host.training.parallel import cancellable, parallel_map

SURVEYED_RECORDINGS, SURVEYED_FRAMES = 8, 4
MOST_WIDTH_RATIO = 1.5  # of the mouth that a full search finds, to the mouth of a real face


class Seen(NamedTuple):
    """A face, in a frame of this `shape`."""

    face: Face
    shape: tuple[int, ...]

    @property
    def mouth(self) -> Mouth:
        (height, width), face = self.shape, self.face
        return Mouth(face.mouth.real / width, face.mouth.imag / height, face.mouth_width / width)


class Survey(NamedTuple):
    """Both lists keep the recordings' order. A recording that is in neither was not looked at."""

    with_face: list[Recording]
    without_face: list[Recording]
    faces: list[Seen]


def by_size(recordings: list[Recording]) -> list[list[Recording]]:
    """Takes and clips are kept apart too, since takes come first and would fill a sample."""
    groups = defaultdict(list)
    for recording in recordings:
        groups[header_of(recording.video).size, recording.is_clip].append(recording)
    return list(groups.values())


def sample_of(group: list[Recording]) -> list[Recording]:
    return group[:SURVEYED_RECORDINGS]


def survey(groups: list[list[Recording]], oval: Mouth | None) -> Survey:
    """Of several faces, the one nearest to the `oval` counts, or else the largest."""
    found = Survey([], [], [])
    for group in groups:
        sample = sample_of(group)
        seen = parallel_map(lambda recording: _face_in(recording, oval), sample)
        faces = [face for face in seen if face]
        if faces and _are_imagined(faces, list(compress(sample, seen))):
            faces = []
        if len(faces) in (0, len(sample)):
            (found.with_face if faces else found.without_face).extend(group)
        else:
            for recording, face in zip(sample, seen, strict=True):
                (found.with_face if face else found.without_face).append(recording)
        found.faces.extend(faces)
    return found


def first_without_face(recordings: list[Recording]) -> Recording | None:
    """Quick: it looks at the first recording of each size alone."""
    return next((group[0] for group in by_size(recordings) if not _face_in(group[0], None)), None)


def _are_imagined(faces: list[Seen], recordings: list[Recording]) -> bool:
    """In a headset's view, the networks can take nostrils for eyes and see a small face around them."""
    try:
        mouth = usual_mouth(sight_mouth(recordings[:2], np.zeros(2), np.ones(2), None))
    except NoMouthError:
        return False
    return mouth.width > MOST_WIDTH_RATIO * max(seen.mouth.width for seen in faces[:2])


def _face_in(recording: Recording, oval: Mouth | None) -> Seen | None:
    def largeness(luma: Bytes, face: Face) -> float:
        return float(np.sqrt(0.25 + abs(face.span) / luma.shape[1]))

    follower = FaceFollower(home=oval[:2]) if oval else FaceFollower(likeness=largeness)
    for frame in islice(cancellable(spoken_frames(recording)), SURVEYED_FRAMES):
        if min(frame.luma.shape) >= MIN_SIDE and (face := follower.follow(frame.luma, frame.seconds)):
            return Seen(face, frame.luma.shape)
    return None
