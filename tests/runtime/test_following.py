"""The synthetic mouth in a drawn face, which the face networks take for a real one."""

from functools import cache

import cv2
import numpy as np
import pytest

from lipwire import Frame, Picture, Recognizer
from lipwire.clips import ClipRecognizer
from lipwire.errors import VideoError
from lipwire.frontend import face, follower
from lipwire.frontend.face_view import view_of
from lipwire.frontend.patches import Placing, cut
from lipwire.frontend.tracker import MouthTracker
from lipwire.frontend.view import View
from lipwire_host import synthetic
from lipwire_host.enrolment.cameras import check_shape
from lipwire_host.enrolment.monitor import MouthMonitor
from lipwire_host.locating.lips import DRAWN_MOUTH, DRAWN_MOUTH_WIDTH, _drawn_face
from lipwire_host.project.folder import Project
from lipwire_host.recordings.find import find_recordings
from lipwire_host.recordings.labels import Label
from lipwire_host.training.cache import Cache
from lipwire_host.training.data.framing import find_framing
from lipwire_host.training.recipe import Recipe

SIZE = 480, 360
LIPS, LIPS_WIDTH = (100, 44), 112  # in the synthetic picture
GRAIN = np.random.default_rng(0).integers(0, 4, (7, *SIZE[::-1]), np.uint8)


@cache
def talk(*words):
    return synthetic.talk(["", *words], seed=5)  # a pause first, to adapt to the drawn face


def head(mouth):
    """At twice the drawn face's size."""
    drawn = cv2.resize(_drawn_face(eyes=True) * 250, None, fx=2, fy=2)
    scale = 2 * DRAWN_MOUTH_WIDTH / LIPS_WIDTH
    placing = np.column_stack([scale * np.eye(2), 2 * np.array(DRAWN_MOUTH) - scale * np.array(LIPS)])
    weight = np.outer(*(np.minimum(3 * np.hanning(side), 1) for side in mouth.shape))
    mouth, weight = (cv2.warpAffine(one.astype(np.float32), placing, (384, 384)) for one in (mouth, weight))
    return (drawn + (mouth - drawn) * weight).astype(np.uint8)


def scene(number, *people):
    """Each person is a synthetic mouth, its x and y, a scale, and a tilt in degrees."""
    luma = np.full(SIZE[::-1], 62, np.uint8)
    for mouth, x, y, scale, tilt in people:
        placing = cv2.getRotationMatrix2D(np.multiply(DRAWN_MOUTH, 2.0), -tilt, scale)
        placing[:, 2] += np.subtract((x, y), np.multiply(DRAWN_MOUTH, 2))
        luma = np.maximum(luma, cv2.warpAffine(head(mouth), placing, SIZE))
    return Frame(luma + GRAIN[number % len(GRAIN)], number / 30)


def pose(number):
    t = number / 30
    return (
        240 + 120 * np.sin(t),
        230 + 30 * np.sin(1.7 * t),
        0.65 + 0.12 * np.sin(0.8 * t),
        14 * np.sin(0.9 * t),
    )


@cache
def wandering(*words):
    return [scene(n, (frame.luma, *pose(n))) for n, frame in enumerate(talk(*words)[0])]


def fired(model, frames):
    # In the drawn face, one word's evidence is within 0.01 nat of the default threshold.
    recognizer = Recognizer(model, sensitivity=0.6)
    return [command.command for frame in frames for command in recognizer.push(frame)]


@pytest.fixture(scope="module")
def words(model):
    return model.commands[1:3]


@pytest.fixture(scope="module")
def webcam_model(model):
    """As if some of the examples had shown a whole face."""
    geometry = model.manifest.geometry
    following = geometry.following.model_copy(update={"faces": True})
    return model.amended(geometry=geometry.model_copy(update={"following": following}))


@pytest.mark.parametrize("step", [0.4, 1.2 * np.exp(0.3j), 3.3 * np.exp(-0.2j)])
@pytest.mark.parametrize("centre", [150 + 100j, 2 + 195j, -90 - 90j, 900 + 50j])
def test_a_patch_is_what_opencv_cuts(centre, step):
    noise = np.random.default_rng(0).normal(128, 500, (200, 300))
    luma = np.clip(cv2.GaussianBlur(noise, (0, 0), 8), 0, 255).astype(np.uint8)
    corner, step = centre - (19.5 + 14.5j) * step - (0.5 + 0.5j), complex(step)
    placing = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
    how = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    expected = cv2.warpAffine(luma, placing, (40, 30), flags=how, borderMode=cv2.BORDER_REPLICATE)
    assert np.abs(cut(luma, Placing(centre, step), (30, 40)) - expected).mean() < 0.6


