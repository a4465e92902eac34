"""One utterance as a chain of states, and how its frames are shared among them."""

import math

import numpy as np

from lipwire.arrays import Doubles, Int64s, exact_kernel
from lipwire_host.training.alignment.gaussians import FloatGaussians
from lipwire_host.training.features.corpus import Corpus, Example
from lipwire_host.training.recipe import Recipe

FORBIDDEN = 1e4  # nats: finite, so that a word too short for its states still gets an alignment
TRAINING_SKIP_COST = 20.0
NEGLIGIBLE = 36.0  # nats: a term this much smaller does not change a sum of doubles
PAUSE = -1  # in an utterance's chain of states
PAUSE_COST = 3.0  # for each frame between two words, or a pause would take every closing of the lips


def chain_of(example: Example, word_states: list[Int64s]) -> Int64s:
    """The states of an utterance, with a pause around each word."""
    return np.array([PAUSE, *(state for word in example.words for state in (*word_states[word], PAUSE))])


def can_align(corpus: Corpus, example: Example, chain: Int64s, recipe: Recipe) -> bool:
    """Whether the corpus shows the utterance, with frames enough for its states."""
    lengths = _word_lengths(chain)
    fewest_frames = int((lengths if recipe.skip_cost is None else lengths // 2 + 1).sum())
    return len(example.span.reach) >= fewest_frames and corpus.shows(example)


def _word_lengths(chain: Int64s) -> Int64s:
    return np.diff(np.flatnonzero(chain == PAUSE)) - 1


def equal_parts(example: Example, chain: Int64s, bounds: Doubles) -> Doubles:
    """Shape (frames of the reach, chain): the share of each frame that each state covers."""
    states = _word_lengths(chain)
    cuts = [np.linspace(start, stop, count + 1) for (start, stop), count in zip(bounds, states, strict=True)]
    edges = np.concatenate([cuts[0][:1], *cuts, cuts[-1][-1:]])
    frames = np.array(example.span.reach, float)[:, None]
    return np.asarray(
        np.clip(np.minimum(frames + 1, edges[1:]) - np.maximum(frames, edges[:-1]), 0, 1), np.float64
    )


def word_bounds(example: Example, chain: Int64s, posterior: Doubles) -> Doubles:
    """Shape (words, 2): the frames at which each is expected to start and to stop."""
    lengths, pauses = posterior.sum(0), np.flatnonzero(chain == PAUSE)
    ends = example.span.reach.start + np.cumsum(lengths)
    return np.column_stack([ends[pauses[:-1]], ends[pauses[1:] - 1]])


def posteriors_of(
    corpus: Corpus,
    example: Example,
    chain: Int64s,
    resting: Int64s,
    gaussians: FloatGaussians,
    recipe: Recipe,
) -> Doubles:
    """The E step, shaped like `equal_parts`. A pause pays for the cheapest of the `resting` states."""
    span, pauses = example.span, chain == PAUSE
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
