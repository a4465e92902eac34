"""What one correction costs against training afresh, and whether an updated model is as accurate."""

import shutil
import time
from collections.abc import Callable, Iterable
from itertools import product
from pathlib import Path

from bench import SITTINGS, Bench, heading, pooled, row, tried
from costs import cost

from lipwire import load_model, read_video
from lipwire_host.project.examples import delete_example
from lipwire_host.project.folder import Project
from lipwire_host.project.report import train_project
from lipwire_host.recordings.find import Recording, find_recordings
from lipwire_host.recordings.labels import Label, write_labels
from lipwire_host.training.cache import Cache
from lipwire_host.training.recipe import Recipe
from lipwire_host.training.train import train
from lipwire_host.trials import Tally

MARGIN_SECONDS = 0.35  # of rest, on each side of a word in a file of its own
SLIP_SECONDS = 0.3
SEEDS = range(3)
WORDS_PROJECT = "words"


def write_take(folder: Path, name: str, video: Path, labels: Iterable[Label]) -> None:
    folder.mkdir(exist_ok=True)
    shutil.copyfile(video, folder / f"{name}.mp4")
    (folder / f"{name}.txt").write_text(write_labels(list(labels)), "utf-8")


def _add_words(project: Project, take: Recording, labels: Iterable[Label]) -> None:
    frames = list(read_video(take.video))
    for label in labels:
        near = [f for f in frames if label.start - MARGIN_SECONDS <= f.seconds <= label.end + MARGIN_SECONDS]
        project.add_example(near, label)


def _corrections(bench: Bench, project: Project) -> dict[str, Callable[[Recording], object]]:
    """Each is made to the very first recording."""
    spare = bench.names("test-a")[0]

    def edit(change: Callable[[Label], list[Label]]) -> Callable[[Recording], object]:
        return lambda first: first.video.with_suffix(".txt").write_text(
            write_labels([*change(first.labels[0]), *first.labels[1:]]), "utf-8"
        )

    def remove(first: Recording) -> None:
        delete_example(project, project.examples.name_of(first))

    def add(first: Recording) -> None:
        _add_words(project, spare, [label for label in spare.labels if label.text == first.labels[0].text])

    return {
        "a label renamed": edit(lambda label: [label._replace(text=spare.labels[5].text)]),
        "a label moved": edit(
            lambda label: [label._replace(start=label.start - SLIP_SECONDS, end=label.end - SLIP_SECONDS)]
        ),
        "a label deleted": edit(lambda label: []),
        "a clip added": add,
        "a clip removed": remove,
        "a clip recorded again": lambda first: (remove(first), add(first)),
    }


def costs(bench: Bench) -> float:
    """Returns the CPU seconds of training afresh on the five takes."""
    takes, words = (Project.open(bench.scratch / name) for name in ("takes", WORDS_PROJECT))
    for take in bench.names("enrol-a"):
        write_take(takes.examples.folder, take.video.stem, take.video, take.labels)
        _add_words(words, take, take.labels)
    model = bench.scratch / "retrained.lipwire"

    def by_command(project: Project) -> float:
        return cost("lipwire", "train", project.examples.folder, "-o", model).seconds

    def in_studio(project: Project) -> float:
        before = time.process_time()
        train_project(project)
        shutil.copyfile(project.model_path, model)
        return time.process_time() - before

    afresh = cost("lipwire", "train", takes.examples.folder, "-o", model, "--no-cache").seconds
    by_command(takes)  # leaves the memo
    cells: dict[str, list[str]] = {}
    columns = (
        (takes, by_command, afresh, slice(4)),
        (
            words,
            by_command,
            cost("lipwire", "train", words.examples.folder, "-o", model, "--no-cache")[0],
            None,
        ),
        (words, in_studio, in_studio(words), None),
    )
    for number, (project, training, whole, chosen) in enumerate(columns):
        folder = project.examples.folder
        kept = shutil.copytree(folder, bench.scratch / f"kept{number}")
        for name, correct in list(_corrections(bench, project).items())[chosen or slice(None)]:
            if project is words and name == "a label deleted":
                continue
            correct(project.examples.recordings()[0])
            seconds = training(project)
            assert (updated := load_model(model).manifest.training) and updated.updated_labels == 1
            cells.setdefault(name, [""] * len(columns))[number] = f"{seconds / whole:.2f}"
            shutil.rmtree(folder)
            shutil.rmtree(project.trash.folder, ignore_errors=True)
            shutil.copytree(kept, folder)
    heading("retraining against afresh", "`train`, five takes", "`train`, a file a word", "the studio")
    row("afresh", *(f"{column[2]:.1f} s" for column in columns))
    for name, ratios in cells.items():
        row(name, *ratios)
    return afresh


def run_accuracy(bench: Bench) -> None:
    """A tenth of the labels are wrong at first, the most that an update takes, and are then put right."""
    tallies: dict[str, list[Tally]] = {"with the wrong labels": [], "updated": [], "afresh": []}
    for sitting, seed in product(SITTINGS, SEEDS):
        *takes, held_out = bench.names(f"enrol-{sitting}")
        others = [
            take for other in SITTINGS if other != sitting for take in bench.names(f"enrol-{other}")[:2]
        ]
        folder, cache = bench.scratch / f"spoilt-{sitting}", Cache(bench.scratch / "updates")
        for number, take in enumerate(takes):
            labels, place = list(take.labels), 5 * number
            labels[place] = labels[place]._replace(text=labels[place + 2].text)
            slipped = labels[place + 1]
            labels[place + 1] = slipped._replace(start=slipped.end, end=slipped.end + SLIP_SECONDS)
            write_take(folder, take.video.stem, take.video, labels)
        recipe, spoilt = Recipe(seed=seed), find_recordings([folder])
        models = [train(spoilt, recipe, cache), train(takes, recipe, cache), train(takes, recipe)]
        assert (updated := models[1].model.manifest.training) and updated.updated_labels == 2 * len(takes)
        for found, trained in zip(tallies.values(), models, strict=True):
            found.append(tried(trained.model, [held_out, *others]))
    heading("four takes, tried on other enrolment takes", "words", "right", "wrong", "best guess right")
    for name, found in tallies.items():
        counts = pooled(found)
        row(name, len(counts.known), counts.right, counts.wrong, counts.nearest_right)
