"""Puts questions and read-backs to the wearer: by speech where espeak-ng works, and else by pips."""

from functools import partial

import numpy as np

from lipwire.errors import SettingError
from lipwire.events import Question
from lipwire.service.config.schema import Feedback
from lipwire.service.notices import Kind
from lipwire.service.outputs.phrases import speech
from lipwire.service.outputs.speaker import Speaker
from lipwire.service.outputs.tones import MELODIES, Samples, melody

GAP = [(0, 0.1), (740, 0.3), (0, 0.1)]  # stands for the word that is asked for
PIP = [(0, 0.16), (740, 0.07)]
AFTER_TONE = [(0, sum(seconds for _, seconds in MELODIES[Kind.ASK]) + 0.1)]
KEY = "feedback.read_back"


def check_speech(feedback: Feedback, key: str = KEY) -> None:
    """Raises `SettingError`, which blames `key`, unless a prompt can be spoken."""
    speech("1", feedback.voice, key)


class Prompts:
    def __init__(self, speaker: Speaker, feedback: Feedback, *, has_screen: bool) -> None:
        """With a screen, the wearer can read a question."""
        self._speaker, self._feedback, self._has_screen = speaker, feedback, has_screen
        self._has_speech = feedback.tones
        try:
            if feedback.tones:
                check_speech(feedback)
        except SettingError:
            self._has_speech = False

    @property
    def can_ask(self) -> bool:
        return self._has_screen or self._is_audible

    @property
    def can_speak(self) -> bool:
        return self._is_audible and self._has_speech

    @property
    def is_speaking(self) -> bool:
        return self._speaker.is_busy

    def ask(self, question: Question) -> None:
        if self._is_audible:
            self._speaker.utter(partial(self._question, question))

    def speak(self, text: str) -> None:
        self._speaker.utter(lambda: np.concatenate([melody(AFTER_TONE, 0), self._speech(text)]))

    def hush(self) -> None:
        self._speaker.hush()

    @property
    def _is_audible(self) -> bool:
        return self._feedback.tones and self._feedback.volume > 0 and self._speaker.works

    def _question(self, question: Question) -> Samples:
        words, place, volume = question.words, question.place, self._feedback.volume
        if not self._has_speech:
            return melody(AFTER_TONE + PIP * (place + 1), volume)
        before, after = (self._speech(" ".join(part)) for part in (words[:place], words[place + 1 :]))
        return np.concatenate([melody(AFTER_TONE, 0), before, melody(GAP, volume), after])

    def _speech(self, text: str) -> Samples:
        try:
            return speech(text, self._feedback.voice, KEY)
        except Exception:
            self._has_speech = False  # so that a number which was not heard is not acted on
            raise
