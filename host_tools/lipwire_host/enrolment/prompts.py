"""Which prompts to give."""

import random
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from lipwire.errors import RecordingError, SettingError
from lipwire.names import DECOY
from lipwire_host.language.cover import Cover
from lipwire_host.project.folder import Project

MAX_EXAMPLES, EXTRA_ROUND_EXAMPLES = 50, 3
MISREAD_WEIGHT = 3  # a word that is always misread gets four times the examples of one that never is
TALK_PROMPTS = ("Talk about your day",) * 4 + ("Chew, smile, yawn, lick your lips",) * 2


class Prompt(NamedTuple):
    label: str
    text: str


def prompts_to_reach(project: Project, examples: int) -> list[Prompt]:
    """What a project lacks, in shuffled rounds so that an interrupted enrolment is balanced."""
    if not 0 < examples <= MAX_EXAMPLES:
        raise SettingError(f"{examples} examples of each is out of range. Ask for 1 to {MAX_EXAMPLES}.")
    commands = project.commands()
    if not commands:
        raise RecordingError("There are no phrases to record. Choose some first.")
    if cover := _cover(project):
        prompts = [Prompt(sentence, sentence) for sentence in cover.sentences(examples)]
    else:
        prompts = prompts_for(project, {name: examples - len(labels) for name, labels in commands.items()})
    return prompts + decoy_prompts()[len(project.decoys()) :]


def prompts_for(project: Project, wanted: Mapping[str, int]) -> list[Prompt]:
    """So many more examples of each command, or of each word of a grammar. The neediest come first."""
    cover, lacking, prompts = _cover(project), +Counter(wanted), []
    while lacking:
        most = max(lacking.values())
        names = [name for name, count in lacking.items() if count == most]
        for name in random.sample(names, len(names)):
            if lacking[name] == most:
                text = cover.sentence_around(name) if cover else name
                lacking -= Counter(text.split() if cover else [name])
                prompts.append(Prompt(text, text))
    return prompts


def sentence_round(project: Project, sentences: int, misread: Mapping[str, float]) -> list[Prompt]:
    """Sentences around the words with the fewest examples. `misread` gives the share of each that was."""
    cover, prompts = _cover(project), []
    assert cover
    had = Counter({word: len(labels) for word, labels in project.commands().items()})
    for _ in range(sentences):
        neediest = min(had, key=lambda word: (had[word] + 1) / (1 + MISREAD_WEIGHT * misread.get(word, 0)))
        text = cover.sentence_around(neediest)
        had.update(text.split())
        prompts.append(Prompt(text, text))
    return prompts


def decoy_prompts() -> list[Prompt]:
    return [Prompt(DECOY, text) for text in TALK_PROMPTS]


def _cover(project: Project) -> Cover | None:
    grammar = project.grammar()
    return Cover(grammar, (label.text for label in project.sentences())) if grammar else None
