"""The words that a model knows: those that can fire, then those that were only recorded."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from lipwire.errors import RecordingError, SettingError
from lipwire.model.manifest import MAX_COMMANDS
from lipwire.names import name_key
from lipwire_host.language.visemes import viseme_named
from lipwire_host.recordings.find import Recording, is_decoy
from lipwire_host.recordings.labels import clean_name
from lipwire_host.training.recipe import Recipe

MOST_NAMED = 8


@dataclass(frozen=True)
class Vocabulary:
    """With `sentences`, a label is a run of words. Otherwise a whole label is one word here."""

    commands: tuple[str, ...]
    others: tuple[str, ...]
    sentences: bool

    @property
    def words(self) -> tuple[str, ...]:
        return self.commands + self.others

    def numbers(self, text: str) -> tuple[int, ...]:
        return tuple(self._numbers[name_key(word)] for word in (text.split() if self.sentences else [text]))

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name_key(word): number for number, word in enumerate(self.words)}


def recorded_words(recordings: Iterable[Recording], recipe: Recipe) -> dict[str, str]:
    """By key, in alphabetical order. A word keeps the spelling that it first had."""
    spellings: dict[str, str] = {}
    for text in (label.text for one in recordings for label in one.labels if not is_decoy(label)):
        for word in text.split() if recipe.grammar else [text]:
            spellings.setdefault(name_key(word), word)
    return dict(sorted(spellings.items()))


def reading_numbers(recipe: Recipe, recordings: list[Recording]) -> Recipe:
    """A bare number labels a viseme only where nothing but visemes was recorded, and no command has one."""
    if not recipe.lexicon:
        return recipe
    named = recipe.grammar.words if recipe.grammar else " ".join(recipe.spelled).split()
    words = any(map(str.isdecimal, named)) or not all(map(viseme_named, recorded_words(recordings, recipe)))
    return replace(recipe, lexicon=replace(recipe.lexicon, numbers_are_words=words))


def vocabulary_of(recordings: list[Recording], recipe: Recipe) -> Vocabulary:
    recorded = recorded_words(recordings, recipe)
    if not recorded:
        raise RecordingError(f"{recordings[0].video.parent} holds no example of a command. Label some words.")
    if recipe.spelled and (recipe.grammar or not recipe.lexicon):
        raise SettingError(
            "--add goes with --units visemes, and without --grammar: a grammar names its own words."
        )
    if recipe.grammar:
        commands = {name_key(word): word for word in recipe.grammar.words}
    else:
        named = {name_key(text): clean_name(text, "--add") for text in recipe.spelled} | recorded
        # Clips of single visemes only teach, unless there is nothing else to recognise.
        words = {
            key: word for key, word in named.items() if not (recipe.lexicon and recipe.lexicon.viseme(word))
        }
        commands = dict(sorted((words or named).items()))
    if not recipe.lexicon and (missing := [word for key, word in commands.items() if key not in recorded]):
        more = f", nor has {_listed(missing[1:])}" if missing[1:] else ""
        raise RecordingError(
            f'{recipe.word_places.get(missing[0], "The grammar")}: "{missing[0]}" has no example{more}. '
            "Record it, take it out, or have it spelt with --units visemes."
        )
    others = tuple(word for key, word in recorded.items() if key not in commands)
    if (count := len(commands) + len(others)) > MAX_COMMANDS:
        raise RecordingError(f"There are {count} different labels. Use at most {MAX_COMMANDS} commands.")
    return Vocabulary(tuple(commands.values()), others, recipe.grammar is not None)


def _listed(words: list[str]) -> str:
    more = f" and {len(words) - MOST_NAMED} more" if len(words) > MOST_NAMED else ""
    return ", ".join(f'"{word}"' for word in words[:MOST_NAMED]) + more
