"""Labels takes of separate words, knowing only their order.

One stray movement could shift every name by a place. So each take is split in several ways, and the
way is kept in which each word looks most like its other utterances, in this take and the rest.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d, minimum_filter1d

from lipwire.arrays import Doubles, Int64s
from lipwire.errors import RecordingError
from lipwire.video import naming, read_video, stated_seconds
from lipwire_host.enrolment.edges import Utterance, agreed_edges
from lipwire_host.enrolment.meter import Meter, mouth_in
from lipwire_host.enrolment.segments import SHORTEST_PAUSE_TICKS, SHORTEST_WORD_TICKS, split
from lipwire_host.enrolment.sound import loudness
from lipwire_host.enrolment.utterances import MOVING
from lipwire_host.progress import Progress, quietly
from lipwire_host.recordings.labels import Label, clean_name
from lipwire_host.training.data.framing import RATE_HZ, camera_of

MAX_TAKE_SECONDS, MAX_WORDS = 300, 100
# How much the lips' distance from rest counts beside their movement, and the level of a word's edge.
WAYS = ((0.4, 0.45), (0.0, 0.5), (0.7, 0.4))
SOUND_EDGE = 0.35
REST_SHARE, REST_SIGMA_TICKS = 25, 1.5 * RATE_HZ
HIDDEN_MATCH, HIDDEN_TICKS = 0.2, RATE_HZ  # a hand or a jolt hides the lips: that is no word
SHAPE_POINTS = 8
LOYALTY = 0.4  # the likeness that another way must gain over the first
ROUNDS, EDGE_ROUNDS = 2, 2
CHANGE_WEIGHT = 3
ASTRAY_MARGIN = 0.2
# With so many words in a row, or of a take, that look like others, the names have slipped.
ASTRAY_RUN, ASTRAY_SHARE = 3, 0.25


@dataclass(frozen=True)
class Cut:
    """`doubtful` labels look more like another of the words. An unchecked take repeats no word."""

    video: Path
    labels: list[Label]
    doubtful: list[Label]
    checked: bool


@dataclass
class _Take:
    video: Path
    appearance: Doubles
    ways: list[Int64s]
    chosen: Int64s

    @cached_property
    def features(self) -> Doubles:
        shape = self.appearance - gaussian_filter1d(self.appearance, REST_SIGMA_TICKS, axis=0)
        return _unit(np.hstack([shape, CHANGE_WEIGHT * np.gradient(self.appearance, axis=0)]))

    def shapes(self, bursts: Int64s) -> Doubles:
        """What tells each burst from the take's others, as unit vectors."""
        ticks = np.linspace(bursts[:, 0], bursts[:, 1] - 1, SHAPE_POINTS, axis=1).round().astype(int)
        paths = self.appearance[ticks].reshape(len(bursts), -1)
        return _unit(paths - paths.mean(0))


def words_in_order(names: Sequence[str], repeats: int) -> list[str]:
    if not 0 < len(names) * repeats <= MAX_WORDS:
        raise RecordingError(f"A take may hold 1 to {MAX_WORDS} words. Check the words and the repeats.")
    return list(islice(cycle(clean_name(name, "The words") for name in names), len(names) * repeats))


def cut_takes(
    videos: Sequence[Path], words: Sequence[str], by_sound: bool = False, progress: Progress = quietly
) -> list[Cut]:
    """Each of `videos` holds all of `words`, in that order, with pauses."""
    takes = []
    for done, video in enumerate(videos):
        progress("Finding the words", done, len(videos))
        takes.append(_read(video, len(words), by_sound))
    names = np.array(words)
    for take in takes * ROUNDS:
        usual = _usual_shapes(take, takes, names)
        scores = [(take.shapes(way) * usual).sum() for way in take.ways]
        scores[0] += LOYALTY
        take.chosen = take.ways[int(np.argmax(scores))]
    for _ in range(0 if by_sound else EDGE_ROUNDS):
        _agree_on_edges(takes, names)
    return [_checked(take, _usual_shapes(take, takes, names), names) for take in takes]


