from dataclasses import replace

import cv2
import numpy as np
import pytest

from lipwire import Picture, Recognizer
from lipwire.frontend.check import SHARPNESS_LAG, measure
from lipwire.frontend.flicker import FlickerFilter, without_flicker
from lipwire.model.settings import FlickerSettings
from lipwire_host.synthetic import FPS, talk

WORDS = ["start", "light on"]


@pytest.fixture(scope="module")
def frames():
    return talk(WORDS, seed=30)[0]


@pytest.fixture(scope="module")
def pictures(frames):
    return np.array([frame.luma for frame in frames])


def banded(pictures, ripple_hz=100, depth=0.08, bands=1.5, fps=FPS):
    """As a rolling shutter sees a lamp, with `bands` of them down the picture."""
    seconds, down = np.arange(len(pictures)) / fps, np.linspace(0, 1, pictures.shape[1])
    gains = 1 + depth * np.sin(2 * np.pi * (ripple_hz * seconds[:, None] + bands * down))
    return np.clip(np.rint(pictures * gains[..., None]), 0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    "lamp",
    [
        {},
        {"depth": 0.2, "bands": 4},
        {"ripple_hz": 120, "fps": 25, "bands": 0.8},
        {"ripple_hz": 120, "fps": 29},
    ],
)
def test_bands_are_taken_out(pictures, lamp):
    spoilt = banded(pictures, **lamp)
    cleaned = without_flicker(spoilt, FlickerSettings(), FPS)
    before, after = (np.diff(seen - pictures.astype(float), axis=0).std() for seen in (spoilt, cleaned))
    assert after < before / 3


def test_a_picture_without_bands_is_not_touched(pictures):
    assert np.array_equal(without_flicker(pictures, FlickerSettings(), FPS), pictures)


def test_a_block_is_cleaned_like_its_frames_one_by_one(pictures):
    spoilt, single = banded(pictures), FlickerFilter(FlickerSettings(), FPS)
    one_by_one = np.vstack([single.clean(picture[None]) for picture in spoilt])
    assert np.array_equal(FlickerFilter(FlickerSettings(), FPS).clean(spoilt), one_by_one)


def test_commands_fire_under_a_mains_lamp(model, frames, pictures):
    recognizer = Recognizer(model)
    lit = [
        replace(frame, luma=luma) for frame, luma in zip(frames, banded(pictures, depth=0.12), strict=True)
    ]
    assert [command.command for frame in lit for command in recognizer.push(frame)] == WORDS
    assert recognizer.picture is Picture.OK


def test_noise_does_not_pass_for_focus(pictures):
    sharp = pictures[0]
    blurred = cv2.GaussianBlur(sharp, (0, 0), 4)
    noisy = np.clip(blurred + np.random.default_rng(0).normal(0, 2, sharp.shape), 0, 255).astype(np.uint8)
    assert measure(noisy, 0)[1] > 0.8 * measure(sharp, 0)[1]  # as models of format 1 measure it
    assert measure(noisy, SHARPNESS_LAG)[1] < 0.4 * measure(sharp, SHARPNESS_LAG)[1]
