"""What the real recogniser leaves in the journal and in the recorder."""

import json
import os
import shutil
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from journal_rig import entries, play

from lipwire import read_video
from lipwire.errors import VideoError
from lipwire.frontend.face_view import view_of
from lipwire.journal import clip_store
from lipwire.journal.clip import header_of, unpack
from lipwire.journal.clip_store import ClipStore, Switch
from lipwire.journal.movements import MovementFinder
from lipwire.service.outputs.led import Blink
from lipwire_host.cli import main
from lipwire_host.recordings.find import find_recordings
from lipwire_host.review.takes import as_take
from lipwire_host.synthetic import write_take

STORED = Path(__file__).parents[1] / "fixtures/records-1"


def utterances(state):
    return [entry for entry in entries(state) if entry["event"] == "utterance"]


def test_an_utterance_has_its_guesses_its_evidence_and_what_was_needed(recorded, day, model):
    fired = [entry for entry in utterances(recorded) if not entry["rejected"]]
    said = [label.text for label in find_recordings([day])[0].labels if model.knows(label.text)]
    assert [entry["heard"] for entry in fired] == said
    assert len(fired) < len(utterances(recorded))
    for entry in utterances(recorded):
        assert entry["alternatives"][0] == {"command": entry["heard"], "confidence": entry["confidence"]}
        if entry["rejected"] in (None, "unsure"):
            assert (entry["evidence"] >= entry["needed"]) == (not entry["rejected"])
    assert {entry["release"] for entry in entries(recorded)} == {"1-abc"}


def test_by_default_no_picture_is_stored(tmp_path, demo_model, day):
    play(tmp_path, demo_model, day)
    assert [path.name for path in tmp_path.rglob("*.*")] == ["00000001.jsonl"]
    assert utterances(tmp_path) and not any("clip" in entry for entry in utterances(tmp_path))


def test_a_resting_mouth_writes_nothing(tmp_path, demo_model):
    write_take(tmp_path / "rest.mp4", [""] * 6)
    play(tmp_path, demo_model, tmp_path / "rest.mp4", on=True)
    assert [entry["event"] for entry in entries(tmp_path)] == ["started", "ready"]
    assert not ClipStore(tmp_path).paths()


def test_talk_that_made_no_phrase_is_noted_once_it_is_over():
    finder, spans, talked_at = MovementFinder(), [], -np.inf
    for tick in range(200):
        seconds = tick / 10
        talked_at = seconds if tick // 10 in (1, 6, 7, 13) else talked_at
        if tick in (23, 142):
            finder.heard(seconds - 0.4)
        spans += filter(None, [finder.step(seconds, talked_at)])
    assert spans == [pytest.approx((5.77, 7.9))]


def test_a_clip_as_a_take_shows_the_model_what_the_camera_did(recorded, day, model, tmp_path):
    clips = [unpack(path.read_bytes()) for path in ClipStore(recorded).paths()]
    assert [clip.header.id for clip in clips] == [entry["clip"] for entry in utterances(recorded)]
    clip, entry, view = clips[1], utterances(recorded)[1], view_of(model)
    assert clip.pictures[0].size < 160 * 100
    take = as_take(clip, "start")
    (tmp_path / "take.mp4").write_bytes(take.video)

    def picture_at(video, seconds):
        picture = view.of(min(read_video(video), key=lambda frame: abs(frame.seconds - seconds))).astype(
            float
        )
        row, column = np.array(picture.shape) // 2
        return picture[row - 20 : row + 20, column - 40 : column + 40]

    original = picture_at(day, entry["start"] + 0.3)
    same, later = (picture_at(tmp_path / "take.mp4", take.labels[0].start + delay) for delay in (0.3, 0.45))
    assert abs(same - original).mean() < min(3, abs(later - original).mean())


