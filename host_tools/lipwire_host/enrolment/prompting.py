"""Gives prompts one by one. It runs on the frames' clock, has no time limit, and needs no key."""

from abc import ABC, abstractmethod
from collections import deque
from enum import StrEnum
from typing import NamedTuple

from lipwire.names import DECOY
from lipwire_host.enrolment.monitor import MouthMonitor
from lipwire_host.enrolment.prompts import Prompt
from lipwire_host.enrolment.utterances import Burst
from lipwire_host.project.folder import Project

REST_SECONDS = 0.9
REACTION_SECONDS = 0.15  # a movement that starts sooner is no answer to the prompt
SHORTEST_SECONDS, LONGEST_SECONDS, LONGEST_SENTENCE_SECONDS = 0.2, 5.0, 7.0


class Phase(StrEnum):
    REST = "rest"
    MOUTH = "mouth"
    CHATTER = "chatter"
    DONE = "done"


class Cue(NamedTuple):
    """What to show. `remark` is about the attempt before, and is a request to repeat it if `again`."""

    phase: Phase
    text: str
    remark: str
    again: bool
    done: int
    total: int


def longest_seconds(project: Project) -> float:
    return LONGEST_SENTENCE_SECONDS if project.grammar() else LONGEST_SECONDS


class Prompting(ABC):
    """`_answered` holds the prompts that are done, and `_asked` is when the present one appeared."""

    closing_text: str

    def __init__(self, project: Project, prompts: list[Prompt]) -> None:
        self._project, self._prompts = project, deque(prompts)
        self._longest_seconds = longest_seconds(project)
        self._answered: list[Prompt] = []
        self._asked: float | None = None
        self._remark, self._again = "", False

    @property
    def cue(self) -> Cue:
        if not self._prompts:
            phase, text = Phase.DONE, self.closing_text
        elif self._asked is None:
            phase, text = Phase.REST, "Rest your lips"
        else:
            label, text = self._prompts[0]
            phase = Phase.CHATTER if label == DECOY else Phase.MOUTH
        done = len(self._answered)
        return Cue(phase, text, self._remark, self._again, done, done + len(self._prompts))

    def step(self, monitor: MouthMonitor, bursts: list[Burst]) -> None:
        """Call this after each frame that `monitor` has taken."""
        if not self._prompts:
            return
        if self._asked is None:
            calm = max(monitor.lips.moved, monitor.fault_seconds, monitor.frames[0].seconds)
            if monitor.seconds - calm >= REST_SECONDS:
                self._ask(monitor.seconds)
            elif monitor.seconds - monitor.fault_seconds < REST_SECONDS:
                self._ask_again(monitor.fault)
        elif monitor.fault_seconds >= self._asked:
            self._ask_again(monitor.fault)
        elif self._prompts[0].label == DECOY:
            self._follow_talk(monitor, bursts, self._asked)
        elif bursts and bursts[0].start - self._asked < REACTION_SECONDS:
            self._ask_again("That began before the prompt. Once more.")
        elif bursts and (not bursts[0].clear or bursts[0].end - bursts[0].start < SHORTEST_SECONDS):
            self._ask_again("That was too slight to see. Once more, a little larger.")
        elif bursts:
            self._take_answer(monitor, bursts[0])
        elif (
            monitor.lips.began is not None and monitor.lips.moved - monitor.lips.began > self._longest_seconds
        ):
            self._ask_again("That went on too long. Mouth the phrase once, then rest.")

    def pause(self) -> None:
        """Nobody can see the prompt, so whatever the lips do is no answer to it."""
        self._asked = None

    def skip(self) -> None:
        if self._prompts:
            self._prompts.popleft()
            self._asked, self._remark, self._again = None, "Skipped.", False

    def take_back(self) -> None:
        """Drop the last answer, and ask for it again."""
        if self._answered:
            self._drop_last_answer()
            self._prompts.appendleft(self._answered.pop())
            self._ask_again("The last one is dropped. Once more.")

    def _ask(self, seconds: float) -> None:
        self._asked = seconds

    def _ask_again(self, remark: str) -> None:
        self._asked, self._remark, self._again = None, remark, True

    def _advance(self, remark: str) -> None:
        self._answered.append(self._prompts.popleft())
        self._asked, self._remark, self._again = None, remark if self._prompts else "", False

    @abstractmethod
    def _take_answer(self, monitor: MouthMonitor, burst: Burst) -> None: ...

    @abstractmethod
    def _follow_talk(self, monitor: MouthMonitor, bursts: list[Burst], asked: float) -> None: ...

    @abstractmethod
    def _drop_last_answer(self) -> None: ...
