"""Takes of which only some words are labelled. What fires on the other words is neither right nor wrong."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from lipwire.decoding.acceptance import DEFAULT_SENSITIVITY
from lipwire_host.recordings.labels import Label
from lipwire_host.trials import Trial, by_label

# A take is partly labelled if this many sure commands lie outside its labels, and this many for each label.
FEWEST_OUTSIDE, FEWEST_OUTSIDE_PER_LABEL = 2, 0.25


def unlabelled_commands(trials: list[Trial]) -> dict[Path, int]:
    """For each partly labelled take, how many commands fired outside its labels."""
    labels, sure, fired = Counter[Path](), Counter[Path](), Counter[Path]()
    for trial in trials:
        labels[trial.video] += len(trial.labels)
        fired[trial.video] += len(by_label(trial.fired, trial.labels).get(None, []))
        # By the guesses, so that the answer is the same at every sensitivity.
        outside = by_label(trial.nearest, trial.labels).get(None, [])
        sure[trial.video] += sum(guess.confidence >= 1 - DEFAULT_SENSITIVITY for guess in outside)
    return {
        video: fired[video]
        for video, count in labels.items()
        if count and sure[video] >= max(FEWEST_OUTSIDE, FEWEST_OUTSIDE_PER_LABEL * count)
    }


def within_labels(trials: list[Trial]) -> list[Trial]:
    """The trials, without what happened outside the labels of partly labelled takes."""
    partly_labelled = unlabelled_commands(trials)
    return [without(trial, [None]) if trial.video in partly_labelled else trial for trial in trials]


def without(trial: Trial, labels: Collection[Label | None]) -> Trial:
    """The trial without these labels and the commands on them. None stands for outside all labels."""
    matched = by_label(trial.fired + trial.nearest, trial.labels)
    dropped = {command for label in labels for command in matched.get(label, [])}
    fired, nearest = ([one for one in found if one not in dropped] for found in (trial.fired, trial.nearest))
    kept = tuple(label for label in trial.labels if label not in labels)
    return replace(trial, labels=kept, fired=fired, nearest=nearest)
