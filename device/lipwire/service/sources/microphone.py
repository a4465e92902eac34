"""A microphone beside a camera. It is never needed: frames flow whether or not it works."""

import threading
import time
from collections import deque
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any

import av
import numpy as np

from lipwire.service.config.values import DEFAULT_MICROPHONE
from lipwire.service.portaudio import CHANGING, start_portaudio
from lipwire.service.sources.source import CameraFrames, Source
from lipwire.sound import SAMPLE_RATE_HZ, Sound, joined

BLOCK_SECONDS = 0.01
KEPT_BLOCKS = 100
RETRY_SECONDS = 3.0
OFFSET_WINDOW_SECONDS = 1.0
CLOSE_SECONDS = 0.5
# A microphone that has given nothing for this long has hung.
HUNG_SECONDS = 2.0

Blocks = Generator[Sound, None, None]


class ClockOffset:
    """Relates a device's clock to ours, by the smallest delay seen in the last second.

    So jitter is ignored, drift of either sign is followed, and lost samples are made up for.
    """

    def __init__(self) -> None:
        self._arrivals: deque[tuple[float, float]] = deque()

    def offset(self, stamp: float, arrival: float) -> float:
        """What to add to the device's times, given that `stamp` has just come at `arrival`."""
        self._arrivals.append((arrival - stamp, arrival))
        while arrival - self._arrivals[0][1] > OFFSET_WINDOW_SECONDS:
            self._arrivals.popleft()
        return min(self._arrivals)[0]


def microphone_blocks(name: str) -> Blocks:
    """From the input whose name holds `name`, on its own clock. Raises `OSError` when it is lost."""
    import pyaudio

    with ExitStack() as stack:
        with CHANGING:
            audio = start_portaudio()
            stack.callback(_terminate, audio)
            device = _find(audio, name)
            # Many microphones have one rate only.
            rate_hz = round(device["defaultSampleRate"])
            size = round(BLOCK_SECONDS * rate_hz)
            stream = audio.open(
                rate=rate_hz,
                channels=1,
                format=pyaudio.paInt16,
                input=True,
                input_device_index=device["index"],
                frames_per_buffer=size,
            )
        resampler, seconds = av.AudioResampler("s16", "mono", SAMPLE_RATE_HZ), 0.0
        while True:
            samples = np.frombuffer(stream.read(size, exception_on_overflow=False), np.int16)
            taken = av.AudioFrame.from_ndarray(samples[None], "s16", "mono")
            taken.sample_rate = rate_hz
            for block in resampler.resample(taken):
                yield (sound := Sound(np.asarray(block.to_ndarray()[0], np.int16), seconds))
                seconds = sound.end_seconds


def _terminate(audio: Any) -> None:
    with CHANGING:
        audio.terminate()


def _find(audio: Any, name: str) -> Any:
    if name.casefold() == DEFAULT_MICROPHONE:
        return audio.get_default_input_device_info()
    devices = map(audio.get_device_info_by_index, range(audio.get_device_count()))
    inputs = [device for device in devices if device["maxInputChannels"]]
    for device in inputs:
        if name.casefold() in device["name"].casefold():
            return device
    raise OSError(f"{name!r} is none of: {', '.join(device['name'] for device in inputs) or 'no inputs'}")


def no_microphone(cause: str) -> str:
    return f"No microphone ({cause}), so the lips are read alone. Connect it, or check microphone.source."


class Microphone:
    """`on_loss` is told why, once for each time that it stops working. It is opened again and again.

    `on_failure` is called after each failed attempt, once it has released PortAudio.
    """

    def __init__(
        self,
        name: str,
        on_loss: Callable[[str], None] = lambda _: None,
        on_failure: Callable[[], None] = lambda: None,
    ) -> None:
        self._name, self._on_loss, self._on_failure = name, on_loss, on_failure
        self._waiting: deque[Sound] = deque(maxlen=KEPT_BLOCKS)
        self.problem: str | None = None
        self._heard_at: float | None = None

    def beside(self, source: Source) -> CameraFrames:
        """The frames of `source`, each with the sound that has come since the last, on their clock."""
        done, clock = threading.Event(), ClockOffset()
        thread = threading.Thread(target=self._listen, args=(done,), name="microphone", daemon=True)
        self._heard_at = None
        thread.start()
        try:
            with closing(source()) as frames:
                for frame in frames:
                    offset = clock.offset(frame.seconds, time.monotonic())
                    self._heard_at = self._heard_at or time.monotonic()
                    if time.monotonic() - self._heard_at > HUNG_SECONDS:
                        self._lose("it gives no sound")
                    sound = joined([self._waiting.popleft() for _ in range(len(self._waiting))])
                    yield replace(frame, sound=sound and sound.later(-offset))
        finally:
            done.set()
            thread.join(CLOSE_SECONDS)
            self._waiting.clear()

    def _listen(self, done: threading.Event) -> None:
        while not done.is_set():
            try:
                self._read(done)
            except (OSError, ImportError) as error:
                self._lose(str(error))
                self._on_failure()
                done.wait(RETRY_SECONDS)

    def _lose(self, cause: str) -> None:
        if not self.problem:
            self.problem = no_microphone(cause)
            self._on_loss(cause)

    def _read(self, done: threading.Event) -> None:
        clock = ClockOffset()
        with closing(microphone_blocks(self._name)) as blocks:
            for block in blocks:
                if done.is_set():
                    return
                self.problem, self._heard_at = None, time.monotonic()
                offset = clock.offset(block.end_seconds, time.monotonic())
                self._waiting.append(block.later(offset))
