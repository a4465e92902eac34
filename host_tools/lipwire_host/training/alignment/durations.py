"""A first guess at where each word of an utterance lies, and how long each word usually lasts."""

import numpy as np

from lipwire.arrays import Doubles
from lipwire_host.training.features.corpus import Corpus, Example


def guessed_bounds(example: Example, corpus: Corpus, rate_hz: int) -> Doubles:
    """Shape (words, 2): the frames at which each starts and stops.

    Labels give some. Between those, words share the time by their spelling.
    """
    span, vocabulary = example.span, corpus.vocabulary
    letters = np.cumsum([0, *(len(vocabulary.words[word]) + 2 for word in example.words)])
    labelled = np.cumsum([0, *(len(vocabulary.numbers(part.text)) for part in span.parts[:-1])])
    frames = [
        span.guess.start,
        *(part.start * rate_hz + span.lag_frames for part in span.parts[1:]),
        span.guess.stop,
    ]
    edges = np.interp(letters, [*letters[labelled], letters[-1]], np.maximum.accumulate(frames))
    return np.column_stack([edges[:-1], edges[1:]])


def usual_seconds(corpus: Corpus, bounds: list[Doubles], rate_hz: int) -> Doubles:
    """The median for each word, or 0 for one that was not recorded."""
    lengths: list[list[float]] = [[] for _ in corpus.vocabulary.words]
    for example, own in zip(corpus.examples, bounds, strict=True):
        for word, frames in zip(example.words, own[:, 1] - own[:, 0], strict=True):
            lengths[word].append(frames)
    return np.array([np.median(frames or [0]) / rate_hz for frames in lengths])