def _read(video: Path, count: int, by_sound: bool) -> _Take:
    if stated_seconds(video) > MAX_TAKE_SECONDS:
        raise RecordingError(f"{video} lasts over {MAX_TAKE_SECONDS} s. Cut it into shorter takes.")
    heard = loudness(video) if by_sound else None
    with naming(video):
        meter = Meter(camera_of(next(read_video(video))), mouth_in(read_video(video)))
        readings = [
            (reading.seconds, reading.movement, reading.match, reading.appearance)
            for frame in read_video(video)
            for reading in meter.push(frame)
        ]
    times, movements, matches, appearances = map(np.array, zip(*readings, strict=True))
    # Across a gap in the video, the last reading holds.
    held = np.searchsorted(times, (np.arange(round(times[-1] * RATE_HZ) + 1) + 0.5) / RATE_HZ) - 1
    movement, appearance = movements[held], gaussian_filter1d(appearances[held].astype(float), 1.5, axis=0)
    room = (len(held) + SHORTEST_PAUSE_TICKS) // (SHORTEST_WORD_TICKS + SHORTEST_PAUSE_TICKS)
    if room <= count or (movement > MOVING).sum() < count * SHORTEST_WORD_TICKS / 2:
        raise RecordingError(f"{video} shows too little talking for {count} words. Check the words.")
    if heard is None:
        hidden = minimum_filter1d(matches[held], HIDDEN_TICKS) < HIDDEN_MATCH
        activities = [np.where(hidden, -1, seen) for seen in _visible_activities(movement, appearance)]
    else:
        level = np.interp(np.arange(len(held)), np.arange(len(heard)), heard)
        activities = [4 * (_scaled(level).clip(0, 1) - SOUND_EDGE)]
    ways = [way for activity in activities for way in _ways(activity, count)]
    return _Take(video, appearance, ways, ways[0])


def _visible_activities(movement: Doubles, appearance: Doubles) -> list[Doubles]:
    moving = gaussian_filter1d(np.sqrt(movement), 1.5)
    resting = (moving <= np.percentile(moving, REST_SHARE))[:, None] + 1e-6
    rest = gaussian_filter1d(appearance * resting, REST_SIGMA_TICKS, axis=0)
    distance = np.linalg.norm(
        appearance - rest / gaussian_filter1d(resting, REST_SIGMA_TICKS, axis=0), axis=1
    )
    return [
        2 * (_scaled((1 - share) * _scaled(moving) + share * _scaled(distance)) - edge)
        for share, edge in WAYS
    ]


def _ways(activity: Doubles, count: int) -> Iterator[Int64s]:
    yield split(activity, count).bursts
    with_a_stray = split(activity, count + 1).bursts
    for stray in range(count + 1):
        yield np.delete(with_a_stray, stray, axis=0)


def _usual_shapes(take: _Take, takes: list[_Take], names: np.ndarray) -> Doubles:
    """For each word of `take`, the shape of its other utterances, or zero if there are none."""
    same = (names[:, None] == names).astype(float)
    return _unit(same @ sum(other.shapes(other.chosen) for other in takes) - take.shapes(take.chosen))


def _agree_on_edges(takes: list[_Take], names: np.ndarray) -> None:
    utterances = [[Utterance(take.features, *burst) for burst in take.chosen.tolist()] for take in takes]
    for take, row in zip(takes, utterances, strict=True):
        edges = take.chosen.copy()
        for place, own in enumerate(row):
            same = np.flatnonzero(names == names[place])
            peers = [others[at] for others in utterances for at in same if others[at] is not own]
            start, stop = agreed_edges(own, peers)
            start = max(start, edges[place - 1, 1] + 1 if place else 0)
            stop = min(stop, edges[place + 1, 0] - 1 if place + 1 < len(row) else stop)
            if stop - start >= SHORTEST_WORD_TICKS:
                edges[place] = start, stop
        take.chosen = edges


def _checked(take: _Take, usual: Doubles, names: np.ndarray) -> Cut:
    likeness = take.shapes(take.chosen) @ usual.T
    rivals = (names[:, None] != names) & usual.any(1)
    astray = (np.where(rivals, likeness, -1).max(1) > likeness.diagonal() + ASTRAY_MARGIN) & usual.any(1)
    labels = [
        Label(start / RATE_HZ, stop / RATE_HZ, name)
        for (start, stop), name in zip(take.chosen.tolist(), names.tolist(), strict=True)
    ]
    runs = np.convolve(astray, np.ones(ASTRAY_RUN))
    if runs.max() >= ASTRAY_RUN or astray.mean() >= ASTRAY_SHARE:
        first = labels[int(astray.argmax())]
        raise RecordingError(
            f'{take.video}: from "{first.text}" at {first.start:.1f} s, the words do not look as they do '
            "elsewhere. Check their order and number, or leave this take out."
        )
    return Cut(take.video, labels, [labels[place] for place in np.flatnonzero(astray)], bool(usual.any()))


def _scaled(values: Doubles) -> Doubles:
    low, high = np.percentile(values, [10, 90])
    return np.asarray((values - low) / (high - low + 1e-9), np.float64)


def _unit(rows: Doubles) -> Doubles:
    norms = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(np.where(norms > 1e-6, rows / (norms + 1e-12), 0), np.float64)
