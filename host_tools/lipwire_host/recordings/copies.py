"""Finds examples that are the same footage: identical, re-encoded, rescaled, trimmed or cut out of a take.

Each frame is reduced to a short vector. A k-d tree proposes the moments that resemble the middle of each
example, and those few are compared frame by frame, so the time grows with the length of the recordings.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from lipwire.arrays import Bytes, Doubles, Floats
from lipwire.events import Frame
from lipwire.frontend.view import View
from lipwire.model.manifest import Camera, Geometry
from lipwire.video import naming, read_video
from lipwire_host.recordings.find import Recording
from lipwire_host.recordings.labels import Label

MAX_SECONDS = 3600
THUMBNAIL_SIZE, SKETCH_SIZE = (32, 24), 128
BLOCK_FRAMES = 256
KEY_OFFSETS_SECONDS, KEY_SIZE = (-0.1, 0, 0.1), 8  # a moment's search key is a part of three sketches
NEIGHBOURS, CANDIDATES = 16, 3
MARGIN_SECONDS = 0.13  # compared on each side of a label
REACH_SECONDS = 1.5  # compared on each side of an example's fastest moment, at most
PAIRING_SECONDS = 0.07  # a change of frame rate moves a frame by less than this
FEWEST_FRAMES = 5
# Two utterances of one word differ mostly along the main axes of the word's movement. The difference along
# those axes, as a share of the movement, is 0.2 or more for real repeats and under 0.1 for most copies.
MOVEMENT_AXES = 3
NEGLIGIBLE, SAME, PROBABLY_SAME = 0.03, 0.1, 0.25
# Compression adds noise in all directions, so only about this share of a copy's difference is along the axes.
NOISE_SHARE = 0.3


class Sketch(NamedTuple):
    """For each frame, its time and a random projection of its thumbnail: shape (frames, SKETCH_SIZE)."""

    seconds: Doubles
    frames: Floats

    @classmethod
    def of(cls, rows: list[tuple[float, Bytes]]) -> Self:
        """From each frame's `sketch_row`."""
        seconds, thumbnails = zip(*rows, strict=True)
        blocks = (np.array(thumbnails[at : at + BLOCK_FRAMES]) for at in range(0, len(rows), BLOCK_FRAMES))
        return cls(np.maximum.accumulate(seconds), np.vstack([_projected(block) for block in blocks]))

    @property
    def length_seconds(self) -> float:
        return float(self.seconds[-1] - self.seconds[0])

    def between(self, start: float, end: float) -> Self:
        kept = slice(self.seconds.searchsorted(start), self.seconds.searchsorted(end, "right"))
        return type(self)(self.seconds[kept], self.frames[kept])


class Example(NamedTuple):
    recording: Recording
    label: Label


def sketch_of(video: Path) -> Sketch:
    frames = takewhile(lambda frame: frame.seconds <= MAX_SECONDS, read_video(video))
    with naming(video):
        return Sketch.of([sketch_row(frame) for frame in frames])


def sketch_row(frame: Frame) -> tuple[float, Bytes]:
    return frame.seconds, _shrinker(*frame.luma.shape).picture(frame.luma)


def _projected(thumbnails: Bytes) -> Floats:
    """It does not depend on the pictures' brightness or contrast."""
    levels = thumbnails.reshape(len(thumbnails), -1).astype(np.float32)
    levels -= levels.mean(1, keepdims=True)
    return np.asarray(levels @ _projection() / (levels.std(1, keepdims=True) + 1), np.float32)


@cache
def _shrinker(height: int, width: int) -> View:
    """It averages areas as OpenCV does, seven times faster."""
    columns, rows = THUMBNAIL_SIZE
    whole = Geometry(left=0, top=0, right=1, bottom=1, width=columns, height=rows, rate_hz=30)
    return View(Camera(width=width, height=height, fps=30), whole)


@cache
def _projection() -> Floats:
    random = np.random.default_rng(0).normal(size=(np.prod(THUMBNAIL_SIZE), SKETCH_SIZE))
    return np.asarray(np.linalg.qr(random)[0], np.float32)


def find_copies(recordings: Sequence[Recording], sketches: Sequence[Sketch]) -> dict[Example, Example]:
    """Each copy, with its original: the one in the recording with the most labels, or else the first."""
    spans = {
        Example(recording, label): span
        for recording, sketch in sorted(zip(recordings, sketches, strict=True), key=_most_labels_first)
        for label in recording.labels
        if len((span := sketch.between(label.start - MARGIN_SECONDS, label.end + MARGIN_SECONDS)).seconds)
        >= FEWEST_FRAMES
    }
    examples, groups = list(spans), DisjointSet(range(len(spans)))
    pairs = [
        (first, second, _difference(*aligned), tuple(examples[n].recording.video for n in (first, second)))
        for first, second, aligned in _nearest_pairs(list(spans.values()))
        if not _share_frames(examples[first], examples[second])
    ]
    shared = Counter(videos for _, _, difference, videos in pairs if difference <= SAME)
    for first, second, difference, videos in pairs:
        # Between takes that share several words, less proof is needed for the other words.
        if difference <= (PROBABLY_SAME if shared[videos] > 1 and len(set(videos)) > 1 else SAME):
            groups.merge(first, second)
    originals = {copy: first for first, *copies in map(sorted, groups.subsets()) for copy in copies}
    return {examples[copy]: examples[originals[copy]] for copy in sorted(originals)}


