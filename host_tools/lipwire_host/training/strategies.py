"""What is recognised (a command list or a grammar), and what words are made of (own states or visemes).

All that differs between the kinds is a method or an attribute here.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from lipwire.arrays import Doubles, Int64s
from lipwire.errors import RecordingError, SettingError
from lipwire.model.grammar import Grammar
from lipwire.model.manifest import MAX_COMMANDS
from lipwire.model.tables import Graph
from lipwire.names import name_key
from lipwire_host.language.automaton import word_graph
from lipwire_host.language.lexicon import Lexicon
from lipwire_host.language.visemes import VISEME_NAMES, viseme_named
from lipwire_host.recordings.find import Recording
from lipwire_host.recordings.labels import clean_name
from lipwire_host.training.alignment.units import Units, spell, viseme_units, word_units
from lipwire_host.training.data.vocabulary import Vocabulary, recorded_words
from lipwire_host.training.graph.builder import command_graph, sentence_graph
from lipwire_host.training.graph.grammar import grammar_steps
from lipwire_host.training.recipe import Recipe

MOST_NAMED = 8
MOST_STOP_WORDS = 3  # a sentence this short may be a stop, which must be recognised in the middle of another


@dataclass(frozen=True)
class CommandList:
    """Each label is one command."""

    recipe: Recipe
    sentences = False
    enough_held_out = 300  # examples; further folds are dropped
    wait_seconds = 0.0  # of rest after a phrase that could go on

    def commands(self, recorded: dict[str, str]) -> dict[str, str]:
        """Like `recorded`, they are spellings by key."""
        named = {name_key(text): clean_name(text, "--add") for text in self.recipe.spelled} | recorded
        words = {key: word for key, word in named.items() if units_of(self.recipe).is_word(word)}
        return dict(sorted((words or named).items()))

    def graph(
        self, words: Vocabulary, chains: list[Int64s], rest: int, means: Doubles, rate_hz: int
    ) -> Graph:
        return command_graph(chains[: len(words.commands)], rest, self.recipe, rate_hz)

    def can_validate(self, labels: list[str]) -> bool:
        """Otherwise the words are validated one by one, as a command list."""
        return True


@dataclass(frozen=True)
class Sentences(CommandList):
    """Each label is a run of words, which a grammar joins."""

    grammar: Grammar
    sentences = True
    enough_held_out = 100

    @property
    def wait_seconds(self) -> float:  # type: ignore[override]
        return self.recipe.wait_seconds

    def commands(self, recorded: dict[str, str]) -> dict[str, str]:
        return {name_key(word): word for word in self.grammar.words}

    def graph(
        self, words: Vocabulary, chains: list[Int64s], rest: int, means: Doubles, rate_hz: int
    ) -> Graph:
        automaton = word_graph(self.grammar)
        steps = grammar_steps(automaton, words, chains, means)
        has_stop = automaton.words_to_end()[0] <= MOST_STOP_WORDS
        return sentence_graph(steps, automaton.finals, rest, self.recipe, rate_hz, breakable=has_stop)

    def can_validate(self, labels: list[str]) -> bool:
        texts = [label.split() for label in labels]
        whole = sum(self.grammar.slots_of(words) is not None for words in texts)
        return whole >= sum(len(words) == 1 for words in texts) / 2


@dataclass(frozen=True)
class WholeWords:
    """Each word has states of its own, so each needs examples."""

    recipe: Recipe
    shared_states = False

    def is_word(self, label: str) -> bool:
        return True

    def check_examples(self, commands: dict[str, str], recorded: dict[str, str]) -> None:
        if missing := [word for key, word in commands.items() if key not in recorded]:
            where = self.recipe.word_places.get(missing[0], "The grammar")
            more = f", nor has {_listed(missing[1:])}" if missing[1:] else ""
            raise RecordingError(
                f'{where}: "{missing[0]}" has no example{more}. '
                "Record it, take it out, or have it spelt with --units visemes."
            )

    def states(self, words: Vocabulary, examples: list[int], seconds: Doubles) -> Units:
        """Each word has so many `examples`, and usually lasts so many `seconds`."""
        return word_units(seconds, self.recipe)


@dataclass(frozen=True)
class Visemes(WholeWords):
    """Each word is a chain of visemes, which other words may have shown."""

    lexicon: Lexicon
    shared_states = True

    def is_word(self, label: str) -> bool:
        """Clips of single visemes are for training only, unless there is nothing else to recognise."""
        return not self.lexicon.viseme(label)

    def check_examples(self, commands: dict[str, str], recorded: dict[str, str]) -> None:
        seen = {number for word in recorded.values() for number, _ in spell(word, self.lexicon)}
        for word in commands.values():
            for number in (number for number, _ in spell(word, self.lexicon) if number not in seen):
                raise RecordingError(
                    f'"{word}" needs viseme {number} ({VISEME_NAMES[number]}), which no recording shows. '
                    "Record a word that has it."
                )

    def states(self, words: Vocabulary, examples: list[int], seconds: Doubles) -> Units:
        return viseme_units(words.words, examples, seconds, self.lexicon, self.recipe)


def task_of(recipe: Recipe) -> CommandList:
    return Sentences(recipe, recipe.grammar) if recipe.grammar else CommandList(recipe)


def units_of(recipe: Recipe) -> WholeWords:
    return Visemes(recipe, recipe.lexicon) if recipe.lexicon else WholeWords(recipe)


def reading_numbers(recipe: Recipe, recordings: list[Recording]) -> Recipe:
    """A bare number labels a viseme only where nothing but visemes was recorded, and no command has one."""
    if not recipe.lexicon:
        return recipe
    named = recipe.grammar.words if recipe.grammar else " ".join(recipe.spelled).split()
    recorded = recorded_words(recordings, task_of(recipe).sentences)
    words = any(map(str.isdecimal, named)) or not all(map(viseme_named, recorded))
    return recipe.changed(lexicon=Lexicon(recipe.lexicon.own, numbers_are_words=words))


def vocabulary_of(recordings: list[Recording], recipe: Recipe) -> Vocabulary:
    """Refuses a command that cannot be learnt from these recordings."""
    task = task_of(recipe)
    if not (recorded := recorded_words(recordings, task.sentences)):
        raise RecordingError(f"{recordings[0].video.parent} holds no example of a command. Label some words.")
    if recipe.spelled and (recipe.grammar or not recipe.lexicon):
        raise SettingError(
            "--add goes with --units visemes, and without --grammar: a grammar names its own words."
        )
    commands = task.commands(recorded)
    others = tuple(word for key, word in recorded.items() if key not in commands)
    if (count := len(commands) + len(others)) > MAX_COMMANDS:
        raise RecordingError(f"There are {count} different labels. Use at most {MAX_COMMANDS} commands.")
    units_of(recipe).check_examples(commands, recorded)
    return Vocabulary(tuple(commands.values()), others, task.sentences)


def _listed(words: Iterable[str]) -> str:
    named = [f'"{word}"' for word in words]
    return ", ".join(named[:MOST_NAMED]) + (
        f" and {len(named) - MOST_NAMED} more" if named[MOST_NAMED:] else ""
    )
