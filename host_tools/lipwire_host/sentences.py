"""Labels of single words, gathered into the sentences that a model would hear."""

from collections.abc import Sequence

from lipwire.model import Model
from lipwire_host.recordings.labels import Label
from lipwire_host.training.recipe import Recipe
from lipwire_host.training.spans import MAX_PHRASE_SECONDS, joined, runs_of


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
            patience = Recipe.wait_seconds if whole else Recipe.pause_seconds
            limit = min(runs[last].end + patience, runs[first].start + MAX_PHRASE_SECONDS)
            if last + 1 < len(runs) and runs[last + 1].start > limit:
                break
        found.append(joined(runs[first:stop]))
        first = stop
    return tuple(found)
