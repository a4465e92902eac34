"""Trains a project's model, and says in plain words how each command fared."""

import contextlib
import os
from collections import Counter
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path

from pydantic import BaseModel, ValidationError

from lipwire.errors import LipwireError, RecordingError
from lipwire.model import Model, load_model
from lipwire.model.manifest import Audio
from lipwire.names import name_key
from lipwire_host.comparison import Comparison, WorseModelError
from lipwire_host.export import save_model
from lipwire_host.files import write_atomically
from lipwire_host.language.lexicon import Lexicon
from lipwire_host.progress import Progress, quietly
from lipwire_host.project.folder import Project
from lipwire_host.project.lexicons import check_spelt
from lipwire_host.project.readiness import Readiness, Round, readiness_of, readings
from lipwire_host.project.succession import (
    CANDIDATE,
    CANDIDATE_REPORT,
    REPORT,
    adopt_candidate,
    compare_with_present,
    has_candidate,
)
from lipwire_host.recordings.copies import copy_notes
from lipwire_host.recordings.find import Recording, is_decoy
from lipwire_host.recordings.labels import Label
from lipwire_host.training.cache import file_fingerprint
from lipwire_host.training.calibration.advice import decoy_advice, mislabelling
from lipwire_host.training.recipe import Recipe
from lipwire_host.training.train import Trained, train, train_provisional
from lipwire_host.trials import Outcome, Tally, tally

FIRST_ROUND_EXAMPLES = 5
MOST_PROMPTED_EXAMPLES = 11  # two further rounds; beyond that, more examples seldom help
FEWEST_TESTED = 3
STRONG_SHARE, HOPELESS_SHARE = 0.8, 0.6
RECORD_MORE = "Record more, mouthing it the same way each time."


class Grade(StrEnum):
    STRONG = "Strong"
    WEAK = "Often missed"
    MISTAKEN = "Mistaken"
    MISLABELLED = "Mislabelled?"
    ALIKE = "Looks alike"
    HOPELESS = "Not improving"
    UNTESTED = "Too few to tell"


class CommandResult(BaseModel):
    """Of the `recorded` examples, `learnt` were usable and no copies, and `tested` were held out."""

    command: str
    grade: Grade
    recorded: int
    learnt: int
    tested: int
    right: int
    advice: str

    @property
    def needs_examples(self) -> bool:
        if self.grade is Grade.UNTESTED:
            return self.learnt < FIRST_ROUND_EXAMPLES
        return self.grade in (Grade.WEAK, Grade.MISTAKEN) and self.learnt < MOST_PROMPTED_EXAMPLES

    @property
    def needs_replacing(self) -> bool:
        return self.grade in (Grade.ALIKE, Grade.HOPELESS)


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
        results = _word_results(commands, counts.known, trained, readiness)
    else:
        readiness = None
        results = [_result(name, len(labels), counts.known, trained) for name, labels in commands.items()]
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


def _word_results(
    words: Mapping[str, list[Label]], outcomes: list[Outcome], trained: Trained, readiness: Readiness
) -> list[CommandResult]:
    """A word is right if the best guess at its sentence had it, so it is not blamed for its neighbours."""
    read, doubted, results = readings(outcomes), readings(trained.suspects), []
    for word, labels in words.items():
        key = name_key(word)
        tested, right = (read[key].total(), read[key][key]) if key in read else (0, 0)
        others = Counter({other: n for other, n in read.get(key, {}).items() if other not in (key, "")})
        alike = [other for pair in readiness.inseparable if word in pair for other in pair if other != word]
        if alike:
            grade, advice = Grade.ALIKE, f'It looks like "{alike[0]}" on the lips. Replace one of the two.'
        elif key in doubted and doubted[key][key] < doubted[key].total():
            grade, advice = Grade.MISLABELLED, "A sentence with it looks like another. Check its label."
        elif tested < FEWEST_TESTED:
            grade, advice = Grade.UNTESTED, "Too few of its examples could be tested. Record more."
        elif right >= STRONG_SHARE * tested:
            grade, advice = Grade.STRONG, ""
        elif others:
            grade, advice = Grade.MISTAKEN, f'It was read as "{others.most_common()[0][0]}". {RECORD_MORE}'
        else:
            grade, advice = Grade.WEAK, RECORD_MORE
        learnt = _learnt(trained.model, key, len(labels))
        counted = {"recorded": len(labels), "learnt": learnt, "tested": tested, "right": right}
        results.append(CommandResult(command=word, grade=grade, advice=advice, **counted))
    return results


def _learnt(model: Model, key: str, recorded: int) -> int:
    counts = model.manifest.training.examples if model.manifest.training else ()
    return dict(zip(map(name_key, model.commands), counts, strict=False)).get(key, recorded)


def _result(name: str, recorded: int, all_outcomes: list[Outcome], trained: Trained) -> CommandResult:
    key, model = name_key(name), trained.model

    def holds(text: str) -> bool:
        return key == name_key(text)

    def differs(suspect: Outcome) -> bool:
        return holds(suspect.label.text) and bool(suspect.nearest and not holds(suspect.nearest.command))

    outcomes = [outcome for outcome in all_outcomes if holds(outcome.label.text)]
    fired = [outcome.fired.command for outcome in outcomes if outcome.fired]
    right, mistaken = sum(map(holds, fired)), Counter(text for text in fired if not holds(text))
    learnt = _learnt(model, key, recorded)
    pairs = (pair for pair in model.look_alikes if key in map(name_key, pair))
    alike = [other for pair in pairs for other in pair if name_key(other) != key]
    if alike:
        grade, advice = Grade.ALIKE, f'It looks like "{alike[0]}" on the lips. Replace one of the two.'
    elif any(map(differs, trained.suspects)):
        grade, advice = Grade.MISLABELLED, "An example of it looks like another phrase. Check its label."
    elif learnt >= MOST_PROMPTED_EXAMPLES and (
        right < HOPELESS_SHARE * len(outcomes) or mistaken.total() > 1
    ):
        grade, advice = Grade.HOPELESS, f"{learnt} examples have not made it reliable. Replace it."
    elif mistaken:
        grade, advice = Grade.MISTAKEN, f'It fired "{mistaken.most_common()[0][0]}". {RECORD_MORE}'
    elif len(outcomes) < FEWEST_TESTED:
        grade, advice = Grade.UNTESTED, "Too few of its examples could be tested. Record more."
    elif right < STRONG_SHARE * len(outcomes):
        blamed = decoy_advice({name: trained.lost_to_decoys.get(name, 0)}, len(outcomes))
        grade, advice = Grade.WEAK, blamed[0] if blamed else RECORD_MORE
    else:
        grade, advice = Grade.STRONG, ""
    counted = {"recorded": recorded, "learnt": learnt, "tested": len(outcomes), "right": right}
    return CommandResult(command=name, grade=grade, advice=advice, **counted)
