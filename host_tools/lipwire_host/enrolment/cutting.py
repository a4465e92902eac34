"""Labels takes of separate words, knowing only their order.

One stray movement could shift every name by a place. So each take is segmented in several ways, and the
one is kept in which each word looks most like its other utterances, in this take and the rest.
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
from lipwire.video import stated_seconds
from lipwire_host.enrolment.appearance import REST_SIGMA_TICKS, measure_video, unit_rows, warping_features
from lipwire_host.enrolment.comparison import Examples, latest_examples, resemble_others
from lipwire_host.enrolment.edges import Utterance, agreed_edges
from lipwire_host.enrolment.segments import SHORTEST_PAUSE_TICKS, SHORTEST_WORD_TICKS, split
from lipwire_host.enrolment.sound import loudness
from lipwire_host.enrolment.utterances import MOVING_FLOW
from lipwire_host.progress import Progress, quietly
from lipwire_host.recordings.find import Recording
from lipwire_host.recordings.labels import Label, clean_name
from lipwire_host.recordings.rate import RATE_HZ

MAX_TAKE_SECONDS, MAX_WORDS = 300, 100
# The weight of the lips' distance from rest beside their movement, and the level of a word's edge.
ACTIVITY_SETTINGS = ((0.4, 0.45), (0.0, 0.5), (0.7, 0.4))
SOUND_EDGE = 0.35
REST_PERCENTILE = 25
HIDDEN_MATCH, HIDDEN_TICKS = 0.2, RATE_HZ  # a hand or a jolt hides the lips: that is no word
FIRST_CHOICE_BONUS = 0.4  # the similarity that another segmentation must gain over the first
ROUNDS, EDGE_ROUNDS = 2, 2
SHAPE_POINTS = 8
RIVAL_MARGIN = 0.2  # of cosine similarity
# With so many doubtful words in a row, or such a share of a take, the names have shifted.
SHIFTED_RUN, SHIFTED_SHARE = 3, 0.25
COUNT_MARGIN = 0.05  # of a typical word's activity: another count that scores within this is as likely
CLEAR_COUNT_GAIN = 0.15  # another count that gains this much is suspected even if every word fits


@dataclass(frozen=True)
class Cut:
    """`doubtful` labels look more like another of the words. Only a `checked` take had any to compare with.

    `surplus` is 1 if the take seems to hold more words than were listed, and -1 if fewer.
    """

    video: Path
    labels: list[Label]
    doubtful: list[Label]
    checked: bool
    surplus: int

    @property
    def shifted(self) -> bool:
        doubtful = np.array([label in self.doubtful for label in self.labels])
        runs = np.convolve(doubtful, np.ones(SHIFTED_RUN))
        return bool(runs.max() >= SHIFTED_RUN or doubtful.mean() >= SHIFTED_SHARE)


@dataclass
class _Take:
    video: Path
    appearance: Doubles
    candidates: list[Int64s]
    chosen: Int64s
    surplus: int
    count_gain: float

    @cached_property
    def features(self) -> Doubles:
        return warping_features(self.appearance)

    @property
    def utterances(self) -> list[Utterance]:
        return [Utterance(self.features, *burst) for burst in self.chosen.tolist()]

    def shapes(self, bursts: Int64s) -> Doubles:
        """What tells each burst from the take's others, as unit vectors."""
        ticks = np.linspace(bursts[:, 0], bursts[:, 1] - 1, SHAPE_POINTS, axis=1).round().astype(int)
        paths = self.appearance[ticks].reshape(len(bursts), -1)
        return unit_rows(paths - paths.mean(0))


def words_in_order(names: Sequence[str], repeats: int) -> list[str]:
    if not 0 < len(names) * repeats <= MAX_WORDS:
        raise RecordingError(f"A take may hold 1 to {MAX_WORDS} words. Check the words and the repeats.")
    return list(islice(cycle(clean_name(name, "The words") for name in names), len(names) * repeats))


def cut_takes(
    videos: Sequence[Path],
    words: Sequence[str],
    by_sound: bool = False,
    progress: Progress = quietly,
    examples: Sequence[Recording] = (),
) -> list[Cut]:
    """Each of `videos` holds all of `words`, in that order, with pauses. `examples` only check the result."""
    takes = []
    for done, video in enumerate(videos):
        progress("Finding the words", done, len(videos))
        takes.append(_read(video, len(words), by_sound))
    names = np.array(words)
    for take in takes * ROUNDS:
        usual = _usual_shapes(take, takes, names)
        scores = [(take.shapes(bursts) * usual).sum() for bursts in take.candidates]
        scores[0] += FIRST_CHOICE_BONUS
        take.chosen = take.candidates[int(np.argmax(scores))]
    for _ in range(0 if by_sound else EDGE_ROUNDS):
        _agree_on_edges(takes, names)
    known = latest_examples(examples, words, progress)
    # Takes that were all cut with one wrong list resemble each other, so most must fit the count as well.
    vouched = len(known) == len(set(words)) or 2 * sum(not take.surplus for take in takes) > len(takes)
    return [_checked(take, _usual_shapes(take, takes, names), names, known, vouched) for take in takes]


