"""Whether a take's labels lie on the movements of its lips."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from lipwire.arrays import Doubles
from lipwire.errors import VideoError
from lipwire.names import name_key
from lipwire_host.recordings.copies import sketch_of
from lipwire_host.recordings.find import Recording, is_decoy
from lipwire_host.recordings.header import header_of
from lipwire_host.recordings.label import Label, Note, unnoted
from lipwire_host.recordings.markers import QUIET, REST
from lipwire_host.recordings.rate import RATE_HZ

REACH = 10 * RATE_HZ  # the largest shift that is tried, in frames
SHIFTS = np.arange(-REACH, REACH + 1) / RATE_HZ
HARMLESS_SECONDS = 0.15  # alignment moves a word's edges about as far
UNSHIFTED = abs(SHIFTS) <= HARMLESS_SECONDS
LEAD_SECONDS = 0.1  # the lips start before the sound that labels follow
PAUSE_SECONDS = 0.2  # labels with less between them are one movement
LONGEST_DECOY_SECONDS = 3  # a longer one may hold rest as well as talk
SMOOTHING_FRAMES = 2
STRETCHES = np.geomspace(0.75, 1 / 0.75, 117)  # a wrong frame rate or sample rate, in steps of 0.5%
MOST_CUTS = 40
# A fit is the correlation between being labelled and moving. Another timing must reach GOOD_FIT, and gain
# CLEAR_GAIN / sqrt(movements): over more words, chance explains less.
GOOD_FIT, CLEAR_GAIN, LEAST_GAIN = 0.35, 0.55, 0.06
# One or two words may lie beside a larger movement, such as a yawn. They must fit badly where they are.
FEW_MOVEMENTS, BAD_FIT = 3, 0.1
RESTING = -0.3
MAX_DELAY_SECONDS, SOUND_CLOCK_BONUS = 60, 0.05


class Fit:
    """How well labels fit `activity`, which is how much the lips move in each frame at `RATE_HZ`."""

    def __init__(self, labels: Sequence[Label], activity: Doubles) -> None:
        smooth = gaussian_filter1d(np.abs(activity), SMOOTHING_FRAMES)
        level = np.log(smooth + 0.03 * np.percentile(smooth, 90) + 1e-9)
        level = (level - level.mean()) / (level.std() + 1e-9)
        self._rest = float(np.percentile(level, 10))
        timed = []
        for label in labels:
            if is_decoy(label) and label.end - label.start > LONGEST_DECOY_SECONDS:
                level[round(label.start * RATE_HZ) : round(label.end * RATE_HZ)] = 0
            else:
                timed.append(label[:2])
        edges = np.array(timed, float).reshape(-1, 2)
        breaks = np.flatnonzero(edges[1:, 0] - edges[:-1, 1] >= PAUSE_SECONDS) + 1
        self.spans = np.array([(run[0, 0], run[-1, 1]) for run in np.split(edges, breaks) if len(run)])
        self._sums = np.append(0, np.cumsum(level - self._rest))
        labelled = min(RATE_HZ * np.sum(np.diff(self.spans) + LEAD_SECONDS) / len(level), 0.95)
        self._scale = len(level) * np.sqrt(labelled * (1 - labelled))

    def shifted(self, seconds: Doubles = SHIFTS) -> Doubles:
        """Each movement's share of the fit, if its label came so much later: shape (movements, shifts)."""
        return self._of(self.spans[:, :1] + seconds, self.spans[:, 1:] + seconds)

    def stretched(self) -> Doubles:
        return self._of(self.spans[:, :1] * STRETCHES, self.spans[:, 1:] * STRETCHES)

    def movement_in(self, labels: Sequence[Label]) -> float:
        """In standard deviations from the take's mean."""
        edges = np.array([label[:2] for label in labels])
        share = self._of(edges[:, 0] + LEAD_SECONDS, edges[:, 1]).sum()
        return float(share * self._scale / (RATE_HZ * np.diff(edges).sum()))

    def _of(self, starts: Doubles, ends: Doubles) -> Doubles:
        """Before and after the video, the lips count as resting."""
        first, last = (starts - LEAD_SECONDS) * RATE_HZ, ends * RATE_HZ
        low, high = (np.interp(at, np.arange(len(self._sums)), self._sums) for at in (first, last))
        return np.asarray((high - low + self._rest * (last - first)) / self._scale)


class Timing(NamedTuple):
    fit: float
    advice: str


def named_rest(labels: Sequence[Label], fit: Fit) -> str | None:
    """A name such as "pause" or "silence", if it marks where the lips rest and so is no command."""
    for key in sorted({name_key(label.text) for label in labels} & QUIET):
        if fit.movement_in(own := [one for one in labels if name_key(one.text) == key]) < RESTING:
            return f'the lips rest where it says "{own[0].text}". If that means silence, rename it "{REST}"'
    return None


