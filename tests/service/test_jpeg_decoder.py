"""A live camera's JPEGs, decoded no larger than the recogniser needs."""

from fractions import Fraction

import av
import numpy as np
import pytest

from lipwire import Picture, Recognizer, read_video
from lipwire.events import EncodedFrame
from lipwire.service.sources.decoder import MOST_DAMAGED, JpegDecoder, halvings_for
from lipwire_host.synthetic import talk

ROWS, COLUMNS = np.mgrid[:96, :128]
WAVES = (128 + 60 * np.sin(COLUMNS / 7) + 40 * np.cos(ROWS / 5)).astype(np.uint8)
CAMERAS = {
    "plain": lambda jpeg: jpeg,
    "padded": lambda jpeg: jpeg[:-2] + bytes(40) + jpeg[-2:],
    "no end marker": lambda jpeg: jpeg[:-2],
}


def jpegs(lumas):
    encoder = av.CodecContext.create("mjpeg", "w")
    encoder.height, encoder.width = lumas[0].shape
    encoder.pix_fmt, encoder.time_base, encoder.options = "yuvj420p", Fraction(1, 30), {"qmax": "3"}
    for luma in lumas:
        planes = np.vstack([luma, np.full_like(luma[::2], 128)])
        yield from map(bytes, encoder.encode(av.VideoFrame.from_ndarray(planes, "yuvj420p")))


@pytest.mark.parametrize(
    ("size", "least_width", "halvings"),
    [
        ((960, 480), 240, 2),
        ((960, 480), 241, 1),
        ((960, 480), 9, 3),
        ((960, 482), 9, 1),
        ((64, 48), np.inf, 0),
    ],
)
def test_a_picture_is_halved_exactly_and_never_below_the_need(size, least_width, halvings):
    assert halvings_for(*size, least_width) == halvings


@pytest.mark.parametrize("camera", CAMERAS)
def test_a_reduced_picture_is_the_mean_of_its_blocks_and_grows_again_on_demand(camera):
    decoder, jpeg = JpegDecoder(), CAMERAS[camera](*jpegs([WAVES]))
    _, small, _, whole = (decoder.luma(jpeg, need) for need in (32, 32, 128, 128))
    assert np.abs(small - WAVES.reshape(24, 4, 32, 4).mean((1, 3))).mean() < 2
    assert np.abs(whole - WAVES.astype(int)).mean() < 2


def test_a_torn_picture_is_not_patched_up():
    decoder, (jpeg,) = JpegDecoder(), jpegs([WAVES])
    for torn in (jpeg[: len(jpeg) * 3 // 4], jpeg[:300], b"\xff\xd8", b"no picture"):
        assert decoder.luma(torn, np.inf) is None
    assert decoder.luma(jpeg, np.inf).shape == WAVES.shape


def test_a_camera_whose_pictures_are_all_damaged_is_given_up():
    decoder, (jpeg,) = JpegDecoder(), jpegs([WAVES])
    for content in [b"damaged"] * (MOST_DAMAGED - 1) + [jpeg] + [b"damaged"] * MOST_DAMAGED:
        decoder.frame(content, 0).decoded()
    with pytest.raises(OSError, match="damaged"):
        decoder.frame(jpeg, 0)


def test_a_sampling_that_libjpeg_has_no_name_for_is_decoded():
    (jpeg,) = jpegs([WAVES])
    luma_sampling = jpeg.index(b"\xff\xc0") + 11
    as_441 = jpeg[:luma_sampling] + b"\x14" + jpeg[luma_sampling + 1 :]
    assert JpegDecoder().luma(as_441, np.inf).shape == WAVES.shape


def test_a_large_camera_gives_the_same_commands_from_reduced_pictures(model, demo_take):
    frames = list(read_video(demo_take))[:130]
    reference, recognizer, decoder, shapes = Recognizer(model), Recognizer(model), JpegDecoder(), []

    def encoded(jpeg, seconds):
        def luma(least_width):
            shapes.append((picture := decoder.luma(jpeg, least_width)).shape)
            return picture

        return EncodedFrame(luma, seconds)

    large = jpegs([frame.luma.repeat(4, 0).repeat(4, 1) for frame in frames])
    stream = map(encoded, large, (frame.seconds for frame in frames))
    heard = [command.command for frame in stream for command in recognizer.push(frame)]
    assert shapes[-1] == frames[0].luma.shape
    assert heard == [command.command for frame in frames for command in reference.push(frame)] != []


def test_most_pictures_of_a_resting_mouth_are_never_decoded(model):
    frames, recognizer, decoded = talk([""] * 12, seed=41)[0], Recognizer(model), []
    for frame in frames:
        recognizer.push(EncodedFrame(lambda _, luma=frame.luma: decoded.append(None) or luma, frame.seconds))
    assert recognizer.picture is Picture.OK
    assert len(decoded) < len(frames) / 2


@pytest.mark.parametrize("onset", [20, 70, 72], ids=["awake", "dozing", "dozing later"])
def test_damaged_pictures_are_a_fault_that_may_hide_a_stop(model, onset):
    frames, recognizer = talk([""] * 8, seed=41)[0], Recognizer(model, stop_commands=["stop"])
    for frame in frames[:onset]:
        recognizer.push(frame)
    assert recognizer.picture is Picture.OK
    for frame in frames[onset : onset + 12]:
        recognizer.push(EncodedFrame(lambda _: None, frame.seconds))
    assert recognizer.picture is Picture.FROZEN
    assert recognizer.may_have_missed_stop
