"""What earlier releases stored still opens, and still means the same."""

import json
import shutil
import tomllib
import zipfile
from pathlib import Path

import pytest

from lipwire import load_model
from lipwire.model.migration import from_format_1
from lipwire.model.tables import named_tables
from lipwire.self_test import check_self_test
from lipwire.service import cli, plan
from lipwire_host.cli import main
from lipwire_host.project.folder import Project
from lipwire_host.project.freshness import is_stale

STORED = Path(__file__).parent / "fixtures" / "format-1"
EXAMPLES = {"commands": ["_ignore", "stop"], "sentences": ["move up"]}


@pytest.fixture(params=EXAMPLES)
def folder(request, tmp_path):
    return shutil.copytree(STORED / request.param, tmp_path / request.param)


def assert_kept(stored, opened):
    """A later release may add keys, and takes one item for a list of it."""
    if isinstance(stored, dict) and isinstance(opened, dict):
        for key, value in stored.items():
            assert_kept(value, opened[key])
    elif isinstance(opened, list):
        for pair in zip(stored if isinstance(stored, list) else [stored], opened, strict=True):
            assert_kept(*pair)
    else:
        assert opened == stored


def test_a_model_opens_whole_and_passes_its_self_test(folder):
    model = load_model(folder / "commands.lipwire")
    tables = named_tables(model.tables) | named_tables(model.self_test, "self_test.")
    with zipfile.ZipFile(folder / "commands.lipwire") as archive:
        manifest = json.loads(archive.read("manifest.json"))
        for name in manifest["tables"]:
            assert tables[name].tobytes() == archive.read(f"{name}.bin")
    assert_kept(manifest, model.manifest.model_dump(mode="json"))
    check_self_test(model)


def test_format_1_keeps_every_constant_that_it_was_released_with():
    """Golden vectors miss those that a clean take never reaches, such as the limits of the tracker."""
    for method, released in json.loads((STORED / "settings.json").read_text("utf-8")).items():
        migrated = from_format_1({"method": method, "hearing": {}})
        assert_kept(released, json.loads(json.dumps(migrated)))


def test_a_take_fires_the_same_commands(folder, capsys):
    assert main(["replay", str(folder / "commands.lipwire"), str(folder / "take.mp4"), "--json"]) == 0
    fired = map(json.loads, capsys.readouterr().out.splitlines())
    stored = [json.loads(line) for line in (folder / "take.jsonl").read_text("utf-8").splitlines()]
    assert stored
    for now, then in zip(fired, stored, strict=True):
        assert (now["command"], now.get("slots")) == (then["command"], then.get("slots"))
        assert (now["start"], now["end"]) == pytest.approx((then["start"], then["end"]), abs=0.15)


def test_a_project_opens_whole(folder):
    project = Project.open(folder)
    stored = tomllib.loads((folder / "project.toml").read_text("utf-8"))
    assert_kept(stored, project.settings().model_dump(mode="json"))
    assert sorted(one.labels[0].text for one in project.examples.recordings()) == EXAMPLES[folder.name]
    assert set(project.commands()) == set(load_model(project.model_path).commands)
    assert not is_stale(project)


@pytest.mark.parametrize(
    ("name", "read", "refusal"),
    [
        ("commands/device.toml", plan.check_headset, ""),
        ("commands/receiver.toml", plan.check_receiver, ""),
        ("sentences/device.toml", plan.check_headset, "urgent bypasses the button"),
    ],
)
def test_a_configuration_opens_whole_and_passes_check_or_says_what_to_add(name, read, refusal, capsys):
    path = STORED / name
    stored = tomllib.loads(path.read_text("utf-8"))
    opened = read(stored, path.parent).model_dump(mode="json")
    if "model" in stored:
        stored["model"] = str(path.parent / stored["model"])
    assert_kept(stored, opened)
    assert cli.main(["check", "--config", str(path)]) == (2 if refusal else 0)
    assert refusal in capsys.readouterr().err
