"""The two ways to measure: a finished model on other recordings, or recordings against each other."""

from collections.abc import Container, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from lipwire.errors import RecordingError
from lipwire.model import Model, load_model
from lipwire_host.evaluation.subject import Subject
from lipwire_host.evaluation.trials import held_out_trials
from lipwire_host.evaluation.unlabelled import without
from lipwire_host.progress import Progress
from lipwire_host.recordings.copies import Example, copy_notes, find_copies, sketch_of, without_copies
from lipwire_host.recordings.find import Recording, find_recordings
from lipwire_host.recordings.leftovers import Remarks
from lipwire_host.recordings.timing import on_picture_clock
from lipwire_host.training.cache import Cache, file_fingerprint
from lipwire_host.training.recipe import Recipe
from lipwire_host.trials import Trial


class Evaluation(NamedTuple):
    model: Model
    trials: list[Trial]
    subject: Subject


def held_out(model_path: Path, paths: Sequence[Path], progress: Progress, **settings: Any) -> Evaluation:
    """`settings` are the `Recognizer`'s."""
    model, remarks = load_model(model_path), Remarks()
    recordings = [on_picture_clock(one, remarks) for one in find_recordings(paths, remarks)]
    progress("Looking for copies", 0, 1)
    copies = find_copies(recordings, [sketch_of(recording.video) for recording in recordings])
    recordings, notes = without_copies(recordings, copies), [*copy_notes(copies).values()]
    notes = _training_notes(model, recordings) + remarks.lines() + notes
    tried = held_out_trials(model, recordings, progress, **settings)
    trials = [_counted_once(*pair, copies) for pair in zip(tried, recordings, strict=True)]
    subject = Subject(
        [*map(str, paths)], len(recordings), notes, str(model_path), file_fingerprint(model_path), **settings
    )
    return Evaluation(model, trials, subject)


def _training_notes(model: Model, recordings: list[Recording]) -> list[str]:
    digests = model.manifest.training.videos if model.manifest.training else ()
    learnt = [one.video for one in recordings if file_fingerprint(one.video).startswith(digests)]
    if not learnt:
        return []
    return [
        f"The model was trained on {len(learnt)} of these recordings, such as {learnt[0]}, "
        "so these figures are too good. Test it on others, or use --leave-one-out."
    ]


def _counted_once(trial: Trial, recording: Recording, copies: Container[Example]) -> Trial:
    starts = {label.start for label in recording.labels if Example(recording, label) in copies}
    return without(trial, [label for label in trial.labels if label.start in starts])


def leave_one_out(paths: Sequence[Path], recipe: Recipe, cache: Cache, progress: Progress) -> Evaluation:
    from lipwire_host.training.train import train  # takes long to import

    recordings = find_recordings(paths, remarks := Remarks())
    trained = train(recordings, recipe, cache, progress, leave_one_out=True, note=remarks)
    if not any(trial.labels for trial in trained.trials):
        copies = " Copies do not count." if trained.copies else ""
        raise RecordingError(f"No command in {paths[0]} is in two recordings.{copies} Add another of each.")
    notes = [f"Left out: {why}" for why in trained.left_out] + [*copy_notes(trained.copies).values()]
    notes += remarks.lines()
    return Evaluation(trained.tried, trained.trials, Subject([*map(str, paths)], len(recordings), notes))
