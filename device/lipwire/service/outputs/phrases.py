"""What is spoken for each command. All that holds no slot is made at the start, so that nothing waits."""

import io
import subprocess
from collections.abc import Callable
from functools import partial
from typing import BinaryIO

import av
import numpy as np

from lipwire.errors import SettingError
from lipwire.names import name_key
from lipwire.service.bindings import PLACEHOLDER, Slots, fill
from lipwire.service.config.reading import key_path
from lipwire.service.config.schema import Config
from lipwire.service.outputs.tones import RATE_HZ, Samples

MAX_SECONDS = 30

Phrase = Samples | Callable[[Slots | None], Samples]


def load_phrases(config: Config) -> dict[str, Phrase]:
    """By the `name_key` of their table."""
    phrases: dict[str, Phrase] = {}
    for name, rule in config.commands.items():
        key = key_path("commands", name, "play" if rule.play else "say")
        try:
            if rule.play:
                with rule.play.open("rb") as file:
                    phrases[name_key(name)] = _decode(file, key)
            elif rule.say:
                spoken = partial(_spoken, rule.say, config.feedback.voice, key)
                samples = spoken(None)  # in any case, so that a fault shows now
                phrases[name_key(name)] = spoken if PLACEHOLDER.search(rule.say) else samples
        except (av.FFmpegError, OSError) as error:
            raise SettingError(f"{key} cannot be played: {error.strerror}. Give a WAV file.") from error
    return phrases


def _spoken(text: str, voice: str, key: str, slots: Slots | None) -> Samples:
    return speech(fill(text, slots), voice, key)


def speech(text: str, voice: str, key: str) -> Samples:
    return _decode(synthesise(text, voice, key), key) if text.strip() else np.zeros(0, np.int16)


def synthesise(text: str, voice: str, key: str) -> BinaryIO:
    """A WAV file. `key` is blamed if espeak-ng is missing."""
    plain = text.replace("[", "[ ")  # espeak-ng reads [[ ]] as phonemes
    command = ["espeak-ng", "--stdout", "--stdin", "-b", "1", "-v", voice]
    other_way = ", or give a WAV file with play" if key.endswith(".say") else ""
    try:
        return io.BytesIO(
            subprocess.run(command, input=plain.encode(), capture_output=True, check=True).stdout
        )
    except FileNotFoundError as error:
        raise SettingError(f"{key} needs espeak-ng. Install it{other_way}.") from error
    except subprocess.CalledProcessError as error:
        raise SettingError(f'feedback.voice: espeak-ng has no "{voice}". See espeak-ng --voices.') from error


def _decode(file: BinaryIO, key: str) -> Samples:
    resampler = av.AudioResampler("s16", "mono", RATE_HZ)
    blocks, seconds = [], 0.0
    with av.open(file, "r", format="wav") as container:
        for block in container.decode(audio=0):
            seconds += block.samples / block.sample_rate
            if seconds > MAX_SECONDS:
                raise SettingError(f"{key} lasts over {MAX_SECONDS} s. Shorten it.")
            blocks += resampler.resample(block)
    if not seconds:
        raise SettingError(f"{key} holds no sound. Record it again.")
    return np.concatenate(
        [block.to_ndarray()[0] for block in blocks + resampler.resample(None)], dtype=np.int16
    )
