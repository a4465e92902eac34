import contextlib
import errno
import os
import tomllib
from dataclasses import replace

import numpy as np
import pytest

from lipwire import Frame, LipwireError, read_video
from lipwire.service.config.command_checks import check_commands
from lipwire_host.project.folder import Project
from lipwire_host.project.report import is_stale
from lipwire_host.project.starters import start_from, starters
from lipwire_host.project.wiring import Action, Role
from lipwire_host.recordings.find import find_recordings
from lipwire_host.recordings.labels import Label

RAMP = np.tile(np.linspace(0, 255, 63).astype(np.uint8), (33, 1))
FRAMES = [Frame(RAMP, 100 + seconds) for seconds in (0, 0.031, 0.07, 0.1, 0.19, 0.22, 0.25)]


def add(project, text):
    return project.add_example(FRAMES, Label(100.05, 100.2, text))


def test_an_example_keeps_the_cameras_grey_levels_and_timing(project):
    stored = list(read_video(add(project, "go").video))
    assert [100 + frame.seconds for frame in stored] == pytest.approx([f.seconds for f in FRAMES], abs=1e-3)
    assert max(abs(frame.luma[:33, :63].astype(int) - RAMP).max() for frame in stored) <= 2


@pytest.mark.parametrize("text", ["../x", "<b>", "停止", "CON", 'a "b", c; d', "#1", "1,5", "a\\b"])
def test_a_label_is_text_and_names_no_file(project, tmp_path, text):
    project.add_command(text, Role.STOP)
    add(project, text)
    (recording,) = find_recordings([tmp_path])
    assert recording.video.parent == project.folder / "examples"
    assert set(recording.video.stem) <= set("0123456789abcdef-")
    assert recording.labels[0][:3] == (0.05, 0.2, text)
    assert list(project.commands()) == [text]
    assert project.wiring.config().commands[text].stop


@pytest.mark.parametrize("text", ["", " ", "_IGNORE", "sil", '"go"', "a\0", "x" * 201])
def test_a_name_that_labels_cannot_hold_is_refused(project, text):
    with pytest.raises(LipwireError):
        project.add_command(text)
    assert project.commands() == {}


def test_removal_can_be_undone_and_training_does_not_see_the_trash(project):
    project.add_command("go", Role.WAKE)
    content = add(project, "go").video.read_bytes()
    add(project, "halt")
    project.remove_command("GO")
    assert [one.labels[0].text for one in find_recordings([project.folder])] == ["halt"]
    assert project.wiring.config().gate.wake is None
    project.trash.hand_over(project.trash.recordings()[0], project.examples)
    assert project.groups()["go"][0].video.read_bytes() == content
    assert list(project.trash.folder.iterdir()) == []


@pytest.mark.parametrize("writes_left", [0, 1])
def test_a_full_disk_spoils_nothing(project, monkeypatch, writes_left):
    add(project, "go")
    before = {path: path.read_bytes() for path in project.folder.rglob("*.*")}
    room = iter(range(writes_left))

    def fsync(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)
    for change in (lambda: add(project, "go"), lambda: project.add_command("more")):
        with pytest.raises(LipwireError, match="No space"):
            change()
    assert {path: path.read_bytes() for path in project.folder.rglob("*.*")} == before