def _read(video: Path, count: int, by_sound: bool) -> _Take:
    if stated_seconds(video) > MAX_TAKE_SECONDS:
        raise RecordingError(f"{video} lasts over {MAX_TAKE_SECONDS} s. Cut it into shorter takes.")
    heard = loudness(video) if by_sound else None
    _, movement, match, appearance = measure_video(video)
    room = (len(movement) + SHORTEST_PAUSE_TICKS) // (SHORTEST_WORD_TICKS + SHORTEST_PAUSE_TICKS)
    if room <= count or (movement > MOVING_FLOW).sum() < count * SHORTEST_WORD_TICKS / 2:
        raise RecordingError(f"{video} shows too little talking for {count} words. Check the words.")
    if heard is None:
        hidden = minimum_filter1d(match, HIDDEN_TICKS) < HIDDEN_MATCH
        activities = [np.where(hidden, -1, seen) for seen in _visible_activities(movement, appearance)]
    else:
        level = np.interp(np.arange(len(movement)), np.arange(len(heard)), heard)
        activities = [4 * (_scaled(level).clip(0, 1) - SOUND_EDGE)]
    candidates = [bursts for activity in activities for bursts in _segmentations(activity, count)]
    return _Take(video, appearance, candidates, candidates[0], *_surplus(activities[0], count))


def _surplus(activity: Doubles, count: int) -> tuple[int, float]:
    """Also what the best other count gains, as a share of a typical word's activity."""
    listed = split(activity, count)
    typical = np.median([activity[start:stop].sum() for start, stop in listed.bursts])
    score, surplus = max((split(activity, count + step).score, step) for step in (1, -1) if count + step)
    gain = float((score - listed.score) / max(typical, 1e-9))
    return (surplus if gain > -COUNT_MARGIN else 0), gain


def _visible_activities(movement: Doubles, appearance: Doubles) -> list[Doubles]:
    moving = gaussian_filter1d(np.sqrt(movement), 1.5)
    resting = (moving <= np.percentile(moving, REST_PERCENTILE))[:, None] + 1e-6
    rest = gaussian_filter1d(appearance * resting, REST_SIGMA_TICKS, axis=0)
    distance = np.linalg.norm(
        appearance - rest / gaussian_filter1d(resting, REST_SIGMA_TICKS, axis=0), axis=1
    )
    return [
        2 * (_scaled((1 - share) * _scaled(moving) + share * _scaled(distance)) - edge)
        for share, edge in ACTIVITY_SETTINGS
    ]


def _segmentations(activity: Doubles, count: int) -> Iterator[Int64s]:
    yield split(activity, count).bursts
    with_a_stray = split(activity, count + 1).bursts
    for stray in range(count + 1):
        yield np.delete(with_a_stray, stray, axis=0)


def _usual_shapes(take: _Take, takes: list[_Take], names: np.ndarray) -> Doubles:
    """For each word of `take`, the shape of its other utterances, or zero if there are none."""
    same = (names[:, None] == names).astype(float)
    return unit_rows(same @ sum(other.shapes(other.chosen) for other in takes) - take.shapes(take.chosen))


def _agree_on_edges(takes: list[_Take], names: np.ndarray) -> None:
    utterances = [take.utterances for take in takes]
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


def _checked(take: _Take, usual: Doubles, names: np.ndarray, known: Examples, vouched: bool) -> Cut:
    """With `vouched`, the examples are trusted: if every word resembles its own, a close count passes."""
    similarity, repeated = take.shapes(take.chosen) @ usual.T, usual.any(1)
    rivals = np.where((names[:, None] != names) & repeated, similarity, -1)
    doubtful = (rivals.max(1) > similarity.diagonal() + RIVAL_MARGIN) & repeated
    doubtful |= resemble_others(take.utterances, names.tolist(), known)
    checked = bool(repeated.any()) or len(known) == len(set(names))
    labels = [
        Label(start / RATE_HZ, stop / RATE_HZ, name)
        for (start, stop), name in zip(take.chosen.tolist(), names.tolist(), strict=True)
    ]
    settled = vouched and take.count_gain < CLEAR_COUNT_GAIN and not doubtful.any()
    surplus = 0 if settled else take.surplus
    return Cut(take.video, labels, [labels[at] for at in np.flatnonzero(doubtful)], checked, surplus)


def _scaled(values: Doubles) -> Doubles:
    low, high = np.percentile(values, [10, 90])
    return np.asarray((values - low) / (high - low + 1e-9), np.float64)
