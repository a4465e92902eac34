import json
import shutil
import subprocess
import sys

import av
import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from lipwire import Frame, read_video
from lipwire.scoring.network import NetworkRunner
from lipwire_host.cli import main
from lipwire_host.synthetic import talk, write_take, write_video

SAID = ["listen", "start", "faster", "light on", "yes", "stop"]


@pytest.fixture
def lipwire(capfd):
    def run(*arguments, status=0):
        assert main(list(map(str, arguments))) == status
        out, err = capfd.readouterr()
        if status == 2:
            assert len(err.splitlines()) == 1
            return err
        return [json.loads(line) for line in out.splitlines()] if "--json" in arguments else out

    return run


def remuxed(source, target, **options):
    with av.open(str(source)) as old, av.open(str(target), "w", options=options) as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in old.demux(video=0):
            if packet.size:
                packet.stream = stream
                new.mux(packet)
    return target.read_bytes()


def test_replay_prints_the_commands_of_a_take(lipwire, demo_model, demo_take):
    events = lipwire("replay", demo_model, demo_take, "--json")
    assert [event["command"] for event in events] == SAID
    assert list(events[0]) == ["file", "command", "start", "end", "emitted", "confidence"]
    only = lipwire(
        "replay", demo_model, demo_take, "--json", "--sensitivity", "0", "--sensitivity", "yes=0.5"
    )
    assert [event["command"] for event in only] == ["yes"]


def test_videos_replayed_together_and_apart_agree(lipwire, demo_model, demo_take, tmp_path):
    write_video(cut := tmp_path / "cut.mp4", talk(["yes", "faster"], seed=7)[0][:-40])
    apart = [event for video in (cut, demo_take) for event in lipwire("replay", demo_model, video, "--json")]
    assert lipwire("replay", demo_model, cut, demo_take, "--json") == apart


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("b-frames.avi", "-c:v libx264 -preset veryfast -bf 3"),
        ("ten-bit.mkv", "-c:v ffv1 -pix_fmt yuv420p10le"),
        ("late.mov", "-c:v copy -output_ts_offset 100"),
        ("turned.mp4", "-c:v copy -metadata:s:v rotate=180"),
    ],
)
def test_other_files_of_a_take_give_its_commands(lipwire, demo_model, demo_take, tmp_path, name, options):
    if name == "turned.mp4":
        write_video(
            upside_down := tmp_path / "raw.mp4",
            (Frame(f.luma[::-1, ::-1], f.seconds) for f in read_video(demo_take)),
        )
    source = upside_down if name == "turned.mp4" else demo_take
    subprocess.run(["ffmpeg", "-v", "error", "-i", source, *options.split(), tmp_path / name], check=True)
    expected, events = (
        lipwire("replay", demo_model, video, "--json") for video in (demo_take, tmp_path / name)
    )
    assert [event["command"] for event in events] == SAID
    assert [event["end"] for event in events] == pytest.approx([event["end"] for event in expected], abs=0.04)
    if name.endswith(".avi"):
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:30_000])
        assert "cut short" in lipwire("replay", demo_model, tmp_path / name, status=2)


def test_recognize_guesses_even_at_an_unknown_word(lipwire, demo_model, tmp_path):
    for word in ("stop", "banana"):
        write_video(tmp_path / f"{word}.mp4", talk([word], seed=7)[0])
    known, unknown = lipwire(
        "recognize", demo_model, tmp_path / "stop.mp4", tmp_path / "banana.mp4", "--json"
    )
    assert known["command"] == "stop"
    assert unknown["command"] in SAID
    assert unknown["confidence"] < 0.5 < known["confidence"]


def test_inspect_shows_commands_and_figures(lipwire, demo_model):
    text = lipwire("inspect", demo_model)
    assert "light on  (4 recorded)" in text
    assert "Cross-validated on 24 examples" in text
    assert lipwire("inspect", demo_model, "--json")[0]["commands"] == sorted(SAID)


def test_exported_tables_run_without_lipwire(lipwire, demo_model, model, tmp_path):
    lipwire("export", demo_model, "-o", tmp_path / "out")
    assert (np.load(tmp_path / "out/tables.npz")["gaussians.means"] == model.tables.gaussians.means).all()
    interpreter = Interpreter(str(tmp_path / "out/network.tflite"))
    interpreter.allocate_tensors()
    (inputs,), (outputs,) = interpreter.get_input_details(), interpreter.get_output_details()
    features = np.random.default_rng(0).integers(-40, 40, inputs["shape"], np.int8)
    interpreter.set_tensor(inputs["index"], features)
    interpreter.invoke()
    expected = NetworkRunner(model.tables.network).logits(features).astype(int)
    assert interpreter.get_tensor(outputs["index"]) == pytest.approx(expected, abs=1)


