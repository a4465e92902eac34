"""MJPEG as cameras really send it, and the age of its frames on a slow link, on virtual time."""

import random

import pytest

from lipwire.service.sources.mjpeg import CaptureClock, Chunk, split_parts

FPS, PICTURE = 30, b"\xff\xd8" + bytes(6000) + b"\xff\xd9"
STYLES = {
    "boundary first": "--b\r\nContent-Type: image/jpeg\r\nContent-Length: {size}\r\n\r\n|\r\n",
    "boundary last": "Content-Type: image/jpeg\r\nContent-Length: {size}\r\n\r\n|\r\n--b\r\n",
    "no length": "--b\r\nContent-Type: image/jpeg\r\n\r\n|\r\n",
    "no length, boundary last": "Content-Type: image/jpeg\r\n\r\n|\r\n--b\r\n",
    "timestamps": "\r\n--b\r\nContent-Length: {size}\r\nX-Timestamp: {seconds:.6f}\r\n\r\n|",
}


def part(style, number, picture=PICTURE):
    head, tail = STYLES[style].format(size=len(picture), seconds=500 + number / FPS).encode().split(b"|")
    return head + picture + tail


def over_link(style, speed, chunk_bytes, frames=300):
    """Chunks from a first-in, first-out link that carries `speed` times the camera's byte rate."""
    parts, now, chunk = [part(style, number) for number in range(frames)], 0.0, b""
    asked_at, seconds_a_byte = 0.0, 1 / (speed * FPS * len(parts[0]))
    for number, rest in enumerate(parts):
        now = max(now, number / FPS)
        while rest:
            piece, rest = rest[: chunk_bytes - len(chunk)], rest[chunk_bytes - len(chunk) :]
            chunk, now = chunk + piece, now + len(piece) * seconds_a_byte
            if len(chunk) == chunk_bytes or (now < (number + 1) / FPS and not rest):
                yield Chunk(chunk, asked_at, now)
                chunk, asked_at = b"", now


@pytest.mark.parametrize("style", STYLES)
def test_the_pictures_are_the_same_however_the_stream_is_cut(style):
    chance = random.Random(1)
    pictures = [b"\xff\xd8" + chance.randbytes(200).replace(b"\xff", b"") + b"\xff\xd9" for _ in range(20)]
    stream = b"".join(part(style, *numbered) for numbered in enumerate(pictures))
    for size in (1, 7, 100, len(stream)):
        chunks = (Chunk(stream[at : at + size], 0, 0) for at in range(0, len(stream), size))
        assert [one.jpeg for one in split_parts(chunks)] == pictures


def hidden_delays(style, speed, chunk_bytes, into):
    """By how much each frame is older than its stamp says."""
    clock = CaptureClock(FPS)
    for number, one in enumerate(split_parts(over_link(style, speed, chunk_bytes))):
        into.append(clock.taken_at(one) - number / FPS)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("chunk_bytes", [512, 1460, 4096, 16384])
@pytest.mark.parametrize("speed", [0.5, 0.85, 0.97])
def test_a_slow_link_is_given_up_before_its_frames_can_act_late(style, chunk_bytes, speed):
    delays = []
    try:
        hidden_delays(style, speed, chunk_bytes, delays)
    except TimeoutError:
        assert delays
    assert max(delays) < 0.4


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("speed", [1.2, 50])
def test_a_link_that_keeps_up_is_kept(style, speed):
    delays = []
    hidden_delays(style, speed, 1460, delays)
    assert (len(delays), max(delays) < 0.05) == (300, True)
