"""Recordings in, model out."""

from dataclasses import dataclass, replace
from importlib.metadata import version

import numpy as np
from threadpoolctl import threadpool_limits

from lipwire.errors import UnseenWordsError
from lipwire.model import Model
from lipwire.model.grammar import Grammar
from lipwire.model.manifest import Method, Motion, Training, Validation
from lipwire.model.tables import CROP_SHAPE
from lipwire.video import stated_seconds
from lipwire_host.progress import Progress, quietly
from lipwire_host.recordings.find import Recording
from lipwire_host.sentences import in_words_of
from lipwire_host.training.advice import look_alikes, suspects
from lipwire_host.training.cache import Cache
from lipwire_host.training.corpus import build_corpus
from lipwire_host.training.fit import Fitted, Fitter
from lipwire_host.training.framing import find_framing
from lipwire_host.training.hmm import align
from lipwire_host.training.memo import Memo, Memos
from lipwire_host.training.recipe import Recipe
from lipwire_host.training.sizing import copies_for, suited
from lipwire_host.training.takes import Lens, TakeMaker
from lipwire_host.training.threshold import choose_threshold
from lipwire_host.training.units import check_spellings
from lipwire_host.training.validation import (
    NEVER_HELD_OUT,
    as_trial,
    cross_validate,
    enough_folds,
    recording_folds,
    spread_folds,
)
from lipwire_host.training.vocabulary import reading_numbers, recorded_words, vocabulary_of
from lipwire_host.training.zernike import zernike_table
from lipwire_host.trials import Outcome, Tally, Trial, tally

MOST_LEFT_OUT = 0.05  # of the recordings; more than that is no accident


@dataclass(frozen=True)
class Trained:
    """`trials` are the held-out examples of cross-validation; `suspects` look mislabelled."""

    model: Model
    trials: list[Trial]
    suspects: list[Outcome]
    unrounded: Fitted
    left_out: tuple[str, ...] = ()
    decoy_words: tuple[str, ...] = ()  # recorded, but not in the grammar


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
        from lipwire_host.fusion.fit import check_hearing  # loads scipy.signal, which takes long

        check_hearing(recordings, recipe)
    if recipe.lexicon:
        check_spellings(vocabulary, list(recorded_words(recordings, recipe).values()), recipe.lexicon)
    # Matrices this small gain nothing from threads, whose number would also change the rounding.
    with threadpool_limits(1):
        progress("Finding the mouth", 0, 1)
        memos = Memos([] if leave_one_out else recordings, recipe, cache)
        memo = memos.recall()
        framing = memo.framing if memo else find_framing(recordings, recipe, cache)
        shape = (framing.geometry.height, framing.geometry.width) if recipe.published else CROP_SHAPE
        zernike = zernike_table(shape, signed=not recipe.published)
        window = round(recipe.template_seconds * framing.geometry.rate_hz)
        motions = (
            Motion(threshold=threshold, window_frames=window) for threshold in recipe.change_thresholds
        )
        contours = None
        if recipe.method is Method.SHAPE_MODEL:
            from lipwire_host.methods.shape_learning import learn_contours

            contours = learn_contours(recordings, framing, recipe.seed, cache)
        lenses = (Lens(recipe, framing, motion, zernike, contours) for motion in motions)
        fitters = (prepare(recordings, lens, cache, progress, memo) for lens in lenses)
        results = [
            _finish(fitter, len(recordings), leave_one_out, progress, memo or memos) for fitter in fitters
        ]
    cache.prune()
    return max(results, key=lambda result: tally(result.trials, result.model.knows).nearest_right)


