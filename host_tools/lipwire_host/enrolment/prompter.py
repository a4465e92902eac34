"""Prompted enrolment: each answer that passes its checks is stored as an example."""

import math
from statistics import median

from lipwire.errors import SettingError
from lipwire.events import Frame
from lipwire.names import DECOY, name_key
from lipwire_host.enrolment.monitor import MouthMonitor
from lipwire_host.enrolment.prompting import Prompting
from lipwire_host.enrolment.prompts import Prompt
from lipwire_host.enrolment.utterances import Burst
from lipwire_host.project.examples import delete_example
from lipwire_host.project.folder import Project
from lipwire_host.recordings.find import Recording
from lipwire_host.recordings.labels import Label

# Sentences seldom come twice, so they are compared by their pace. Starting and stopping take some time too.
LETTERS_OF_OVERHEAD, PACE_RATIO, FEWEST_FOR_PACE = 3, 1.6, 3
LENGTH_RATIO = 2.0  # by which an example may differ from its command's usual length
MOST_LENGTH_REFUSALS = 2  # the next attempt is kept, whatever its length
TALK_SECONDS, TALK_MOVING_SECONDS = 5.0, 1.5  # the longest and the shortest decoy


class Prompter(Prompting):
    closing_text = "All recorded"

    def __init__(self, project: Project, prompts: list[Prompt]) -> None:
        super().__init__(project, prompts)
        self._by_pace = project.grammar() is not None
        self._examples = [label for label in project.sentences() if label.end < math.inf]
        self._saved: list[Recording] = []
        self._length_refusals = 0

    def _take_answer(self, monitor: MouthMonitor, burst: Burst) -> None:
        name, length = self._prompts[0].label, burst.end - burst.start
        usual = self._usual_seconds(name) if self._length_refusals < MOST_LENGTH_REFUSALS else None
        ratio = length / (usual or length)
        if self._by_pace and " " in name and ratio < 1 / PACE_RATIO:
            self._length_refusals += 1
            self._ask_again("That was short for this sentence. Once more, with no pause between the words.")
        elif not 1 / LENGTH_RATIO <= ratio <= LENGTH_RATIO:
            self._length_refusals += 1
            self._ask_again(f"That was much {'longer' if ratio > 1 else 'shorter'} than before. Once more.")
        else:
            self._save(monitor.around(burst.start, burst.end), burst.start, burst.end, f'Saved "{name}".')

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

    def _follow_talk(self, monitor: MouthMonitor, bursts: list[Burst], asked: float) -> None:
        """Only movement is labelled, or a resting mouth would be learnt as a decoy."""
        began, now = monitor.lips.began, monitor.seconds
        if bursts and bursts[0].end - max(bursts[0].start, asked) >= TALK_MOVING_SECONDS:
            start, end = max(bursts[0].start, asked), bursts[0].end
        elif began is not None and now - max(began, asked) >= TALK_SECONDS:
            start, end = max(began, asked), now
        else:
            return
        self._save(monitor.between(start, now), start, end, "Saved. Keep going.")
        if self._prompts and self._prompts[0].label == DECOY and not self._again:
            self._ask(now)

    def _save(self, frames: list[Frame], start: float, end: float, remark: str) -> None:
        label = Label(start, end, self._prompts[0].label)
        try:
            self._saved.append(self._project.add_example(frames, label))
        except SettingError as error:
            self._ask_again(f"Not saved. {error}")
            return
        self._examples.append(label)
        self._length_refusals = 0
        self._advance(remark)

    def _drop_last_answer(self) -> None:
        if self._saved[-1].video.exists():  # another tab may have deleted it
            delete_example(self._project, self._project.examples.name_of(self._saved[-1]))
        self._saved.pop()
        self._examples.pop()
