import shutil
from contextlib import nullcontext
from dataclasses import replace

import cv2
import numpy as np
import pytest

from lipwire import ClipRecognizer, Recognizer
from lipwire.errors import LipwireError
from lipwire_host.export import save_model
from lipwire_host.language.jsgf import compile_text
from lipwire_host.recordings.find import find_recordings
from lipwire_host.recordings.labels import write_labels
from lipwire_host.remote.release import build_release
from lipwire_host.synthetic import talk, write_take, write_video
from lipwire_host.training.cache import Cache
from lipwire_host.training.calibration.advice import advice
from lipwire_host.training.recipe import Recipe, recipe_for
from lipwire_host.training.train import train

QUICK = Recipe(augmented_frames=8000, network_steps=150, hidden_units=96, folds=3)
WORDS = ["open", "faster", "you"]


def fired(model, frames):
    recognizer = Recognizer(model)
    return [command.command for frame in frames for command in recognizer.push(frame)]


def trained_on(folder, recipe=QUICK, cache=None):
    return train(find_recordings([folder]), recipe, cache)


def write_takes(folder, words, count, change=lambda frames: frames):
    for seed in range(count):
        frames, labels = talk(words, seed)
        write_video(folder / f"{seed}.mp4", change(frames))
        (folder / f"{seed}.txt").write_text(write_labels(labels), "utf-8")


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    """Untrimmed: each has a second or more of rest at both ends."""
    folder = tmp_path_factory.mktemp("clips")
    for number, word in enumerate(WORDS):
        (folder / word).mkdir()
        for seed in range(3):
            write_video(folder / word / f"{seed}.mp4", talk([""] * seed + [word], 10 * number + seed)[0])
    return folder


def test_untrimmed_clips_make_a_model_that_streams(clips):
    assert fired(trained_on(clips).model, talk([*WORDS, "banana"], seed=50)[0]) == WORDS


def test_one_example_of_each_is_enough(tmp_path):
    write_take(tmp_path / "only.mp4", WORDS)
    model = trained_on(tmp_path).model
    assert model.manifest.training.validation is None
    assert fired(model, talk([*WORDS, "banana"], seed=50)[0]) == WORDS


def test_long_phrases_in_any_script_and_spelling(tmp_path):
    phrases = ["move the table to the upper left", "move the table to the window", "停止して下さい", "café"]
    write_takes(tmp_path, phrases, 3)
    labels = tmp_path / "1.txt"
    labels.write_text(labels.read_text("utf-8").replace("café", "CAFE\u0301"), "utf-8")
    model = trained_on(tmp_path).model
    assert model.manifest.training.examples == (3, 3, 3, 3)
    assert fired(model, talk(phrases, seed=50)[0]) == phrases
    assert fired(model, talk(["move the table"], seed=50)[0]) == []


@pytest.mark.parametrize("method", ["stt-zernike", "stt-zernike-clip"])
def test_the_published_method_learns_its_examples(clips, method, tmp_path):
    model = trained_on(clips, recipe_for(method)).model
    assert len(model.tables.gaussians.means) == 3 * len(WORDS) + 1
    assert model.tables.network is None
    guesses = [
        ClipRecognizer(model).recognize(talk([word], 10 * n)[0]).command for n, word in enumerate(WORDS)
    ]
    assert guesses == WORDS
    save_model(model, tmp_path / "m.lipwire")
    (config := tmp_path / "device.toml").write_text('model = "m.lipwire"\n[gate]\nmode = "always"', "utf-8")
    with pytest.raises(LipwireError, match="cannot follow a stream") if "clip" in method else nullcontext():
        build_release(None, config)


def in_a_face(frames):
    """A phone's view: a swaying head with blinking eyes, before a wall with a dark shelf on it."""
    for number, frame in enumerate(frames):
        scene, x = np.full((640, 480), 90, np.uint8), 240 + round(6 * np.sin(number / 9))
        cv2.rectangle(scene, (0, 40), (150, 46), 20, -1)
        cv2.ellipse(scene, (x, 330), (170, 260), 0, 0, 360, int(frame.luma[:10].mean()), -1)
        for side in (-70, 70):
            cv2.ellipse(scene, (x + side, 240), (42, 3 if number % 70 < 5 else 14), 0, 0, 360, 40, -1)
            cv2.ellipse(scene, (x + side, 200), (50, 6), 0, 0, 360, 50, -1)
        scene[400:500, x - 100 : x + 100] = frame.luma
        yield replace(frame, luma=scene)


