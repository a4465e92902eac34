"""Sequence training (MMI): the network learns to tell each whole utterance from its rivals in the graph.

Frame-level training weighs all states alike, even those that do not tell two words apart.
"""

import numpy as np
from scipy.special import softmax

from lipwire.arrays import Flags
from lipwire.model.tables import JUNCTION, NAT, START, Graph
from lipwire_host.training.acoustic.network import FloatNetwork, Optimiser
from lipwire_host.training.acoustic.trellis import state_posteriors, trellis_of
from lipwire_host.training.alignment.forced import Alignment
from lipwire_host.training.features.corpus import Corpus
from lipwire_host.training.parallel import cancellable

UTTERANCES_A_STEP = 8
EVIDENCE_SCALE = 0.2  # softer than the decoder's one half, so that rivals count
FRAME_SHARE = 0.1  # of the frame-level cross-entropy, so that the outputs stay posteriors
REST_FRAMES = 15  # around each utterance, or its first and last word would learn to cover rest
LEARNING_RATE, INPUT_NOISE = 0.001, 0.5


def train_on_sequences(
    network: FloatNetwork,
    graph: Graph,
    corpus: Corpus,
    alignment: Alignment,
    allowed: Flags,
    steps: int,
    random: np.random.Generator,
) -> None:
    """Changes `network` in place."""
    rest, utterances = alignment.first_rest, _utterances(corpus, allowed)
    target = graph.target
    chances = np.exp(-2 * EVIDENCE_SCALE * graph.cost / NAT) * ((target != START) | (graph.source == START))
    ends = np.isin(graph.emission, (JUNCTION, rest)) & (np.arange(len(graph.emission)) != START)
    trellis = trellis_of(graph, chances, ends)
    optimiser = Optimiser(network, LEARNING_RATE, steps)
    noise = random.standard_normal((1024, len(network.weights[0])), np.float32) * np.float32(INPUT_NOISE)
    for drawn in cancellable(random.integers(len(utterances), size=(steps, UTTERANCES_A_STEP))):
        frames = np.concatenate([utterances[number][0] for number in drawn])
        features = corpus.features(frames)
        features += noise[random.integers(len(noise), size=len(frames))]
        layers = network.layers(features)
        evidence = layers[-1][:, :-1] - network.log_priors[:-1].astype(np.float32)
        rows, resting = np.arange(len(frames)), rest + evidence[:, rest:].argmax(1)
        evidence[:, rest] = evidence[rows, resting]
        likelihoods = softmax(EVIDENCE_SCALE * evidence[:, : rest + 1], axis=1)
        error = FRAME_SHARE * softmax(np.maximum(layers[-1], layers[-1].max(1, keepdims=True) - 30), axis=1)
        error[rows, alignment.likeliest[corpus.source[frames]]] -= FRAME_SHARE
        first = 0
        for own_frames, words in (utterances[number] for number in drawn):
            own, said = slice(first, first + len(own_frames)), np.zeros(rest + 1, np.float32)
            said[np.concatenate([[rest], *(alignment.word_states[word] for word in words)])] = 1
            if (truth := state_posteriors(likelihoods[own] * said, trellis)).any():
                excess = state_posteriors(likelihoods[own], trellis) - truth
                error[own, :rest] += excess[:, :rest]
                error[rows[own], resting[own]] += excess[:, rest]
            first = own.stop
        optimiser.step(network.backward(layers[:-1], error))


def _utterances(corpus: Corpus, allowed: Flags) -> list[tuple[range, tuple[int, ...]]]:
    """The frames and words of each example, and of each whole copy of it."""
    owners = np.full(len(allowed), -1)
    for margin in (REST_FRAMES, 0):  # the rest around an example never takes from its neighbour
        for number, example in enumerate(corpus.examples):
            reach, take = example.span.reach, owners[example.offset :][: example.take.frames]
            take[max(reach.start - margin, 0) : reach.stop + margin] = number
    owner = np.where(corpus.whole(allowed), owners[corpus.source], -1)
    starts = np.flatnonzero((np.diff(owner, prepend=-2) != 0) | (np.diff(corpus.source, prepend=0) < 0))
    return [
        (range(start, stop), corpus.examples[owner[start]].words)
        for start, stop in zip(starts, [*starts[1:], len(owner)], strict=True)
        if owner[start] >= 0
    ]