def test_a_project_of_format_1_opens(tmp_path):
    (tmp_path / "project.toml").write_text(
        'format = 1\ncommands = ["go"]\ndevice = "pi@h"\ncamera = "headset"\n'
        "mouth = {x = 0.5, y = 0.4, width = 0.3}\n"
    )
    project = Project.open(tmp_path)
    assert (project.commands(), project.settings().placed_mouth) == ({"go": []}, (0.5, 0.4, 0.3))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("letter.doc", "", "new or empty folder"),
        ("project.toml", "format = 2\nnovelty = 1", "newer lipwire"),
        ("project.toml", "comands = []", 'Did you mean "commands"'),
    ],
)
def test_another_folder_is_left_alone(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(LipwireError, match=message):
        Project.open(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("name", starters())
def test_a_starter_set_has_a_wake_and_a_stop_and_passes_the_devices_checks(project, name):
    start_from(project, name)
    config, plan = project.wiring.config(), project.wiring.plan(project.commands())
    check_commands(config, list(project.commands()), [])
    assert {Role.WAKE, Role.STOP} <= {action.role for action in plan.actions.values()}
    project.wiring.save(plan)
    assert project.wiring.config() == config


BY_HAND = """\
name = "lathe"  # by the window
model = "commands.lipwire"
gate.wake = "listen"
mqtt = { url = "mqtts://broker", username = "me" }

[commands.GO]
gpio = { pin = 17, action = "on", latch = true, active_high = false }
lockout_seconds = 3

[commands.both]
gpio = [{ pin = 22, action = "pulse" }, { pin = 23, action = "pulse" }]
"""


def rewire(project, **actions):
    plan = project.wiring.plan(["listen", "go", "both", "halt"])
    changed = {name: replace(action, **actions.get(name, {})) for name, action in plan.actions.items()}
    project.wiring.save(replace(plan, actions=changed))


def test_the_form_keeps_what_was_written_by_hand(project):
    project.wiring.path.write_text(BY_HAND)
    rewire(project, go={"pin": "18"}, halt={"role": Role.STOP, "say": "Stopped", "keys": "esc ctrl+s"})
    expected = tomllib.loads(BY_HAND)
    expected["commands"]["GO"]["gpio"]["pin"] = 18
    expected["commands"]["halt"] = {"stop": True, "say": "Stopped", "keys": ["esc", "ctrl+s"]}
    expected["gate"]["mode"] = "wake"
    assert tomllib.loads(project.wiring.path.read_text()) == expected
    assert "# by the window" in project.wiring.path.read_text()


@pytest.mark.parametrize(
    ("halt", "message"),
    [
        (Action(pin="24", action="on"), "for ever"),
        (Action(pin="22"), "used twice"),
        (Action(pin="GPIO"), "no number"),
        (Action(pin="24", seconds="inf"), "finite"),
        (Action(role=Role.WAKE), "both the wake phrase"),
        (Action(role=Role.STOP, confirm="go"), "cannot apply to a stop"),
    ],
)
def test_unsafe_wiring_changes_nothing(project, halt, message):
    project.wiring.path.write_text(BY_HAND)
    with pytest.raises(LipwireError, match=message):
        rewire(project, halt=vars(halt))
    assert project.wiring.path.read_text() == BY_HAND


GUARDED = """
model = "commands.lipwire"
[gate]
wake = "listen"
[commands.stop]
stop = true
[commands.start]
gpio = { pin = 17, action = "pulse" }
[commands.faster]
only_while = 17
"""


def test_hand_written_safety_keys_survive_adding_removing_and_rewiring(project):
    project.wiring.path.write_text(GUARDED)
    for name in ("listen", "stop", "start", "faster"):
        project.add_command(name)
    for name in ("stop", "start", "faster"):
        with pytest.raises(LipwireError, match=r"device\.toml"):
            project.remove_command(name)
    plan = project.wiring.plan(project.commands())
    swapped = {**plan.actions, "start": Action(pin="22"), "faster": Action(pin="17")}
    with pytest.raises(LipwireError, match="named by an interlock or only_while"):
        project.wiring.save(replace(plan, actions=swapped))
    assert project.wiring.path.read_text() == GUARDED


def test_a_file_of_dotted_keys_is_never_spoilt(project):
    project.wiring.path.write_text('model = "m"\ngate.wake = "a"\ncommands.b.stop = true\ncamera.fps = 30\n')
    with contextlib.suppress(LipwireError):
        project.wiring.assign("c", Role.URGENT)
    assert project.wiring.config().camera.fps == 30


def test_a_model_with_a_removed_command_is_out_of_date(project, demo_model, model):
    project.model_path.write_bytes(demo_model.read_bytes())
    for name in model.commands:
        project.add_command(name)
    assert not is_stale(project)
    project.remove_command("start")
    assert is_stale(project)


def test_labels_edited_elsewhere_are_seen_although_old_files_are_read_once(project, monkeypatch):
    example = project.examples.add(b"video", [Label(0, 1, "left")])
    for path in project.examples.folder.iterdir():
        os.utime(path, (0, 0))
    assert list(project.commands()) == ["left"]
    with monkeypatch.context() as patch:
        patch.delattr("lipwire_host.project.shelf.find_recordings")
        assert list(project.commands()) == ["left"]
    example.label_file.write_text(example.label_file.read_text().replace("left", "lift"))
    os.utime(example.label_file, (1, 1))
    assert list(project.commands()) == ["lift"]
