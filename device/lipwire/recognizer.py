"""Frames in, commands out. It does no I/O and reads no clock, so a replay is exact."""

import math
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from copy import copy
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from lipwire.activity import MOST_HELD, ActivityGate, BufferedFrame
from lipwire.arrays import Bytes, Doubles
from lipwire.decoding.acceptance import DEFAULT_SENSITIVITY, Hypothesis, Verifier, as_command, thresholds
from lipwire.decoding.sentences import Outcome, SentenceJudge
from lipwire.decoding.spotter import Spotter, Spotting, best_guess
from lipwire.decoding.stop_guard import StopGuard
from lipwire.decoding.talk import TalkLog
from lipwire.errors import ModelError, SettingError, VideoError
from lipwire.events import (
    ANSWER_SECONDS,
    GAP_SECONDS,
    Command,
    EncodedFrame,
    Frame,
    Picture,
    Question,
    Reason,
    Rejection,
    check_frame,
)
from lipwire.frontend.check import FAULT_GAP_SECONDS, PictureCheck
from lipwire.frontend.extractor import DeviceExtractor, FeatureExtractor, FeatureSetup
from lipwire.frontend.face_view import view_of
from lipwire.frontend.resample import FrameResampler
from lipwire.frontend.view import View
from lipwire.model import Model, check_model
from lipwire.scoring.fusion import new_scorer
from lipwire.scoring.scorer import Scorer, Scores
from lipwire.sound import Sound
from lipwire.ticks import TickScorer

PENDING_SLACK_SECONDS = 0.1  # a phrase that was refused at its end seldom fires after all


class Parts(NamedTuple):
    """The stages that the host's methods and the benchmarks replace. Dozing needs an `activity_gate`."""

    extractor: FeatureExtractor
    scorer: Scorer
    spotter: Spotting
    activity_gate: ActivityGate | None = None


def device_parts(model: Model) -> Parts:
    extractor, spotter = DeviceExtractor(FeatureSetup.of(model)), Spotter(model)
    if model.manifest.front_end.whole_utterance:
        raise ModelError(
            f"A {model.manifest.method} model needs whole clips and cannot follow a stream. "
            "Use `lipwire recognize`, or train with another --method."
        )
    can_doze = model.manifest.front_end.tracker and not model.hears
    return Parts(
        extractor, new_scorer(model), spotter, ActivityGate(extractor, spotter) if can_doze else None
    )


