"""Fits the final model beside the folds, and gives it its threshold and its record."""

import math
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version

import numpy as np

from lipwire.model import Model
from lipwire.model.manifest import Inputs, Training, Validation
from lipwire_host.progress import Progress
from lipwire_host.recordings.find import is_decoy
from lipwire_host.training.acoustic.fit import Fitted, Fitter
from lipwire_host.training.cache import video_digest
from lipwire_host.training.calibration.advice import look_alikes, refuse_hidden_mouths, suspects
from lipwire_host.training.calibration.folds import Copies, Fold, without_copies
from lipwire_host.training.calibration.held_out import held_out_record
from lipwire_host.training.calibration.impostors import impostor_evidence, without_states
from lipwire_host.training.calibration.lead import choose_lead
from lipwire_host.training.calibration.threshold import (
    choose_threshold,
    example_level,
    impostor_level,
    strictest_threshold,
    threshold_range,
    unknown_accepted,
)
from lipwire_host.training.calibration.validation import FoldResult, as_trial, decode_folds, fit_without
from lipwire_host.training.parallel import run_all
from lipwire_host.training.strategies import task_of
from lipwire_host.trials import Outcome, Tally, Trial, tally


@dataclass(frozen=True)
class Trained:
    """`trials` are the held-out examples of cross-validation; `suspects` look mislabelled."""

    model: Model
    trials: list[Trial]
    suspects: list[Outcome]
    unrounded: Fitted
    left_out: tuple[str, ...] = ()  # why, for each recording that was
    decoy_words: tuple[str, ...] = ()  # recorded, but not in the grammar
    by_word: bool = False  # `trials` are of the grammar's words, one by one
    copies: Copies = field(default_factory=dict)
    lost_to_decoys: dict[str, int] = field(default_factory=dict)  # held-out examples, by command

    @property
    def tried(self) -> Model:
        """The model whose commands `trials` are to be judged against."""
        return self.model.amended(grammar=None) if self.by_word else self.model


def fit_and_calibrate(
    fitter: Fitter, folds: list[Fold], copies: Copies, inputs: Inputs, progress: Progress
) -> Trained:
    corpus, task = fitter.corpus, task_of(fitter.recipe)
    by_word = not task.can_validate([example.span.label.text for example in corpus.examples])
    validated = fitter.following(fitter.recipe.changed(grammar=None)) if by_word else fitter
    jobs = [partial(fit_without, validated, fold) for fold in folds]
    (fitted, impostors), *models = run_all(
        [partial(_fit_with_impostors, fitter), *jobs], progress, "Training and cross-validating"
    )
    tried = fitted.model.amended(grammar=None) if by_word else fitted.model

    # Where unknown words lie far below the strictest threshold, one part of a phrase may be so much weaker.
    level, settings = impostor_level(impostors, len(tried.commands)), tried.manifest.acceptance
    room = round(max(strictest_threshold(fitter.alignment.first_rest) - level, 0))
    settings = settings.model_copy(update={"part_slack": settings.part_slack + room})
    tried, *models = (model.amended(acceptance=settings) for model in (tried, *models))

    tested, muted = [fold.tested for fold in folds], validated.muted()
    as_recorded = decode_folds(validated, models, tested)
    silent = as_recorded if muted is validated else decode_folds(muted, models, tested)
    tried = tried.amended(threshold=_threshold(fitter, tried, level, silent))
    tried = tried.amended(sure_lead=choose_lead(tried, [] if by_word else silent) if task.sentences else 0)
    trials = [as_trial(tried, stretch) for stretch in as_recorded]
    counts = tally(trials, tried.knows)
    refuse_hidden_mouths(counts)

    figures = {"right": counts.right, "wrong": counts.wrong, "nearest_right": counts.nearest_right}
    validation = Validation(folds=len(folds), examples=len(counts.known), **figures) if counts.known else None
    alike, training = look_alikes(fitter, fitted, counts), _record(fitter, copies, inputs, validation)
    learnt: dict[str, object] = {"unknown_accepted": unknown_accepted(tried, impostors)}
    if not by_word:
        decoys = decode_folds(fitter, models, [fold.decoys for fold in folds])
        learnt["held_out"] = held_out_record(tried, corpus, as_recorded + decoys)
    training = training.model_copy(update=learnt)
    model = tried.amended(grammar=fitted.model.grammar, training=training, look_alikes=alike)
    decoy_words = corpus.vocabulary.others if task.sentences else ()
    lost = {} if task.sentences else _lost_to_decoys(fitter, tried, models, tested, counts)
    return Trained(model, trials, suspects(counts, alike), fitted, (), decoy_words, by_word, copies, lost)


def _threshold(fitter: Fitter, model: Model, impostors: float, results: list[FoldResult]) -> int:
    highest, lowest = strictest_threshold(fitter.alignment.first_rest), -math.inf
    if not task_of(fitter.recipe).sentences:
        highest, lowest = threshold_range(highest, impostors, list(map(len, fitter.alignment.word_states)))
    tested_share = float(np.mean([count > 1 for count in fitter.corpus.counts if count]))
    return choose_threshold(model, highest, max(example_level(model, results), lowest), results, tested_share)


def _fit_with_impostors(fitter: Fitter) -> tuple[Fitted, list[int]]:
    fitted = fitter.fit()
    fitter.check_size(fitted.model)
    return fitted, [] if task_of(fitter.recipe).sentences else impostor_evidence(fitter.muted(), fitted.model)


def _lost_to_decoys(
    fitter: Fitter, model: Model, models: list[Model], tested: list[list[int]], counts: Tally
) -> dict[str, int]:
    """The folds are decoded again, with the decoys' states taken out."""
    states = len(model.tables.gaussians.means)
    if not (decoys := np.arange(states - model.manifest.states.decoy, states)).size:
        return {}
    results = decode_folds(fitter, [without_states(one, decoys) for one in models], tested)
    without = tally((as_trial(model, result) for result in results), model.knows)
    return without.right_by_command() - counts.right_by_command()


def _record(fitter: Fitter, copies: Copies, inputs: Inputs, validation: Validation | None) -> Training:
    """Copies count neither as examples nor as decoys."""
    corpus, rate_hz = fitter.corpus, fitter.setup.rate_hz
    said = Counter(word for example in without_copies(corpus, copies) for word in example.words)
    seconds = {take.recording: take.frames / rate_hz for take in corpus.takes}
    repeated = sum(min(label.end, seconds[of]) - label.start for of, label in copies if is_decoy(label))
    return Training(
        lipwire_version=version("lipwire"),
        seed=fitter.recipe.seed,
        recordings=len(seconds),
        examples=tuple(said[word] for word in range(len(corpus.vocabulary.commands))),
        decoy_seconds=round(max(float(corpus.decoy.sum()) / rate_hz - repeated, 0), 1),
        validation=validation,
        inputs=inputs,
        videos=tuple(sorted({video_digest(one.video) for one in seconds})),
        recipe=fitter.recipe.record(),
    )
