import json
import struct
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from lipwire import Recognizer, load_model
from lipwire.errors import ModelError
from lipwire.model.tables import named_tables
from lipwire_host.export import save_model, write_model


def rezipped(source, target, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as new:
        for name, content in change({name: old.read(name) for name in old.namelist()}).items():
            new.writestr(name, content)
    return target


def with_field(members, **fields):
    return members | {"manifest.json": json.dumps(json.loads(members["manifest.json"]) | fields)}


def test_a_model_survives_loading_and_saving(model, demo_model, tmp_path):
    save_model(model, tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == demo_model.read_bytes()
    assert all(table.dtype.kind == "i" for table in named_tables(model.tables).values())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda members: with_field(members, format=3, novelty=1), "format 3.*Upgrade"),
        (lambda members: with_field(members, threshold=0), "manifest fails its checksum"),
        (lambda members: members | {"mean.bin": members["mean.bin"][::-1]}, "'mean' fails its checksum"),
        (lambda members: {k: v for k, v in members.items() if k != "zernike.bin"}, "missing"),
        (lambda members: members | {"zernike.bin": bytes(65 << 20)}, "over 64 MB"),
        (lambda members: members | {"manifest.json": "[" * 100_000}, "damaged"),
    ],
)
def test_an_altered_model_is_refused(demo_model, tmp_path, change, message):
    with pytest.raises(ModelError, match=message):
        load_model(rezipped(demo_model, tmp_path / "bad", change))


def test_random_damage_is_refused_or_harmless(model, demo_model, tmp_path):
    random, whole, refused = np.random.default_rng(0), demo_model.read_bytes(), 0
    for _ in range(150):
        content = bytearray(
            whole[: random.choice([len(whole), random.integers(1, len(whole))], p=[0.8, 0.2])]
        )
        # The directory at the end of a zip is its most delicate part.
        content[-random.integers(1, min(len(content), random.choice([2000, len(whole)])) + 1)] ^= (
            1 << random.integers(8)
        )
        (tmp_path / "bad").write_bytes(content)
        try:
            assert load_model(tmp_path / "bad").manifest == model.manifest
        except ModelError as error:
            refused += 1
            assert "\n" not in str(error)
    assert refused > 75


@pytest.mark.parametrize("table", ["emission", "source", "word", "first_arc"])
def test_an_index_out_of_range_is_refused_despite_good_checksums(model, tmp_path, table):
    graph = replace(model.tables.graph, **{table: getattr(model.tables.graph, table) + 10_000})
    write_model(replace(model, tables=replace(model.tables, graph=graph)), tmp_path / "bad")
    with pytest.raises(ModelError, match=f"graph.{table}"):
        Recognizer(load_model(tmp_path / "bad"))


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits on a process")
def test_hostile_models_are_refused_or_harmless_under_a_cap_on_memory_and_time(model, demo_model, tmp_path):
    with (tmp_path / "huge.lipwire").open("wb") as file:
        file.truncate(1 << 32)
    entries = (b"PK\1\2" + bytes(42)) * 1_200_000
    end = struct.pack("<4s4H2IH", b"PK\5\6", 0, 0, 0xFFFF, 0xFFFF, len(entries), 0, 0)
    (tmp_path / "many.lipwire").write_bytes(entries + end)
    # Its directory says that a table of 500 MB has 100 bytes.
    with zipfile.ZipFile(tmp_path / "bomb.lipwire", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new:
        with new.open("mean.bin", "w") as member:
            member.writelines([bytes(1 << 20)] * 500)
        new.getinfo("mean.bin").file_size = 100
        with zipfile.ZipFile(demo_model) as old:
            for name in set(old.namelist()) - {"mean.bin"}:
                new.writestr(name, old.read(name))
    rezipped(demo_model, tmp_path / "deep.lipwire", lambda all_: all_ | {"manifest.json": '{"a":' * 200_000})
    for name, fields in {
        "wide": {"camera": model.camera.model_copy(update={"width": 1 << 30})},
        "escape": {"commands": ("\x1b[2J", *model.commands[1:])},
        "twins": {"commands": (model.commands[1].upper(), *model.commands[1:])},
    }.items():
        manifest = model.manifest.model_copy(update=fields | {"look_alikes": ()})
        write_model(replace(model, manifest=manifest), tmp_path / f"{name}.lipwire")

    script = Path(__file__).with_name("hostile_models.py")
    done = subprocess.run(
        [sys.executable, script, demo_model, tmp_path, "0", "120"], capture_output=True, text=True
    )
    assert done.returncode == 0, (done.stdout[-300:], done.stderr)
    outcomes = [line.split(" -> ") for line in done.stdout.splitlines()]
    causes = {"bomb": "CRC", "deep": "recursion", "escape": "a name", "huge": "over 64 MB"}
    causes |= {"many": "1000 parts", "twins": "commands", "wide": "camera"}
    for (name, outcome), (expected, cause) in zip(outcomes, causes.items(), strict=False):
        assert name.startswith(expected)
        assert cause in outcome.partition("(")[2]
    assert len(outcomes) == len(causes) + 120
    assert 20 < sum("is damaged" in outcome for _, outcome in outcomes) < 110  # the rest reach the kernels
