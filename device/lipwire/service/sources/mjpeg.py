"""MJPEG over HTTP. A slow link queues frames upstream, so their arrival does not say when they were taken."""

import math
import re
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import urlsplit

import av

from lipwire.events import GAP_SECONDS
from lipwire.service.sources.decoder import JpegDecoder
from lipwire.service.sources.feed import CLOCK_DRIFT
from lipwire.service.sources.ffmpeg import NO_PROBING, lost_as
from lipwire.service.sources.source import CameraFrames

OPEN_AND_READ_SECONDS = (5.0, 2.0)
# FFmpeg speaks HTTP, and hands over the bytes as they arrive. Its own demuxer would hide the headers.
RAW_HTTP = {"protocol_whitelist": "http,tcp", "raw_packet_size": "65536", **NO_PROBING}
MAX_HEADER_BYTES, MAX_PART_BYTES = 8 * 1024, 32 * 1024 * 1024
# The first part has no boundary if the camera sends one after each picture, as Tasmota does.
HEADER = re.compile(rb"\s*((?:--|[\w-]+:).*?)\r?\n\r?\n", re.DOTALL)
LENGTH = re.compile(rb"(?im)^content-length:\s*(\d{1,9})")
# As sent by mjpg-streamer, uStreamer and the ESP32's camera server.
TIMESTAMP = re.compile(rb"(?im)^x-timestamp:\s*(\d{1,10}\.\d{1,9})")
# For a part without a length: the JPEG's end marker, before the next boundary or the end of the data.
PART_END = re.compile(rb"\xff\xd9(?=\s*(\n--|\n-?\Z|\Z))")
# A read that returns sooner than this found its bytes already waiting.
WAITED_SECONDS = 0.002
# A link that paces its bytes waits within pictures too, so only a longer wait than those is idleness.
IDLE_RATIO = 1.5
# This many frames in a row that had to be waited for show an empty queue. One can be chance.
IDLE_FRAMES = 3
# After this many, the pace is the camera's own, even if it is slower than expected.
STEADY_FRAMES = 30
MAX_BUSY_SECONDS = 2.0
TOO_SLOW = "The link is too slow for the stream. Lower the camera's size, quality or rate"


class Chunk(NamedTuple):
    content: bytes
    asked_at: float
    arrived_at: float


class Part(NamedTuple):
    """`after_idle` is whether the link was idle between the previous picture and this one."""

    jpeg: bytes
    camera_seconds: float | None
    arrived_at: float
    after_idle: bool


def mjpeg_frames(url: str, fps: float) -> CameraFrames:
    """Frames on `time.monotonic`. A backlog ends the stream, since a new connection starts without one."""
    decoder, clock = JpegDecoder(), CaptureClock(fps)
    with (
        lost_as(f"the camera at {urlsplit(url).hostname}"),
        av.open(url, "r", format="data", options=RAW_HTTP, timeout=OPEN_AND_READ_SECONDS) as container,
    ):
        for part in split_parts(_chunks(container.demux())):
            seconds = clock.taken_at(part)
            if part.jpeg:
                yield decoder.frame(part.jpeg, seconds)


def _chunks(packets: Iterable["av.Packet[av.stream.Stream]"]) -> Iterator[Chunk]:
    asked_at = time.monotonic()
    for packet in packets:
        yield Chunk(bytes(packet), asked_at, time.monotonic())
        asked_at = time.monotonic()


def split_parts(chunks: Iterable[Chunk]) -> Iterator[Part]:
    """The parts of a multipart stream, each as soon as its last byte has come."""
    pending, header = bytearray(), None
    # The longest wait before this picture's first byte, within it, and within the picture before.
    before, within, within_last = math.inf, 0.0, 0.0
    for chunk in chunks:
        if header is None or not pending:
            before = max(before, chunk.arrived_at - chunk.asked_at)
        else:
            within = max(within, chunk.arrived_at - chunk.asked_at)
        searched = max(len(pending) - 8, 0)
        pending += chunk.content
        while True:
            if header is None:
                if not (found := HEADER.match(pending, 0, MAX_HEADER_BYTES)):
                    break
                header, searched = bytes(found[1]), 0
                del pending[: found.end()]
            if length := LENGTH.search(header):
                size = int(length[1])
            else:
                size = end.end() if (end := PART_END.search(pending, searched)) else len(pending) + 1
            if size > len(pending):
                break
            after_idle = before > max(WAITED_SECONDS, IDLE_RATIO * max(within, within_last))
            stamp = TIMESTAMP.search(header)
            yield Part(
                bytes(pending[:size]), float(stamp[1]) if stamp else None, chunk.arrived_at, after_idle
            )
            del pending[:size]
            header, before, within, within_last = None, 0.0, 0.0, within
        if len(pending) > (MAX_HEADER_BYTES if header is None else MAX_PART_BYTES):
            raise OSError(0, "It is not an MJPEG stream")


class CaptureClock:
    """Estimates when each part's picture was taken, and raises `TimeoutError` once that is too long ago.

    With timestamps, pictures are as far apart as the camera says. Without, they are as far apart as they
    arrive if the link was idle before each of the last few. Otherwise the link may have set the pace, so they
    are one frame period apart. No picture is taken after it arrives, which relates both cases to our clock.
    """

    def __init__(self, fps: float) -> None:
        self._expected_period = self._longest_period = self._period = 1 / fps
        self._last: Part | None = None
        self._taken_at = self._idle_at = -math.inf
        self._idle_frames = 0

    def taken_at(self, part: Part) -> float:
        last, self._last = self._last, part
        self._idle_frames = self._idle_frames + 1 if part.after_idle else 0
        if last and part.arrived_at - last.arrived_at > GAP_SECONDS:
            raise TimeoutError(0, "The stream paused")
        step = self._step(last, part) if last else None
        self._taken_at = part.arrived_at if step is None else min(self._taken_at + step, part.arrived_at)
        if part.after_idle or not last:
            self._idle_at = part.arrived_at
        if (
            part.arrived_at - self._taken_at > GAP_SECONDS
            or part.arrived_at - self._idle_at > MAX_BUSY_SECONDS
        ):
            raise TimeoutError(0, TOO_SLOW)
        return self._taken_at

    def _step(self, last: Part, part: Part) -> float | None:
        """The time between the two pictures, or None if nothing is queued."""
        if last.camera_seconds is not None and part.camera_seconds is not None:
            step = part.camera_seconds - last.camera_seconds
            if step > 0:
                self._idle_at = part.arrived_at  # with timestamps, a busy link leaves no doubt
                return step * (1 + CLOCK_DRIFT)
        between = part.arrived_at - last.arrived_at
        if self._idle_frames >= IDLE_FRAMES:
            self._period += (between - self._period) / 16
            if self._idle_frames >= STEADY_FRAMES:
                self._longest_period = max(self._expected_period, self._period)
            return None
        return min(self._period, self._longest_period)
