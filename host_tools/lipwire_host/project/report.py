"""Trains a project's model, and stores the report on it."""

import contextlib
import os
from pathlib import Path

from pydantic import BaseModel, ValidationError

from lipwire.errors import LipwireError, RecordingError
from lipwire.model import Model, load_model
from lipwire.model.manifest import Audio
from lipwire_host.comparison import Comparison, WorseModelError
from lipwire_host.export import save_model
from lipwire_host.files import write_atomically
from lipwire_host.language.lexicon import Lexicon
from lipwire_host.progress import Progress, quietly
from lipwire_host.project.candidate import (
    CANDIDATE,
    CANDIDATE_REPORT,
    REPORT,
    adopt_candidate,
    compare_with_present,
    has_candidate,
)
from lipwire_host.project.folder import Project
from lipwire_host.project.grades import CommandResult, command_results, word_results
from lipwire_host.project.lexicons import check_spelt
from lipwire_host.project.readiness import Readiness, Round, readiness_of
from lipwire_host.recordings.copies import copy_notes
from lipwire_host.recordings.find import Recording, is_decoy
from lipwire_host.training.cache import file_fingerprint
from lipwire_host.training.calibration.advice import mislabelling
from lipwire_host.training.recipe import Recipe
from lipwire_host.training.train import Trained, train, train_provisional
from lipwire_host.trials import Tally, tally


class Suspect(BaseModel):
    """The example of `text` that starts `start` seconds into the recording named `example`."""

    example: str
    start: float
    text: str
    advice: str


class Report(BaseModel):
    """`model` is the fingerprint of its file. Training makes a report again, so any release may drop it."""

    model: str
    results: list[CommandResult]
    suspects: list[Suspect]
    left_out: list[str]
    comparison: Comparison | None = None  # with the model before it
    readiness: Readiness | None = None  # of a grammar


def recipe_for(project: Project) -> Recipe:
    """Refuses a project that cannot be trained yet."""
    commands = project.commands_to_learn()
    if not commands:
        raise RecordingError("There are no phrases yet. Choose some, and record examples of them.")
    lexicon = project.lexicon() if project.learns_visemes() else None
    if lexicon:
        check_spelt(project, lexicon)
    for name, labels in commands.items():
        if not labels and not (lexicon and project.sentences()):
            raise RecordingError(f'"{name}" has no example. Record some, or remove it.')
    return Recipe(
        mouth=project.settings().placed_mouth,
        grammar=project.grammar(),
        lexicon=lexicon,
        audio=Audio.MULTISTREAM if project.settings().microphone else None,
    )


def train_project(project: Project, progress: Progress = quietly) -> Report:
    """It raises `WorseModelError` rather than replace a better model."""
    with project.history.locked():
        recipe, commands, recordings = recipe_for(project), project.commands(), project.examples.recordings()
        lexicon = project.lexicon() if recipe.grammar else Lexicon()
    trained = train(recordings, recipe, project.cache(), progress)
    comparison = compare_with_present(project, trained.model, recordings, progress)
    save_model(trained.model, project.folder / CANDIDATE)
    counts = tally(trained.trials, trained.tried.knows)
    if recipe.grammar:
        before = last_report(project)
        readiness = readiness_of(
            trained.model, _round(trained, counts, recordings), lexicon, before.readiness if before else None
        )
        results = word_results(commands, counts.known, trained, readiness)
    else:
        readiness = None
        results = command_results(commands, counts.known, trained)
    left_out = [*trained.left_out, *copy_notes(trained.copies).values()]
    report = Report(
        model=file_fingerprint(project.folder / CANDIDATE),
        comparison=comparison,
        results=results,
        readiness=readiness,
        suspects=[
            Suspect(
                example=outcome.video.relative_to(project.examples.folder).as_posix(),
                start=outcome.label.start,
                text=outcome.label.text,
                advice=f"This example {mislabelling(outcome, trained.suspects)}",
            )
            for outcome in trained.suspects
        ],
        left_out=[line.replace(f"{project.examples.folder}{os.sep}", "") for line in left_out],
    )
    write_atomically(project.folder / CANDIDATE_REPORT, report.model_dump_json().encode())
    if comparison and comparison.is_worse:
        raise WorseModelError(
            f"The new model is worse, so the old one stays. {comparison.losses[0]} See Train."
        )
    adopt_candidate(project)
    return report


def provisional_model(project: Project, progress: Progress = quietly) -> Model:
    """Quick, since it keeps the saved model's threshold and is not cross-validated. It must not be saved."""
    with project.history.locked():
        recipe, recordings = recipe_for(project), project.examples.recordings()
    previous = load_model(project.model_path)
    return train_provisional(recordings, recipe, project.cache(), previous, progress)


def last_report(project: Project) -> Report | None:
    """None if there is no model, or it was made by other means."""
    return _stored_report(project.folder / REPORT, project.model_path)


def waiting_report(project: Project) -> Report | None:
    """On a model of the present examples that was worse than the project's, and so did not replace it."""
    report = _stored_report(project.folder / CANDIDATE_REPORT, project.folder / CANDIDATE)
    return report if report and has_candidate(project) else None


def _stored_report(path: Path, model: Path) -> Report | None:
    with contextlib.suppress(OSError, ValidationError, LipwireError):
        report = Report.model_validate_json(path.read_bytes())
        if report.model == file_fingerprint(model):
            return report
    return None


def _round(trained: Trained, counts: Tally, recordings: list[Recording]) -> Round:
    """Words that were tested one by one say nothing of sentences."""
    counts = Tally([], []) if trained.by_word else counts
    return Round(
        sentences=sum(not is_decoy(label) for one in recordings for label in one.labels),
        tested=len(counts.known),
        right=counts.right,
        wrong=counts.wrong,
        guessed=counts.nearest_right,
    )
