"""A whole clip in, the best guess at its one utterance out."""

from collections.abc import Iterable, Iterator

from lipwire.audio.pipeline import AudioFrontEnd, SoundCollector
from lipwire.decoding.acceptance import Thresholds, Verifier, as_command, thresholds
from lipwire.decoding.spotter import best_guess
from lipwire.errors import VideoError
from lipwire.events import Command, Frame, check_frame
from lipwire.frontend.extractor import FeatureExtractor
from lipwire.frontend.face_view import view_of
from lipwire.frontend.pipeline import FrontEnd
from lipwire.frontend.resample import HOLD_SECONDS, all_pictures, held_at_ends, held_frames
from lipwire.model import Model, check_model
from lipwire.scoring.fusion import new_scorer

MAX_CLIP_SECONDS = 60


class ClipRecognizer:
    """Takes each clip as one utterance and always answers: there is no rejection or picture check."""

    def __init__(
        self, model: Model, *, adapt: bool = True, extractor: FeatureExtractor | None = None
    ) -> None:
        check_model(model)
        self._model = model
        self._view = view_of(model)
        self._front_end = FrontEnd(model, adapt, extractor)
        self._scorer = new_scorer(model)

    def recognize(self, frames: Iterable[Frame]) -> Command:
        """The best guess. Its times count from the clip's first frame."""
        return self.judge(frames, thresholds(self._model))[0]

    def judge(self, frames: Iterable[Frame], needed: Thresholds) -> tuple[Command, bool]:
        """The best guess, and whether it has the evidence `needed` to fire."""
        rate_hz = self._model.manifest.geometry.rate_hz
        track = SoundCollector()
        pictures = all_pictures(track.noting(_checked(frames)), self._view, rate_hz, MAX_CLIP_SECONDS)
        seen = self._front_end.whole_clip(held_at_ends(pictures, rate_hz))
        if self._model.hears:
            first_seconds = track.first_seconds - held_frames(rate_hz) / rate_hz
            seen = AudioFrontEnd(self._model).whole_clip(seen, track.sounds, first_seconds)
        guess = best_guess(self._model, self._scorer.score(seen.features), int(seen.novelty[-1]))
        length = len(pictures) / rate_hz
        start, end = (min(max(tick / rate_hz - HOLD_SECONDS, 0), length) for tick in (guess.start, guess.end))
        refusal = Verifier(needed).refusal(guess)
        return as_command(self._model, needed, guess, start, end, length), refusal is None


def _checked(frames: Iterable[Frame]) -> Iterator[Frame]:
    if isinstance(frames, str) or not isinstance(frames, Iterable):
        raise VideoError(f"A clip is of type {type(frames).__name__}. Give frames, such as read_video(path).")
    for frame in frames:
        check_frame(frame)
        yield frame
