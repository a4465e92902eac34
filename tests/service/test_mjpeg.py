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


def through_relay(style, speed, read_bytes, pause_seconds, picture, frames=300):
    """Chunks from a relay that takes what is waiting, `read_bytes` at most, passes it on and then sleeps.

    It sleeps for the time that those bytes cost at `speed` times the camera's rate, or else `pause_seconds`.
    """
    parts = [part(style, number, picture) for number in range(frames)]
    stream, sent, now, asked_at = b"".join(parts), 0, 0.0, 0.0
    while sent < len(stream):
        now = max(now, sent // len(parts[0]) / FPS)
        taken = min(int(now * FPS + 1e-6) + 1, frames) * len(parts[0])
        allowed = round(pause_seconds * speed * FPS * len(parts[0])) or read_bytes
        chunk = stream[sent : min(taken, sent + allowed)]
        yield Chunk(chunk, asked_at, now)
        sent, asked_at = sent + len(chunk), now
        now += pause_seconds or len(chunk) / (speed * FPS * len(parts[0]))


@pytest.mark.parametrize("style", ["boundary first", "boundary last", "no length"])
@pytest.mark.parametrize("picture", [PICTURE, PICTURE[:1000] + PICTURE[-2:]], ids=["large", "small"])
@pytest.mark.parametrize(
    ("read_bytes", "pause_seconds"),
    [(64, 0), (256, 0), (4096, 0), (65536, 0), (1 << 20, 0), (0, 0.01), (0, 0.05), (0, 0.1), (0, 0.3)],
)
def test_a_slow_relay_is_noticed_however_it_paces_its_bytes(style, picture, read_bytes, pause_seconds):
    def play(speed):
        clock = CaptureClock(FPS)
        for number, one in enumerate(
            split_parts(through_relay(style, speed, read_bytes, pause_seconds, picture))
        ):
            assert clock.taken_at(one) - number / FPS < 0.15

    with pytest.raises(TimeoutError):
        play(0.85)
    play(3)


@pytest.mark.parametrize("fps", [12, 25, 28])
def test_a_camera_that_is_slower_than_expected_is_kept_through_hiccups(fps):
    chance, clock, arrived_at, chunks = random.Random(0), CaptureClock(FPS), 0.0, []
    for number in range(2000):
        asked_at, hiccup = arrived_at, 0.15 if chance.random() < 0.03 else 0
        arrived_at = max(arrived_at + 0.0005, number / fps + hiccup)
        chunks.append(Chunk(part("boundary first", number), asked_at, arrived_at))
    assert max(one.arrived_at - clock.taken_at(one) for one in split_parts(chunks)) < 0.4
