"""The HMM's states, and which frames belong to each, by Baum-Welch EM."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, eye_array

from lipwire.arrays import Doubles, Flags, Int64s, exact_kernel
from lipwire.errors import RecordingError
from lipwire.model.manifest import States, Viseme
from lipwire_host.training.augment import WHOLE
from lipwire_host.training.clusters import cluster
from lipwire_host.training.corpus import Corpus, Example
from lipwire_host.training.durations import guessed_bounds, usual_seconds
from lipwire_host.training.gaussians import FloatGaussians, discriminant_gaussians, plain_gaussians
from lipwire_host.training.recipe import Recipe
from lipwire_host.training.tying import tie_states
from lipwire_host.training.units import MOST_SCORED_STATES, Units, viseme_units, word_units

GAUSSIAN_SAMPLE = 20_000
FORBIDDEN = 1e4  # nats: finite, so that a word too short for its states still gets an alignment
TRAINING_SKIP_COST = 20.0
NEGLIGIBLE = 36.0  # nats: a term this much smaller does not change a sum of doubles
PAUSE = -1  # in an utterance's chain of states
PAUSE_COST = 3.0  # for each frame between two words, or a pause would take every closing of the lips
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

    @cached_property
    def likeliest(self) -> Int64s:
        return np.asarray(self.occupancy.argmax(axis=1), np.int64)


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
        units = _units(corpus, usual_seconds(corpus, bounds, rate_hz), recipe)
        chains = [_chain(example, units.chains) for example in examples]
        posteriors = [_equal_parts(*each) for each in zip(examples, chains, bounds, strict=True)]
        for _ in range(recipe.em_rounds):
            alignment = _alignment(corpus, units, background, kinds, posteriors)
            gaussians = fit_gaussians(corpus, alignment, np.ones(len(spoken), bool), recipe)
            posteriors = [
                _expect(corpus, example, chain, alignment, gaussians, recipe)
                if len(example.span.reach) >= _fewest_frames(chain, recipe) and corpus.shows(example)
                else posterior
                for example, chain, posterior in zip(examples, chains, posteriors, strict=True)
            ]
        if untimed:
            bounds = [_word_bounds(*each) for each in zip(examples, chains, posteriors, strict=True)]
    if not (recipe.fixed_states or recipe.grammar or recipe.lexicon):
        tied = tie_states(corpus.vocabulary.words, units.chains, gaussians.means)[: units.states]
        units, means = units.tied(tied), gaussians.means[np.unique(tied, return_index=True)[1]]
    else:
        means = gaussians.means[: units.states]
    if units.states > MOST_SCORED_STATES and not units.visemes:
        units = units.tied(cluster(means.astype(np.float32), MOST_SCORED_STATES, random)[1])
    return _alignment(corpus, units, background, kinds, posteriors)


def fit_gaussians(corpus: Corpus, alignment: Alignment, allowed: Flags, recipe: Recipe) -> FloatGaussians:
    """From the frames, original or copied, whose source is `allowed`."""
    frames = np.flatnonzero((corpus.role == WHOLE) & allowed[corpus.source])
    frames = frames[:: len(frames) // max(GAUSSIAN_SAMPLE, 40 * alignment.first_rest) + 1]
    features, occupancy = corpus.features(frames), alignment.occupancy[corpus.source[frames]]
    if recipe.published:
        return plain_gaussians(features, occupancy)
    return discriminant_gaussians(
        features, occupancy, corpus.stream_columns(), recipe.discriminant_axes, recipe.shrinkage
    )


def word_frames(
    corpus: Corpus, alignment: Alignment, gaussians: FloatGaussians, recipe: Recipe
) -> list[tuple[Int64s, slice]]:
    """The states of each word that was said, and the original frames that it is likeliest to cover."""
    found = []
    for example in corpus.examples:
        chain = _chain(example, alignment.word_states)
        if len(example.span.reach) >= _fewest_frames(chain, recipe) and corpus.shows(example):
            posterior = _expect(corpus, example, chain, alignment, gaussians, recipe)
            bounds = np.rint(_word_bounds(example, chain, posterior)).astype(int) + example.offset
            for word, (start, stop) in zip(example.words, bounds.tolist(), strict=True):
                found.append((alignment.word_states[word], slice(start, stop)))
    return found


def _units(corpus: Corpus, seconds: Doubles, recipe: Recipe) -> Units:
    if recipe.lexicon:
        return viseme_units(corpus.vocabulary.words, corpus.counts, seconds, recipe.lexicon, recipe)
    return word_units(seconds, recipe)


def _background(
    corpus: Corpus, spoken: Flags, recipe: Recipe, random: np.random.Generator
) -> tuple[States, Int64s]:
    """Kinds of rest and of decoy, by k-means, and the kind that each original frame is nearest to."""
    features = corpus.features(slice(len(spoken)))
    quiet = ~spoken & ~corpus.decoy
    if not quiet.any():
        raise RecordingError("The recordings never show the mouth at rest. Leave a pause around each word.")
    centres = cluster(features[quiet], recipe.rest_states, random)[0]
    kinds = (features @ centres.T - 0.5 * (centres**2).sum(1)).argmax(1)
    decoys = 0
    if corpus.decoy.any():
        decoy_centres, nearest = cluster(features[corpus.decoy], recipe.decoy_states, random)
        kinds[corpus.decoy], decoys = len(centres) + nearest, len(decoy_centres)
    return States(rest=len(centres), decoy=decoys), kinds


def _chain(example: Example, word_states: list[Int64s]) -> Int64s:
    """The states of an utterance, with a pause around each word."""
    return np.array([PAUSE, *(state for word in example.words for state in (*word_states[word], PAUSE))])


def _fewest_frames(chain: Int64s, recipe: Recipe) -> int:
    lengths = np.diff(np.flatnonzero(chain == PAUSE)) - 1
    return int((lengths if recipe.skip_cost is None else lengths // 2 + 1).sum())


def _equal_parts(example: Example, chain: Int64s, bounds: Doubles) -> Doubles:
    """Shape (frames of the reach, chain): the share of each frame that each state covers."""
    states = np.diff(np.flatnonzero(chain == PAUSE)) - 1
    cuts = [np.linspace(start, stop, count + 1) for (start, stop), count in zip(bounds, states, strict=True)]
    edges = np.concatenate([cuts[0][:1], *cuts, cuts[-1][-1:]])
    frames = np.array(example.span.reach, float)[:, None]
    return np.asarray(
        np.clip(np.minimum(frames + 1, edges[1:]) - np.maximum(frames, edges[:-1]), 0, 1), np.float64
    )


def _word_bounds(example: Example, chain: Int64s, posterior: Doubles) -> Doubles:
    """Shape (words, 2): the frames at which each is expected to start and to stop."""
    lengths, pauses = posterior.sum(0), np.flatnonzero(chain == PAUSE)
    ends = example.span.reach.start + np.cumsum(lengths)
    return np.column_stack([ends[pauses[:-1]], ends[pauses[1:] - 1]])


def _expect(
    corpus: Corpus,
    example: Example,
    chain: Int64s,
    alignment: Alignment,
    gaussians: FloatGaussians,
    recipe: Recipe,
) -> Doubles:
    """The E step for one utterance."""
    span, pauses = example.span, chain == PAUSE
    resting = np.arange(alignment.background.rest) + alignment.first_rest
    frames = slice(example.offset + span.reach.start, example.offset + span.reach.stop)
    scored = gaussians.costs(corpus.features(frames), np.append(chain, resting))
    costs = scored[:, : len(chain)].copy()
    costs[:, pauses] = scored[:, len(chain) :].min(1, keepdims=True)
    costs[:, np.flatnonzero(pauses)[1:-1]] += PAUSE_COST
    costs[span.core.start - span.reach.start : span.core.stop - span.reach.start, [0, -1]] += FORBIDDEN
    skip_costs = np.where(pauses, 0, np.inf if recipe.skip_cost is None else TRAINING_SKIP_COST)
    skip_costs[np.roll(pauses, 1) | np.roll(pauses, -1)] = np.inf  # a word keeps its first and last state
    return chain_posteriors(costs, skip_costs)


@exact_kernel
def chain_posteriors(costs: Doubles, skip_costs: Doubles) -> Doubles:
    """Forward-backward on a left-right chain whose first and last states may be left out.

    Staying and stepping are free; to skip state j costs `skip_costs[j]`.
    """
    frames, states = costs.shape
    forward, backward = np.full(costs.shape, -np.inf), np.full(costs.shape, -np.inf)
    for state in range(2):
        forward[0, state], backward[-1, states - 1 - state] = -costs[0, state], 0
    for t in range(1, frames):
        u = frames - 1 - t
        for j in range(states):
            for jump in range(min(3, j + 1)):
                i, toll = j - jump, skip_costs[j - 1] if jump == 2 else 0.0
                forward[t, j] = _log_sum(forward[t, j], forward[t - 1, i] - toll - costs[t, j])
                backward[u, i] = _log_sum(backward[u, i], backward[u + 1, j] - toll - costs[u + 1, j])
    return np.exp(forward + backward - _log_sum(forward[-1, -1], forward[-1, -2]))  # type: ignore[no-any-return]


@exact_kernel
def _log_sum(first: float, second: float) -> float:
    high, low = max(first, second), min(first, second)
    return high + math.log1p(math.exp(low - high)) if low > high - NEGLIGIBLE else high


def _alignment(
    corpus: Corpus, units: Units, background: States, kinds: Int64s, posteriors: list[Doubles]
) -> Alignment:
    """Whatever share of a frame no word claims goes to its kind of rest."""
    unclaimed, states = np.ones(len(kinds)), units.states + background.rest + background.decoy
    rows, columns, shares = [], [], []
    for example, posterior in zip(corpus.examples, posteriors, strict=True):
        first, chain = example.offset + example.span.reach.start, _chain(example, units.chains)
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
