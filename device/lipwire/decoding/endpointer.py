"""Endpointing: a sentence fires only if it stands alone, with rest before and after it.

"never switch pump on" holds a sentence, and so does "set speed four" before a hesitation. Neither may fire.
"""

from collections.abc import Callable
from itertools import groupby

from lipwire.arrays import Int32s
from lipwire.decoding.acceptance import Decision, Hypothesis, Thresholds, Verifier
from lipwire.decoding.graphs import HESITATION_SECONDS
from lipwire.decoding.talk import LEAST_LEVEL, ONSET_SECONDS, RELEASE_SECONDS, TalkMeter
from lipwire.events import Reason
from lipwire.model import Model

BEFORE_SECONDS, AFTER_SECONDS = 0.6, 0.23
PAUSE_SECONDS = 1.2  # the longest between two words of a sentence
# A wearer who pauses between words must rest so much longer between sentences.
REST_PER_PAUSE = 1.5
DOUBT_SECONDS = 0.3  # the most that a sentence waits further, while the mouth may be starting to talk
STALE_SECONDS = 5.0  # a sentence that has waited for the next one for longer than this is not fired
# Where no stop is named, this sentence may still break in.
USUAL_STOP = "stop"

Words = tuple[int, ...]


def rest_after(model: Model, words: Words) -> float:
    """The seconds of rest that show this sentence to be over."""
    assert model.grammar
    following = model.grammar.words_after([model.commands[word] for word in words])
    if model.commands[words[-1]] in following:
        return HESITATION_SECONDS
    return PAUSE_SECONDS if following else AFTER_SECONDS