def test_evaluate_counts_and_reports_labels_as_text(lipwire, demo_model, demo_take, tmp_path):
    shutil.copy(demo_take, tmp_path)
    labels = demo_take.with_suffix(".txt").read_text().replace("yes", "stop").replace("faster", "<b>[/x]")
    (tmp_path / demo_take.with_suffix(".txt").name).write_text(labels)
    (figures,) = lipwire("evaluate", demo_model, tmp_path, "--json", "--html", tmp_path / "report.html")
    counts = [(figures[name]["count"], figures[name]["of"]) for name in ("right", "wrong", "accepted")]
    assert counts == [(4, 5), (1, 5), (1, 4)]
    assert figures["right"]["interval"] == [37.6, 96.4]
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "&lt;b&gt;" in page
    assert "<b>" not in page
    assert page.count("src=") == page.count('src="data:') >= 8
    assert "<b>[/x]" in lipwire("evaluate", demo_model, tmp_path)


def test_leave_one_out_tests_every_example(lipwire, tmp_path):
    for seed in range(3):
        write_take(tmp_path / f"{seed}.mp4", ["open", "faster"], seed)
    (figures,) = lipwire("evaluate", "--leave-one-out", tmp_path, "--json")
    assert (figures["right"]["count"], figures["right"]["of"]) == (6, 6)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("missing", "cannot be read"),
        ("empty", "is empty"),
        ("text", "not a video"),
        ("no index", "cut short"),
        ("mp4 cut", "cut short"),
        ("mkv cut", "cut short"),
    ],
)
def test_a_bad_video_is_named(lipwire, demo_model, demo_take, tmp_path, fault, message):
    contents = {
        "empty": b"",
        "text": b"hello\n" * 100,
        "no index": demo_take.read_bytes()[:50_000],
        "mp4 cut": remuxed(demo_take, tmp_path / "whole.mp4", movflags="faststart")[:-50_000],
        "mkv cut": remuxed(demo_take, tmp_path / "whole.mkv")[:-150_000],
    }
    if fault in contents:
        (tmp_path / "bad.mp4").write_bytes(contents[fault])
    error = lipwire("replay", demo_model, tmp_path / "bad.mp4", status=2)
    assert "bad.mp4" in error
    assert message in error


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("1\t2\ta\n1.5\t3\tb\n", "must not overlap"),
        ("1\t2\ta\n40\t41\tb\n", 'line 2: "b" ends at 41.0 s, but take.mp4 is'),
        ("1\t2\t_ignore\n", "no example of a command"),
        (None, "has no label file"),
    ],
)
def test_bad_recordings_leave_the_old_model_alone(lipwire, demo_take, tmp_path, labels, message):
    shutil.copy(demo_take, tmp_path / "take.mp4")
    if labels:
        (tmp_path / "take.txt").write_text(labels)
    (tmp_path / "old.lipwire").write_text("precious")
    assert message in lipwire("train", tmp_path, "-o", tmp_path / "old.lipwire", status=2)
    assert (tmp_path / "old.lipwire").read_text() == "precious"


def test_other_bad_input_is_named(lipwire, demo_take, tmp_path):
    assert "no video" in lipwire("train", tmp_path, "-o", tmp_path / "m", status=2)
    assert "no folder" in lipwire("train", demo_take, "-o", tmp_path / "nowhere/m", status=2)
    assert "named like a recording" in lipwire("train", demo_take, "-o", demo_take, status=2)
    assert "cannot be written" in lipwire("train", demo_take, "-o", tmp_path / ("m" * 300), status=2)
    assert "not a lipwire model" in lipwire("replay", demo_take, demo_take, status=2)


def test_a_simulated_permit_may_not_drive_real_outputs(lipwire, demo_model, demo_take, tmp_path, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    (tmp_path / "c.toml").write_text(
        'gate = { mode = "always", permit.pin = 25 }\n[[plugins]]\nfactory = "builtins:dict"'
    )
    arguments = "live", demo_model, "--camera", demo_take, "--config", tmp_path / "c.toml"
    assert "unguarded" in lipwire(*arguments, "--real-outputs", status=2)


def test_help_loads_no_heavy_library():
    script = "import sys, lipwire_host.cli as c\ntry: c.main(['--help'])\nfinally: print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "lipwire_host.cli.train" in modules
    assert not {"numba", "cv2"} & set(modules)
