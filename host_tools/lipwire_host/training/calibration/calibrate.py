"""Fits the final model beside the folds, and gives it its threshold and its record."""

from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version

from lipwire.model import Model
from lipwire.model.manifest import Inputs, Training, Validation
from lipwire_host.progress import Progress
from lipwire_host.recordings.find import is_decoy
from lipwire_host.training.acoustic.fit import Fitted, Fitter
from lipwire_host.training.cache import video_digest
from lipwire_host.training.calibration.advice import look_alikes, suspects
from lipwire_host.training.calibration.folds import Copies, Fold, without_copies
from lipwire_host.training.calibration.held_out import held_out_record
from lipwire_host.training.calibration.threshold import choose_lead, choose_threshold
from lipwire_host.training.calibration.validation import as_trial, cross_validate
from lipwire_host.training.parallel import run_all
from lipwire_host.training.strategies import task_of
from lipwire_host.trials import Outcome, Trial, tally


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
    jobs = [partial(cross_validate, validated, fold) for fold in folds]
    *results, fitted = run_all([*jobs, fitter.fit], progress, "Training and cross-validating")
    as_recorded, silent, decoys = ([stretch for fold in results for stretch in fold[n]] for n in range(3))
    fitter.check_size(fitted.model)

    tried = fitted.model.amended(grammar=None) if by_word else fitted.model
    tried = tried.amended(threshold=choose_threshold(tried, fitter.alignment.first_rest, silent))
    tried = tried.amended(sure_lead=choose_lead(tried, [] if by_word else silent) if task.sentences else 0)
    trials = [as_trial(tried, stretch) for stretch in as_recorded]
    counts = tally(trials, tried.knows)

    figures = {"right": counts.right, "wrong": counts.wrong, "nearest_right": counts.nearest_right}
    validation = Validation(folds=len(folds), examples=len(counts.known), **figures) if counts.known else None
    alike, training = look_alikes(fitter, fitted, counts), _record(fitter, copies, inputs, validation)
    if not by_word:
        training = training.model_copy(
            update={"held_out": held_out_record(tried, corpus, as_recorded + decoys)}
        )
    model = tried.amended(grammar=fitted.model.grammar, training=training, look_alikes=alike)
    decoy_words = corpus.vocabulary.others if task.sentences else ()
    return Trained(model, trials, suspects(counts, alike), fitted, (), decoy_words, by_word, copies)


def _record(fitter: Fitter, copies: Copies, inputs: Inputs, validation: Validation | None) -> Training:
    """Copies count neither as examples nor as decoys."""
    corpus, rate_hz = fitter.corpus, fitter.setup.rate_hz
    said = Counter(word for example in without_copies(corpus, copies) for word in example.words)
    seconds = {take.recording: len(take.raw) / rate_hz for take in corpus.takes}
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
