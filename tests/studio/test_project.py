import errno
import os
import shutil

import numpy as np
import pytest

from lipwire import Frame, LipwireError, read_video
from lipwire_host.project import folder, shelf
from lipwire_host.project.examples import delete_example, relabel_word, restore_example
from lipwire_host.project.folder import Project
from lipwire_host.project.freshness import is_stale
from lipwire_host.project.phrases import add_command, remove_command
from lipwire_host.project.wiring import Role
from lipwire_host.recordings import find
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
    add_command(project, text, Role.STOP)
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
        add_command(project, text)
    assert project.commands() == {}


def test_removal_can_be_undone_and_training_does_not_see_the_trash(project):
    add_command(project, "go", Role.WAKE)
    content = add(project, "go").video.read_bytes()
    add(project, "halt")
    remove_command(project, "GO")
    assert [one.labels[0].text for one in find_recordings([project.folder])] == ["halt"]
    assert project.wiring.config().gate.wake is None
    restore_example(project, project.trash.name_of(project.trash.recordings()[0]))
    assert project.wiring.config().gate.wake == "go"
    assert project.examples.recordings()[0].video.read_bytes() == content
    assert list(project.trash.folder.iterdir()) == []


@pytest.mark.parametrize("writes_left", [0, 1])
def test_a_full_disk_spoils_nothing(project, monkeypatch, writes_left):
    add(project, "go")
    before = {path: path.read_bytes() for path in project.folder.rglob("*.*") if path.is_file()}
    room = iter(range(writes_left))

    def fsync(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)
    for change in (lambda: add(project, "go"), lambda: add_command(project, "more")):
        with pytest.raises(LipwireError, match="No space"):
            change()
    assert {path: path.read_bytes() for path in project.folder.rglob("*.*") if path.is_file()} == before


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


def test_a_model_with_a_removed_command_is_out_of_date(project, demo_model, model):
    project.model_path.write_bytes(demo_model.read_bytes())
    for name in model.commands:
        add_command(project, name)
    assert not is_stale(project)
    remove_command(project, "start")
    assert is_stale(project)


@pytest.mark.parametrize("subfolder", ["", "monday"])
def test_labels_edited_elsewhere_are_seen_although_old_files_are_read_once(project, monkeypatch, subfolder):
    project.examples.folder.mkdir()
    example = shelf.Shelf(project.examples.folder / subfolder).add(b"video", [Label(0, 1, "left")])
    for path in project.examples.folder.rglob("*"):
        os.utime(path, (0, 0))
    assert list(project.commands()) == ["left"]
    with monkeypatch.context() as patch:
        patch.delattr("lipwire_host.project.shelf.find_recordings")
        assert list(project.commands()) == ["left"]
    example.label_file.write_text(example.label_file.read_text().replace("left", "lift"))
    os.utime(example.label_file, (1, 1))
    assert list(project.commands()) == ["lift"]


def test_an_example_that_is_deleted_while_the_folder_is_read_is_no_error(project, monkeypatch):
    first, second = add(project, "go"), add(project, "halt")
    list_files = find.list_files

    def list_and_delete(*arguments):
        listing = list_files(*arguments)
        for path in (first.video, first.label_file):
            path.unlink(missing_ok=True)
        return listing

    monkeypatch.setattr(find, "list_files", list_and_delete)
    assert [one.video for one in project.examples.recordings()] == [second.video]


@pytest.mark.parametrize("twin", [".avi", ".lab"])
def test_a_change_that_would_leave_the_examples_unreadable_is_refused(project, twin):
    """Two videos have one label file, or one video has two."""
    take, _ = add(project, "go"), add(project, "halt")
    shutil.copy(take.video if twin == ".avi" else take.label_file, take.video.with_suffix(twin))
    before, name = project.examples.recordings(), take.video.name
    with pytest.raises(LipwireError, match="unreadable"):
        delete_example(project, name) if twin == ".avi" else relabel_word(
            project, name, take.labels[0], "halt"
        )
    assert project.examples.recordings() == before


def test_erasing_one_of_two_videos_with_one_label_file_keeps_the_labels(project):
    take = add(project, "go")
    shutil.copy(take.video, take.video.with_suffix(".avi"))
    project.examples.erase([take])
    assert list(project.commands()) == ["go"]


def test_faces_are_looked_for_again_only_when_the_examples_change(project, monkeypatch):
    searches = []
    monkeypatch.setattr(folder, "first_without_face", lambda found: searches.append(found) or found[0])
    for text in ("go", "halt"):
        add(project, text)
        assert project.headset_camera().width == project.headset_camera().width == 64
    assert list(map(len, searches)) == [1, 2]
