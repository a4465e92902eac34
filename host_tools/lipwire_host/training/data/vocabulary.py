"""The words that a model knows: those that can fire, then those that were only recorded."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from lipwire.names import name_key
from lipwire_host.recordings.find import Recording, is_decoy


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


def recorded_words(recordings: Iterable[Recording], sentences: bool) -> dict[str, str]:
    """By key, in alphabetical order. Each word has its commonest spelling."""
    texts = (label.text for one in recordings for label in one.labels if not is_decoy(label))
    counts = Counter(word for text in texts for word in (text.split() if sentences else [text]))
    spellings = {name_key(word): word for word in sorted(counts, key=lambda word: (counts[word], word))}
    return dict(sorted(spellings.items()))