class Endpointer:
    """A `Verifier` for sentences. It holds back one that is accepted, or that lacks only its lead.

    Stops pass at once. `wait_seconds` gives the rest that must follow a sentence, unless it is
    `chained` to the next.
    """

    def __init__(
        self,
        model: Model,
        needed: Thresholds,
        wait_seconds: Callable[[Words], float],
        *,
        chained: bool = True,
    ) -> None:
        self._model, self._wait_seconds, self._chained = model, wait_seconds, chained
        self._verifier, self._meter = Verifier(needed), TalkMeter(model)
        self._usual_stop = model.words_of(USUAL_STOP)
        self._held: Decision | None = None
        self._due = self._lost_until = 0
        self._decided_until = self._fired_until = 0  # the ticks at which those sentences' movements end
        self._level = LEAST_LEVEL

    @property
    def needed(self) -> Thresholds:
        return self._verifier.needed

    @needed.setter
    def needed(self, needed: Thresholds) -> None:
        self._verifier.needed = needed

    @property
    def is_holding(self) -> bool:
        return self._held is not None

    @property
    def is_only_waiting(self) -> bool:
        """Whether a sentence is held, and nothing but rest has followed it."""
        return self._held is not None and self._last_talk(self._held.hypothesis.end) is None

    @property
    def is_counting_rest(self) -> bool:
        """Whether talk, or a rejected sentence, is recent enough to count against the next sentence."""
        talked = self._last_talk(self._fired_until)
        return talked is not None and self._meter.ticks - talked < self._frames(PAUSE_SECONDS)

    @property
    def last_talk(self) -> int | None:
        """The last tick of talk since the last sentence, if there has been any."""
        return self._last_talk(self._decided_until)

    def note(self, costs: Int32s) -> None:
        """Call for every tick, before `step`."""
        self._meter.note(costs)

    def defer_to(self, decision: Decision) -> None:
        """The ticks of this decision have been dealt with elsewhere."""
        self._held, self._verifier = None, Verifier(self.needed)
        self._decided(decision)

    def talks_between(self, start: int, stop: int) -> bool:
        return self._meter.last_talk(max(start, self._decided_until), stop, self._level) is not None

    def step(self, hypothesis: Hypothesis | None, ticks: int, trusted_from: float = 0) -> list[Decision]:
        if self._held and hypothesis and hypothesis.continues(self._held.hypothesis):
            self._held, self._verifier = None, Verifier(self.needed)
        decisions = []
        for decision in self._verifier.step(hypothesis, ticks, trusted_from):
            decisions += self._take(decision, trusted_from)
        return decisions + self._wait(ticks, trusted_from)

    def lose(self, lost: Decision) -> list[Decision]:
        """Take a sentence that was left unfinished or ran too long. It may be reported on several ticks."""
        words, held = lost.hypothesis, self._held
        if held and words.end <= held.hypothesis.end + self._frames(RELEASE_SECONDS):
            return []
        if words.end <= self._decided_until or words.start < self._lost_until:
            return []
        self._lost_until = words.end
        earlier = self._give_up()
        return [lost] if held and words.start < held.hypothesis.end else [*earlier, lost]

    def _take(self, decision: Decision, trusted_from: float) -> list[Decision]:
        sentence, refusal = decision
        if not refusal and sentence.words in (self.needed.stops or {self._usual_stop}):
            return [*self._give_up(keep_verifier=True), self._decided(decision)]
        if sentence.end <= self._decided_until:
            return []
        if refusal and not (refusal is Reason.UNSURE and lacks_only_lead(sentence, self.needed)):
            return [decision]
        earlier = self._settle_before(sentence, trusted_from)
        self._level = self._meter.level_of(sentence)
        pause = REST_PER_PAUSE * self._longest_pause(sentence)
        rest_from = sentence.start - self._frames(min(max(BEFORE_SECONDS, pause), PAUSE_SECONDS))
        if self._meter.has_other_words(sentence, max(rest_from, self._fired_until), self._level):
            return [*earlier, self._decided(Decision(sentence, Reason.AMONG_WORDS))]
        wait_seconds = max(self._wait_seconds(sentence.words), min(pause, PAUSE_SECONDS))
        self._held, self._due = decision, sentence.end + self._frames(wait_seconds)
        return earlier

    def _settle_before(self, following: Hypothesis, trusted_from: float) -> list[Decision]:
        """What followed the held sentence has turned out to be a sentence of its own."""
        if not self._held:
            return []
        end = self._held.hypothesis.end
        if following.start < end:  # another reading of the same words
            self._held = None
            return []
        between = self._meter.last_talk(end, following.start - self._frames(ONSET_SECONDS), self._level)
        if not self._chained or between is not None or following.end - end > self._frames(STALE_SECONDS):
            return self._give_up(keep_verifier=True)
        return self._release(trusted_from)

    def _wait(self, ticks: int, trusted_from: float) -> list[Decision]:
        if not self._held:
            return []
        end = self._held.hypothesis.end
        if (talked := self._last_talk(end)) is not None:
            # The talk may yet prove to be the rest of this sentence, or another.
            is_over = ticks - talked > self._frames(PAUSE_SECONDS)
            return self._give_up() if is_over or ticks - end > self._model.manifest.horizon_frames else []
        may_talk = self._meter.may_be_talking(end, self._level)
        if ticks >= self._due + may_talk * self._frames(DOUBT_SECONDS):
            return self._release(trusted_from)
        return []

    def _release(self, trusted_from: float) -> list[Decision]:
        assert self._held
        (sentence, refusal), self._held = self._held, None
        # A flaw during the wait may have hidden a further word.
        refusal = Reason.BAD_PICTURE if sentence.start < trusted_from else refusal
        return [self._decided(Decision(sentence, refusal))]

    def _decided(self, decision: Decision) -> Decision:
        self._decided_until = decision.hypothesis.end + self._frames(RELEASE_SECONDS)
        if not decision.refusal:
            self._fired_until = self._decided_until
        return decision

    def _give_up(self, *, keep_verifier: bool = False) -> list[Decision]:
        held, self._held = self._held, None
        if held and not keep_verifier:
            self._verifier = Verifier(self.needed)  # or it would take the sentence to have fired
        return [Decision(held.hypothesis, Reason.AMONG_WORDS)] if held else []

    def _last_talk(self, since: int) -> int | None:
        return self._meter.last_talk(since, self._meter.ticks, self._level)

    def _longest_pause(self, sentence: Hypothesis) -> float:
        resting = (sentence.path.states == self._model.first_rest).tolist() if sentence.path else []
        frames = max((len(list(run)) for rests, run in groupby(resting) if rests), default=0)
        return frames / self._model.manifest.geometry.rate_hz

    def _frames(self, seconds: float) -> int:
        return round(seconds * self._model.manifest.geometry.rate_hz)


def lacks_only_lead(sentence: Hypothesis, needed: Thresholds) -> bool:
    """Whether it would fire if no other sentence matched nearly as well."""
    return not sentence.decoy and sentence.evidence + sentence.shortfall >= needed.of(sentence)
