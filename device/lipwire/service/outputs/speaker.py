"""Plays tones and phrases. A tone is mixed over speech, so that it never waits for a sentence."""

import math
import threading
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from lipwire.service.bindings import Slots
from lipwire.service.config.values import AUTO_SPEAKER
from lipwire.service.notices import Notice, Tell, warning
from lipwire.service.outputs.phrases import Phrase
from lipwire.service.outputs.tones import MELODIES, RATE_HZ, Samples, tone
from lipwire.service.outputs.worker import Worker
from lipwire.service.portaudio import CHANGING, OutputChoice, start_portaudio

if TYPE_CHECKING:
    from pyaudio import PyAudio

BLOCK_SAMPLES = RATE_HZ // 50
# What may be waiting before a new sound replaces it.
MAX_TONE_SAMPLES, MAX_SPEECH_SAMPLES = RATE_HZ, 30 * RATE_HZ
SILENCE: Samples = np.zeros(0, np.int16)
RETRY_SECONDS = 10.0
# A call into the sound driver that takes longer than this has hung.
HUNG_SECONDS = 3.0


class Speaker:
    def __init__(
        self, volume: float, phrases: Mapping[str, Phrase], tell: Tell, device: str = AUTO_SPEAKER
    ) -> None:
        """`volume` is that of the tones; at 0 there are none. `device` is as `feedback.speaker`."""
        self._choice = OutputChoice(device)
        self._problem: str | None = None
        self._busy_since = math.inf
        self._tones = {kind: tone(kind, volume) for kind in MELODIES if volume}
        self._phrases, self._tell = phrases, tell
        self._lock = threading.Lock()
        self._waiting_tones = self._waiting_speech = SILENCE
        self._audio: PyAudio | None = None
        self._retry_at = 0.0
        self._worker = Worker("speaker", self._on_error)
        self._voice = Worker("voice", lambda error: tell(warning(f"A phrase was not spoken: {error}")))
        self._hushes = 0
        self._probe_at = 0.0 if volume or phrases else math.inf

    @property
    def works(self) -> bool:
        return self._problem is None

    @property
    def is_busy(self) -> bool:
        """Whether a sound is being made or played. The voice hands over to the speaker before it rests."""
        return self._voice.is_busy or self._worker.is_busy

    def check(self) -> str | None:
        """Why there is no sound. Call often: it tries the device at first, and again while that fails."""
        now = time.monotonic()
        if now - self._busy_since > HUNG_SECONDS:
            self._complain("the sound device does not answer")
        elif now >= self._probe_at:
            self._probe_at = math.inf
            self._worker.post(partial(self._play, probe=True))
        return self._problem

    def tell(self, notice: Notice) -> None:
        self._add(self._tones.get(notice.kind, SILENCE), SILENCE, self._hushes)

    def say(self, table: str, slots: Slots | None) -> None:
        if table in self._phrases:
            phrase = self._phrases[table]
            self.utter(lambda: phrase(slots) if callable(phrase) else phrase)

    def utter(self, make: Callable[[], Samples]) -> None:
        """`make` is called on another thread."""
        hushes = self._hushes
        self._voice.post(lambda: self._add(SILENCE, make(), hushes))

    def hush(self) -> None:
        """Also drops a phrase that is still being made."""
        with self._lock:
            self._hushes += 1
            self._waiting_speech = SILENCE

    def look_for_devices(self) -> None:
        """While the speaker keeps PortAudio started, a microphone that is plugged in would go unseen."""
        self._worker.post(self._restart)

    def close(self) -> None:
        self._voice.close()
        self._worker.close(2.0)

    def _add(self, sound: Samples, speech: Samples, hushes: int) -> None:
        if (sound.size or speech.size) and time.monotonic() >= self._retry_at:
            with self._lock:
                self._waiting_tones = _queued(self._waiting_tones, sound, MAX_TONE_SAMPLES)
                if hushes == self._hushes:
                    self._waiting_speech = _queued(self._waiting_speech, speech, MAX_SPEECH_SAMPLES)
            self._worker.post(self._play, replace=True)

    def _play(self, *, probe: bool = False) -> None:
        import pyaudio

        if not ((block := self._next_block()) or probe):
            return
        self._busy_since = time.monotonic()
        with CHANGING:
            self._audio = self._audio or start_portaudio()
            _, index = self._choice.find(self._audio)
            stream = self._audio.open(RATE_HZ, 1, pyaudio.paInt16, output=True, output_device_index=index)
        while block:
            stream.write(block)
            self._busy_since = time.monotonic()
            block = self._next_block()
        stream.stop_stream()
        with CHANGING:
            stream.close()
        self._problem, self._busy_since = None, math.inf

    def _restart(self) -> None:
        if self._audio:
            self._stop()
            with CHANGING:  # now, so that no tone waits for it
                self._audio = start_portaudio()

    def _stop(self) -> None:
        audio, self._audio = self._audio, None
        if audio:
            with CHANGING:
                audio.terminate()

    def _next_block(self) -> bytes:
        with self._lock:
            tones, self._waiting_tones = np.split(self._waiting_tones, [BLOCK_SAMPLES])
            speech, self._waiting_speech = np.split(self._waiting_speech, [BLOCK_SAMPLES])
        mixed = np.zeros(max(tones.size, speech.size), np.int32)
        mixed[: tones.size] += tones
        mixed[: speech.size] += speech
        return mixed.clip(-32768, 32767).astype(np.int16).tobytes()

    def _on_error(self, error: Exception) -> None:
        self._busy_since = math.inf
        self._retry_at = self._probe_at = time.monotonic() + RETRY_SECONDS
        with self._lock:
            self._waiting_tones = self._waiting_speech = SILENCE
        self._stop()  # PortAudio sees a speaker that is plugged in later only after a new start
        self._complain(str(error))

    def _complain(self, cause: str) -> None:
        if not self._problem:
            self._problem = (
                f"No sound ({cause}). Install pyaudio and connect a speaker or an earpiece. "
                "To do without, set feedback.tones = false."
            )
            self._tell(warning(self._problem))


def _queued(waiting: Samples, sound: Samples, limit: int) -> Samples:
    if not sound.size:
        return waiting
    return sound if waiting.size > limit else np.concatenate([waiting, sound])
