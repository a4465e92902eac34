"""Frames in, commands out. It does no I/O and reads no clock, so a replay is exact."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from lipwire.activity import ActivityGate, BufferedFrame
from lipwire.arrays import Bytes, Doubles
from lipwire.audio.pipeline import AudioFrontEnd
from lipwire.decoding.acceptance import DEFAULT_SENSITIVITY, Hypothesis, Verifier, as_command, thresholds
from lipwire.decoding.sentences import Outcome, SentenceJudge
from lipwire.decoding.spotter import Spotter, Spotting, best_guess
from lipwire.decoding.stop_guard import StopGuard
from lipwire.decoding.talk import TalkLog
from lipwire.errors import ModelError, SettingError
from lipwire.events import (
    ANSWER_SECONDS,
    GAP_SECONDS,
    Command,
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
from lipwire.frontend.pipeline import FrontEnd
from lipwire.frontend.resample import FrameResampler
from lipwire.frontend.view import View
from lipwire.model import Model, check_model
from lipwire.scoring.fusion import new_scorer
from lipwire.scoring.scorer import Scorer, Scores
from lipwire.sound import Sound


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
        extractor, self._scorer, self._spotter, activity_gate = parts or device_parts(model)
        self._model, self._rate_hz = model, model.manifest.geometry.rate_hz
        self._has_device_scorer = parts is None
        self._thresholds = partial(thresholds, model, sensitivity, sensitivities)
        self._view, self._front_end = view_of(model), FrontEnd(model, adapt, extractor)
        self.on_tick: Callable[[float, Bytes, Doubles | None], None] | None = None
        self._extractor, self._trusts_picture = extractor, trust_picture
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
    def least_width(self) -> float:
        """Frames may be scaled down to this width at no loss. It may be read from any thread."""
        return self._view.least_width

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
        self._last_picture, self._last_seconds = b"", -math.inf
        self._view.reset()
        self._restart()

    def push(self, frame: Frame) -> list[Command]:
        """Take the next frame, and return the commands that it completes.

        Afterwards `rejections` holds the utterances that this frame rejected, and
        `may_have_missed_stop` says whether a flaw in the picture could have hidden a stop command.
        """
        check_frame(frame)
        self.rejections, self._newest_seconds = [], float(frame.seconds)
        self.may_have_missed_stop = False
        if self._sentences:
            self._sentences.withdraw_offer()
        if not (self._activity and self._activity.dozing and self._check):
            return self._take(self._view.of(frame), self._newest_seconds, frame.sound)
        skipped, frames = self._activity.hold(BufferedFrame(self._view.later(frame), self._newest_seconds))
        if skipped:
            for seconds in skipped:
                self._check.skipped(seconds)
            self._resampler.skip_to(self._newest_seconds)
        return [command for picture, seconds in frames for command in self._take(picture, seconds)]

    def _take(self, picture: Bytes, seconds: float, sound: Sound | None = None) -> list[Command]:
        if seconds < self._last_seconds - GAP_SECONDS:
            self.reset()
            self.may_have_missed_stop = True
        check = self._check = self._check or PictureCheck(self._model.manifest.enrolment, seconds)
        if (blind_seconds := check.blind_seconds(seconds)) > FAULT_GAP_SECONDS:
            self.may_have_missed_stop = True
        content = picture.tobytes()
        if self._audio and sound:
            self._audio.push(sound)
        if content == self._last_picture or seconds <= self._last_seconds:
            # Left out, a repeated picture cannot pass for a mouth that has come to rest.
            check.repeated(seconds)
            return []
        if not check.saw(picture, seconds):
            if self._activity:
                self._activity.reset()
            return []
        if seconds - self._last_seconds > GAP_SECONDS and self._last_picture:
            self._restart()
        elif blind_seconds > GAP_SECONDS and not check.blind_seconds(seconds):
            self._front_end.restart_adaptation()  # or the bad pictures would stay in the running mean
        self._last_picture, self._last_seconds = content, seconds
        pictures = self._resampler.push(picture, seconds)
        ticks = enumerate(pictures, self._resampler.ticks - len(pictures))
        commands = [command for tick, due in ticks for command in self._tick(tick, due, check)]
        if self._activity:
            is_busy = self._sentences is not None and self._sentences.is_busy
            self._activity.took(content, seconds, check.state is Picture.OK and not is_busy)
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

    def _restart(self) -> None:
        self._resampler = FrameResampler(self._rate_hz)
        self._verifier = Verifier(self._needed)
        # At sensitivity 0 nothing fires, so this verifier reports each utterance once, at its best.
        self._guesser = Verifier(thresholds(self._model, sensitivity=0)) if self._guessing else None
        self._audio = AudioFrontEnd(self._model) if self.hears else None
        self._talk = TalkLog(self._model) if self._has_device_scorer else None
        self._front_end.reset()
        self._spotter.reset()
        if self._model.grammar and isinstance(self._spotter, Spotter):
            self._sentences = SentenceJudge(self._model, self._spotter, self._needed)
        if self._guard:
            self._guard.reset()
        if self._activity:
            self._activity.reset()

    def _tick(self, tick: int, picture: Bytes, check: PictureCheck) -> list[Command]:
        seen = self._front_end.push(picture[None])
        if self.on_tick:
            pose = self._extractor.pose if isinstance(self._extractor, DeviceExtractor) else None
            self.on_tick(self._resampler.seconds(tick), picture, pose)
        check.matched(0 if self._view.shows_stranger else seen.matches[0], self._resampler.seconds(tick))
        if self._audio:
            if (joined := self._audio.tick(seen, self._resampler.seconds(tick))) is None:
                return []
            seen = joined
        costs, evidence = self._scorer.score(seen.features)
        hypothesis = self._spotter.step(costs[0], evidence[0], int(seen.novelty[0]))
        if self._talk:
            self._talk.step(costs[0], self._resampler.seconds(self._spotter.ticks))
        trusted_from = (check.bad_until - self._resampler.seconds(0)) * self._rate_hz
        trusted_from = -math.inf if self._trusts_picture else trusted_from
        if self._guard:
            flaw = check.flaw_at(self._resampler.seconds(self._spotter.ticks - 1))
            self.may_have_missed_stop |= self._guard.step(
                costs[0], evidence[0], int(seen.novelty[0]), flaw, hypothesis
            )
        if self._sentences:
            scores = costs[0], evidence[0], int(seen.novelty[0])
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