def test_the_mouth_is_found_in_a_whole_face(tmp_path):
    write_takes(tmp_path, WORDS, 2, in_a_face)
    model = trained_on(tmp_path).model
    view = model.manifest.geometry
    assert 240 * (view.left + view.right) == pytest.approx(240, abs=20)
    assert view.following.faces and 640 * view.top < 400 and 640 * view.bottom > 480  # around the open lips
    assert view.bottom - view.top < 0.6
    assert fired(model, in_a_face(talk(WORDS, seed=50)[0])) == WORDS


def test_a_given_roi_is_kept_and_one_outside_the_picture_is_refused(clips):
    view = trained_on(clips, QUICK.changed(roi=(20, 0, 160, 90))).model.manifest.geometry
    assert (view.left, view.top, view.right, view.bottom) == (0.1, 0, 0.9, 0.9)
    with pytest.raises(LipwireError, match="does not fit the 200x100 picture"):
        trained_on(clips, QUICK.changed(roi=(100, 0, 160, 90)))


def test_look_alikes_and_mislabelled_examples_are_named(tmp_path):
    write_takes(tmp_path, ["pat", "bat", *WORDS], 5)
    labels = tmp_path / "2.txt"
    labels.write_text(
        labels.read_text().replace("faster", "?").replace("open", "faster").replace("?", "open")
    )
    trained = trained_on(tmp_path)
    assert trained.model.look_alikes == (("bat", "pat"),)
    pair, *suspects = advice(trained.model, trained.suspects)
    assert 'longer phrase, such as "bat please"' in pair
    grammar = compile_text("public <s> = (pat | bat) open;").grammar
    (pair,) = advice(trained.model.amended(grammar=grammar), [])
    assert "longer word in the grammar" in pair and "please" not in pair
    assert [("2.mp4" in line, "swapped" in line) for line in suspects] == [(True, True)] * 2
    assert 'labelled "open" but looks like "faster"' in "".join(suspects)


def test_retraining_reuses_cached_work_and_changes_nothing_else(demo_folder, tmp_path):
    takes = shutil.copytree(demo_folder / "enrolment", tmp_path / "takes")
    write_take(takes / "take5.mp4", ["listen", "start", "stop"] * 2, seed=5)
    trained_on(takes, cache=Cache(tmp_path / "cache"))
    (takes / "take1.txt").write_text((takes / "take1.txt").read_text().replace("yes", "yeah"))
    write_take(takes / "take9.mp4", ["open"], seed=9)
    largest = max((tmp_path / "cache").iterdir(), key=lambda entry: entry.stat().st_size)
    largest.write_bytes(largest.read_bytes()[:100])
    cache = Cache(tmp_path / "cache")
    save_model(trained_on(takes, cache=cache).model, tmp_path / "reused")
    save_model(trained_on(takes).model, tmp_path / "afresh")
    assert cache.hits > 2 * cache.misses > 0
    assert (tmp_path / "reused").read_bytes() == (tmp_path / "afresh").read_bytes()


@pytest.mark.parametrize(
    ("frames", "message"),
    [
        (lambda: talk([""], seed=1)[0], "the lips do not move"),
        (lambda: talk(["open"], seed=1)[0][35:38], "too short"),
        (
            lambda: [replace(f, luma=np.roll(f.luma, 100, axis=1)) for f in talk(["open"])[0]],
            "not in the ROI",
        ),
    ],
)
def test_a_clip_that_shows_no_word_is_named(clips, tmp_path, frames, message):
    (tmp_path / "zero").mkdir()
    write_video(tmp_path / "zero/bad.mp4", frames())
    with pytest.raises(LipwireError, match=f"bad.mp4.*{message}"):
        train(find_recordings([clips, tmp_path]), QUICK)


def test_one_spoilt_clip_among_many_is_left_out(clips, tmp_path, monkeypatch):
    monkeypatch.setattr("lipwire_host.training.features.takes.MOST_LEFT_OUT", 0.2)
    (tmp_path / "open").mkdir()
    write_video(tmp_path / "open/bad.mp4", talk([""], seed=1)[0])
    trained = train(find_recordings([clips, tmp_path]), QUICK)
    assert trained.model.manifest.training.examples == (3, 3, 3)
    assert ["bad.mp4" in why for why in trained.left_out] == [True]
