"""Trains a project's model, and says in plain words how each command fared."""

import contextlib
import os
from collections import Counter
from enum import StrEnum

from pydantic import BaseModel, ValidationError

from lipwire.errors import LipwireError, RecordingError
from lipwire.model import load_model
from lipwire.model.manifest import Audio
from lipwire.names import name_key
from lipwire_host.export import save_model
from lipwire_host.files import write_atomically
from lipwire_host.progress import Progress, quietly
from lipwire_host.project.folder import Project
from lipwire_host.training.cache import Cache, default_folder, file_fingerprint, fingerprint
from lipwire_host.training.calibration.advice import advice
from lipwire_host.training.data.framing import region_around
from lipwire_host.training.recipe import Recipe
from lipwire_host.training.train import Trained, train
from lipwire_host.trials import tally

REPORT = ".report.json"
ENOUGH_EXAMPLES = 5
FEWEST_TESTED = 3
STRONG_SHARE = 0.8


class Grade(StrEnum):
    STRONG = "Strong"
    WEAK = "Often missed"
    MISTAKEN = "Mistaken"
    ALIKE = "Looks alike"
    UNTESTED = "Too few to tell"


class Verdict(BaseModel):
    command: str
    grade: Grade
    right: int
    tested: int
    advice: str


class Suspect(BaseModel):
    example: str
    advice: str


class Report(BaseModel):
    """`inputs` and `model` are fingerprints. Training makes it again, so any release may drop it."""

    inputs: str
    model: str
    verdicts: list[Verdict]
    suspects: list[Suspect]
    left_out: list[str]
    updated: bool = False  # from an earlier training, rather than made afresh


def train_project(project: Project, progress: Progress = quietly) -> Report:
    commands, inputs = project.commands(), _inputs(project)
    if not commands:
        raise RecordingError("There are no commands yet. Choose some, and record examples of them.")
    for name, labels in commands.items():
        if not labels:
            raise RecordingError(f'"{name}" has no example. Record some, or remove the command.')
    mouth, camera = project.settings().placed_mouth, project.camera()
    recipe = Recipe(
        roi=region_around(mouth, camera) if mouth and camera else None,
        grammar=project.grammar(),
        audio=Audio.MULTISTREAM if project.settings().microphone else None,
    )
    trained = train(project.examples.recordings(), recipe, Cache(default_folder()), progress)
    save_model(trained.model, project.model_path)
    report = Report(
        inputs=inputs,
        model=file_fingerprint(project.model_path),
        verdicts=[verdict_on(name, trained) for name in commands],
        suspects=[
            Suspect(
                example=outcome.video.relative_to(project.examples.folder).as_posix(),
                advice=advice((), [outcome])[0].replace(outcome.where, "This example", 1),
            )
            for outcome in trained.suspects
        ],
        left_out=[line.replace(f"{project.examples.folder}{os.sep}", "") for line in trained.left_out],
        updated=bool((training := trained.model.manifest.training) and training.updated_labels),
    )
    write_atomically(project.folder / REPORT, report.model_dump_json().encode())
    return report


def last_report(project: Project) -> Report | None:
    """None if there is no model, or it was made by other means."""
    with contextlib.suppress(OSError, ValidationError, LipwireError):
        report = Report.model_validate_json((project.folder / REPORT).read_bytes())
        if report.model == file_fingerprint(project.model_path):
            return report
    return None


def is_stale(project: Project) -> bool:
    """Whether the commands, the examples or the ROI have changed since the model was trained here."""
    report = last_report(project)
    if report is not None:
        return report.inputs != _inputs(project)
    # Of a model made by other means, only its commands can be checked.
    with contextlib.suppress(LipwireError):
        model, grammar = load_model(project.model_path), project.grammar()
        return model.grammar != grammar or not (grammar or all(map(project.spelling, model.commands)))
    return False


def verdict_on(name: str, trained: Trained) -> Verdict:
    """Under a grammar, `name` is a word, which is right whenever its sentence fired with it."""
    key, model = name_key(name), trained.model

    def holds(text: str) -> bool:
        return key in name_key(text).split() if model.grammar else key == name_key(text)

    outcomes = [one for one in tally(trained.trials, trained.tried.knows).known if holds(one.label.text)]
    fired = [outcome.fired.command for outcome in outcomes if outcome.fired]
    right, mistaken = sum(map(holds, fired)), Counter(text for text in fired if not holds(text))
    if pairs := tuple(pair for pair in model.look_alikes if key in map(name_key, pair)):
        grade, what_next = Grade.ALIKE, advice(pairs, [])[0]
    elif mistaken:
        grade, what_next = Grade.MISTAKEN, f'It fired "{mistaken.most_common()[0][0]}". Record more of both.'
    elif len(outcomes) < FEWEST_TESTED:
        grade, what_next = Grade.UNTESTED, f"Record more, to have {ENOUGH_EXAMPLES} or over."
    elif right < STRONG_SHARE * len(outcomes):
        grade, what_next = Grade.WEAK, "Record more, mouthing it the same way each time."
    else:
        grade, what_next = Grade.STRONG, ""
    return Verdict(command=name, grade=grade, right=right, tested=len(outcomes), advice=what_next)


def _inputs(project: Project) -> str:
    examples = [(project.examples.name_of(one), one.labels) for one in project.examples.recordings()]
    return fingerprint(
        examples,
        sorted(project.commands()),
        project.settings().mouth,
        repr(project.grammar()),
        bool(project.settings().microphone),
    )
