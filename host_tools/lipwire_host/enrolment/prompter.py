"""Prompted enrolment. It runs on the frames' clock, waits as long as the wearer needs, and takes no key."""

import math
import random
from collections import deque
from enum import StrEnum
from statistics import median
from typing import NamedTuple

from lipwire.errors import RecordingError, SettingError
from lipwire.events import Frame
from lipwire.names import DECOY, name_key
from lipwire_host.enrolment.utterances import Burst
from lipwire_host.enrolment.watch import Watch
from lipwire_host.language.cover import Cover
from lipwire_host.project.examples import delete_example
from lipwire_host.project.folder import Project
from lipwire_host.recordings.find import Recording
from lipwire_host.recordings.labels import Label

MAX_EXAMPLES, MORE_EXAMPLES = 50, 3
REST_SECONDS = 0.9
REACTION_SECONDS = 0.15  # a movement that starts sooner is no answer to the prompt
SHORTEST_SECONDS, LONGEST_SECONDS = 0.2, 5.0
LONGEST_SENTENCE_SECONDS = 7.0
# Sentences seldom come twice, so they are compared by their pace. Starting and stopping take some time too.
LETTERS_OF_OVERHEAD, PACE_RATIO, FEWEST_FOR_PACE = 3, 1.6, 3
LENGTH_RATIO = 2.0  # by which an example may differ from its command's usual length
PATIENCE = 2  # after this many refusals for its length alone, the wearer is believed
SPELL_SECONDS, SPELL_MOVING_SECONDS = 5.0, 1.5
SPELLS = ("Talk about your day",) * 4 + ("Chew, smile, yawn, lick your lips",) * 2


class Phase(StrEnum):
    REST = "rest"
    MOUTH = "mouth"
    CHATTER = "chatter"
    DONE = "done"


class Prompt(NamedTuple):
    label: str
    text: str


class Cue(NamedTuple):
    """What to show. `remark` is about the attempt before, and is a request to repeat it if `again`."""

    phase: Phase
    text: str
    remark: str
    again: bool
    done: int
    total: int


def prompts_to_reach(project: Project, examples: int) -> list[Prompt]:
    """What a project lacks, in shuffled rounds so that an interrupted enrolment is balanced."""
    if not 0 < examples <= MAX_EXAMPLES:
        raise SettingError(f"{examples} examples of each is out of range. Ask for 1 to {MAX_EXAMPLES}.")
    commands, prompts = project.commands(), []
    if not commands:
        raise RecordingError("There are no commands to record. Choose some first.")
    if cover := _cover(project):
        prompts = [Prompt(sentence, sentence) for sentence in cover.sentences(examples)]
    else:
        for had in range(examples):
            lacking = [Prompt(name, name) for name, labels in commands.items() if len(labels) <= had]
            prompts += random.sample(lacking, len(lacking))
    return prompts + decoy_prompts()[len(project.decoys()) :]


def prompts_for(project: Project, text: str) -> list[Prompt]:
    name = project.known_command(text)
    cover = _cover(project)
    texts = (cover.sentence_around(name) if cover else name for _ in range(MORE_EXAMPLES))
    return [Prompt(text, text) for text in texts]


def longest_seconds(project: Project) -> float:
    return LONGEST_SENTENCE_SECONDS if project.grammar() else LONGEST_SECONDS


def _cover(project: Project) -> Cover | None:
    grammar = project.grammar()
    return Cover(grammar, (label.text for label in project.sentences())) if grammar else None


def decoy_prompts() -> list[Prompt]:
    return [Prompt(DECOY, text) for text in SPELLS]