def _share_frames(first: Example, second: Example) -> bool:
    """Neighbouring words of a sentence do, through their margins."""
    gap = max(first.label.start, second.label.start) - min(first.label.end, second.label.end)
    return first.recording is second.recording and gap < 2 * MARGIN_SECONDS


def _most_labels_first(pair: tuple[Recording, Sketch]) -> int:
    return -len(pair[0].labels)


def _nearest_pairs(spans: list[Sketch]) -> Iterator[tuple[int, int, tuple[Sketch, Sketch]]]:
    """The numbers of two spans that may be the same footage, and the parts to compare, on one clock."""
    if len(spans) < 2:
        return
    keys = [_search_keys(span) for span in spans]
    owners = np.repeat(np.arange(len(spans)), [len(key) for key in keys])
    seconds = np.concatenate([span.seconds for span in spans])
    # Many identical copies would crowd the other neighbours out.
    distinct, rows = np.unique(np.vstack(keys), axis=0, return_index=True)
    fastest = [_fastest_frame(span) for span in spans]
    asked = [key[frame] for key, frame in zip(keys, fastest, strict=True)]
    found = rows[KDTree(distinct).query(asked, range(1, min(NEIGHBOURS, len(distinct)) + 1), eps=1)[1]]
    for number, (span, frame, neighbours) in enumerate(zip(spans, fastest, found, strict=True)):
        moment = span.seconds[frame]
        compared = span.between(moment - REACH_SECONDS, moment + REACH_SECONDS)
        shifts: dict[int, float] = {}
        for owner, at in zip(owners[neighbours].tolist(), seconds[neighbours].tolist(), strict=True):
            if owner != number and len(shifts) < CANDIDATES:
                shifts.setdefault(owner, at - moment)
        for other, shift in shifts.items():
            yield number, other, (compared, Sketch(spans[other].seconds - shift, spans[other].frames))


def _search_keys(span: Sketch) -> Doubles:
    last = len(span.seconds) - 1
    places = np.interp(span.seconds[:, None] + KEY_OFFSETS_SECONDS, span.seconds, np.arange(last + 1))
    places, columns = places.repeat(KEY_SIZE, axis=1), np.arange(len(KEY_OFFSETS_SECONDS) * KEY_SIZE)
    before = places.astype(int)
    earlier, later = span.frames[before, columns], span.frames[np.minimum(before + 1, last), columns]
    return np.asarray(earlier + (later - earlier) * (places - before), np.float64)


def _fastest_frame(span: Sketch) -> int:
    """Away from the ends, which a trimmed copy may lack."""
    speeds = np.linalg.norm(span.frames[2:] - span.frames[:-2], axis=1)
    return int(np.argmax(speeds * np.hanning(len(speeds) + 2)[1:-1])) + 1


def _difference(word: Sketch, other: Sketch) -> float:
    """As a share of the movement. It is over `SAME` if they differ in the way that two utterances do."""
    start, end = max(word.seconds[0], other.seconds[0]), min(word.seconds[-1], other.seconds[-1])
    # Every frame of the slower video is in the faster one, but not the reverse.
    slow, fast = sorted(
        (word, other), key=lambda sketch: -sketch.length_seconds / max(len(sketch.seconds) - 1, 1)
    )
    slow, fast = slow.between(start, end), fast.between(start - PAIRING_SECONDS, end + PAIRING_SECONDS)
    shorter = min(word.length_seconds, other.length_seconds)
    if min(len(slow.seconds), len(fast.seconds)) < FEWEST_FRAMES or end - start < shorter / 2:
        return np.inf
    near = abs(slow.seconds[:, None] - fast.seconds) <= PAIRING_SECONDS
    paired = np.where(near, cdist(slow.frames, fast.frames), np.inf).argmin(1)
    difference, movement = slow.frames - fast.frames[paired], slow.frames - slow.frames.mean(0)
    # The principal axes come from the frames' Gram matrix, which is far smaller than their covariance.
    axes = np.linalg.eigh(movement @ movement.T)[1][:, -MOVEMENT_AXES:].T @ movement
    along = np.linalg.norm(difference @ axes.T / (np.linalg.norm(axes, axis=1) + 1e-6))
    share = float(along / (np.linalg.norm(movement) + 1e-6))
    # Strong compression also smooths the movement, so the limit rises with the share.
    is_noise = along <= (NOISE_SHARE + share) * np.linalg.norm(difference)
    return share if is_noise or share <= NEGLIGIBLE else share + SAME


def without_copies(recordings: Sequence[Recording], copies: Container[Example]) -> list[Recording]:
    """The recordings that hold at least one example of their own, or no label at all."""
    return [
        recording
        for recording in recordings
        if not recording.labels or any(Example(recording, label) not in copies for label in recording.labels)
    ]


def copy_notes(copies: Mapping[Example, Example]) -> dict[Recording, str]:
    """One sentence for each recording that holds copies."""
    originals = defaultdict[Recording, list[Path]](list)
    for copy, original in copies.items():
        originals[copy.recording].append(original.recording.video)
    return {
        recording: f"{recording.video} is a copy of {videos[0]}, so it is not counted."
        if len(videos) == len(recording.labels)
        else f"{recording.video} repeats footage of {videos[0]}, so {len(videos)} of its "
        f"{len(recording.labels)} labels are not counted."
        for recording, videos in originals.items()
    }