def prepare(
    recordings: list[Recording],
    lens: Lens,
    cache: Cache,
    progress: Progress = quietly,
    memo: Memo | None = None,
) -> Fitter:
    """Everything that the folds of cross-validation share."""
    recipe, rate_hz, takes = lens.recipe, lens.framing.geometry.rate_hz, []
    seconds = (stated_seconds(recording.video) for recording in recordings)
    copies = memo.copies if memo else copies_for(recipe, rate_hz * sum(seconds))
    unseen: dict[Recording, UnseenWordsError] = {}
    for done, recording in enumerate(recordings):
        progress("Reading recordings", done, len(recordings))
        try:
            maker = TakeMaker(recording, lens, cache)
            if memo and memo.knows(recording):
                takes += [replace(take, copies=memo.copies_of(take)) for take in maker.takes(0)]
            else:
                takes += maker.takes(copies)
        except UnseenWordsError as error:
            unseen[recording] = error
    kept = [recording for recording in recordings if recording not in unseen]
    words = recorded_words(kept, recipe).keys()
    for recording, fault in unseen.items():
        if (
            len(unseen) > MOST_LEFT_OUT * len(recordings)
            or not recorded_words([recording], recipe).keys() <= words
        ):
            raise fault
    progress("Aligning", 0, 1)
    recipe = suited(recipe, takes, rate_hz)
    if memo:
        recipe = replace(recipe, streams={one.name: one.size for one in memo.model.manifest.features.streams})
    projection = memo.model.tables.projection if memo else None
    corpus = build_corpus(takes, vocabulary_of(kept, recipe), recipe, rate_hz, projection)
    alignment = align(corpus, recipe, rate_hz, np.random.default_rng(recipe.seed))
    return Fitter(replace(lens, recipe=recipe), corpus, alignment, tuple(map(str, unseen.values())))


def _finish(
    fitter: Fitter, recordings: int, leave_one_out: bool, progress: Progress, memo: Memo | Memos
) -> Trained:
    """Either updates a `Memo`, or adds one to the `Memos`."""
    fitter.check_size()
    if audio := fitter.lens.recipe.audio:
        from lipwire_host.fusion.fit import with_hearing

        fitter = with_hearing(fitter, audio, progress)
    corpus, recipe = fitter.corpus, fitter.lens.recipe
    assigned = recording_folds(fitter) if leave_one_out else spread_folds(fitter, recipe.folds)
    if not leave_one_out:
        assigned = enough_folds(fitter, assigned)
    folds = len(set(assigned) - {NEVER_HELD_OUT})
    by_word = recipe.grammar is not None and not _has_sentences(fitter, recipe.grammar)
    judged = (
        replace(fitter, lens=replace(fitter.lens, recipe=replace(recipe, grammar=None)))
        if by_word
        else fitter
    )
    if isinstance(memo, Memo) and not by_word:
        heard, folds = memo.heard(fitter), memo.folds
    else:
        heard = cross_validate(judged, assigned, progress)
    seen = heard if (muted := judged.muted()) is judged else cross_validate(muted, assigned, progress)
    progress("Training", 0, 1)
    fitted = fitter.fit()
    fitter.check_size(fitted.model)
    tried = _amended(fitted.model, grammar=None) if by_word else fitted.model
    threshold = choose_threshold(tried, fitter.alignment.first_rest, seen)
    tried = _amended(tried, threshold=threshold)
    trials = [as_trial(tried, stretch) for stretch in heard]
    counts = tally(trials, tried.knows)
    training = Training(
        lipwire_version=version("lipwire"),
        seed=recipe.seed,
        recordings=recordings,
        examples=tuple(corpus.counts[: len(tried.commands)]),
        decoy_seconds=round(float(corpus.decoy.sum()) / tried.manifest.geometry.rate_hz, 1),
        validation=_validation(counts, folds) if counts.known else None,
        updated_labels=memo.changed if isinstance(memo, Memo) else 0,
    )
    alike = look_alikes(fitter, fitted, counts)
    model = _amended(fitted.model, threshold=threshold, training=training, look_alikes=alike)
    if isinstance(memo, Memos) and not by_word:
        memo.keep(fitter, model, heard)
    decoy_words = corpus.vocabulary.others if recipe.grammar else ()
    return Trained(model, trials, suspects(counts, alike), fitted, fitter.left_out, decoy_words)


def _has_sentences(fitter: Fitter, grammar: Grammar) -> bool:
    """Without enough recorded sentences of the grammar, its words are validated one by one."""
    texts = [example.span.label.text.split() for example in fitter.corpus.examples]
    sentences = sum(grammar.slots_of(words) is not None for words in texts)
    return sentences >= sum(len(words) == 1 for words in texts) / 2


def _amended(model: Model, **fields: object) -> Model:
    return replace(model, manifest=model.manifest.model_copy(update=fields))


def _validation(counts: Tally, folds: int) -> Validation:
    return Validation(
        folds=folds,
        examples=len(counts.known),
        right=counts.right,
        wrong=counts.wrong,
        nearest_right=counts.nearest_right,
    )