def test_the_template_carries_the_face_between_a_few_fits(words, monkeypatch):
    fits = []
    monkeypatch.setattr(follower, "fit_face", lambda *args: fits.append(args) or face.fit_face(*args))
    following, frames = follower.FaceFollower(), wandering(*words)
    faces = [following.follow(frame.luma, frame.seconds) for frame in frames]
    x, y, scale, tilt = np.transpose([pose(number) for number in range(len(frames))])
    mouths, spans = np.transpose([one[:2] for one in faces])
    assert np.abs((mouths - x - 1j * y) / spans).max() < 0.15
    assert np.ptp(np.log(np.abs(spans) / scale)) < 0.12
    assert np.abs(np.degrees(np.angle(spans)) - tilt).max() < 5
    assert len(fits) < len(frames) / 15


def test_a_headsets_model_reads_a_wandering_face_in_a_picture_of_another_shape(model, words):
    assert fired(model, wandering(*words)) == list(words)


def test_each_clip_is_followed_afresh(model, words):
    frames, clips = wandering(*words), ClipRecognizer(model)
    for label in talk(*words)[1][::-1]:
        clip = [frame for frame in frames if label.start - 0.3 < frame.seconds < label.end + 0.3]
        assert clips.recognize(clip).command == label.text


def test_it_recovers_after_the_face_was_away(webcam_model, words):
    frames = talk(*words)[0]
    before = [scene(n, (frames[n].luma, 120, 230, 0.6, 0)) for n in range(20)]
    away = [scene(n) for n in range(20, 60)]
    back = [scene(60 + n, (frame.luma, 350, 250, 0.75, -8)) for n, frame in enumerate(frames)]
    assert fired(webcam_model, before + away + back) == list(words)


def test_it_stays_with_the_wearer_and_ignores_a_bystander_who_is_left_alone(webcam_model, words):
    frames, recognizer, heard = talk(*words)[0], Recognizer(webcam_model), []
    others = [np.ascontiguousarray(frame.luma[::-1]) for frame in frames]  # lips of another look
    for n, frame in enumerate(frames):
        heard += recognizer.push(scene(n, (others[n], 310, 240, 0.8, 0), (frame.luma, 90, 230, 0.6, 0)))
    assert [command.command for command in heard] == list(words)
    for n in range(60):
        assert not recognizer.push(scene(len(frames) + n, (others[n], 310, 240, 0.8, 0)))
    assert recognizer.picture is Picture.MOUTH_LOST


