"""Each file in a training folder is used as its owner meant, or named with the reason why not."""

import os

import pytest

from lipwire.errors import RecordingError, SettingError
from lipwire_host.recordings.find import find_recordings
from lipwire_host.recordings.leftovers import Remarks

ROWS = "1.0\t1.5\tgo\n"
CUE = "1\n00:00:01,000 --> 00:00:01,500\nGo.\n"


def found_in(folder, files):
    """Each recording's names, and what was remarked."""
    for name, text in (files if isinstance(files, dict) else dict.fromkeys(files, "")).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    recordings = find_recordings(folder, remarks := Remarks())
    return [label.text for one in recordings for label in one.labels], "\n".join(remarks.lines())


@pytest.mark.parametrize(
    "litter",
    [
        *("Max/@eaDir/22.mp4/preview.mp4", "Max/.@__thumb/1.mp4", "#recycle/Max/1.mp4", "@Recycle/old/1.mp4"),
        *("$RECYCLE.BIN/S-1-5/$R1.mp4", "lost+found/1.mp4", "Adobe Premiere Pro Video Previews/a.PRV/1.mov"),
        *("previews/22.mp4/small.mp4", "Max/@unheard-of/1.mp4", "Max - Copy/1.mp4", "Max (1)/1.mp4"),
        *("New folder/1.mp4", "Max/2.h264", "Max/1.mjpeg", "Max/3.mp4.part", "Max/.4.mp4.icloud"),
        *("Max/1.jpg", "Max/1.csv", "Max/notes.txt", "Adam/1.gif"),
    ],
)
def test_litter_is_named_and_becomes_no_command(tmp_path, litter):
    names, remarks = found_in(tmp_path, ["Max/1.mp4", litter])
    assert names == ["Max"]
    assert str(tmp_path / litter).startswith(remarks.partition(": ")[0] or "nothing")


def test_a_shells_star_gives_the_same_as_the_folder(tmp_path):
    files = {"Max/1.mp4": "", "@eaDir/x/1.mp4": "", "take.mp4": "", "take.txt": ROWS}
    assert found_in(tmp_path, files)[0] == ["go", "Max"]
    assert {*find_recordings(tmp_path.iterdir())} == {*find_recordings(tmp_path)}


@pytest.mark.parametrize(
    "files",
    [
        {"take.txt.txt": ROWS},
        {"take.mp4.txt": ROWS},
        {"take.en-GB.srt": CUE.lower()},
        {"take.csv": "start,end,label\n1,1.5,go\n"},
        {"take.lab": "go " * 100, "take.srt": CUE.lower()},
        {"take.txt": ROWS, "take.srt": "1\n00:00:01,000 --> 00:00:01,500\nISO 100\n", "take.h264": ""},
        {"take.txt": ROWS, "take.lab": "10000000 15000000 go\n"},
    ],
)
def test_a_takes_labels_are_found_and_the_rest_is_named(tmp_path, files):
    names, remarks = found_in(tmp_path, {"take.mp4": "", **files})
    assert names == ["go"]
    assert sum(name in remarks for name in files) == len(files) - 1


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"stop/1.h264": ""}, r"1\.h264 has no timestamps.*ffmpeg"),
        ({"day/take.mp4": "", "day/take.eaf": ""}, r"take\.eaf seems to hold the labels"),
        ({"day/take.mp4": "", "day/take.labels": ROWS}, r"take\.labels seems to hold the labels"),
        ({"day/take.mp4": "", "day/take.json": '[{"start": 1.0}]'}, r"take\.json seems to hold the labels"),
        ({"day/take.mp4": "", "day/Labels 1.txt": ROWS}, r"Labels 1\.txt holds labels but has no video"),
        ({"s1/take.mp4": "", "align/take.align": "25000 37500 go\n"}, "put the labels beside the video"),
        ({"a.mp4": "", "a.csv": "go,00:00:01:00,00:00:01:15"}, "is not a start, an end and a name"),
        ({"a.mp4": "", "a.csv": "start,end,label"}, "holds no labels"),
        ({"a.mp4": "", "a.txt": ROWS, "a.lab": "1 2 stop"}, "which differ"),
        ({"Max/old/2.mp4": ""}, 'the command "Max", and .*old.* another inside it'),
        ({"stray.mp4": ""}, r"stray\.mp4 would be the command"),
    ],
)
def test_a_doubtful_folder_is_refused(tmp_path, files, message):
    with pytest.raises(RecordingError, match=message):
        found_in(tmp_path, {"Max/1.mp4": "", **files})


def test_folders_of_silence_and_unknown_words_hold_decoys(tmp_path):
    clips = [f"{name}/1.mp4" for name in ("_background_noise_", "_ignore chat", "_unknown_", "pause", "sil")]
    assert found_in(tmp_path, clips)[0] == ["_ignore"] * 3 + ["pause", "_ignore"]


def test_a_folder_above_the_path_makes_no_decoys_by_a_like_name(tmp_path):
    files = ["Max/1.mp4", "_ignored/monday/1.mp4"]
    assert found_in(tmp_path / "_ignored by git/clips", files)[0] == ["Max", "_ignore"]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="Windows has no such pipes")
def test_a_pipe_is_never_opened(tmp_path):
    for name in ("pipe.mp4", "pipe.txt"):
        os.mkfifo(tmp_path / name)
    assert "skipped, as a device or a pipe" in found_in(tmp_path, ["Max/1.mp4"])[1]
    with pytest.raises(RecordingError, match="is a device or a pipe"):
        find_recordings(tmp_path / "pipe.mp4")
    with pytest.raises(SettingError, match="0 is not a file's path"):
        find_recordings(0)
