"""A live camera's JPEGs, decoded no larger than the recogniser needs."""

from fractions import Fraction

import av
import numpy as np
import pytest

from lipwire import Frame, Recognizer, read_video
from lipwire.service.sources.decoder import JpegDecoder, halvings_for
from lipwire.video import luma_of


def packets(lumas):
    encoder = av.CodecContext.create("mjpeg", "w")
    encoder.height, encoder.width = lumas[0].shape
    encoder.pix_fmt, encoder.time_base, encoder.options = "yuvj420p", Fraction(1, 30), {"qmax": "3"}
    for luma in lumas:
        planes = np.vstack([luma, np.full_like(luma[::2], 128)])
        yield from encoder.encode(av.VideoFrame.from_ndarray(planes, "yuvj420p"))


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


def test_a_reduced_picture_is_the_mean_of_its_blocks_and_grows_again_on_demand():
    rows, columns = np.mgrid[:96, :128]
    shown, needs = (128 + 60 * np.sin(columns / 7) + 40 * np.cos(rows / 5)).astype(np.uint8), [32, 128, 128]
    decoder = JpegDecoder(lambda: needs.pop(0))
    first, small, again = (luma_of(decoder.decode(packet)[0]) for packet in packets([shown] * 3))
    assert first.shape == again.shape == shown.shape
    assert np.abs(small - shown.reshape(24, 4, 32, 4).mean((1, 3))).mean() < 2


def test_a_large_camera_gives_the_same_commands_from_reduced_pictures(model, demo_take):
    frames = list(read_video(demo_take))[:130]
    reference, recognizer = Recognizer(model), Recognizer(model)
    decoder, heard = JpegDecoder(lambda: recognizer.least_width), []
    large = packets([frame.luma.repeat(4, 0).repeat(4, 1) for frame in frames])
    for frame, packet in zip(frames, large, strict=True):
        luma = luma_of(decoder.decode(packet)[0])
        heard += [command.command for command in recognizer.push(Frame(luma, frame.seconds))]
    assert luma.shape == frames[0].luma.shape
    assert heard == [command.command for frame in frames for command in reference.push(frame)] != []
