"""Labels as the words of a grammar, and gathered into the sentences that a model would hear."""

import re
from collections.abc import Sequence
from dataclasses import replace

from lipwire.model import Model
from lipwire.model.grammar import Grammar
from lipwire.names import name_key
from lipwire_host.recordings.find import Recording, is_decoy
from lipwire_host.recordings.labels import Label
from lipwire_host.recordings.markers import SILENCES
from lipwire_host.training.data.spans import MAX_PHRASE_SECONDS, joined, runs_of
from lipwire_host.training.recipe import PAUSE_SECONDS, WAIT_SECONDS

PUNCTUATION = '.,;:!?"()…“”„«»¡¿。、，！？।؟،'  # noqa: RUF001
JOINERS = re.compile(f"[-_{re.escape(PUNCTUATION)}]+")


def in_words_of(grammar: Grammar | None, recordings: list[Recording]) -> list[Recording]:
    """Reads "Pump on." and "pump_on" as "pump on". Or "on." would be a decoy, and keep "on" from firing."""
    if not grammar:
        return recordings
    known = set(map(name_key, grammar.words))

    def plain(word: str) -> str:
        if name_key(word) in known:
            return word
        parts = JOINERS.sub(" ", word)
        if name_key(bare := word.strip(PUNCTUATION)) in known or not set(name_key(parts).split()) <= known:
            return bare
        return parts

    def read(label: Label) -> Label:
        words = " ".join(map(plain, label.text.split())).split()
        words = [word for word in words if name_key(word) not in SILENCES - known]
        return label._replace(text=" ".join(words)) if words and not is_decoy(label) else label

    return [replace(one, labels=tuple(map(read, one.labels))) for one in recordings]


def utterances(labels: Sequence[Label], model: Model) -> tuple[Label, ...]:
    """Under a grammar, each is the longest sentence that its pauses allow, or else one run of words."""
    if not model.grammar:
        return tuple(labels)
    runs, found, first = [joined(run) for run in runs_of(labels)], [], 0
    while first < len(runs):
        stop = first + 1
        for last in range(first, len(runs)):
            whole = model.knows(joined(runs[first : last + 1]).text)
            stop = last + 1 if whole else stop
            patience = WAIT_SECONDS if whole else PAUSE_SECONDS
            limit = min(runs[last].end + patience, runs[first].start + MAX_PHRASE_SECONDS)
            if last + 1 < len(runs) and runs[last + 1].start > limit:
                break
        found.append(joined(runs[first:stop]))
        first = stop
    return tuple(found)
