import io
import socket
import threading
import time
from contextlib import closing, suppress
from itertools import islice

import av
import numpy as np
import pytest
from service_rig import free_port, until

from lipwire.errors import CameraError, RestartError
from lipwire.events import Frame
from lipwire.service.sources.feed import Feed
from lipwire.service.sources.ffmpeg import webcam_frames
from lipwire.service.sources.mjpeg import mjpeg_frames
from lipwire.service.sources.source import Mode


def jpeg(level):
    with av.open(buffer := io.BytesIO(), "w", format="mjpeg") as container:
        stream = container.add_stream("mjpeg", width=64, height=48, pix_fmt="yuvj420p")
        picture = av.VideoFrame.from_ndarray(np.full((48, 64), level, np.uint8), format="gray")
        container.mux(stream.encode(picture) + stream.encode())
    return buffer.getvalue()


@pytest.fixture
def http_camera(stack):
    """Serves one list to each connection in turn. An item is a part's bytes, or seconds to pause."""
    server = stack.enter_context(socket.create_server(("127.0.0.1", 0)))

    def serve(visits, boundary_last):
        for parts in visits:
            with suppress(OSError), server.accept()[0] as client:
                client.recv(4096)
                client.sendall(
                    b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=b\r\n\r\n"
                )
                for part in parts:
                    time.sleep(0.01 if isinstance(part, bytes) else part)
                    if isinstance(part, bytes):
                        head = f"Content-Type: image/jpeg\r\nContent-Length: {len(part)}\r\n\r\n"
                        body = head.encode() + part + b"\r\n"
                        client.sendall(body + b"--b\r\n" if boundary_last else b"--b\r\n" + body)

    def start(*visits, boundary_last=False):
        threading.Thread(target=serve, args=(visits, boundary_last), daemon=True).start()
        return f"http://127.0.0.1:{server.getsockname()[1]}/stream"

    return start


def levels_until_lost(frames):
    levels = []
    with pytest.raises(CameraError):
        pictures = filter(None, (frame.decoded() for frame in frames))
        levels.extend(round(picture.luma.mean(), -1) for picture in pictures)
    return levels


def test_corrupt_mjpeg_frames_are_skipped(http_camera):
    url = http_camera([jpeg(50), b"not a picture", jpeg(100)[:-30], jpeg(150)])
    assert levels_until_lost(mjpeg_frames(url, 100)) == [50, 150]


def test_a_stream_with_its_boundary_after_each_picture_opens(http_camera):
    url = http_camera([jpeg(50), jpeg(150)], boundary_last=True)
    assert levels_until_lost(mjpeg_frames(url, 100)) == [50, 150]


def test_frames_that_a_pause_held_back_are_not_passed_off_as_new(http_camera):
    assert 150 not in levels_until_lost(mjpeg_frames(http_camera([jpeg(50), jpeg(50), 1.5, jpeg(150)]), 100))


def test_a_lost_mjpeg_camera_is_opened_again(http_camera):
    url = http_camera([jpeg(50)] * 3, [], [jpeg(150)] * 20)
    with closing(Feed(lambda: mjpeg_frames(url, 100), 5)) as feed:
        feed.start()
        shot = until(lambda: (shot := feed.take(0.1)) and shot.frame.luma.mean() > 100 and shot)
    assert shot.opening == 3


def test_a_cameras_password_stays_out_of_the_message():
    with pytest.raises(CameraError) as caught:
        next(mjpeg_frames(f"http://admin:s3cret@127.0.0.1:{free_port()}/?token=s3cret", 30))
    assert str(caught.value) == "the camera at 127.0.0.1: Connection refused"


def test_a_missing_webcam_is_named(tmp_path):
    with pytest.raises(CameraError, match="video9: No such file"):
        next(webcam_frames(str(tmp_path / "video9"), Mode(64, 48, 30)))


def test_a_webcams_frames_keep_the_drivers_time(monkeypatch):
    """FFmpeg's test pattern stands in for the V4L2 driver, in the packed format of most webcams."""
    pattern = av.open("color=gray:size=64x48:rate=25,format=yuyv422", format="lavfi")
    monkeypatch.setattr("lipwire.service.sources.ffmpeg._open_webcam", lambda *_: pattern)
    frames = list(islice(webcam_frames(0, Mode(64, 48, 25)), 3))
    assert [frame.seconds for frame in frames] == pytest.approx([0, 0.04, 0.08])
    assert frames[0].luma.shape == (48, 64)


def test_a_webcams_jpegs_keep_their_times_when_they_are_reduced(monkeypatch):
    stream = av.open(io.BytesIO(jpeg(90) * 3), format="mjpeg", options={"framerate": "25"})
    monkeypatch.setattr("lipwire.service.sources.ffmpeg._open_webcam", lambda *_: stream)
    frames = list(islice(webcam_frames(0, Mode(64, 48, 25)), 3))
    assert [frame.seconds for frame in frames] == pytest.approx([0, 0.04, 0.08])
    assert [frame.luma(32).shape for frame in frames] == [(24, 32)] * 3


def test_retries_back_off():
    tries = []

    def absent():
        tries.append(time.monotonic())
        raise CameraError("absent")

    with closing(Feed(absent, 5)) as feed:
        feed.start()
        until(lambda: len(tries) >= 4)
    assert all(np.diff(tries[:4]) >= [0.1, 0.2, 0.4])


def test_a_camera_that_hangs_in_its_driver_asks_for_a_restart(monkeypatch):
    monkeypatch.setattr("lipwire.service.sources.feed.STUCK_SECONDS", 0.05)
    feed = Feed(threading.Event().wait, 5)
    feed.start()
    with pytest.raises(RestartError):
        feed.take(0.1)


def test_frames_that_a_driver_held_back_are_dropped_and_counted():
    def frames():
        for age in (0, 30, 20, 0):
            yield Frame(np.array([[age]], np.uint8), time.monotonic() - age + 1234)

    feed, ages = Feed(frames, 10), []
    feed.start()
    with pytest.raises(EOFError):
        ages.extend(shot.frame.luma.item() for shot in iter(lambda: feed.take(10), None))
    assert (ages, feed.dropped) == ([0, 0], 2)
