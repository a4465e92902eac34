import json

import cv2
import numpy as np
import pytest
from PIL import Image

from lipwire import Frame
from lipwire_host.cli import main
from lipwire_host.locating.lips import Lips, _drawn_face
from lipwire_host.locating.search import MouthFinder
from lipwire_host.locating.sheets import sheet
from lipwire_host.locating.stills import stills_of
from lipwire_host.locating.videos import is_dark
from lipwire_host.synthetic import talk, write_video

MIDDLE, WIDTH = np.array([100, 46]), 112  # of the drawn mouth


@pytest.fixture(scope="module")
def frames():
    return talk(["open", "light on"])[0]


@pytest.fixture(scope="module")
def pictures(frames):
    return stills_of(frames).pictures


@pytest.fixture(scope="module")
def finder():
    return MouthFinder()


@pytest.mark.parametrize(
    ("change", "scale", "shift"),
    [
        pytest.param(lambda p: np.pad(p, [(90, 30), (0, 0)], constant_values=16), 1, (0, 90), id="letterbox"),
        pytest.param(lambda p: np.pad(p, [(200, 60), (0, 0)], "edge"), 1, (0, 200), id="portrait"),
        pytest.param(lambda p: p // 4, 1, 0, id="dim"),
        pytest.param(lambda p: cv2.resize(p, (50, 25), interpolation=cv2.INTER_AREA), 0.25, 0, id="tiny"),
    ],
)
def test_the_mouth_is_found_however_it_is_framed(finder, pictures, change, scale, shift):
    lips = finder.find([change(picture) for picture in pictures])
    assert np.linalg.norm((np.array(lips[:2]) - shift) / scale - MIDDLE) < 0.12 * WIDTH
    assert lips.width / scale == pytest.approx(WIDTH, rel=0.25)


def test_no_mouth_is_imagined_in_noise(finder):
    assert finder.find(list(np.random.default_rng(0).integers(0, 256, (6, 60, 100), np.uint8))) is None


def test_an_upright_face_with_no_mouth_is_not_called_upside_down(finder, pictures):
    eyes = (_drawn_face(eyes=True)[:112] * 250).astype(np.uint8)
    like_lips = [cv2.resize(picture[::-1, ::-1], (192, 96)) for picture in pictures]
    assert not finder.is_upside_down([np.vstack([above, eyes]) for above in like_lips])


def test_a_sensors_noise_is_not_taken_for_light(pictures):
    noise = np.random.default_rng(0).normal(0, 8, np.shape(pictures))
    assert is_dark(list(np.clip(18 + noise, 0, 255).astype(np.uint8)))
    assert not is_dark([picture // 4 for picture in pictures])


def test_captions_show_letters_beyond_ascii():
    tile = Image.new("L", (40, 10))
    assert len({sheet([(letter, tile)], 1) for letter in "éüжω"}) == 4


def test_an_oval_holds_a_mouth_only_on_the_lips(finder, pictures):
    wide = [np.pad(picture, [(0, 0), (0, 300)], "edge") for picture in pictures]
    assert finder.near(wide, Lips(110, 50, 100)).x == pytest.approx(100, abs=10)
    assert finder.near(wide, Lips(350, 50, 100)) is None


def test_locate_gives_pixels_of_the_video_and_nulls_for_no_mouth(frames, tmp_path, capfd):
    large, black, picture = tmp_path / "large.mp4", tmp_path / "black.mp4", tmp_path / "found.png"
    write_video(large, [Frame(cv2.resize(f.luma, (1600, 800)), f.seconds) for f in frames[::12]])
    write_video(black, [Frame(f.luma * 0, f.seconds) for f in frames[:3]])
    assert main(["locate", str(large), str(black), "--json", "--picture", str(picture)]) == 0
    out, err = capfd.readouterr()
    found, none = map(json.loads, out.splitlines())
    assert np.array([found["x"], found["y"]]) / 8 == pytest.approx(MIDDLE, abs=0.1 * WIDTH)
    assert none == {"file": str(black), "x": None, "y": None, "width": None}
    assert not err
    red, green, _ = np.asarray(Image.open(picture), int).transpose(2, 0, 1)
    left, right = np.array_split(green - red > 100, 2, axis=1)
    assert left.any() and not right.any()


def test_a_picture_never_replaces_a_video(tmp_path, capsys):
    (video := tmp_path / "take.mp4").write_bytes(b"kept")
    assert main(["locate", "--picture", str(video), "other.mp4"]) == 2
    assert ".png" in capsys.readouterr().err
    assert video.read_bytes() == b"kept"
