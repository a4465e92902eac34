"""Turns a live stream into utterances, each either sure or a choice of guesses. There is no gate."""

import math
import secrets
from contextlib import suppress
from dataclasses import dataclass, field

from lipwire.clips import ClipRecognizer
from lipwire.decoding.spotter import RIVALS
from lipwire.errors import VideoError
from lipwire.events import Alternative, Command, Frame, Reason
from lipwire.model import Model
from lipwire.names import name_key
from lipwire.recognizer import Recognizer
from lipwire.service.config.schema import Recognition
from lipwire_host.enrolment.monitor import LEAD_SECONDS, TAIL_SECONDS, MouthMonitor
from lipwire_host.enrolment.prompting import LONGEST_SENTENCE_SECONDS, SHORTEST_SECONDS
from lipwire_host.enrolment.tryout import LEAST_RESEMBLANCE, PRIMING_SECONDS, RUN_ON_SECONDS
from lipwire_host.enrolment.utterances import Burst

KEPT_UTTERANCES = 4  # with their frames, in memory only
# Guesses are offered after this much rest. If it was only a pause in the phrase, better ones replace them.
EARLY_REST_SECONDS = 0.2
SAME_EDGE_SECONDS = 0.6  # between the recogniser's edge of a phrase, and that of the lips' movement
DOUBTS = (Reason.UNSURE, Reason.BAD_PICTURE)  # after which the nearest phrase is worth offering
CLIP_LEAD_SECONDS, MARGIN_SECONDS = 0.4, 0.15


class Reader:
    """A model, ready for use. Making one takes a while."""

    def __init__(self, model: Model, trusted: frozenset[str], settings: Recognition) -> None:
        self.model, self.trusted = model, trusted
        # Without stop commands: a stop fires on less evidence, and here that would speak a guess.
        self.stream = Recognizer(model, sensitivity=settings.sensitivity, adapt=settings.adapt)
        self.clips = ClipRecognizer(model, adapt=settings.adapt)
        self.stream.warm_up()

    def trusts(self, phrase: str) -> bool:
        key = name_key(phrase)
        return self.trusted >= set(key.split() if self.model.grammar else [key])


@dataclass
class Utterance:
    """If it is `sure`, its first guess is spoken at once. `frames` come once it is over."""

    start: float
    end: float
    guesses: tuple[Alternative, ...]
    sure: bool = False
    answered: bool = False
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    frames: list[Frame] = field(default_factory=list)


