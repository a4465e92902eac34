"""Recordings in, model out."""

from dataclasses import dataclass, replace
from importlib.metadata import version

from threadpoolctl import threadpool_limits

from lipwire.model import Model
from lipwire.model.grammar import Grammar
from lipwire.model.manifest import Training, Validation
from lipwire_host.progress import Progress, quietly
from lipwire_host.recordings.find import Recording
from lipwire_host.training.acoustic.fit import Fitted, Fitter
from lipwire_host.training.alignment.units import check_spellings
from lipwire_host.training.cache import Cache
from lipwire_host.training.calibration.advice import look_alikes, suspects
from lipwire_host.training.calibration.threshold import choose_lead, choose_threshold
from lipwire_host.training.calibration.validation import (
    NEVER_HELD_OUT,
    as_trial,
    cross_validate,
    enough_folds,
    recording_folds,
    spread_folds,
)
from lipwire_host.training.data.sentences import in_words_of
from lipwire_host.training.data.vocabulary import reading_numbers, recorded_words, vocabulary_of
from lipwire_host.training.memo import Memo, Memos
from lipwire_host.training.prepare import lenses_for, prepare
from lipwire_host.training.recipe import Recipe
from lipwire_host.trials import Outcome, Tally, Trial, tally


@dataclass(frozen=True)
class Trained:
    """`trials` are the held-out examples of cross-validation; `suspects` look mislabelled."""

    model: Model
    trials: list[Trial]
    suspects: list[Outcome]
    unrounded: Fitted
    left_out: tuple[str, ...] = ()
    decoy_words: tuple[str, ...] = ()  # recorded, but not in the grammar
    by_word: bool = False  # `trials` are of the grammar's words, one by one

    @property
    def tried(self) -> Model:
        """The model whose commands `trials` are to be judged against."""
        return self.model.amended(grammar=None) if self.by_word else self.model


def train(
    recordings: list[Recording],
    recipe: Recipe | None = None,
    cache: Cache | None = None,
    progress: Progress = quietly,
    leave_one_out: bool = False,
) -> Trained:
    """The same recordings and recipe give the same model.

    But if the cache remembers a training on nearly the same labels, that one is updated: see `memo`.
    """
    recipe, cache = recipe or Recipe(), cache or Cache()
    recordings = in_words_of(recipe.grammar, recordings)
    recipe = reading_numbers(recipe, recordings)
    vocabulary = vocabulary_of(recordings, recipe)
    if recipe.audio or recipe.audio_weight is not None:
        from lipwire_host.training.audio.fit import check_hearing  # loads scipy.signal, which takes long

        check_hearing(recordings, recipe)
    if recipe.lexicon:
        check_spellings(vocabulary, list(recorded_words(recordings, recipe).values()), recipe.lexicon)
    # Matrices this small gain nothing from threads, whose number would also change the rounding.
    with threadpool_limits(1):
        progress("Finding the mouth", 0, 1)
        memos = Memos([] if leave_one_out else recordings, recipe, cache)
        memo = memos.recall()
        results = []
        for lens in lenses_for(recordings, recipe, cache, memo):
            fitter = prepare(recordings, lens, cache, progress, memo)
            results.append(_finish(fitter, len(recordings), leave_one_out, progress, memo, memos))
    cache.prune()
    return max(results, key=lambda result: tally(result.trials, result.tried.knows).nearest_right)


def _finish(
    fitter: Fitter, recordings: int, leave_one_out: bool, progress: Progress, memo: Memo | None, memos: Memos
) -> Trained:
    """Validate, fit and set the threshold. A training that updates no `memo` leaves one in `memos`."""
    fitter.check_size()
    if audio := fitter.lens.recipe.audio:
        from lipwire_host.training.audio.fit import with_hearing

        fitter = with_hearing(fitter, audio, progress)
    corpus, recipe = fitter.corpus, fitter.lens.recipe
    if leave_one_out:
        assigned = recording_folds(fitter)
    else:
        assigned = enough_folds(fitter, spread_folds(fitter, recipe.folds))
    folds = len(set(assigned) - {NEVER_HELD_OUT})
    by_word = recipe.grammar is not None and not _has_sentences(fitter, recipe.grammar)
    judged = fitter.following(replace(recipe, grammar=None)) if by_word else fitter
    if memo and not by_word:
        heard, folds = memo.heard(fitter), memo.folds
    else:
        heard = cross_validate(judged, assigned, progress)
    muted = judged.muted()
    unvoiced = heard if muted is judged else cross_validate(muted, assigned, progress)
    progress("Training", 0, 1)
    fitted = fitter.fit()
    fitter.check_size(fitted.model)
    tried = fitted.model.amended(grammar=None) if by_word else fitted.model
    threshold = choose_threshold(tried, fitter.alignment.first_rest, unvoiced)
    tried = tried.amended(threshold=threshold)
    sure_lead = choose_lead(tried, [] if by_word else unvoiced) if recipe.grammar else 0
    tried = tried.amended(sure_lead=sure_lead)
    trials = [as_trial(tried, stretch) for stretch in heard]
    counts = tally(trials, tried.knows)
    training = Training(
        lipwire_version=version("lipwire"),
        seed=recipe.seed,
        recordings=recordings,
        examples=tuple(corpus.counts[: len(tried.commands)]),
        decoy_seconds=round(float(corpus.decoy.sum()) / tried.manifest.geometry.rate_hz, 1),
        validation=_validation(counts, folds) if counts.known else None,
        updated_labels=memo.changed if memo else 0,
    )
    alike = look_alikes(fitter, fitted, counts)
    model = fitted.model.amended(
        threshold=threshold, sure_lead=sure_lead, training=training, look_alikes=alike
    )
    if not (memo or by_word):
        memos.keep(fitter, model, heard)
    decoy_words = corpus.vocabulary.others if recipe.grammar else ()
    return Trained(model, trials, suspects(counts, alike), fitted, fitter.left_out, decoy_words, by_word)


def _has_sentences(fitter: Fitter, grammar: Grammar) -> bool:
    """Without enough recorded sentences of the grammar, its words are validated one by one."""
    texts = [example.span.label.text.split() for example in fitter.corpus.examples]
    sentences = sum(grammar.slots_of(words) is not None for words in texts)
    return sentences >= sum(len(words) == 1 for words in texts) / 2


def _validation(counts: Tally, folds: int) -> Validation:
    return Validation(
        folds=folds,
        examples=len(counts.known),
        right=counts.right,
        wrong=counts.wrong,
        nearest_right=counts.nearest_right,
    )
