"""The harness that settings are chosen with. It reads the enrolment folders only."""

from bench import SITTINGS, Bench, heading, pooled, row, tried

from lipwire_host.evaluation.figures import share
from lipwire_host.training.cache import Cache, default_folder
from lipwire_host.training.recipe import Recipe
from lipwire_host.training.train import train
from lipwire_host.trials import Tally, tally

ABLATIONS = ("appearance flow moments", "appearance flow", "appearance", "flow", "moments")


def twenty_commands(bench: Bench, recipe: Recipe) -> tuple[Tally, Tally]:
    """Each take left out in turn, and the other sittings' takes."""
    same, other = [], []
    for sitting in SITTINGS:
        trained = train(bench.names(f"enrol-{sitting}"), recipe, Cache(default_folder()))
        same.append(tally(trained.trials, trained.model.knows))
        other.append(tried(trained.model, bench.names(*(f"enrol-{s}" for s in SITTINGS if s != sitting))))
    return pooled(same), pooled(other)


def one_take(bench: Bench, recipe: Recipe) -> Tally:
    tallies = []
    for sitting in SITTINGS:
        takes = bench.names(f"enrol-{sitting}")
        for take in takes[1::2]:
            tallies.append(tried(train([take], recipe).model, [other for other in takes if other != take]))
    return pooled(tallies)


def ten_commands(bench: Bench, recipe: Recipe) -> Tally:
    tallies = []
    for sitting in SITTINGS:
        halves = bench.names(f"ten-{sitting}")
        for number, whole in enumerate(bench.names(f"enrol-{sitting}")):
            tallies.append(tried(train(halves[:number] + halves[number + 1 :], recipe).model, [whole]))
    return pooled(tallies)


def run(bench: Bench, recipe: Recipe | None = None) -> None:
    recipe = recipe or Recipe()
    heading("held out", "right", "wrong", "unknown words accepted")
    names = "a take", "the other days", "all takes but one", "a take, with ten commands"
    tallies = *twenty_commands(bench, recipe), one_take(bench, recipe), ten_commands(bench, recipe)
    for name, counts in zip(names, tallies, strict=True):
        known = len(counts.known)
        row(
            name,
            share(counts.right, known),
            share(counts.wrong, known),
            share(counts.accepted, len(counts.unknown)),
        )


def run_ablation(bench: Bench) -> None:
    heading("streams", "same day: right / wrong / best guess %", "another day: right / wrong / best guess %")
    for names in ABLATIONS:
        recipe = Recipe(streams={name: Recipe().streams[name] for name in names.split()})
        cells = [
            " / ".join(
                f"{100 * count / len(one.known):.1f}" for count in (one.right, one.wrong, one.nearest_right)
            )
            for one in twenty_commands(bench, recipe)
        ]
        row(", ".join(names.split()), *cells)