class Conversation:
    """`held` is the id of an utterance that the user is still deciding on, which is not forgotten.

    While `teaching`, only the lips' movement counts: the model could cut a new phrase short.
    """

    def __init__(self) -> None:
        self.utterances: list[Utterance] = []
        self.held, self.teaching = "", False
        self._reader: Reader | None = None
        self._next_reader: Reader | None = None
        self._monitor: MouthMonitor | None = None
        self._unsure: Command | None = None
        self._read_until = -math.inf

    def use(self, reader: Reader | None) -> None:
        """It takes over once the lips rest, so that no phrase is cut in two."""
        self._next_reader = reader
        if reader is None:
            self._reader = None

    def step(self, monitor: MouthMonitor, bursts: list[Burst]) -> None:
        """Call this after each frame. `bursts` are movements of the lips that have ended, or have paused."""
        if monitor is not self._monitor:
            self._restart(monitor)
        lips = monitor.lips
        settled = lips.began is None or monitor.seconds - lips.began > LONGEST_SENTENCE_SECONDS
        if self._next_reader and (settled or not self._reader):
            self._reader, self._next_reader = self._next_reader, None
            for frame in monitor.between(monitor.seconds - PRIMING_SECONDS, monitor.seconds)[:-1]:
                self._reader.stream.push(frame)
        if self._reader:
            self._follow_stream(self._reader, monitor.frames[-1])
        for burst in bursts:
            if burst.clear and burst.end > self._read_until:
                self._read_until = burst.end
                self._read_burst(monitor, burst.start, burst.end)
        # The recogniser follows the face by itself, so it may have seen what the monitor has missed.
        if (unsure := self._unsure) and settled:
            self._unsure = None
            if not self._overlapping(unsure.start, unsure.end):
                self._add(Utterance(unsure.start, unsure.end, unsure.alternatives))
        for utterance in self.utterances:
            if monitor.seconds - utterance.end > (TAIL_SECONDS if settled else RUN_ON_SECONDS):
                self.cut(utterance)

    def find(self, utterance_id: str) -> Utterance | None:
        return next((one for one in self.utterances if one.id == utterance_id), None)

    def cut(self, utterance: Utterance) -> list[Frame]:
        """Its frames, with the rest around it, but with nothing of its neighbours."""
        if not utterance.frames and (monitor := self._monitor):
            start, end = utterance.start - LEAD_SECONDS, utterance.end + TAIL_SECONDS
            for other in self.utterances:
                if other.end <= utterance.start:
                    start = max(start, min(other.end + MARGIN_SECONDS, utterance.start))
            if monitor.lips.began is not None and monitor.lips.moved > utterance.end + MARGIN_SECONDS:
                end = utterance.end + MARGIN_SECONDS
            utterance.frames = monitor.between(start, end)
        return utterance.frames

    def _restart(self, monitor: MouthMonitor) -> None:
        """A camera that was opened again has another clock."""
        self._monitor, self._unsure, self._read_until = monitor, None, -math.inf
        self.utterances = []
        if self._reader:
            self._reader.stream.reset()

    def _follow_stream(self, reader: Reader, frame: Frame) -> None:
        commands = reader.stream.push(frame)
        if self.teaching:
            return
        for command in commands:
            sure, earlier = reader.trusts(command.command), self._overlapping(command.start, command.end)
            if not sure and len(command.alternatives) < min(1 + RIVALS, len(reader.model.commands)):
                self._unsure = command  # the whole clip will give all three
            elif not any(one.answered for one in earlier) and (sure or not earlier):
                self._add(Utterance(command.start, command.end, command.alternatives, sure))
        for rejection in reader.stream.rejections:
            if rejection.reason in DOUBTS and rejection.nearest.confidence >= LEAST_RESEMBLANCE:
                self._unsure = rejection.nearest

    def _read_burst(self, monitor: MouthMonitor, start: float, end: float) -> None:
        inside = self._overlapping(start, end)
        if len(inside) == 1 and max(inside[0].start - start, end - inside[0].end) < SAME_EDGE_SECONDS:
            (known,) = inside
            if not known.frames:  # the movement has the more exact edges
                known.start, known.end = start, end
            return
        if decided := [one.end for one in inside if one.sure or one.answered]:
            start = max(decided) + MARGIN_SECONDS
        if (SAME_EDGE_SECONDS if decided else SHORTEST_SECONDS) <= end - start <= LONGEST_SENTENCE_SECONDS:
            guesses: tuple[Alternative, ...] = ()
            with suppress(VideoError):
                if self._reader:
                    clip = monitor.between(start - CLIP_LEAD_SECONDS, end + TAIL_SECONDS)
                    guesses = self._reader.clips.recognize(clip).alternatives
            self._add(Utterance(start, end, guesses))

    def _overlapping(self, start: float, end: float) -> list[Utterance]:
        return [one for one in self.utterances if one.start < end and one.end > start]

    def _add(self, utterance: Utterance) -> None:
        """It replaces the open offers for the same moment."""
        for earlier in self._overlapping(utterance.start, utterance.end):
            if not (earlier.sure or earlier.answered):
                self.utterances.remove(earlier)
        old, recent = self.utterances[: 1 - KEPT_UTTERANCES], self.utterances[1 - KEPT_UTTERANCES :]
        self.utterances = [*(one for one in old if one.id == self.held), *recent, utterance]


def sees_mouth(monitor: MouthMonitor) -> bool:
    """Without one, a movement is that of a head turning away, or of a visitor."""
    return not any(check.fatal and check.topic == "Framing" for check in monitor.checks)


def with_pause(monitor: MouthMonitor, bursts: list[Burst]) -> list[Burst]:
    """The bursts that have ended, and the one under way if the lips have paused in it."""
    burst = monitor.lips.under_way
    return [*bursts, burst] if burst and monitor.seconds - burst.end >= EARLY_REST_SECONDS else bursts
