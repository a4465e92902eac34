"""The journal, the recorder and the releases' details, over SSH."""

import json
from datetime import datetime

from stand_in import stand_in, until

from lipwire_host.export import write_model
from lipwire_host.remote import records
from lipwire_host.remote.health import status
from lipwire_host.synthetic import write_take

CONFIG = 'gate.mode = "always"\ncamera.max_delay_seconds = 5\n'


def test_a_flashed_headset_keeps_records_and_its_better_model(tmp_path, lipwire, demo_model, model):
    write_take(tmp_path / "scene.mp4", ["start"], seed=7)
    (config := tmp_path / "device.toml").write_text(CONFIG)
    with stand_in(tmp_path, tmp_path / "scene.mp4") as device:
        flash = ("flash", device.target, "--config", config, "--model")
        assert lipwire(*flash, demo_model, "--note", "after the dentist")[0] == 0
        shown = lipwire("status", device.target)[1]
        assert f"flashed {datetime.now():%Y-%m}" in shown and '"after the dentist"' in shown
        assert "6 commands from 24 examples" in shown and "recorder  off" in shown
        assert not device.status()["recording"]

        assert "The recorder is ON" in lipwire("recorder", device.target, "on")[1]
        until(lambda: device.status()["recording"], 60)
        until(lambda: list(device.root.rglob("*.clip")), 60)
        clip = next(records.clips(device.target, []))
        assert clip.content and clip.entries[0]["clip"] == clip.id

        entries = list(
            map(json.loads, lipwire("logs", device.target, "--since", "1h", "--json")[1].splitlines())
        )
        assert entries[0]["event"] == "started"
        assert {entry["release"] for entry in entries} == set(before := status(device.target)["releases"])

        record = tuple(one.model_copy(update={"fired": ()}) for one in model.manifest.training.held_out)
        worse = model.amended(training=model.manifest.training.model_copy(update={"held_out": record}))
        write_model(worse, tmp_path / "worse.lipwire")
        code, said = lipwire(*flash, tmp_path / "worse.lipwire")
        assert code == 2 and "--accept-worse" in said and "light on" in said
        assert status(device.target)["releases"] == before


def test_the_recorder_leaves_a_folder_of_the_users_own_clips_alone(tmp_path, lipwire):
    (tmp_path / "clips").mkdir()
    (video := tmp_path / "clips/start.mp4").touch()
    code, said = lipwire("recorder", tmp_path, "erase")
    assert (code, "--state-dir" in said, video.exists()) == (2, True, True)
    (tmp_path / "new").mkdir()
    assert "is ON" in lipwire("recorder", tmp_path / "new", "on")[1]
    assert "is off" in lipwire("recorder", tmp_path / "new", "off")[1]
