"""The wall time of training on one and two cores, and of one correction."""

import os
import shutil
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from bench import BASELINE, Bench, heading, row
from costs import REPEATS, cost

from lipwire import read_video
from lipwire_host.project.examples import delete_example
from lipwire_host.project.folder import Project
from lipwire_host.recordings.find import Recording
from lipwire_host.recordings.labels import Label, write_labels
from lipwire_host.training.cache import Cache, file_fingerprint
from lipwire_host.training.recipe import Recipe
from lipwire_host.training.train import train, train_provisional

MARGIN_SECONDS = 0.35  # of rest, on each side of a word in a file of its own
SLIP_SECONDS = 0.3
MODEL = "timed.lipwire"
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
        "a clip added": add,
        "a clip removed": remove,
        "a clip recorded again": lambda first: (remove(first), add(first)),
    }


def _wall_seconds(work: Callable[[], object]) -> float:
    before = time.perf_counter()
    work()
    return time.perf_counter() - before


def costs(bench: Bench) -> float:
    """Returns the CPU seconds of training afresh on the five takes."""
    words = Project.open(bench.scratch / WORDS_PROJECT)
    for take in bench.names("enrol-a"):
        _add_words(words, take, take.labels)
    examples, recipe, cache = words.examples, Recipe(), Cache(bench.scratch / "features")
    previous = train(examples.recordings(), recipe, cache).model
    afresh = _wall_seconds(lambda: train(examples.recordings(), recipe))
    heading(f"wall time, as a share of training afresh ({afresh:.1f} s)", "provisional model", "saved model")
    kept = shutil.copytree(examples.folder, bench.scratch / "kept")
    for name, correct in _corrections(bench, words).items():
        correct(examples.recordings()[0])
        quick = _wall_seconds(lambda: train_provisional(examples.recordings(), recipe, cache, previous))
        full = _wall_seconds(lambda: train(examples.recordings(), recipe, cache))
        row(name, f"{quick / afresh:.2f}", f"{full / afresh:.2f}")
        words.trash.erase(words.trash.recordings())
        shutil.rmtree(examples.folder)
        shutil.copytree(kept, examples.folder)
    return cost(*_train_command(bench, "lipwire")).seconds


def run_cores(bench: Bench) -> None:
    """Needs Linux and two idle cores."""
    cores = [str(core) for core in sorted(os.sched_getaffinity(0))[:2]]
    runs = {"one core": (cores[0], "lipwire"), "two cores": (",".join(cores), "lipwire")}
    if BASELINE:
        runs = {"the baseline, two cores": (",".join(cores), BASELINE)} | runs
    heading("`train --no-cache`, 20 commands, five takes", "wall time", "ratio", "the model's SHA-256")
    first = None
    for name, (allowed, program) in runs.items():
        run = partial(cost, "taskset", "-c", allowed, *_train_command(bench, program))
        seconds = min(_wall_seconds(run) for _ in range(REPEATS))
        first = first or seconds
        row(name, f"{seconds:.1f} s", f"{seconds / first:.2f}", file_fingerprint(bench.scratch / MODEL)[:8])


def run_grid(bench: Bench) -> None:
    """Needs two idle cores."""
    grid, first = bench.corpora / "grid-s1", None
    arguments = [grid / "train", "--grammar", grid / "grid.jsgf", "-o", bench.scratch / MODEL, "--no-cache"]
    heading("`train --no-cache`, GRID's 700 sentences", "wall time", "ratio", "peak memory")
    for name, program in (("the baseline", BASELINE), ("this code", "lipwire")):
        if program:
            cost(*_train_command(bench, program))  # compiles kernels
            before = time.perf_counter()
            megabytes = cost(program, "train", *arguments).megabytes
            seconds = time.perf_counter() - before
            first = first or seconds
            row(name, f"{seconds:.0f} s", f"{seconds / first:.2f}", f"{megabytes:.0f} MB")


def _train_command(bench: Bench, program: str) -> list[object]:
    return [program, "train", bench.corpora / "names" / "enrol-a", "-o", bench.scratch / MODEL, "--no-cache"]
