"""CPU time and memory: against two peers, with large vocabularies, at rest, retraining and at scale."""

import sys
from functools import cache
from pathlib import Path

import frames
import retraining
import scaling
from bench import Bench, heading, row
from costs import cost, replay_cost

from lipwire import load_model
from lipwire_host.project.folder import Project

GRID_SENTENCES = 60


def run(bench: Bench) -> None:
    model = bench.scratch / "speed.lipwire"
    cost("lipwire", "train", bench.corpora / "names/enrol-a", "-o", model, "--no-cache")  # compiles kernels
    frames.costs(load_model(model), bench.names("enrol-a", "test-a"))
    print()
    training_seconds = retraining.costs(bench)
    print()
    against_peers(bench, model, training_seconds)
    print()
    vocabularies(bench, model)
    print()
    scaling.costs(bench, model)
    scaling.studio_pages(bench, Project(bench.scratch / retraining.WORDS_PROJECT))
    print()
    scaling.start_up(bench, model)


def _peer(bench: Bench, name: str) -> list[object]:
    return [sys.executable, bench.tools / "peers.py", name]


@cache
def _sphinx_model(bench: Bench) -> Path:
    """The peers that only read a file want one too."""
    path = bench.scratch / "sphinx.model"
    cost(*_peer(bench, "sphinx"), "train", bench.corpora / "names/enrol-a", "-o", path)
    return path


def _test_takes(bench: Bench) -> list[Path]:
    return sorted(bench.corpora.glob("names/test-*/*.mp4"))


def sphinx_cost(bench: Bench) -> float:
    """CPU seconds for each second of sound, without reading the file."""
    whole, reading = (
        replay_cost(_peer(bench, name), _sphinx_model(bench), _test_takes(bench))
        for name in ("sphinx", "read-sound")
    )
    return whole - reading


def against_peers(bench: Bench, model: Path, training_seconds: float) -> None:
    enrolment, videos = bench.corpora / "names/enrol-a", _test_takes(bench)
    sphinx, stock = _sphinx_model(bench), bench.scratch / "stock.model"
    stock_seconds = cost(*_peer(bench, "stock"), "train", enrolment, "-o", stock).seconds
    picture = replay_cost(_peer(bench, "read-picture"), sphinx, videos)
    own = replay_cost(["lipwire"], model, videos) - picture
    voice = sphinx_cost(bench)
    published = replay_cost(_peer(bench, "stock"), stock, videos[:2], repeats=1) - picture
    heading("CPU time", "lipwire", "peer", "ratio")
    row(
        "`replay`, a second of video, against pocketsphinx",
        f"{own * 1000:.1f} ms",
        f"{voice * 1000:.1f} ms",
        f"{own / voice:.2f}",
    )
    row("the same, against the stock method", "", f"{published * 1000:.0f} ms", f"1/{published / own:.0f}")
    row(
        "`train`, 20 commands x 5, against the stock method",
        f"{training_seconds:.1f} s",
        f"{stock_seconds:.1f} s",
        f"{training_seconds / stock_seconds:.2f}",
    )


def vocabularies(bench: Bench, model: Path) -> None:
    """For 200 commands, each of ten takes gets labels of its own: a hard case, with ten of each gesture."""
    grid, folder = bench.corpora / "grid-s1", bench.scratch / "two-hundred"
    for number, take in enumerate(bench.names("enrol-a", "enrol-b")):
        labels = [label._replace(text=f"{label.text}{number}") for label in take.labels]
        retraining.write_take(folder, str(number), take.video, labels)
    many, sentences = bench.scratch / "two-hundred.lipwire", bench.scratch / "grid.lipwire"
    cost("lipwire", "train", folder, "-o", many, "--no-cache")
    cost("lipwire", "train", grid / "train", "--grammar", grid / "grid.jsgf", "-o", sentences, "--no-cache")
    takes, spoken = _test_takes(bench), sorted(grid.glob("test/*.mp4"))[:GRID_SENTENCES]
    reading = [
        replay_cost(_peer(bench, "read-picture"), _sphinx_model(bench), videos) for videos in (takes, spoken)
    ]
    heading("`replay`, a second of video", "own CPU", "ratio", "model")
    own = []
    for name, path, videos, read in (
        ("20 commands", model, takes, reading[0]),
        ("200 commands", many, takes, reading[0]),
        ("the GRID grammar", sentences, spoken, reading[1]),
    ):
        own.append(replay_cost(["lipwire"], path, videos) - read)
        row(
            name,
            f"{own[-1] * 1000:.1f} ms",
            f"{own[-1] / own[0]:.2f}",
            f"{path.stat().st_size / 1000:.0f} kB",
        )
