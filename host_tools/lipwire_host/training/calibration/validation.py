"""Cross-validation on the enrolment. Folds share the features and the alignment, and refit the scorer."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lipwire.decoding.evidence import held_to_lead
from lipwire.decoding.judge import Judge, as_command, thresholds
from lipwire.decoding.spotter import Hypothesis, Spotter, best_guess
from lipwire.events import Command
from lipwire.model import Model
from lipwire.scoring.fusion import new_scorer
from lipwire_host.progress import Progress
from lipwire_host.recordings.find import Recording
from lipwire_host.recordings.labels import Label
from lipwire_host.training.acoustic.fit import Fitter
from lipwire_host.training.features.corpus import Example
from lipwire_host.trials import Trial

NEVER_HELD_OUT = -1
ENOUGH_COMMANDS, ENOUGH_SENTENCES = 300, 100  # examples to hold out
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


def spread_folds(fitter: Fitter, folds: int) -> list[int]:
    """A fold for each stretch, such that each command's examples go round the folds in turn."""
    corpus, counts, seen = fitter.corpus, fitter.corpus.counts, Counter[int]()
    assigned = [NEVER_HELD_OUT] * len(corpus.stretches)
    for example in corpus.examples:
        if assigned[example.stretch] == NEVER_HELD_OUT:
            assigned[example.stretch] = seen[_rarest(example, counts)] % folds
        seen[_rarest(example, counts)] += 1
    return _sparing_last_examples(fitter, assigned)


def _rarest(example: Example, counts: list[int]) -> int:
    return min(example.words, key=counts.__getitem__)


def recording_folds(fitter: Fitter) -> list[int]:
    """Leave one recording out."""
    numbers: dict[Recording, int] = {}
    assigned = [numbers.setdefault(take.recording, len(numbers)) for take, _, _ in fitter.corpus.stretches]
    return _sparing_last_examples(fitter, assigned)


def _sparing_last_examples(fitter: Fitter, assigned: list[int]) -> list[int]:
    """No fold may hold all the examples of a command."""
    folds_of: dict[int, set[int]] = {}
    for example in fitter.corpus.examples:
        for word in example.words:
            folds_of.setdefault(word, set()).add(assigned[example.stretch])
    for example in fitter.corpus.examples:
        if any(len(folds_of[word]) == 1 for word in example.words):
            assigned[example.stretch] = NEVER_HELD_OUT
    return assigned


def enough_folds(fitter: Fitter, assigned: list[int]) -> list[int]:
    """Many examples take long to train on, and a part of them says as much as all."""
    held = Counter(assigned[example.stretch] for example in fitter.corpus.examples)
    enough = ENOUGH_SENTENCES if fitter.lens.recipe.grammar else ENOUGH_COMMANDS
    kept: list[int] = []
    for fold in sorted(set(held) - {NEVER_HELD_OUT}):
        if sum(held[other] for other in kept) < enough:
            kept.append(fold)
    return [fold if fold in kept else NEVER_HELD_OUT for fold in assigned]


def cross_validate(fitter: Fitter, assigned: list[int], progress: Progress) -> list[FoldResult]:
    corpus, heard = fitter.corpus, []
    folds = sorted(set(assigned) - {NEVER_HELD_OUT})
    for done, fold in enumerate(folds):
        progress("Cross-validating", done, len(folds))
        held = [number for number, owner in enumerate(assigned) if owner == fold]
        allowed = np.ones(len(corpus.decoy), bool)
        for number in held:
            _, offset, stretch = corpus.stretches[number]
            allowed[offset + stretch.start : offset + stretch.stop] = False
        heard += listen(fitter, fitter.fit(allowed).model, held)
    return heard


def listen(fitter: Fitter, model: Model, stretches: list[int]) -> list[FoldResult]:
    corpus, scorer, spotter = fitter.corpus, new_scorer(model), Spotter(model)
    rate_hz, heard = model.manifest.geometry.rate_hz, []
    for number in stretches:
        take, offset, stretch = corpus.stretches[number]
        labels = tuple(span.label for span in take.layout.spans if span.core.start in stretch)
        whole = bool(labels) and (take.recording.is_clip or model.manifest.method.takes_whole)
        ahead = LOOK_AHEAD_SECONDS + (fitter.lens.recipe.wait_seconds if model.grammar else 0)
        stop = min(stretch.stop + round(ahead * rate_hz), len(take.raw))
        frames = slice(offset + stretch.start, offset + stop)
        scores, novelty = scorer.score(fitter.stacked(frames)), corpus.novelty[frames].tolist()
        spotter.reset()
        if whole:
            found: list[Hypothesis | None] = [best_guess(model, scores, novelty[-1])]
        else:
            found = [spotter.step(*frame) for frame in zip(*scores, novelty, strict=True)]
            found = [one if one and one.start + one.end < 2 * len(stretch) else None for one in found]
        heard.append(FoldResult(take.recording, labels, stretch.start, whole, found))
    return heard


def peaks(model: Model, heard: FoldResult) -> list[Hypothesis]:
    """The best hypothesis for each utterance, fired or not."""
    judge, steps = Judge(thresholds(model, 0)), [*heard.hypotheses, None]
    # The last step is far in the future, so that the judge gives up on what it still doubts.
    ticks = [*range(1, len(steps)), 1 << 30]
    return [verdict.hypothesis for step in zip(steps, ticks, strict=True) for verdict in judge.step(*step)]


def as_trial(model: Model, heard: FoldResult) -> Trial:
    """What would have fired at the threshold of `model`."""
    rate_hz = model.manifest.geometry.rate_hz
    held = [h and replace(h, evidence=held_to_lead(model, h.evidence, h.lead)) for h in heard.hypotheses]
    heard = heard._replace(hypotheses=held)

    def command(hypothesis: Hypothesis, tick: int) -> Command:
        start, end, emitted = (
            (heard.first_frame + t) / rate_hz for t in (hypothesis.start, hypothesis.end, tick)
        )
        if heard.whole:
            start, end = heard.labels[0][:2]
        return as_command(model, hypothesis, start, end, emitted)

    judge = Judge(thresholds(model))
    verdicts = [
        (verdict, tick) for tick, one in enumerate(heard.hypotheses) for verdict in judge.step(one, tick + 1)
    ]
    fired = [command(verdict.hypothesis, tick) for verdict, tick in verdicts if not verdict.refusal]
    nearest = [command(peak, peak.end) for peak in peaks(model, heard)]
    return Trial(heard.recording.video, heard.labels, heard.whole, fired, nearest)