class Recognizer:
    """Spots a model's commands in one live stream. Use it from one thread at a time.

    `sensitivity` runs from 0 to 1, and higher fires more readily. `sensitivities` sets it for single
    commands or sentences, and `stop_commands` need less evidence. With `adapt` off, the recogniser compares
    with the enrolment's light and pose rather than with the last second's. With `doze` off, it skips no
    frames while the mouth rests. With `guess`, `guesses` gathers the best guess at each
    utterance of the stream, at its highest confidence, whether it fired or not. With `trust_picture`, no
    command is refused for a bad picture, which is for comparing models only.

    `on_tick` may be set to a function. It gets the time, the ROI and the mouth's pose of each picture used.
    """

    def __init__(
        self,
        model: Model,
        *,
        sensitivity: float = DEFAULT_SENSITIVITY,
        sensitivities: Mapping[str, float] | None = None,
        stop_commands: Collection[str] = (),
        adapt: bool = True,
        doze: bool = True,
        guess: bool = False,
        trust_picture: bool = False,
        parts: Parts | None = None,
    ) -> None:
        check_model(model)
        extractor, scorer, self._spotter, activity_gate = parts or device_parts(model)
        self._model, self._rate_hz = model, model.manifest.geometry.rate_hz
        self._has_device_scorer = parts is None
        self._thresholds = partial(thresholds, model, sensitivity, sensitivities)
        self._view, self._ticks = view_of(model), TickScorer(model, adapt, extractor, scorer)
        self.on_tick: Callable[[float, Bytes, Doubles | None], None] | None = None
        self._trusts_picture = trust_picture
        self._guessing, self._activity = guess, activity_gate if doze else None
        self._verifier = Verifier(self._thresholds())
        self._sentences: SentenceJudge | None = None
        self.set_stop_commands(stop_commands)
        self.reset()

    @property
    def model(self) -> Model:
        return self._model

    @property
    def picture(self) -> Picture:
        """The state of the picture check, as of the last frame."""
        return self._check.state if self._check else Picture.SETTLING

    @property
    def slack_seconds(self) -> float:
        """For how long no phrase is likely to end. A live stream's frames can wait so long."""
        if self._is_deciding or not isinstance(self._spotter, Spotter):
            return 0.0
        held_seconds = self._newest_seconds - self._last_seconds
        seconds = max(self._spotter.frames_to_end / self._rate_hz - held_seconds, 0.0)
        return min(seconds, PENDING_SLACK_SECONDS) if self._verifier.is_pending else seconds

    @property
    def _is_deciding(self) -> bool:
        """Whether a wait is under way that counts ticks, and so must have every frame at once."""
        is_guarding = self._guard is not None and self._guard.needs_every_frame
        return is_guarding or (self._sentences is not None and self._sentences.is_busy)

    @property
    def hears(self) -> bool:
        """Whether the frames' sound is used."""
        return self._model.hears

    @property
    def question(self) -> Question | None:
        """The question whose answer is awaited."""
        return self._sentences.question if self._sentences else None

    @property
    def is_waiting(self) -> bool:
        """Whether a sentence is complete, and the recogniser only waits to see that no word follows."""
        return bool(self._sentences and self._sentences.endpointer.is_only_waiting)

    @property
    def has_talked(self) -> bool:
        """Under a grammar, whether the mouth has talked since the last sentence, in the last 20 s or so."""
        return bool(self._sentences and self._sentences.endpointer.last_talk is not None)

    @property
    def talked_at(self) -> float:
        """The stream's time when the mouth last moved as in talk, whether or not that made a phrase."""
        return self._talk.talked_at if self._talk else -math.inf

    def ask(self, question: Question | None, seconds: float = ANSWER_SECONDS) -> bool:
        """Await the answer to the question of a rejection of the last push. None stops waiting.

        A sure answer gives the whole sentence as a command. The wait also ends after so many `seconds`,
        on any other utterance, and with the stream. Returns False if the question is out of date.
        """
        if not 0 < seconds < math.inf:
            raise SettingError(f"An answer cannot be awaited for {seconds} s. Give a time above 0.")
        if self._sentences:
            self._sentences.ask(question, seconds)
        return self.question is not None

    def set_stop_commands(self, commands: Collection[str]) -> None:
        """Replace `stop_commands`. The stream goes on."""
        self._needed = self._verifier.needed = self._thresholds(commands)
        self._guard = StopGuard(self._model, self._needed) if commands else None
        if self._sentences:
            self._sentences.endpointer.needed = self._needed

    def reset(self) -> None:
        """Start a new stream: a word under way is dropped, and so is all adaptation."""
        self.rejections: list[Rejection] = []
        self.guesses: list[Command] = []
        self.may_have_missed_stop = False
        self._check: PictureCheck | None = None
        self._last_picture, self._last_seconds, self._newest_seconds = b"", -math.inf, 0.0
        self._ahead: deque[tuple[Bytes | None, float]] = deque()
        self._view.reset()
        self._restart()

    def push(self, frame: Frame | EncodedFrame) -> list[Command]:
        """Take the next frame, and return the commands that it completes.

        Afterwards `rejections` holds the utterances that this frame rejected, and
        `may_have_missed_stop` says whether a flaw in the picture could have hidden a stop command.
        """
        if not isinstance(frame, EncodedFrame):
            check_frame(frame)
        self._begin(frame.seconds)
        if self._ahead:
            return self._take(*self._ahead.popleft())
        if not (self._activity and self._activity.dozing and self._check):
            return self._take(self._picture_of(frame), self._newest_seconds, frame.sound)
        skipped, frames = self._activity.hold(BufferedFrame(self._picture_later(frame), self._newest_seconds))
        if skipped:
            for seconds in skipped:
                self._check.skipped(seconds)
            self._resampler.skip_to(self._newest_seconds)
        elif frames:
            self._score_block(frames)
        return [command for picture, seconds in frames for command in self._take(picture, seconds)]

    def look_ahead(self, frames: Iterable[Frame | EncodedFrame]) -> None:
        """Scores frames as a block, which is faster. They must be pushed next, and give the same results."""
        if self._ahead:
            return
        for frame in frames:
            if not self._may_read_ahead(frame.seconds):
                break
            self._ahead.append((self._picture_of(frame), frame.seconds))
        self._score_block(self._ahead)

    def push_all(self, frames: Iterable[Frame]) -> Iterator[tuple[float, list[Command]]]:
        """A recording as a new stream. For each frame it yields its time and just what `push` would give.

        It takes up to half a second of frames ahead, which makes it faster. To stop early, `reset`.
        """
        self.reset()
        try:
            for frame in frames:
                check_frame(frame)
                if self._ahead and not self._may_read_ahead(frame.seconds):
                    yield from self._take_ahead()
                if self._may_read_ahead(frame.seconds):
                    self._ahead.append((self._view.of(frame), frame.seconds))
                else:
                    yield frame.seconds, self.push(frame)
        except VideoError:
            yield from self._take_ahead()  # the frames before the damage
            raise
        yield from self._take_ahead()

    def _may_read_ahead(self, seconds: float) -> bool:
        """Whether a frame will be taken with no dozing, whatever those before it turn out to show."""
        if not (self._activity and self._check and self._view.is_fixed and len(self._ahead) < MOST_HELD):
            return False
        last = self._ahead[-1][1] if self._ahead else self._last_seconds
        return last < seconds <= self._last_seconds + GAP_SECONDS and not self._activity.may_doze_after(last)

    def _take_ahead(self) -> Iterator[tuple[float, list[Command]]]:
        self._score_block(self._ahead)
        while self._ahead:
            picture, seconds = self._ahead.popleft()
            self._begin(seconds)
            yield seconds, self._take(picture, seconds)

    def _score_block(self, frames: Iterable[tuple[Bytes | None, float]]) -> None:
        """Scores the next pictures together, up to the first that `_take` may leave out or restart on."""
        resampler, check, block = copy(self._resampler), self._check, []
        previous, last = self._last_picture, self._last_seconds
        for picture, seconds in frames:
            if not check or picture is None or seconds <= last or check.blind_seconds(seconds) > GAP_SECONDS:
                break
            if (content := picture.tobytes()) == previous or not check.is_lit(picture):
                break
            block += resampler.push(picture, seconds)
            previous, last = content, seconds
        if block:
            self._ticks.prepare(block)

    def _begin(self, seconds: float) -> None:
        self.rejections, self._newest_seconds, self.may_have_missed_stop = [], float(seconds), False
        if self._sentences:
            self._sentences.withdraw_offer()

    def _picture_of(self, frame: Frame | EncodedFrame) -> Bytes | None:
        decoded = frame.decoded(self._view.least_width) if isinstance(frame, EncodedFrame) else frame
        return None if decoded is None else self._view.of(decoded)

    def _picture_later(self, frame: Frame | EncodedFrame) -> Callable[[], Bytes | None]:
        if isinstance(frame, Frame):
            return self._view.later(frame)
        if self._view.is_fixed:
            return partial(self._picture_of, frame)
        decoded = frame.decoded()  # a face is followed through every frame
        return self._view.later(decoded) if decoded else lambda: None

    def _take(self, picture: Bytes | None, seconds: float, sound: Sound | None = None) -> list[Command]:
        if seconds < self._last_seconds - GAP_SECONDS:
            self.reset()
            self.may_have_missed_stop = True
        check = self._check = self._check or PictureCheck(self._model.manifest.enrolment, seconds)
        if (blind_seconds := check.blind_seconds(seconds)) > FAULT_GAP_SECONDS:
            self.may_have_missed_stop = True
        if sound:
            self._ticks.hear(sound)
        if (
            picture is None
            or (content := picture.tobytes()) == self._last_picture
            or seconds <= self._last_seconds
        ):
            # Left out, a damaged or repeated picture cannot pass for a mouth that has come to rest.
            check.repeated(seconds)
            return []
        if not check.saw(picture, seconds):
            if self._activity:
                self._activity.reset()
            return []
        if seconds - self._last_seconds > GAP_SECONDS and self._last_picture:
            self._restart()
        elif blind_seconds > GAP_SECONDS and not check.blind_seconds(seconds):
            self._ticks.restart_adaptation()  # or the bad pictures would stay in the running mean
        self._last_picture, self._last_seconds = content, seconds
        pictures = self._resampler.push(picture, seconds)
        ticks = enumerate(pictures, self._resampler.ticks - len(pictures))
        commands = [command for tick, due in ticks for command in self._tick(tick, due, check)]
        if self._activity:
            self._activity.took(
                content, seconds, may_rest=check.state is Picture.OK and not self._is_deciding
            )
        return commands

    def warm_up(self) -> None:
        """Load or compile every kernel now, so that no frame waits for that. Starts a new stream."""
        camera, random = self._model.camera, np.random.default_rng(0)
        shape = (64, round(64 * camera.width / camera.height))
        own_view = self._view
        own_view.warm_up()
        # Noise is no headset's picture, and would have the face networks loaded.
        self._view = View(camera, self._model.manifest.geometry, self._model.manifest.front_end.colour)
        self.reset()
        for number in range(self._model.manifest.horizon_frames // 2):
            self.push(Frame(random.integers(0, 256, shape, np.uint8), number * 1.5 / self._rate_hz))
        best_guess(self._model, Scores(*np.zeros((2, 1, self._model.columns), np.int32)), novelty=0)
        if self._sentences:
            self._sentences.warm_up()
        if self._activity:
            self._activity.warm_up(self._view.picture(np.zeros(shape, np.uint8)))
        self._view = own_view
        self.reset()
        _ = self.slack_seconds  # its table is made on first use

    def _restart(self) -> None:
        self._resampler = FrameResampler(self._rate_hz)
        self._verifier = Verifier(self._needed)
        # At sensitivity 0 nothing fires, so this verifier reports each utterance once, at its best.
        self._guesser = Verifier(thresholds(self._model, sensitivity=0)) if self._guessing else None
        self._talk = TalkLog(self._model) if self._has_device_scorer else None
        self._ticks.reset()
        self._spotter.reset()
        if self._model.grammar and isinstance(self._spotter, Spotter):
            self._sentences = SentenceJudge(self._model, self._spotter, self._needed)
        if self._guard:
            self._guard.reset()
        if self._activity:
            self._activity.reset()

    def _tick(self, tick: int, picture: Bytes, check: PictureCheck) -> list[Command]:
        seconds = self._resampler.seconds(tick)
        match, pose, scores = self._ticks.tick(picture, seconds)
        if self.on_tick:
            self.on_tick(seconds, picture, pose)
        check.matched(0 if self._view.shows_stranger else match, seconds)
        if not scores:
            return []
        if isinstance(self._spotter, Spotter) and not (self._sentences or self._guesser):
            is_watched = self._guard and self._guard.is_watching
            self._spotter.answered = None if is_watched else self._verifier.fired
        hypothesis = self._spotter.step(*scores)
        if self._talk:
            self._talk.step(scores[0], self._resampler.seconds(self._spotter.ticks))
        trusted_from = (check.bad_until - self._resampler.seconds(0)) * self._rate_hz
        trusted_from = -math.inf if self._trusts_picture else trusted_from
        if self._guard:
            flaw = check.flaw_at(self._resampler.seconds(self._spotter.ticks - 1))
            self.may_have_missed_stop |= self._guard.step(*scores, flaw, hypothesis)
        if self._sentences:
            outcomes = self._sentences.step(hypothesis, *scores, trusted_from)
        else:
            decisions = self._verifier.step(hypothesis, self._spotter.ticks, trusted_from)
            outcomes = [Outcome(*decision) for decision in decisions]
        commands = []
        for judged, refusal, question, answered in outcomes:
            command = replace(self._command(judged), answered=answered)
            if refusal:
                self.rejections.append(Rejection(command, refusal, question))
            else:
                commands.append(command)
                if self._guard and judged.words in self._needed.stops:
                    self._guard.fired()
        if self._guesser:
            refused = self._guesser.step(hypothesis, self._spotter.ticks, trusted_from)
            self.guesses += [self._command(judged) for judged, refusal in refused if refusal is Reason.UNSURE]
        return commands

    def _command(self, hypothesis: Hypothesis) -> Command:
        start, end = self._resampler.seconds(hypothesis.start), self._resampler.seconds(hypothesis.end)
        command = as_command(self._model, self._needed, hypothesis, start, end, self._newest_seconds)
        return replace(command, follows_from=self._talk.follows_from(start)) if self._talk else command
