"""The three methods of the host, and `lipwire show`."""

import itertools
import json
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest

from lipwire import Frame, load_model, read_video
from lipwire.errors import ModelError
from lipwire.frontend.extractor import FeatureSetup
from lipwire.frontend.tracker import MouthTracker
from lipwire.model.settings import FrontEndSettings
from lipwire.service.cli import main as device_main
from lipwire_host.cli import main
from lipwire_host.export import save_model, write_model
from lipwire_host.methods.contours import landmarks_of, smooth_logs
from lipwire_host.methods.flow_pca import Endpointer, FlowExtractor
from lipwire_host.methods.grey import grey_outline
from lipwire_host.methods.lip_geometry import MEASURE_NAMES, key_points, measures_of
from lipwire_host.methods.lips import LipFinder, has_colour
from lipwire_host.methods.mrf import LABELS, SKIN_ABOVE, SKIN_BELOW, most_probable
from lipwire_host.methods.registry import METHODS
from lipwire_host.methods.shape_fitting import fit_contours
from lipwire_host.methods.shape_model import ShapeExtractor
from lipwire_host.methods.window import cut_window, in_picture
from lipwire_host.recognizers import clip_recognizer, stream_recognizer
from lipwire_host.recordings.find import find_recordings
from lipwire_host.recordings.labels import write_labels
from lipwire_host.remote.flash import CARD_MARK
from lipwire_host.show.film import drawn_frames
from lipwire_host.show.sketches import GREEN
from lipwire_host.synthetic import talk, write_video
from lipwire_host.training.data.locate import Mouth
from lipwire_host.training.data.templates import as_templates, generic_mouth
from lipwire_host.training.recipe import recipe_for
from lipwire_host.training.train import train

HOST_METHODS = [name for name, method in METHODS.items() if method.extractor]
WORDS = ["open", "faster", "you"]
DRAWN_MOUTH = Mouth(0.5, 0.45, 0.56)  # the face networks take the drawn mouth for wider than it is
SKIN, LIP, DARK, TEETH, TONGUE = (200, 150, 115), (170, 85, 90), (40, 25, 25), (225, 220, 205), (160, 70, 80)
MOUTHS = as_templates(generic_mouth()[None])
SETUP = FeatureSetup(FrontEndSettings(), None, 30, MOUTHS, None, {})


def mouth(opening, width=68, centre=(80, 50), size=(160, 110), inside=DARK):
    """Lips 8 and 12 pixels thick, between parabolas: the picture in RGB, and its four heights."""
    heights = centre[1] + np.array([-opening / 3 - 8, -opening / 3, opening * 2 / 3, opening * 2 / 3 + 12])
    y, x = (np.mgrid[: 4 * size[1], : 4 * size[0]] + 0.5) / 4
    arch = 1 - (2 * (x - centre[0]) / width) ** 2
    top, inner_top, inner_bottom, bottom = (centre[1] + (height - centre[1]) * arch for height in heights)
    picture = np.full((*x.shape, 3), SKIN, np.uint8)
    picture[(arch > 0) & (top < y) & (y < bottom)] = LIP
    picture[(arch > 0) & (inner_top - 0.5 < y) & (y < inner_bottom + 0.5)] = DARK
    picture[(arch > 0.5) & (inner_top + 2 < y) & (y < inner_bottom - 2)] = inside
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA), heights


def stacked(picture):
    return np.vstack(cv2.split(picture))


def grey(picture):
    return cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)


def test_the_field_finds_the_labelling_that_exhaustive_search_does():
    random = np.random.default_rng(0)
    costs, down = random.random((6, 7, LABELS), np.float32), random.random((6, 7), np.float32)
    layered = [
        np.array([SKIN_ABOVE, *middle, SKIN_BELOW])
        for middle in itertools.combinations_with_replacement(range(LABELS), 5)
    ]
    for own, border, found in zip(costs, down, most_probable(costs, down, 0 * down), strict=True):
        energies = [own[range(7), one].sum() + border[1:][np.diff(one) > 0].sum() for one in layered]
        assert found.tolist() == layered[np.argmin(energies)].tolist()


def test_neighbours_outvote_a_speck():
    costs, weights = np.ones((5, 5, LABELS), np.float32), np.full((5, 5), 0.4, np.float32)
    costs[:, range(5), range(5)] = 0
    costs[3, 2, 1] = -0.7
    assert most_probable(costs, 0 * weights, 0 * weights)[3].tolist() == [0, 1, 1, 3, 4]
    assert most_probable(costs, 0 * weights, weights)[3].tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(("opening", "width", "centre"), [(0, 72, (80, 50)), (18, 60, (52, 66))])
def test_key_points_sit_on_drawn_lips(opening, width, centre):
    picture, heights = mouth(opening, width, centre)
    points = key_points(LipFinder().push(stacked(picture)))
    assert points[:2, 0] == pytest.approx([centre[0] - width / 2, centre[0] + width / 2], abs=3)
    assert points[2:6, 1] == pytest.approx(heights, abs=3)


