"""Where each word lies in a recording, in frames, and how far alignment may move its edges."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from lipwire.arrays import Doubles, Flags
from lipwire.errors import RecordingError
from lipwire_host.recordings.find import Recording, is_decoy
from lipwire_host.recordings.labels import Label

MAX_PHRASE_SECONDS = 12
SHORTEST_CLIP_SECONDS = 0.35  # with the 0.2 s for which its ends are held
# Labels follow the sound. The lips start earlier and stop later, but only into silence.
WIDEN_SECONDS, EARLIEST_SECONDS, LATEST_SECONDS = 0.067, 0.17, 0.1
CLIP_REACH_SECONDS = 0.2
PHRASE_PAUSE_SECONDS = 0.5  # the longest stillness inside one phrase
MOVING_SHARE = 0.3  # of the way from a clip's rest to its peak
# Lips part and draw breath before a sentence. Taken for its first word, that would shift all the others.
SENTENCE_SHARES = (0.1, 0.97)  # of a clip's movement, between which its words are first looked for
PAUSE_SECONDS, STRETCH_SECONDS = 0.1, 3.0
RUN_ON_SECONDS = 0.2  # labels closer than this are of words that run into each other


class Span(NamedTuple):
    """A word certainly covers `core`, probably `guess`, and at most `reach`.

    A sentence that was labelled word by word keeps those labels as its `parts`.
    """

    label: Label
    core: range
    guess: range
    reach: range
    parts: tuple[Label, ...] = ()
    lag_frames: int = 0  # by which it comes after its labels

    def delayed(self, frames: int, limit: int) -> "Span":
        core, guess, reach = (
            range(min(part.start + frames, limit), min(part.stop + frames, limit))
            for part in (self.core, self.guess, self.reach)
        )
        return self._replace(core=core, guess=guess, reach=reach, lag_frames=frames)


class Layout(NamedTuple):
    """`stretches` cut the recording in its pauses, into pieces that can be put in any order."""

    spans: list[Span]
    decoy: Flags
    stretches: list[range]


def layout_of(recording: Recording, activity: Doubles, rate_hz: int, sentences: bool = False) -> Layout:
    """`activity` is how much the lips move in each frame; only a clip needs it.

    With `sentences`, words that run into each other make one span.
    """
    frames, decoy = len(activity), np.zeros(len(activity), bool)
    if not recording.is_clip:
        groups = runs_of(recording.labels, RUN_ON_SECONDS if sentences else -np.inf)
        spans = _labelled_spans(groups, frames, rate_hz)
    elif is_decoy(recording.labels[0]):
        spans = [Span(recording.labels[0], range(frames), range(frames), range(frames))]
    else:
        spans = [_moving_span(recording.labels[0], activity, rate_hz, sentences)]
    words = []
    for span in spans:
        if is_decoy(span.label):
            decoy[span.guess.start : span.guess.stop] = True
        else:
            _check_length(recording, span, rate_hz)
            words.append(span)
    whole_clip = recording.is_clip and words and frames < (MAX_PHRASE_SECONDS + STRETCH_SECONDS) * rate_hz
    return Layout(words, decoy, [range(frames)] if whole_clip else _stretches(words, frames, rate_hz))


def runs_of(labels: Iterable[Label], gap_seconds: float = RUN_ON_SECONDS) -> list[tuple[Label, ...]]:
    """The labels in groups with no longer gap inside. A decoy stands alone."""
    runs: list[tuple[Label, ...]] = [()]
    for label in labels:
        run = runs[-1]
        if run and (
            label.start - run[-1].end > gap_seconds
            or label.end - run[0].start > MAX_PHRASE_SECONDS - 1
            or is_decoy(label)
            or is_decoy(run[-1])
        ):
            runs.append(())
        runs[-1] += (label,)
    return [run for run in runs if run]


def joined(run: Sequence[Label]) -> Label:
    return run[0]._replace(end=run[-1].end, text=" ".join(label.text for label in run))


def _labelled_spans(groups: list[tuple[Label, ...]], frames: int, rate_hz: int) -> list[Span]:
    labels = [joined(group) for group in groups]
    middles = [round((first.end + second.start) / 2 * rate_hz) for first, second in pairwise(labels)]
    walls = [0, *np.minimum(middles, frames).astype(int).tolist(), frames]
    spans = []
    for label, parts, low, high in zip(labels, groups, walls, walls[1:], strict=False):
        margins = ((0, 0), (WIDEN_SECONDS, WIDEN_SECONDS), (EARLIEST_SECONDS, LATEST_SECONDS))
        core, guess, reach = (
            range(
                max(round((label.start - before) * rate_hz), low),
                min(round((label.end + after) * rate_hz), high),
            )
            for before, after in margins
        )
        spans.append(Span(label, core, guess, reach, parts))
    return spans


def _moving_span(label: Label, activity: Doubles, rate_hz: int, sentences: bool) -> Span:
    """The burst of movement that holds the most of it."""
    smooth = uniform_filter1d(activity, max(round(0.1 * rate_hz), 1))
    excess = smooth - np.percentile(smooth, 10)
    moving = np.flatnonzero(excess >= MOVING_SHARE * excess.max())
    bursts = np.split(moving, np.flatnonzero(np.diff(moving) > PHRASE_PAUSE_SECONDS * rate_hz) + 1)
    burst = max(bursts, key=lambda frames: excess[frames].sum())
    # Much movement elsewhere belongs to the phrase too, or else shows that this is no single utterance.
    large = [frames for frames in bursts if excess[frames].sum() >= 0.4 * excess[burst].sum()]
    start, stop = int(large[0][0]), int(large[-1][-1]) + 1
    reach = round(CLIP_REACH_SECONDS * rate_hz)
    widest = range(max(start - reach, 0), min(stop + reach, len(activity)))
    if sentences and len(label.text.split()) > 1:
        energy = np.cumsum(activity[start:stop] ** 2)
        first, last = np.searchsorted(energy, np.multiply(SENTENCE_SHARES, energy[-1])).tolist()
        start, stop = start + first, start + last + 1
    inset = min((stop - start) // 4, round(0.1 * rate_hz))
    return Span(label, range(start + inset, stop - inset), range(start, stop), widest)


def _check_length(recording: Recording, span: Span, rate_hz: int) -> None:
    if recording.is_clip and len(span.reach) < SHORTEST_CLIP_SECONDS * rate_hz:
        raise RecordingError(f"{recording.video} is too short to hold a word. Record it again, or remove it.")
    if len(span.core) <= MAX_PHRASE_SECONDS * rate_hz:
        return
    if recording.is_clip:
        raise RecordingError(
            f"{recording.video} has no label file, but moves for over {MAX_PHRASE_SECONDS} s, too long "
            f"for one utterance. Put its labels beside it, as {recording.video.stem}.txt."
        )
    raise RecordingError(
        f'{recording.label_file}, line {span.label.line}: "{span.label.text}" lasts over '
        f"{MAX_PHRASE_SECONDS} s. Give each utterance a label of its own."
    )


def _stretches(words: list[Span], frames: int, rate_hz: int) -> list[range]:
    cuts, longest = {0, frames}, round(STRETCH_SECONDS * rate_hz)
    edges = [0, *(edge for word in words for edge in (word.core.start, word.core.stop)), frames]
    for start, stop in zip(edges[::2], edges[1::2], strict=True):
        if stop - start > longest:
            cuts.update(range(start + longest // 3, stop - longest // 3, longest // 2))
        elif stop - start >= PAUSE_SECONDS * rate_hz and start > 0 and stop < frames:
            cuts.add((start + stop) // 2)
    return [range(start, stop) for start, stop in pairwise(sorted(cuts))]