def mistiming(fit: Fit) -> str | None:
    """What is wrong with one take's labels: a shift of all, a shift from some word on, or a drift."""
    shares, count = fit.shifted(), len(fit.spans)
    curve = shares.sum(0)
    as_labelled = curve[UNSHIFTED].max()
    if count < FEW_MOVEMENTS and as_labelled > BAD_FIT:
        return None
    rivals = [Timing(curve.max(), _moved("its labels", curve))] if _is_far(curve) else []
    handicap = CLEAR_GAIN / np.sqrt(count) / 2  # for timings with more freedom
    if count >= 2 * FEW_MOVEMENTS:
        stretched = fit.stretched().sum(0)
        pace = STRETCHES[stretched.argmax()]
        drift = f"its labels fit the lips if their times are multiplied by {pace:.2f}. Check the frame rate"
        rivals.append(Timing(stretched.max() - handicap, drift))
        for cut in range(FEW_MOVEMENTS, count - FEW_MOVEMENTS + 1, count // MOST_CUTS + 1):
            tail = shares[cut:].sum(0)
            head = (curve - tail)[UNSHIFTED].max()
            tail[fit.spans[cut, 0] + SHIFTS < fit.spans[cut - 1, 1]] = -1  # a movement is one word's
            moved = _moved(f"from about {fit.spans[cut, 0]:.0f} s on, its labels", tail)
            rivals += [Timing(head + tail.max() - handicap, moved)] * _is_far(tail)
    best = max(rivals, default=None)
    return best.advice if best and _is_clear(best.fit, as_labelled, count) else None


def common_mistiming(fits: Sequence[Fit]) -> str | None:
    """A shift that all the takes share shows in their mean, where one take of even words leaves doubt."""
    counts = [len(fit.spans) for fit in fits]
    if len(fits) < 2 or sum(counts) < 2 * FEW_MOVEMENTS:
        return None
    curve = np.average([fit.shifted().sum(0) for fit in fits], axis=0, weights=counts)
    as_labelled = curve[UNSHIFTED].max()
    # Some people open their lips long before a phrase. That moves the peak a little, and is no fault.
    near = abs(SHIFTS[curve.argmax()]) < 3 * HARMLESS_SECONDS
    if not _is_far(curve) or (near and curve.max() - as_labelled < 2 * LEAST_GAIN):
        return None
    return _moved("their labels", curve) if _is_clear(curve.max(), as_labelled, sum(counts)) else None


def _is_far(curve: Doubles) -> bool:
    return bool(abs(SHIFTS[curve.argmax()]) > 2 * HARMLESS_SECONDS)


def _is_clear(fit: float, as_labelled: float, movements: int) -> bool:
    return bool(fit >= GOOD_FIT and fit - as_labelled >= max(CLEAR_GAIN / np.sqrt(movements), LEAST_GAIN))


def _moved(subject: str, curve: Doubles) -> str:
    seconds = SHIFTS[curve.argmax()]
    side = "before" if seconds > 0 else "after"
    return (
        f"{subject} come about {abs(seconds):.1f} s {side} the lips move. Correct them, and label every word"
    )


def has_timed_words(recording: Recording) -> bool:
    return not recording.is_clip and recording.has_words


def on_picture_clock(recording: Recording, note: Note = unnoted) -> Recording:
    """Labels made in an audio editor count from the start of the sound, and others from the first frame.

    Where a file's picture and sound start apart, the lips decide between the two.
    """
    delay = _picture_delay_seconds(recording) if has_timed_words(recording) else 0
    if not HARMLESS_SECONDS < abs(delay) < MAX_DELAY_SECONDS:
        return recording
    sketch = sketch_of(recording.video)
    ticks = np.arange(0, sketch.seconds[-1] + 1 / RATE_HZ, 1 / RATE_HZ)
    change = np.linalg.norm(np.diff(sketch.frames, axis=0, prepend=sketch.frames[:1]), axis=1)
    fit = Fit(recording.labels, np.interp(ticks, sketch.seconds, change))
    by_picture, by_sound = (fit.shifted(SHIFTS[UNSHIFTED] - at).sum(0).max() for at in (0, delay))
    if by_picture > by_sound + SOUND_CLOCK_BONUS:
        return recording
    late = f"{abs(delay):.2f} s {'late' if delay > 0 else 'before the sound'}"
    note(recording.video, f"the picture starts {late}, so the labels were moved to fit the lips.")
    moved = (one._replace(start=max(one.start - delay, 0), end=one.end - delay) for one in recording.labels)
    # A word that was over, or nearly, before the picture began shows nothing.
    kept = zip(moved, recording.labels, strict=True)
    return replace(recording, labels=tuple(new for new, old in kept if 2 * new.end > old.end - old.start))


def _picture_delay_seconds(recording: Recording) -> float:
    with suppress(VideoError):
        return header_of(recording.video).picture_delay_seconds
    return 0