def test_teeth_and_tongue_are_told_apart():
    dark, teeth, tongue = (
        dict(zip(MEASURE_NAMES, measures_of(LipFinder().push(stacked(picture))), strict=True))
        for picture, _ in (mouth(15, inside=inside) for inside in (DARK, TEETH, TONGUE))
    )
    assert teeth["teeth"] > max(dark["teeth"], tongue["teeth"]) + 200
    assert tongue["tongue"] > max(dark["tongue"], teeth["tongue"]) + 200


def test_of_two_red_things_the_moving_one_is_the_mouth():
    for talking, still in itertools.permutations([(60, 50), (180, 50)]):
        finder = LipFinder()
        for opening in [0, 10] * 10:
            pictures = [
                mouth(*shown, size=(240, 110))[0] for shown in ((opening, 68, talking), (0, 72, still))
            ]
            lips = finder.push(stacked(np.minimum(*pictures)))
        assert key_points(lips)[2, 0] == pytest.approx(talking[0], abs=3)


def test_a_tint_is_no_colour():
    picture = mouth(10)[0]
    assert has_colour(stacked(picture))
    assert not has_colour(np.vstack([grey(picture) + 20, grey(picture), grey(picture)]))


def test_a_shape_model_of_grey_mouths_tracks_a_new_one():
    random = np.random.default_rng(0)
    drawn = np.array([grey(mouth(random.uniform(0, 16), random.uniform(60, 76))[0]) for _ in range(60)])
    poses, _ = MouthTracker(MOUTHS).track(drawn)
    windows = [smooth_logs(cut_window(*each)) for each in zip(drawn, poses, strict=True)]
    contours = fit_contours([(logs, landmarks_of(grey_outline(logs))) for logs in windows], random)
    extractor = ShapeExtractor(SETUP._replace(host_tables=contours))
    for opening in [8, 10, 12, 8, 4, 0]:
        picture, heights = mouth(opening, centre=(70, 56))
        extractor.extract(grey(picture)[None])
        assert in_picture(extractor.landmarks, extractor.pose)[[4, 20, 28, 12], 1] == pytest.approx(
            heights, abs=3
        )


def test_a_dropping_jaw_is_flow_below_the_mouth_and_a_moving_head_is_none():
    texture = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 30, (110, 160)), (0, 0), 2)
    face = (grey(mouth(0)[0]) + texture).astype(np.uint8)
    # The flow is smoothed across the lips, so somewhat less than the whole pixel lies between the windows.
    jaw = np.vstack([face[:52], face[51:-1]])
    for after, expected in ((jaw, 0.75), (np.roll(face, 1, axis=0), 0)):
        extractor = FlowExtractor(SETUP)
        extractor.extract(np.array([face, after]))
        above, below, _, _ = extractor.curves.reshape(4, 2)
        assert below - above == pytest.approx([0, expected], abs=0.25)


def test_a_held_vowel_is_one_utterance():
    endpointer, ended = Endpointer(30), []
    for speed in [0] * 10 + [1] * 5 + [0] * 8 + [-1] * 5 + [0] * 20:
        endpointer.push(np.eye(8)[3] * speed)
        ended += [endpointer.ended] if endpointer.ended else []
    assert [(one.start, one.stop) for one in ended] == [pytest.approx((10, 28), abs=2)]


def coloured(frames):
    """The drawn mouth's grey levels, as shares of its skin's, become the colours of its parts."""
    shares, colours = [0.25, 0.6, 0.75, 0.9, 1.15, 1.35], np.array([DARK, TONGUE, LIP, SKIN, SKIN, TEETH])
    for frame in frames:
        share = frame.luma / np.median(frame.luma)
        hues = np.dstack([np.interp(share, shares, part) for part in (colours / colours.mean(1)[:, None]).T])
        picture = np.clip(hues * frame.luma[..., None], 0, 255).astype(np.uint8)
        yield Frame(frame.luma, frame.seconds, lambda picture=picture: picture)


def write_colour_take(path, words, seed):
    frames, labels = talk(words, seed)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 30, {"crf": "12", "preset": "ultrafast"})
        stream.codec_context.height, stream.codec_context.width = frames[0].luma.shape
        for frame in coloured(frames):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame.colour(), "rgb24")))
        container.mux(stream.encode(None))
    path.with_suffix(".txt").write_text(write_labels(labels), "utf-8")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("methods")
    (folder / "takes").mkdir()
    for seed in range(4):
        write_colour_take(folder / f"takes/{seed}.mp4", WORDS, seed)
    write_colour_take(folder / "new.mp4", WORDS[::-1], 9)
    for method in HOST_METHODS:
        recipe = recipe_for(method, mouth=DRAWN_MOUTH, augmented_frames=8000, network_steps=150, folds=2)
        save_model(train(find_recordings([folder / "takes"]), recipe).model, folder / f"{method}.lipwire")
    return folder


def refusal(capfd, *arguments, program=main):
    assert program(list(map(str, arguments))) == 2
    [line] = capfd.readouterr().err.splitlines()
    return line


