"""The examples of docs/python.md, and what the Python API says to bad arguments."""

import re
from pathlib import Path

import numpy as np
import pytest

import lipwire
from lipwire import ClipRecognizer, Frame, GatedRecognizer, LipwireError, Recognizer
from lipwire_host import api
from lipwire_host.synthetic import HEIGHT, WIDTH, talk, write_take
from lipwire_host.training.recipe import recipe_for

PAGE = (Path(__file__).parents[2] / "docs/python.md").read_text("utf-8")
RECOGNIZING, GATE, TRAINING, LOCATING = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
GREY = np.full((HEIGHT, WIDTH), 128, np.uint8)


def printed_by(example, folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    exec(example, {})
    return capsys.readouterr().out.splitlines()


def test_the_recognizers_example(demo_folder, monkeypatch, capsys):
    fired = ["listen", "start", "faster", "light on", "yes", "stop"]
    assert printed_by(RECOGNIZING, demo_folder, monkeypatch, capsys) == [*fired, "switch everything off"]


def test_the_gates_example(demo_folder, monkeypatch, capsys):
    done = [f"do: {name}" for name in ("start", "faster", "stop")]
    assert printed_by(GATE, demo_folder, monkeypatch, capsys) == [*done, "switch everything off"]


def test_the_training_example(tmp_path, monkeypatch, capsys):
    quick = {"augmented_frames": 0, "folds": 2, "network_steps": 100, "hidden_units": 64}
    monkeypatch.setattr(api, "recipe_for", lambda *method, **choices: recipe_for(*method, **choices, **quick))
    (tmp_path / "enrolment").mkdir()
    for seed in range(2):
        write_take(tmp_path / f"enrolment/{seed}.mp4", ["stop", "faster"], seed)
    (tmp_path / "enrolment/notes.md").touch()
    figures, remark, *_ = printed_by(TRAINING, tmp_path, monkeypatch, capsys)
    assert "of 4 held-out" in figures and "notes.md: not used" in remark
    model = lipwire.load_model(tmp_path / "commands.lipwire")
    assert ClipRecognizer(model).recognize(talk(["faster"], seed=9)[0]).command == "faster"


def test_the_locating_example(demo_folder, monkeypatch, capsys):
    (line,) = printed_by(LOCATING, demo_folder, monkeypatch, capsys)
    assert list(map(int, re.findall(r"\d+", line))) == pytest.approx([100, 46, 112], rel=0.3)


def test_the_gate_follows_a_button_and_stops_for_a_fault(model):
    gated, (frames, _) = GatedRecognizer(model, gate={"mode": "button"}), talk(["start", "faster"], seed=9)
    passed = [command for one in frames for command in gated.push(one, button=one.seconds > 2.2)]
    assert [command.command for command in passed] == ["faster"]
    assert gated.is_open and not gated.must_stop
    gated.push(Frame(frames[-1].luma, frames[-1].seconds + 1), button=True)
    assert gated.must_stop and not gated.is_open


def test_one_stop_command_needs_no_list(model):
    recognizer, frames = Recognizer(model, stop_commands="stop"), talk(["stop"], seed=9)[0]
    assert [command.command for frame in frames for command in recognizer.push(frame)] == ["stop"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: Recognizer(model).push(GREY), r"Give a lipwire\.Frame"),
        (lambda model: Recognizer(model).push(Frame(GREY.tolist(), 0)), "uint8"),
        (lambda model: Recognizer(model).push(Frame(GREY, None)), "time in seconds"),
        (lambda model: Recognizer(model).push(Frame(GREY, 0, sound=GREY)), r"lipwire\.Sound"),
        (lambda model: Recognizer(model, sensitivity="high"), "from 0 to 1"),
        (lambda model: Recognizer(model, sensitivities=["stop"]), "Give a dict"),
        (lambda model: Recognizer(model, stop_commands=[1]), "names of commands"),
        (lambda model: Recognizer(model, stop_commands=None), "names of commands"),
        (lambda model: Recognizer("demo.lipwire"), "load_model"),
        (lambda model: ClipRecognizer("demo.lipwire"), "load_model"),
        (lambda model: ClipRecognizer(model).recognize("clip.mp4"), "read_video"),
        (lambda model: ClipRecognizer(model).recognize([GREY]), r"Give a lipwire\.Frame"),
        (lambda model: lipwire.read_video(0), "0 is not a file's path"),
        (lambda model: lipwire.read_frames(0, True), "0 is not a file's path"),
        (lambda model: lipwire.load_model(None), "None is not a file's path"),
        (lambda model: GatedRecognizer(model, gate="listen"), "Give a dict"),
        (lambda model: GatedRecognizer(model, gate={"wake": "lisen"}), "listen"),
        (
            lambda model: GatedRecognizer(model, gate={}, commands={"start": {"gpio": {}}}),
            "start.gpio cannot",
        ),
        (lambda model: api.train([0]), "0 is not a file's path"),
        (lambda model: api.train(".", method="best"), "no method 'best'"),
        (lambda model: api.save_model("a.lipwire", model), "load_model"),
        (lambda model: api.locate(GREY), "not a file's path"),
    ],
)
def test_a_bad_argument_gets_one_clear_line(model, call, message):
    with pytest.raises(LipwireError, match=message) as refusal:
        call(model)
    assert "\n" not in str(refusal.value)
