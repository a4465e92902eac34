"""Forced alignment: the HMM's states, and which frames belong to each, by Baum-Welch EM."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.sparse import csr_array, eye_array

from lipwire.arrays import Doubles, Flags, Int64s
from lipwire.errors import RecordingError
from lipwire.model.manifest import States, Viseme
from lipwire_host.training.alignment.durations import guessed_bounds, usual_seconds
from lipwire_host.training.alignment.forward_backward import (
    PAUSE,
    can_align,
    chain_of,
    equal_parts,
    posteriors_of,
    word_bounds,
)
from lipwire_host.training.alignment.gaussians import FloatGaussians, lda_gaussians, plain_gaussians
from lipwire_host.training.alignment.tying import tie_states
from lipwire_host.training.alignment.units import MOST_SCORED_STATES, Units
from lipwire_host.training.data.clusters import SAMPLE, cluster
from lipwire_host.training.features.corpus import Corpus, Example
from lipwire_host.training.parallel import chunked_map
from lipwire_host.training.recipe import Recipe
from lipwire_host.training.strategies import units_of

GAUSSIAN_SAMPLE = 20_000
BLOCK_FRAMES = 4096  # as floats, all the frames at once would take too much memory
TRANSCRIPT_PASSES = 3  # each finds better lengths for the words, and so better numbers of states
BACKOFF_SHARE = 0.35  # of what a viseme's state learns from, its state in less context learns too


@dataclass(frozen=True)
class Alignment:
    """`occupancy[frame, state]` is the chance that an original frame is in a state.

    `backoff[state]` is a more general state, which learns from the same frames, or else the state itself.
    """

    word_states: list[Int64s]
    background: States
    occupancy: csr_array
    backoff: Int64s
    visemes: tuple[Viseme, ...] = ()

    @property
    def first_rest(self) -> int:
        return int(self.occupancy.shape[1]) - self.background.rest - self.background.decoy

    @property
    def resting(self) -> Int64s:
        return np.arange(self.background.rest) + self.first_rest

    @cached_property
    def likeliest(self) -> Int64s:
        # SciPy's sparse argmax takes one row at a time, in Python.
        starts = range(0, self.occupancy.shape[0], BLOCK_FRAMES)
        return np.concatenate([self.occupancy[at : at + BLOCK_FRAMES].toarray().argmax(1) for at in starts])


def align(
    corpus: Corpus, recipe: Recipe, rate_hz: int, random: np.random.Generator, lips: Corpus | None = None
) -> Alignment:
    """Start from words cut into equal parts, and re-estimate. A `corpus` of sound comes with its `lips`."""
    examples, spoken = corpus.examples, np.zeros(len(corpus.decoy), bool)
    for example in examples:
        spoken[example.offset :][example.span.guess.start : example.span.guess.stop] = True
    background, kinds = _background(lips or corpus, spoken, recipe, random)
    bounds = [guessed_bounds(example, corpus, rate_hz) for example in examples]
    untimed = any(len(example.words) > max(len(example.span.parts), 1) for example in examples)
    for _ in range(TRANSCRIPT_PASSES if untimed else 1):
        units = units_of(recipe).states(
            corpus.vocabulary, corpus.counts, usual_seconds(corpus, bounds, rate_hz)
        )
        chains = [chain_of(example, units.chains) for example in examples]
        posteriors = [equal_parts(*each) for each in zip(examples, chains, bounds, strict=True)]
        for _ in range(recipe.em_rounds):
            alignment = _alignment(corpus, units, background, kinds, posteriors)
            gaussians = fit_gaussians(corpus, alignment, np.ones(len(spoken), bool), recipe)
            realign = partial(_realigned, corpus, alignment.resting, gaussians, recipe)
            posteriors = chunked_map(realign, list(zip(examples, chains, posteriors, strict=True)))
        if untimed:
            bounds = [word_bounds(*each) for each in zip(examples, chains, posteriors, strict=True)]
    if not (recipe.fixed_states or corpus.vocabulary.sentences or units.visemes):
        tied = tie_states(corpus.vocabulary.words, units.chains, gaussians.means)[: units.states]
        units, means = units.tied(tied), gaussians.means[np.unique(tied, return_index=True)[1]]
    else:
        means = gaussians.means[: units.states]
    if units.states > MOST_SCORED_STATES and not units.visemes:
        units = units.tied(cluster(means.astype(np.float32), MOST_SCORED_STATES, random)[1])
    return _alignment(corpus, units, background, kinds, posteriors)


def fit_gaussians(corpus: Corpus, alignment: Alignment, allowed: Flags, recipe: Recipe) -> FloatGaussians:
    """From the frames, original or copied, whose source is `allowed`."""
    frames = np.flatnonzero(corpus.whole(allowed))
    frames = frames[:: len(frames) // max(GAUSSIAN_SAMPLE, 40 * alignment.first_rest) + 1]
    features, occupancy = corpus.features(frames), alignment.occupancy[corpus.source[frames]]
    if not recipe.discriminant_axes:
        return plain_gaussians(features, occupancy)
    return lda_gaussians(
        features, occupancy, corpus.stream_columns(), recipe.discriminant_axes, recipe.shrinkage
    )


def word_frames(
    corpus: Corpus, alignment: Alignment, gaussians: FloatGaussians, recipe: Recipe
) -> list[tuple[Int64s, slice]]:
    """The states of each word that was said, and the original frames that it is likeliest to cover."""
    found = []
    for example in corpus.examples:
        chain = chain_of(example, alignment.word_states)
        if can_align(corpus, example, chain, recipe):
            posterior = posteriors_of(corpus, example, chain, alignment.resting, gaussians, recipe)
            bounds = np.rint(word_bounds(example, chain, posterior)).astype(int) + example.offset
            for word, (start, stop) in zip(example.words, bounds.tolist(), strict=True):
                found.append((alignment.word_states[word], slice(start, stop)))
    return found


def _realigned(
    corpus: Corpus,
    resting: Int64s,
    gaussians: FloatGaussians,
    recipe: Recipe,
    aligned: tuple[Example, Int64s, Doubles],
) -> Doubles:
    """An example that cannot be aligned keeps the posteriors that it had."""
    example, chain, before = aligned
    if not can_align(corpus, example, chain, recipe):
        return before
    return posteriors_of(corpus, example, chain, resting, gaussians, recipe)


def _background(
    corpus: Corpus, spoken: Flags, recipe: Recipe, random: np.random.Generator
) -> tuple[States, Int64s]:
    """Kinds of rest and of decoy, by k-means, and the kind that each original frame is nearest to."""
    quiet = ~spoken & ~corpus.decoy
    if not quiet.any():
        raise RecordingError("The recordings never show the mouth at rest. Leave a pause around each word.")
    quiet_frames = np.flatnonzero(quiet)
    sample = corpus.features(quiet_frames[:: len(quiet_frames) // SAMPLE + 1])
    centres = cluster(sample, recipe.rest_states, random)[0]
    blocks = np.array_split(np.arange(len(spoken)), len(spoken) // BLOCK_FRAMES + 1)
    halves = 0.5 * (centres**2).sum(1)
    kinds = np.concatenate([(corpus.features(block) @ centres.T - halves).argmax(1) for block in blocks])
    decoys = 0
    if corpus.decoy.any():
        decoy_centres, nearest = cluster(
            corpus.features(np.flatnonzero(corpus.decoy)), recipe.decoy_states, random
        )
        kinds[corpus.decoy], decoys = len(centres) + nearest, len(decoy_centres)
    return States(rest=len(centres), decoy=decoys), kinds


def _alignment(
    corpus: Corpus, units: Units, background: States, kinds: Int64s, posteriors: list[Doubles]
) -> Alignment:
    """The share of a frame that no word occupies goes to its nearest rest state."""
    unclaimed, states = np.ones(len(kinds)), units.states + background.rest + background.decoy
    rows, columns, shares = [], [], []
    for example, posterior in zip(corpus.examples, posteriors, strict=True):
        first, chain = example.offset + example.span.reach.start, chain_of(example, units.chains)
        spoken = posterior[:, chain != PAUSE]
        frame, state = np.nonzero(spoken > 0.01)
        rows.append(first + frame)
        columns.append(chain[chain != PAUSE][state])
        shares.append(spoken[frame, state])
        unclaimed[first : first + len(spoken)] -= spoken.sum(1)
    values = np.concatenate([*shares, np.maximum(unclaimed, 0)]).astype(np.float32)
    places = np.concatenate([*rows, np.arange(len(kinds))]), np.concatenate([*columns, units.states + kinds])
    occupancy = csr_array((values, places), shape=(len(kinds), states))
    backoff = np.append(units.backoff, np.arange(units.states, states))
    if units.visemes:
        general = eye_array(states, dtype=np.float32, format="csr")[backoff]
        passed = occupancy @ general
        occupancy += BACKOFF_SHARE * (passed + BACKOFF_SHARE * (passed @ general - passed) - occupancy)
    return Alignment(units.chains, background, occupancy, backoff, units.visemes)