@pytest.mark.parametrize("trouble", ["full", "hanging"])
def test_a_full_or_hanging_disk_stops_no_command(trouble, recorded, tmp_path, demo_model, day, monkeypatch):
    ClipStore(tmp_path).set_switch(Switch(on=True))
    released = threading.Event()
    if trouble == "full":
        monkeypatch.setattr(clip_store, "RESERVE_BYTES", 1 << 60)
    else:
        monkeypatch.setattr(os, "fsync", lambda _: released.wait())
    commands, printed = play(tmp_path, demo_model, day, before_closing=released.set)
    assert commands == [entry["command"] for entry in entries(recorded) if entry["event"] == "command"] != []
    assert sum(notice.kind == "warning" for notice in printed) == (trouble == "full")
    assert bool(ClipStore(tmp_path).paths()) == (trouble == "hanging")


def test_a_power_cut_while_writing_loses_only_that_clip(tmp_path, monkeypatch):
    store, copy = ClipStore(tmp_path / "live"), ClipStore(tmp_path / "cut")
    store.set_switch(Switch(on=True))
    store.add("a", b"first", faint=False)
    monkeypatch.setattr(
        os,
        "fsync",
        lambda _: (tmp_path / "cut").exists() or shutil.copytree(tmp_path / "live", tmp_path / "cut"),
    )
    store.add("b", b"second", faint=False)
    assert [path.read_bytes() for path in copy.paths()] == [b"first"]
    copy.add("c", b"third", faint=False)
    assert sorted(path.read_bytes() for path in (tmp_path / "cut/clips").iterdir()) == [b"first", b"third"]


def test_clips_keep_to_their_number_and_age_and_talk_does_not_crowd_out_commands(tmp_path):
    store = ClipStore(tmp_path)
    store.set_switch(Switch(clips=4, days=2))
    for name in "ABCdefghi":
        store.add(name, name.encode(), faint=name.islower())
        store.prune()
    assert b"".join(path.read_bytes() for path in store.paths()) == b"BChi"
    for path, days in zip(store.paths(), (2.1, 1.9, -3), strict=False):
        os.utime(path, (0, time.time() - days * 86_400))
    store.prune()
    assert b"".join(path.read_bytes() for path in store.paths()) == b"Ci"


def test_files_that_are_no_clips_are_neither_pruned_nor_erased(tmp_path):
    store = ClipStore(tmp_path)
    store.add("a", b"clip", faint=False)
    own = [tmp_path / "clips" / name for name in ("holiday.mp4", "download.part")]
    for path in own:
        path.touch()
        os.utime(path, (0, 0))
    store.prune()
    assert store.erase() == 1
    assert sorted((tmp_path / "clips").iterdir()) == sorted(own)


def test_one_command_switches_and_one_erases(recorded, tmp_path, capsys):
    state = shutil.copytree(recorded, tmp_path / "state")

    def recorder(*arguments):
        assert main(["recorder", str(state), *arguments, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    assert recorder("off", "--clips", "3") == {"on": False, "clips": 3, "days": 14, "kept": 3, "erased": 0}
    assert recorder("erase")["erased"] == 3
    assert not any((state / "clips").iterdir())
    assert recorder("on")["on"]
    (state / "recorder.json").write_text('{"on": tr')
    assert not recorder()["on"]
    assert main(["recorder", str(state), "on", "--days", "nan"]) == 2


@pytest.mark.parametrize("blink", [Blink.ASLEEP, Blink.AWAKE])
def test_the_led_blinks_twice_while_recording(blink):
    for recording, edges in ((False, 2), (True, 4)):
        lit = [blink.is_lit(step / 100, recording=recording) for step in range(100, 301)]
        assert np.count_nonzero(np.diff(lit)) == edges


def test_stored_clips_of_format_1_open_and_damaged_ones_do_not():
    contents = [path.read_bytes() for path in ClipStore(STORED).paths()]
    clips = [unpack(content) for content in contents]
    assert [clip.header.heard for clip in clips] == ["light on"]
    assert len(clips[0].pictures) == len(clips[0].header.seconds) > 20
    assert np.ptp(clips[0].pictures.mean((1, 2))) > 1  # the mouth opens
    assert as_take(clips[0], "light on").labels[0][:2] == (clips[0].header.start, clips[0].header.end)
    for damaged in (b"", contents[0][:-1], contents[0].replace(b"light", b"right")):
        with pytest.raises(VideoError, match="damaged"):
            header_of(damaged)
