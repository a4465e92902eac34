"""What the benchmarks share: where the recordings are, models trained once, and table rows."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from lipwire.model import Model
from lipwire_host.evaluation.trials import held_out_trials
from lipwire_host.progress import quietly
from lipwire_host.recordings.find import Recording, find_recordings
from lipwire_host.training.train import Trained, train
from lipwire_host.trials import Tally, tally

SITTINGS = "abc"
BASELINE = os.environ.get("LIPWIRE_BASELINE")  # the `lipwire` program of another release, to compare with


class Bench:
    def __init__(self, shared: Path, scratch: Path) -> None:
        self.corpora, self.tools, self.scratch = shared / "corpora", shared / "tools", scratch
        self._trained: dict[str, Trained] = {}

    def names(self, *folders: str) -> list[Recording]:
        return find_recordings(self.corpora / "names" / folder for folder in folders)

    def trained(self, folder: str) -> Trained:
        if folder not in self._trained:
            self._trained[folder] = train(self.names(folder))
        return self._trained[folder]

    def score(self, *arguments: str) -> dict[str, Any]:
        command = [
            sys.executable,
            self.tools / "score.py",
            "--keep-models",
            self.scratch / "models",
            *arguments,
        ]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])


def tried(model: Model, recordings: list[Recording], **settings: Any) -> Tally:
    return tally(held_out_trials(model, recordings, quietly, **settings), model.knows)


def pooled(tallies: list[Tally]) -> Tally:
    return Tally([o for one in tallies for o in one.outcomes], [s for one in tallies for s in one.strays])


def heading(*cells: str) -> None:
    row(*cells)
    row(*["---"] * len(cells))


def row(*cells: object) -> None:
    print("|", " | ".join("" if cell is None else str(cell) for cell in cells), "|", flush=True)