def test_a_visitor_who_takes_the_wearers_place_is_told_by_their_head(words):
    mouth = talk(*words)[0][0].luma
    following = follower.FaceFollower(likeness=lambda luma, _: 0.85 if luma[60, 240] < 200 else 0.75)
    seen = []
    for n in range(90):
        frame = scene(n, *[(mouth, 240, 230, 0.7, 0)] * (n // 15 not in (1, 4)))
        if n // 30 == 1:  # white hair
            hair = cv2.ellipse(np.zeros_like(frame.luma), (240, 170), (95, 115), 0, 150, 390, 255, 60)
            frame = Frame(np.maximum(frame.luma, hair), frame.seconds)
        seen.append((bool(following.follow(frame.luma, frame.seconds)), following.refused))
    assert [seen[n] for n in (10, 59, 89)] == [(True, False), (False, True), (True, False)]


def test_a_face_that_is_imagined_in_a_headsets_view_is_not_followed(webcam_model, words, monkeypatch):
    imagined = face.Face(complex(100, 30), complex(40), mouth_width=22)
    monkeypatch.setattr(follower, "faces_in", lambda *_: [imagined])
    monkeypatch.setattr(follower, "fit_face", lambda *_: imagined)
    assert fired(webcam_model, talk(*words)[0]) == list(words)


def test_without_a_model_a_bystander_is_told_by_their_place(words):
    mouth, following = talk(*words)[0][0].luma, follower.FaceFollower(home=(0.3, 0.5))
    wearer, other = (mouth, 90, 230, 0.6, 0), (mouth, 310, 240, 0.8, 0)
    frames = [scene(n, other, *[wearer] * (n // 20 != 1)) for n in range(60)]
    faces = [following.follow(frame.luma, frame.seconds) for frame in frames]
    assert not any(faces[20:40])
    assert [faces[n].mouth.real for n in (0, 19, 59)] == pytest.approx([90] * 3, abs=10)


def test_a_frozen_camera_is_still_noticed(webcam_model, words):
    frames, recognizer = wandering(*words)[:30], Recognizer(webcam_model)
    for frame in frames + [Frame(frames[-1].luma, 1 + n / 30) for n in range(15)]:
        recognizer.push(frame)
    assert recognizer.picture is Picture.FROZEN


@pytest.mark.parametrize("scale", [1, 2])
def test_a_headset_keeps_its_fixed_roi_and_runs_no_network(model, words, scale, monkeypatch):
    monkeypatch.setattr(face._Networks, "get", None)
    Recognizer(model).warm_up()
    view, fixed = view_of(model), View(model.camera, model.manifest.geometry)
    for frame in talk(*words)[0][:40]:
        luma = cv2.resize(frame.luma, None, fx=scale, fy=scale)
        assert (view.of(Frame(luma, frame.seconds)) == fixed.picture(luma)).all()


def test_a_model_of_both_kinds_reads_a_headset(webcam_model, words):
    assert fired(webcam_model, talk(*words)[0]) == list(words)


def test_a_model_without_following_refuses_another_shape(model, words):
    fixed = model.amended(geometry=model.manifest.geometry.model_copy(update={"following": None}))
    with pytest.raises(VideoError, match="another shape"):
        fired(fixed, wandering(*words))


@pytest.mark.parametrize("with_headset", [False, True])
def test_training_follows_faces_alone_or_beside_a_headsets_examples(words, tmp_path, with_headset):
    (folder := tmp_path / words[0]).mkdir()
    synthetic.write_video(folder / "webcam.mp4", wandering(*words)[40:100])
    if with_headset:
        synthetic.write_video(folder / "headset.mp4", talk(*words)[0][40:100])
    recordings = find_recordings([tmp_path])
    framing = find_framing(recordings, Recipe(), Cache())
    assert (framing.geometry.following.faces, framing.geometry.following.headset) == (True, with_headset)
    for recording in recordings:
        pictures = framing.pictures(recording)
        poses, matches = MouthTracker(framing.mouths).track(pictures)
        assert np.median(matches) > 0.8
        assert np.abs(poses[:, :2] - np.divide(pictures.shape[:0:-1], 2)).max() < 20


def test_the_meter_follows_the_face_wherever_the_oval_is(words):
    monitor = MouthMonitor(None, None)
    frames = [scene(n, (frame.luma, 100 + n / 4, 260, 0.7, 8)) for n, frame in enumerate(talk(*words)[0])]
    bursts = [burst for frame in frames for burst in monitor.push(frame)]
    spans = [burst[:2] for burst in bursts if burst.clear]
    np.testing.assert_allclose(spans, [label[:2] for label in talk(*words)[1]], atol=0.25)
    assert not monitor.fault
    assert np.multiply(monitor.followed[:2], SIZE) == pytest.approx((100 + len(frames) / 4, 260), abs=10)


def test_the_meter_takes_no_fast_sway_for_speech(words):
    monitor, mouth = MouthMonitor(None, None), talk(*words)[0][0].luma
    for n in range(90):
        phase = n / 4
        frame = scene(n, (mouth, 240 + 40 * np.sin(phase), 230, 0.7, 8 * np.cos(phase)))
        assert not any(burst.clear for burst in [*monitor.push(frame), monitor.lips.under_way] if burst)


@pytest.mark.parametrize("webcam_first", [True, False])
def test_a_project_takes_a_webcam_and_one_shape_of_headset(words, tmp_path, webcam_first):
    project, label = Project.open(tmp_path), Label(1.4, 1.8, words[0])
    webcam, headset = wandering(*words)[40:60], talk(*words)[0][40:60]
    for frames in (webcam, headset) if webcam_first else (headset, webcam):
        check_shape(project.headset_camera(), frames)
        project.add_example(frames, label)
    narrow = [Frame(frame.luma[:, 30:170], frame.seconds) for frame in talk(*words)[0][:30]]
    with pytest.raises(VideoError, match="another shape"):
        check_shape(project.headset_camera(), narrow)
    for frames, is_refused in ((narrow, True), (webcam, False)):
        monitor = MouthMonitor(project.headset_camera(), None)
        for frame in frames:
            monitor.push(frame)
        assert ("another shape" in monitor.fault) is is_refused