@pytest.mark.parametrize("method", HOST_METHODS)
def test_a_method_fires_on_a_new_take_whatever_follows(folder, method, capfd):
    assert main(["replay", str(folder / f"{method}.lipwire"), str(folder / "new.mp4"), "--json"]) == 0
    events = [json.loads(line) for line in capfd.readouterr().out.splitlines()]
    assert [event["command"] for event in events] == WORDS[::-1]
    recognizer = stream_recognizer(load_model(folder / f"{method}.lipwire"))
    early = (frame for frame in read_video(folder / "new.mp4") if frame.seconds < events[0]["emitted"] + 0.01)
    [first] = [command for frame in early for command in recognizer.push(frame)]
    assert first.as_json().items() <= events[0].items()


@pytest.mark.parametrize("method", HOST_METHODS)
def test_a_method_names_clips_and_is_evaluated(folder, method, capfd, tmp_path):
    model = folder / f"{method}.lipwire"
    recognizer = clip_recognizer(load_model(model))
    assert [recognizer.recognize(coloured(talk([word], 20)[0])).command for word in WORDS] == WORDS
    assert (
        main(["evaluate", str(model), str(folder / "new.mp4"), "--json", "--html", f"{tmp_path}/a.html"]) == 0
    )
    assert json.loads(capfd.readouterr().out)["right"]["percent"] == 100


@pytest.mark.parametrize("method", HOST_METHODS)
def test_a_device_refuses_the_method_with_the_reason(folder, method, capfd):
    config = folder / f"{method}.toml"
    config.write_text(f'name = "a"\nmodel = "{method}.lipwire"\n[gate]\nmode = "always"\n', "utf-8")
    (folder / CARD_MARK).touch()
    reason = "runs on the host only"
    assert reason in refusal(capfd, "check", "--config", config, program=device_main)
    assert reason in refusal(capfd, "flash", "--card", folder, "--config", config)


def test_lip_geometry_refuses_grey_video_but_not_a_dark_moment(folder, tmp_path, capfd):
    (tmp_path / "open").mkdir()
    write_video(clip := tmp_path / "open/grey.mp4", talk(["open"])[0])
    model = folder / "lip-geometry.lipwire"
    for arguments in (
        ("train", tmp_path, "-o", tmp_path / "m.lipwire", "--method", "lip-geometry"),
        ("replay", model, clip),
        ("recognize", model, clip),
        ("show", model, clip, "-o", tmp_path / "seen.mp4"),
    ):
        assert f"{clip}: The picture is grey" in refusal(capfd, *arguments)
    assert stream_recognizer(load_model(model)).push(Frame(np.zeros((100, 200), np.uint8), 0)) == []


def test_a_shape_model_with_the_wrong_tables_is_refused(folder, tmp_path):
    model = load_model(folder / "shape-model.lipwire")
    contours = model.tables.host
    for spoilt in ({}, contours | {"contours.search": contours["contours.search"][:, :, 1:]}):
        write_model(replace(model, tables=replace(model.tables, host=spoilt)), tmp_path / "m.lipwire")
        with pytest.raises(ModelError, match="contours"):
            clip_recognizer(load_model(tmp_path / "m.lipwire"))
    for method in ("flow-pca", "default", "unheard-of"):
        with pytest.raises(ModelError, match=f"no front end.*{method}"):
            clip_recognizer(model.amended(method=method))


def test_features_chooses_a_stream_of_the_shape_model_only(folder, capfd, tmp_path):
    assert list(recipe_for("shape-model", only="shape").streams) == ["shape"]
    assert "shape-model" in refusal(
        capfd, "train", folder / "takes", "-o", tmp_path / "m", "--features", "shape"
    )


@pytest.mark.parametrize("method", HOST_METHODS)
def test_show_marks_the_mouth_and_then_the_command(folder, method):
    frames = drawn_frames(load_model(folder / f"{method}.lipwire"), folder / "new.mp4")
    first, later = (image.astype(int) for _, image in itertools.islice(frames, 10, 71, 60))
    enlarged = first[30:350, 480:]
    marks = np.argwhere(enlarged[..., 1] > enlarged[..., 0] - 10)  # the face itself is all reddish
    marks = marks[enlarged[tuple(marks.T)][:, 1] > 100]
    assert np.median(marks, axis=0) == pytest.approx([160, 240], abs=40)
    assert [(image[565:] == GREEN).all(-1).any() for image in (first, later)] == [False, True]


def test_show_writes_a_frame_for_each_frame_and_never_over_a_recording(demo_model, tmp_path, capfd):
    write_video(clip := tmp_path / "clip.mp4", talk(["yes"])[0][:20])
    recorded = clip.read_bytes()
    for _ in range(2):
        assert main(["show", str(demo_model), str(clip), "-o", str(tmp_path / "seen.mp4")]) == 0
    shown, source = (
        [frame.seconds for frame in read_video(video)] for video in (tmp_path / "seen.mp4", clip)
    )
    assert shown == pytest.approx(source, abs=1e-3)
    assert "did not make" in refusal(capfd, "show", demo_model, tmp_path / "seen.mp4", "-o", clip)
    assert "seen.mp4" in refusal(capfd, "show", demo_model, clip, "-o", demo_model)
    assert clip.read_bytes() == recorded