class Prompter:
    def __init__(self, project: Project, prompts: list[Prompt]) -> None:
        self._project, self._prompts = project, deque(prompts)
        self._by_pace, self._longest_seconds = project.grammar() is not None, longest_seconds(project)
        self._examples = [label for label in project.sentences() if label.end < math.inf]
        self._saved: list[tuple[Prompt, Recording]] = []
        self._asked: float | None = None
        self._remark, self._again, self._odd_lengths = "", False, 0

    @property
    def cue(self) -> Cue:
        if not self._prompts:
            phase, text = Phase.DONE, "All recorded"
        elif self._asked is None:
            phase, text = Phase.REST, "Rest your lips"
        else:
            label, text = self._prompts[0]
            phase = Phase.CHATTER if label == DECOY else Phase.MOUTH
        done = len(self._saved)
        return Cue(phase, text, self._remark, self._again, done, done + len(self._prompts))

    def step(self, watch: Watch, bursts: list[Burst]) -> None:
        """Call this after each frame that `watch` has taken."""
        if not self._prompts:
            return
        if self._asked is None:
            calm = max(watch.lips.moved, watch.flawed, watch.frames[0].seconds)
            if watch.seconds - calm >= REST_SECONDS:
                self._asked = watch.seconds
            elif watch.seconds - watch.flawed < REST_SECONDS:
                self._ask_again(watch.flaw)
        elif watch.flawed >= self._asked:
            self._ask_again(watch.flaw)
        elif self._prompts[0].label == DECOY:
            self._follow_spell(watch, bursts, self._asked)
        elif bursts:
            self._judge(watch, bursts[0], self._asked)
        elif watch.lips.began is not None and watch.lips.moved - watch.lips.began > self._longest_seconds:
            self._ask_again("That went on too long. Mouth the phrase once, then rest.")

    def pause(self) -> None:
        """Nobody can see the prompt, so whatever the lips do is no answer to it."""
        self._asked = None

    def skip(self) -> None:
        if self._prompts:
            self._prompts.popleft()
            self._asked, self._remark, self._again = None, "Skipped.", False

    def take_back(self) -> None:
        """Move the last example to the trash, and ask for it again."""
        if self._saved:
            prompt, recording = self._saved[-1]
            delete_example(self._project, self._project.examples.name_of(recording))
            self._saved.pop()
            self._examples.pop()
            self._prompts.appendleft(prompt)
            self._ask_again("The last one is deleted. Once more.")

    def _judge(self, watch: Watch, burst: Burst, asked: float) -> None:
        name, length = self._prompts[0].label, burst.end - burst.start
        usual = self._usual_seconds(name) if self._odd_lengths < PATIENCE else None
        ratio = length / (usual or length or 1)
        if burst.start - asked < REACTION_SECONDS:
            self._ask_again("That began before the prompt. Once more.")
        elif not burst.clear or length < SHORTEST_SECONDS:
            self._ask_again("That was too slight to see. Once more, a little larger.")
        elif self._by_pace and " " in name and ratio < 1 / PACE_RATIO:
            self._odd_lengths += 1
            self._ask_again("That was short for this sentence. Once more, with no pause between the words.")
        elif not 1 / LENGTH_RATIO <= ratio <= LENGTH_RATIO:
            self._odd_lengths += 1
            self._ask_again(f"That was much {'longer' if ratio > 1 else 'shorter'} than before. Once more.")
        else:
            self._keep(watch.around(burst.start, burst.end), burst.start, burst.end, f'Saved "{name}".')

    def _usual_seconds(self, text: str) -> float | None:
        if self._by_pace:
            paces = [
                (one.end - one.start) / (len(one.text) + LETTERS_OF_OVERHEAD)
                for one in self._examples
                if one.text != DECOY
            ]
            return (
                median(paces) * (len(text) + LETTERS_OF_OVERHEAD) if len(paces) >= FEWEST_FOR_PACE else None
            )
        lengths = [one.end - one.start for one in self._examples if name_key(one.text) == name_key(text)]
        return median(lengths) if len(lengths) > 1 else None

    def _follow_spell(self, watch: Watch, bursts: list[Burst], asked: float) -> None:
        """Only movement is labelled, or a resting mouth would be learnt as a decoy."""
        began, now = watch.lips.began, watch.seconds
        if bursts and bursts[0].end - max(bursts[0].start, asked) >= SPELL_MOVING_SECONDS:
            start, end = max(bursts[0].start, asked), bursts[0].end
        elif began is not None and now - max(began, asked) >= SPELL_SECONDS:
            start, end = max(began, asked), now
        else:
            return
        self._keep(watch.between(start, now), start, end, "Saved. Keep going.")
        if self._prompts and self._prompts[0].label == DECOY and not self._again:
            self._asked = now

    def _keep(self, frames: list[Frame], start: float, end: float, remark: str) -> None:
        prompt = self._prompts[0]
        try:
            recording = self._project.add_example(frames, Label(start, end, prompt.label))
        except SettingError as error:
            self._ask_again(f"Not saved. {error}")
            return
        self._saved.append((self._prompts.popleft(), recording))
        self._examples.append(Label(start, end, prompt.label))
        self._asked, self._again, self._odd_lengths = None, False, 0
        self._remark = remark if self._prompts else ""

    def _ask_again(self, remark: str) -> None:
        self._asked, self._remark, self._again = None, remark, True
