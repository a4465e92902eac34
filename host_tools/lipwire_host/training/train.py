"""Recordings in, model out. Each stage is a folder beside this file."""

import math
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from lipwire.model import Model
from lipwire_host.progress import Progress, quietly
from lipwire_host.recordings.copies import find_copies
from lipwire_host.recordings.find import Recording
from lipwire_host.recordings.header import header_of
from lipwire_host.recordings.label import Note, unnoted
from lipwire_host.recordings.rate import RATE_HZ
from lipwire_host.recordings.timing import on_picture_clock
from lipwire_host.training.acoustic.fit import Fitter
from lipwire_host.training.alignment.forced import align
from lipwire_host.training.cache import Cache
from lipwire_host.training.calibration.calibrate import Trained, fit_and_calibrate
from lipwire_host.training.calibration.folds import k_folds, recording_folds
from lipwire_host.training.data.framing import find_framing
from lipwire_host.training.data.selection import capped, enrolment_of
from lipwire_host.training.data.sentences import in_words_of
from lipwire_host.training.features.corpus import build_corpus
from lipwire_host.training.features.setup import Setup, candidate_setups
from lipwire_host.training.features.spool import Spool
from lipwire_host.training.features.takes import extract_takes
from lipwire_host.training.inputs import digest_inputs, in_content_order
from lipwire_host.training.parallel import run_all
from lipwire_host.training.recipe import Recipe
from lipwire_host.training.sizing import size_augmentation, size_front_end, size_model
from lipwire_host.training.strategies import reading_numbers, task_of, vocabulary_of
from lipwire_host.trials import tally

__all__ = ["Trained", "train", "train_provisional"]


def train(
    recordings: list[Recording],
    recipe: Recipe | None = None,
    cache: Cache | None = None,
    progress: Progress = quietly,
    leave_one_out: bool = False,
    note: Note = unnoted,
) -> Trained:
    """The same recordings and recipe give the same model, whatever the cache, the cores or the file names."""
    recipe, cache = recipe or Recipe(), cache or Cache()
    inputs = digest_inputs(recordings, recipe)
    recordings, recipe = _checked(recordings, recipe, note)
    enrolment = enrolment_of(recordings)
    (framing,) = run_all([partial(find_framing, enrolment, recipe, cache)], progress, "Finding the mouth")
    recipe, results = size_front_end(recipe, framing.geometry), []
    for setup in candidate_setups(enrolment, framing, recipe, cache):
        fitter, left_out = _aligned(recordings, setup, recipe, cache, progress)
        sketches = {take.recording: take.sketch for take in fitter.corpus.takes}
        copies = find_copies([*sketches], [*sketches.values()])
        if leave_one_out:
            folds = recording_folds(fitter.corpus, copies)
        else:
            folds = k_folds(fitter.corpus, copies, recipe.folds, task_of(recipe).enough_held_out)
        results.append(replace(fit_and_calibrate(fitter, folds, copies, inputs, progress), left_out=left_out))
    cache.prune()
    return max(results, key=lambda result: tally(result.trials, result.tried.knows).nearest_right)


def train_provisional(
    recordings: list[Recording], recipe: Recipe, cache: Cache, previous: Model, progress: Progress = quietly
) -> Model:
    """A quick model to use until `train` has finished. It keeps the framing and the threshold of `previous`.

    It is not cross-validated and depends on `previous`, so it has no training record and must not be saved.
    """
    recordings, recipe = _checked(recordings, recipe.changed(front_end=previous.manifest.front_end))
    recipe = size_front_end(recipe, previous.manifest.geometry)
    fitter, _ = _aligned(recordings, Setup.of(previous), recipe, cache, progress)
    model: Model = run_all([fitter.fit], progress, "Training")[0].model
    kept = {name: getattr(previous.manifest, name) for name in ("threshold", "sure_lead", "acceptance")}
    alike = tuple(pair for pair in previous.look_alikes if set(pair) <= set(model.commands))
    return model.amended(**kept, look_alikes=alike)


def _aligned(
    recordings: list[Recording], setup: Setup, recipe: Recipe, cache: Cache, progress: Progress
) -> tuple[Fitter, tuple[str, ...]]:
    """The stages that all folds share: features, augmentation, PCA, forced alignment and sound."""
    with closing(Spool()) as spool:
        takes, left_out = extract_takes(recordings, setup, recipe, cache, spool, progress)
        progress("Aligning", 0, 1)
        recipe = size_model(recipe, takes, setup.rate_hz)
        vocabulary = vocabulary_of(list(dict.fromkeys(take.recording for take in takes)), recipe)
        corpus = build_corpus(takes, vocabulary, recipe, setup.rate_hz)
    alignment = align(corpus, recipe, setup.rate_hz, np.random.default_rng(recipe.seed))
    fitter = Fitter(recipe, setup, corpus, alignment)
    fitter.check_size()
    if recipe.audio:
        from lipwire_host.training.audio.fit import with_audio  # loads scipy.signal, which takes long

        fitter = with_audio(fitter, recipe.audio, progress)
    return fitter, left_out


def _checked(
    recordings: list[Recording], recipe: Recipe, note: Note = unnoted
) -> tuple[list[Recording], Recipe]:
    """Reads the labels, and refuses what cannot work before any picture is decoded."""
    # BLAS rounds differently on more threads. The limit stays, because another training may be running.
    threadpool_limits(1)
    recordings = in_words_of(recipe.grammar, recordings)
    recordings = capped(recordings, sentences=recipe.grammar is not None)
    recordings = [on_picture_clock(recording, note) for recording in recordings]
    recipe = reading_numbers(recipe, recordings)
    vocabulary_of(recordings, recipe)
    if recipe.audio or recipe.audio_weight is not None:
        from lipwire_host.training.audio.fit import check_audio

        check_audio(recordings, recipe)
    seconds = math.fsum(header_of(recording.video).seconds for recording in recordings)
    return in_content_order(recordings, recipe), size_augmentation(recipe, RATE_HZ * seconds)
