"""Which stretches of the recordings each fold of cross-validation holds out. Copies stay together."""

from collections import Counter, defaultdict
from collections.abc import Container, Mapping
from typing import NamedTuple

from scipy.cluster.hierarchy import DisjointSet

from lipwire_host.recordings import copies
from lipwire_host.recordings.find import is_decoy
from lipwire_host.training.features.corpus import Corpus, Example

Copies = Mapping[copies.Example, copies.Example]  # each copy, with its original


class Fold(NamedTuple):
    """Numbers of the corpus's stretches. One that holds only copies is held out, but not `tested`.

    `decoys` are held out too, and hold no example.
    """

    held_out: list[int]
    tested: list[int]
    decoys: tuple[int, ...] = ()


def labels_of(example: Example) -> list[copies.Example]:
    return [
        copies.Example(example.take.recording, part) for part in example.span.parts or [example.span.label]
    ]


def without_copies(corpus: Corpus, copied: Copies) -> list[Example]:
    return [example for example in corpus.examples if not all(one in copied for one in labels_of(example))]


def k_folds(corpus: Corpus, copied: Copies, count: int, enough_examples: int) -> list[Fold]:
    """Each word's examples go round the folds in turn. Folds beyond `enough_examples` are dropped."""
    groups, counts, seen = _same_footage(corpus, copied), corpus.counts, Counter[int]()
    assigned: dict[int, int] = {}
    for example in without_copies(corpus, copied) if count else ():
        rarest = min(example.words, key=counts.__getitem__)
        assigned.setdefault(groups[example.stretch], seen[rarest] % count)
        seen[rarest] += 1
    held, kept = Counter(example.stretch for example in corpus.examples), list[Fold]()
    folds = _folds(corpus, copied, groups, assigned)
    for fold in folds:
        if sum(held[stretch] for earlier in kept for stretch in earlier.tested) < enough_examples:
            kept.append(fold)
    decoys = _decoy_stretches(corpus, copied, held)
    shares = (
        decoys[number :: len(folds)] if min(len(decoys), len(folds)) > 1 else []
        for number in range(len(kept))
    )
    return [
        Fold(fold.held_out + own, fold.tested, tuple(own)) for fold, own in zip(kept, shares, strict=True)
    ]


def _decoy_stretches(corpus: Corpus, copied: Copies, with_examples: Container[int]) -> list[int]:
    """Not of a recording whose decoys have a copy, which would stay in training."""
    repeated = {one.recording for pair in copied.items() for one in pair if is_decoy(one.label)}
    return [
        number
        for number, (take, _, stretch) in enumerate(corpus.stretches)
        if number not in with_examples
        and take.recording not in repeated
        and take.layout.decoy[stretch.start : stretch.stop].any()
    ]


def recording_folds(corpus: Corpus, copied: Copies) -> list[Fold]:
    """Leave one recording out, with all that share footage with it."""
    related = DisjointSet(take.recording for take in corpus.takes)
    for copy, original in copied.items():
        related.merge(copy.recording, original.recording)
    numbers: dict[object, int] = {}
    owners = [numbers.setdefault(related[take.recording], len(numbers)) for take, _, _ in corpus.stretches]
    return _folds(corpus, copied, _same_footage(corpus, copied), dict(enumerate(owners)))


def _same_footage(corpus: Corpus, copied: Copies) -> list[int]:
    """For each stretch, a number that it shares with all that repeat one of its examples."""
    groups, first = DisjointSet(range(len(corpus.stretches))), dict[copies.Example, int]()
    for example in corpus.examples:
        for label in labels_of(example):
            groups.merge(first.setdefault(copied.get(label, label), example.stretch), example.stretch)
    return [groups[stretch] for stretch in range(len(corpus.stretches))]


def _folds(corpus: Corpus, copied: Copies, groups: list[int], assigned: dict[int, int]) -> list[Fold]:
    """`assigned` gives groups their fold. A fold never holds out all the examples of a word."""
    folds_of = defaultdict[int, set[int | None]](set)
    for example in corpus.examples:
        for word in example.words:
            folds_of[word].add(assigned.get(groups[example.stretch]))
    needed = {groups[one.stretch] for one in corpus.examples if any(len(folds_of[w]) == 1 for w in one.words)}
    repeats = {one.stretch for one in corpus.examples} - {
        one.stretch for one in without_copies(corpus, copied)
    }
    held = defaultdict[int, list[int]](list)
    for stretch, group in enumerate(groups):
        if group in assigned and group not in needed:
            held[assigned[group]].append(stretch)
    return [Fold(own, [one for one in own if one not in repeats]) for _, own in sorted(held.items())]
