"""Where training looks, and what the tracker then follows."""

import io
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from lipwire.errors import NoMouthError
from lipwire.frontend.tracker import UPSIDE_DOWN_MATCH, MouthTracker
from lipwire.model.settings import TrackerSettings
from lipwire_host.cli import main
from lipwire_host.locating.lips import Lips, Sighting
from lipwire_host.recordings.find import find_recordings
from lipwire_host.recordings.labels import write_labels
from lipwire_host.synthetic import talk, write_video
from lipwire_host.training.cache import Cache
from lipwire_host.training.data.crops import crop_sheet, example_crops
from lipwire_host.training.data.framing import find_framing
from lipwire_host.training.data.locate import Mouth
from lipwire_host.training.data.templates import learn_templates
from lipwire_host.training.recipe import Recipe

LIP_LINE = 43  # its row in a drawn frame


def take(folder, change):
    frames, labels = talk(["open", "faster"])
    write_video(folder / "take.mp4", [replace(frame, luma=change(frame.luma)) for frame in frames])
    (folder / "take.txt").write_text(write_labels(labels), "utf-8")
    return find_recordings([folder])


def with_beard(luma):
    """Below the lips lies a level line that is darker than they are."""
    face = np.pad(luma, [(20, 60), (30, 30)], "edge")
    cv2.ellipse(face, (130, 135), (55, 7), 0, 0, 360, 15, -1)
    return face


def with_nose(luma):
    face = np.pad(luma, [(50, 30), (30, 30)], "edge")
    for x in (105, 155):
        cv2.ellipse(face, (x, 35), (14, 10), 0, 0, 360, 30, -1)
    return face


@pytest.fixture(scope="module")
def bearded(tmp_path_factory):
    recordings = take(tmp_path_factory.mktemp("beard"), with_beard)
    framing = find_framing(recordings, Recipe(), Cache())
    return framing, framing.pictures(recordings[0])


def test_the_tracker_learns_the_lips_and_not_the_beard(bearded):
    framing, pictures = bearded
    view, poses = framing.geometry, MouthTracker(framing.mouths).track(pictures)[0]
    rows = 180 * (view.top + poses[:, 1] / view.height * (view.bottom - view.top))
    assert rows == pytest.approx(20 + LIP_LINE, abs=16)


def test_the_tracker_follows_a_jolt_at_once(bearded):
    framing, pictures = bearded
    jolted = np.concatenate([pictures[:8], np.roll(pictures[8:12], (-14, 9), axis=(1, 2))])
    steady, moved = (MouthTracker(framing.mouths).track(seen)[0][9] for seen in (pictures[:12], jolted))
    assert (moved - steady)[:2] == pytest.approx([9, -14], abs=2.5)


def test_a_face_is_called_upside_down_only_while_it_is(tmp_path):
    framing = find_framing(recordings := take(tmp_path, with_nose), Recipe(), Cache())
    pictures = framing.pictures(recordings[0])
    tracker = MouthTracker(framing.mouths)
    assert (tracker.track(pictures[:, ::-1, ::-1].copy())[1][20:] == UPSIDE_DOWN_MATCH).mean() > 0.9
    assert (tracker.track(pictures)[1][40:] > 0.5).all()


@pytest.mark.parametrize("x", [0.25, 0.75])
def test_the_oval_chooses_between_two_mouths(tmp_path, x):
    recordings = take(tmp_path, lambda luma: np.hstack([luma, luma]))
    framing = find_framing(recordings, Recipe(mouth=Mouth(x, 0.45, 0.28)), Cache())
    view, poses = framing.geometry, MouthTracker(framing.mouths).track(framing.pictures(recordings[0]))[0]
    assert view.left + poses[:, 0] / view.width * (view.right - view.left) == pytest.approx(x, abs=0.05)


def test_training_says_that_there_is_no_mouth(tmp_path):
    with pytest.raises(NoMouthError, match=r"No mouth is seen in .*take\.mp4\. The picture is too dark"):
        find_framing(take(tmp_path, np.zeros_like), Recipe(), Cache())


def test_a_mouth_marked_outside_the_picture_is_refused(tmp_path, capsys):
    take(tmp_path, lambda luma: luma)
    assert main(["train", str(tmp_path), "-o", str(tmp_path / "m"), "--mouth", "300,40,100"]) == 2
    assert "does not fit the 200x100 picture" in capsys.readouterr().err


def test_the_crops_show_the_mouth_opening(model, tmp_path):
    (recording,) = take(tmp_path, lambda luma: luma)
    opened, _ = example_crops(model, recording, recording.labels, count=9)
    dark = (opened < 60).mean((1, 2))
    assert dark[1:4].max() > 1.5 * dark[3:6].min()  # the "o" and the "p" of "open"


def test_the_sheet_of_crops_shows_only_what_was_learnt(model, demo_folder, demo_take):
    learnt, unused = find_recordings([demo_folder / "enrolment/take1.mp4"]), find_recordings([demo_take])
    sheet = crop_sheet(model, learnt)
    assert Image.open(io.BytesIO(sheet)).width > 12 * model.manifest.front_end.crop.width
    assert crop_sheet(model, learnt + unused) == sheet


def test_nostrils_that_the_tracker_slipped_to_become_no_template():
    lips, nostrils = np.full((2, 160, 200), 170, np.uint8)
    cv2.ellipse(lips, (100, 100), (34, 4), 0, 0, 360, 40, -1)
    for x in (84, 116):
        cv2.ellipse(nostrils, (x, 55), (9, 5), 0, 0, 360, 40, -1)
    random = np.random.default_rng(0)
    footage = np.array([*[lips] * 60, *[nostrils] * 30]) + random.integers(0, 4, (90, 160, 200), np.uint8)
    templates = learn_templates([footage], [Sighting(lips, Lips(100, 100, 72))], TrackerSettings(), random)
    shapes = templates[:-1].reshape(len(templates) - 1, -1)
    assert np.corrcoef(shapes).min() > 0.9
