"""Compares the words of a new take with the examples that a project has, by dynamic time warping."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from lipwire.arrays import Flags
from lipwire.names import name_key
from lipwire_host.enrolment.appearance import measure_video, warping_features
from lipwire_host.enrolment.edges import Utterance, warp
from lipwire_host.progress import Progress
from lipwire_host.recordings.find import Recording
from lipwire_host.recordings.rate import RATE_HZ

EXAMPLES_COMPARED = 3  # of each word
RIVAL_MARGIN = 0.1  # of the mean cosine distance along a warp

Examples = Mapping[str, list[Utterance]]


def latest_examples(recordings: Sequence[Recording], words: Sequence[str], progress: Progress) -> Examples:
    """For each of `words` that has examples with times, the latest few."""
    spellings, found = {name_key(word): word for word in words}, defaultdict[str, list[Utterance]](list)
    mouth = None
    for done, recording in enumerate(reversed(recordings)):
        wanted = [
            (word, label)
            for label in recording.labels
            if (word := spellings.get(name_key(label.text))) and len(found[word]) < EXAMPLES_COMPARED
        ]
        if wanted and not recording.is_clip:
            progress("Comparing with your examples", done, len(recordings))
            # Recordings of one word are too many to search each for the mouth, and come from one sitting.
            measured = measure_video(recording.video, mouth if len(recording.labels) == 1 else None)
            mouth, features = measured.mouth, warping_features(measured.appearance)
            for word, label in wanted:
                found[word].append(
                    Utterance(features, round(label.start * RATE_HZ), round(label.end * RATE_HZ))
                )
    return {word: utterances[:EXAMPLES_COMPARED] for word, utterances in found.items() if utterances}


def resemble_others(utterances: Sequence[Utterance], names: Sequence[str], examples: Examples) -> Flags:
    """Which utterances are clearly nearer to the examples of another word than to those of their own."""
    flags, words = np.zeros(len(names), bool), list(examples)
    known = [place for place, name in enumerate(names) if name in examples]
    if len(words) > 1:
        costs = np.array(
            [
                [np.mean([warp(peer, utterances[at]).cost for peer in examples[word]]) for word in words]
                for at in known
            ]
        )
        costs -= costs.mean(0)  # some words' examples have a low cost against any utterance
        own = costs[range(len(known)), [words.index(names[at]) for at in known]]
        flags[known] = own > costs.min(1) + RIVAL_MARGIN
    return flags
