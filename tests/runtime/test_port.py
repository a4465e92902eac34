"""The exported files and models/format.md are enough to port the integer stages."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from lipwire.self_test import take_self_test
from lipwire_host.export import export_tables
from lipwire_host.language.jsgf import compile_text
from lipwire_host.recordings.find import find_recordings
from lipwire_host.synthetic import write_take
from lipwire_host.training.recipe import Recipe
from lipwire_host.training.train import train

HERE = Path(__file__).parent
QUICK = {"augmented_frames": 0, "folds": 2, "network_steps": 30, "sequence_steps": 0, "hidden_units": 32}


def test_a_port_passes_the_self_test_and_fails_on_a_changed_table(model, tmp_path):
    def with_self_test(other):
        return replace(other, self_test=take_self_test(other, model.self_test.frames))

    gaussians = replace(model, tables=replace(model.tables, network=None))
    write_take(tmp_path / "take.mp4", ["move up", "move far"])
    recipe = Recipe(grammar=compile_text("public <s> = move (up | far)+;").grammar, middle_units=24, **QUICK)
    sentences = train(find_recordings(tmp_path / "take.mp4"), recipe).model
    models = {
        "commands": model,
        "sentences": with_self_test(sentences),
        "gaussians": with_self_test(gaussians),
        "changed": model,
    }
    for name, one in models.items():
        export_tables(one, tmp_path / name)
    tables = dict(np.load(tmp_path / "changed/tables.npz"))
    tables["gaussians.precisions.bias"][0] += 1
    np.savez(tmp_path / "changed/tables.npz", **tables)
    ran = subprocess.run(
        [sys.executable, HERE / "port.py", *models], cwd=tmp_path, capture_output=True, text=True
    )
    assert ran.stdout.split("\n") == ["commands passes", "sentences passes", "gaussians passes", ""], (
        ran.stderr
    )
    assert "Arrays are not equal" in ran.stderr
