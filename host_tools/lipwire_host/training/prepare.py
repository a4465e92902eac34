"""From recordings to an aligned corpus: everything that the folds of cross-validation share."""

from dataclasses import replace

import numpy as np

from lipwire.errors import UnseenWordsError
from lipwire.model.manifest import Method
from lipwire.model.tables import CROP_SHAPE
from lipwire.video import stated_seconds
from lipwire_host.progress import Progress
from lipwire_host.recordings.find import Recording
from lipwire_host.training.acoustic.fit import Fitter
from lipwire_host.training.alignment.forced import align
from lipwire_host.training.cache import Cache
from lipwire_host.training.data.framing import find_framing
from lipwire_host.training.data.vocabulary import recorded_words, vocabulary_of
from lipwire_host.training.features.corpus import build_corpus
from lipwire_host.training.features.takes import FeatureSetup, Take, TakeMaker
from lipwire_host.training.features.zernike import zernike_table
from lipwire_host.training.memo import Memo
from lipwire_host.training.recipe import Recipe
from lipwire_host.training.sizing import copies_for, suited

MOST_LEFT_OUT = 0.05  # of the recordings; more than that is no accident


def lenses_for(
    recordings: list[Recording], recipe: Recipe, cache: Cache, memo: Memo | None
) -> list[FeatureSetup]:
    """One for each of the recipe's change thresholds."""
    framing = memo.framing if memo else find_framing(recordings, recipe, cache)
    shape = (framing.geometry.height, framing.geometry.width) if recipe.published else CROP_SHAPE
    zernike = zernike_table(shape, signed=not recipe.published)
    contours = None
    if recipe.method is Method.SHAPE_MODEL:
        from lipwire_host.training.shape_learning import learn_contours  # other methods do not wait for it

        contours = learn_contours(recordings, framing, recipe.seed, cache)
    motions = recipe.motions(framing.geometry.rate_hz)
    return [FeatureSetup(recipe, framing, motion, zernike, contours) for motion in motions]


def prepare(
    recordings: list[Recording], lens: FeatureSetup, cache: Cache, progress: Progress, memo: Memo | None
) -> Fitter:
    recipe, rate_hz = lens.recipe, lens.framing.geometry.rate_hz
    takes, unseen = _read_takes(recordings, lens, cache, progress, memo)
    kept = [recording for recording in recordings if recording not in unseen]
    too_many, words = len(unseen) > MOST_LEFT_OUT * len(recordings), recorded_words(kept, recipe).keys()
    for recording, fault in unseen.items():
        if too_many or not recorded_words([recording], recipe).keys() <= words:
            raise fault
    progress("Aligning", 0, 1)
    recipe, projection = suited(recipe, takes, rate_hz), None
    if memo:
        recipe = replace(recipe, streams={one.name: one.size for one in memo.model.manifest.features.streams})
        projection = memo.model.tables.projection
    corpus = build_corpus(takes, vocabulary_of(kept, recipe), recipe, rate_hz, projection)
    alignment = align(corpus, recipe, rate_hz, np.random.default_rng(recipe.seed))
    return Fitter(replace(lens, recipe=recipe), corpus, alignment, tuple(map(str, unseen.values())))


def _read_takes(
    recordings: list[Recording], lens: FeatureSetup, cache: Cache, progress: Progress, memo: Memo | None
) -> tuple[list[Take], dict[Recording, UnseenWordsError]]:
    """The takes, and the recordings that do not show their words."""
    seconds = (stated_seconds(recording.video) for recording in recordings)
    copies = memo.copies if memo else copies_for(lens.recipe, lens.framing.geometry.rate_hz * sum(seconds))
    takes, unseen = [], {}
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
    return takes, unseen
