"""Training and finding the mouth, for Python programs. See docs/python.md."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from lipwire.errors import SettingError
from lipwire.model import Model, check_model
from lipwire.text import as_path
from lipwire_host import export
from lipwire_host.language.jsgf import compile_file
from lipwire_host.locating import videos
from lipwire_host.locating.lips import Lips
from lipwire_host.locating.search import MouthFinder
from lipwire_host.methods.registry import METHODS
from lipwire_host.progress import Progress, quietly
from lipwire_host.recordings.find import find_recordings
from lipwire_host.recordings.leftovers import Remarks
from lipwire_host.training import train as training
from lipwire_host.training.cache import Cache, default_folder
from lipwire_host.training.findings import findings
from lipwire_host.training.recipe import recipe_for

__all__ = ["Trained", "locate", "save_model", "train"]


class Trained(NamedTuple):
    """`remarks` name the files that were not used, the look-alikes and the doubtful examples."""

    model: Model
    remarks: list[str]


def train(
    paths: Iterable[Path | str] | Path | str,
    *,
    grammar: Path | str | None = None,
    method: str = "default",
    seed: int = 0,
    cache: bool = True,
    progress: Progress = quietly,
) -> Trained:
    """As `lipwire train`, which makes the same model."""
    if not isinstance(method, str) or method not in METHODS:
        raise SettingError(f"There is no method {method!r}. Use one of: {', '.join(METHODS)}.")
    if not isinstance(seed, int) or seed < 0:
        raise SettingError(f"The seed is {seed!r}. Give a whole number from 0.")
    if not callable(progress):
        raise SettingError(f"progress is {progress!r}. Give a function of the stage, the steps done and all.")
    compiled = None if grammar is None else compile_file(as_path(grammar))
    places = (
        {word: f"{grammar}, line {line}" for word, line in compiled.word_lines.items()} if compiled else {}
    )
    recipe = recipe_for(method, seed=seed, grammar=compiled and compiled.grammar, word_places=places)
    recordings = find_recordings(paths, remarks := Remarks())
    store = Cache(default_folder() if cache else None)
    trained = training.train(recordings, recipe, store, progress, note=remarks)
    return Trained(
        trained.model, [*(compiled.notes if compiled else ()), *remarks.lines(), *findings(trained)]
    )


def save_model(model: Model, path: Path | str) -> None:
    """With its self-test. The file is replaced whole or not at all."""
    check_model(model)
    export.check_model_path(as_path(path))
    export.save_model(model, as_path(path))


def locate(video: Path | str) -> Lips | None:
    """As `lipwire locate`: the `x`, `y` and `width` of the lips in pixels, or None if no mouth is seen."""
    return videos.locate(as_path(video), MouthFinder()).lips
