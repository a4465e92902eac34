"""Cross-validation on the enrolment. Folds share the features and the alignment, and refit the scorer."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from lipwire.decoding.acceptance import Hypothesis, Verifier, as_command, limited_by_margin, thresholds
from lipwire.decoding.spotter import Spotter, best_guess
from lipwire.events import Command
from lipwire.model import Model
from lipwire.scoring.fusion import new_scorer
from lipwire_host.recordings.find import Recording
from lipwire_host.recordings.labels import Label
from lipwire_host.training.acoustic.fit import Fitter
from lipwire_host.training.calibration.folds import Fold
from lipwire_host.training.parallel import cancellable, parallel_map
from lipwire_host.training.strategies import task_of
from lipwire_host.trials import Trial

LOOK_AHEAD_SECONDS = 0.5  # a stretch's last word may be decided in the next one


class FoldResult(NamedTuple):
    """What a fold's model made of a held-out stretch, which begins at `first_frame` of its recording.

    `hypotheses` has one entry for each frame, or, for a `whole` clip, the one best guess.
    """

    recording: Recording
    labels: tuple[Label, ...]
    first_frame: int
    whole: bool
    hypotheses: list[Hypothesis | None]


def fit_without(fitter: Fitter, fold: Fold) -> Model:
    allowed = np.ones(len(fitter.corpus.decoy), bool)
    for _, offset, stretch in (fitter.corpus.stretches[number] for number in fold.held_out):
        allowed[offset + stretch.start : offset + stretch.stop] = False
    return fitter.fit(allowed).model


def decode_folds(fitter: Fitter, models: list[Model], stretches: Iterable[Iterable[int]]) -> list[FoldResult]:
    """Each fold's stretches, by the model that was fitted without them."""
    pairs = zip(models, stretches, strict=True)
    decoded = parallel_map(lambda pair: decode(fitter, *pair), pairs)
    return [result for results in decoded for result in results]


def decode(fitter: Fitter, model: Model, stretches: Iterable[int]) -> list[FoldResult]:
    corpus, scorer, spotter = fitter.corpus, new_scorer(model), Spotter(model)
    rate_hz, results = model.manifest.geometry.rate_hz, []
    for number in cancellable(stretches):
        take, offset, stretch = corpus.stretches[number]
        labels = tuple(span.label for span in take.layout.spans if span.core.start in stretch)
        whole = bool(labels) and (take.recording.is_clip or model.manifest.front_end.whole_utterance)
        ahead = LOOK_AHEAD_SECONDS + task_of(fitter.recipe).wait_seconds
        stop = min(stretch.stop + round(ahead * rate_hz), take.frames)
        frames = slice(offset + stretch.start, offset + stop)
        scores, novelty = scorer.score(fitter.stacked(frames)), corpus.novelty[frames].tolist()
        spotter.reset()
        if whole:
            found: list[Hypothesis | None] = [best_guess(model, scores, novelty[-1])]
        else:
            found = [spotter.step(*frame) for frame in zip(*scores, novelty, strict=True)]
            found = [one if one and one.start + one.end < 2 * len(stretch) else None for one in found]
        results.append(FoldResult(take.recording, labels, stretch.start, whole, found))
    return results


def peaks(model: Model, result: FoldResult) -> list[Hypothesis]:
    """The best hypothesis for each utterance, fired or not."""
    verifier, steps = Verifier(thresholds(model, 0)), [*result.hypotheses, None]
    # The last step is far in the future, so that the verifier decides what is still pending.
    ticks = [*range(1, len(steps)), 1 << 30]
    return [
        decision.hypothesis for step in zip(steps, ticks, strict=True) for decision in verifier.step(*step)
    ]


def as_trial(model: Model, result: FoldResult) -> Trial:
    """What would have fired at the threshold of `model`."""
    rate_hz, needed = model.manifest.geometry.rate_hz, thresholds(model)
    result = result._replace(hypotheses=[one and limited_by_margin(model, one) for one in result.hypotheses])

    def command(hypothesis: Hypothesis, tick: int) -> Command:
        start, end, emitted = (
            (result.first_frame + t) / rate_hz for t in (hypothesis.start, hypothesis.end, tick)
        )
        if result.whole:
            start, end = result.labels[0][:2]
        return as_command(model, needed, hypothesis, start, end, emitted)

    verifier = Verifier(needed)
    decisions = [
        (decision, tick)
        for tick, one in enumerate(result.hypotheses)
        for decision in verifier.step(one, tick + 1)
    ]
    fired = [command(decision.hypothesis, tick) for decision, tick in decisions if not decision.refusal]
    nearest = [command(peak, peak.end) for peak in peaks(model, result)]
    return Trial(result.recording.video, result.labels, result.whole, fired, nearest)
