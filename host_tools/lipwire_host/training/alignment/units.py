"""The states that each word is a chain of: its own, or those of its visemes."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from lipwire.arrays import Doubles, Int64s
from lipwire.errors import RecordingError
from lipwire.model.manifest import MAX_VISEMES, Viseme
from lipwire_host.language.lexicon import Lexicon
from lipwire_host.language.visemes import visemes_of
from lipwire_host.training.recipe import Recipe

MIN_STATES = 3
MAX_STATES = 20_000
MOST_SCORED_STATES = 800  # beyond this the most alike are tied, so that more commands cost little more
CONTEXT_EXAMPLES = 5  # a viseme seen this often between the same neighbours gets states for them
CONTEXT_WORDS = 2  # a neighbour that one word alone shows would teach that word, not the neighbour
VISEME_STATES = (2, 3)  # in quick speech, and when held
EDGE = 0  # the neighbour of a word's first and last viseme


@dataclass(frozen=True)
class Units:
    """`backoff[state]` is the state of the same viseme in less context, or else the state itself."""

    chains: list[Int64s]
    backoff: Int64s
    visemes: tuple[Viseme, ...] = ()

    @property
    def states(self) -> int:
        return len(self.backoff)

    def tied(self, groups: Int64s) -> "Units":
        """With one state for all those of a group."""
        kept, numbers = np.unique(groups, return_inverse=True)
        return Units([numbers[chain] for chain in self.chains], np.arange(len(kept)))


def word_units(seconds: Doubles, recipe: Recipe) -> Units:
    """`seconds` is how long each word usually lasts."""
    counts = [
        recipe.fixed_states or max(round(usual * recipe.states_a_second), MIN_STATES) for usual in seconds
    ]
    _check_size(sum(counts))
    states = np.arange(sum(counts))
    return Units(np.split(states, np.cumsum(counts)[:-1]), states)


def _check_size(states: int) -> None:
    if states > MAX_STATES:
        raise RecordingError(f"The commands need over {MAX_STATES} states in all. Use fewer or shorter ones.")


def spell(word: str, lexicon: Lexicon) -> list[tuple[int, str]]:
    """Each viseme of a word, with the phone that it shows."""
    if number := lexicon.viseme(word):
        return [(number, "")]
    return [(number, phone) for phone in lexicon.pronunciations(word)[0] for number in visemes_of([phone])]


def viseme_units(
    words: Sequence[str], examples: Sequence[int], seconds: Doubles, lexicon: Lexicon, recipe: Recipe
) -> Units:
    """Each state takes as much context as there are `examples` of."""
    spellings = [spell(word, lexicon) for word in words]
    pace = np.dot(examples, seconds) / np.dot(examples, [len(spelling) for spelling in spellings])
    each = recipe.fixed_states or int(np.clip(pace * recipe.states_a_second, *VISEME_STATES))
    ladders = [_contexts(spelling, each) for spelling in spellings]
    counts, spread = Counter[Hashable](), Counter[Hashable]()
    for word, count in zip(ladders, examples, strict=True):
        for ladder in word:
            counts.update(dict.fromkeys(ladder, count))
            spread[ladder[1]] += count > 0
    for key in (key for key, words_with_it in spread.items() if words_with_it < CONTEXT_WORDS):
        del counts[key]
    common = {key for key, count in counts.most_common(MOST_SCORED_STATES) if count >= CONTEXT_EXAMPLES}
    numbers: dict[Hashable, int] = {}
    backoff: dict[int, int] = {}
    chains, uses = [], Counter[tuple[int, tuple[int, ...]]]()
    for word, spelling in zip(ladders, spellings, strict=True):
        finest, plainest = [], []
        for ladder in word:
            usable = [ladder[0], *(key for key in ladder[1:] if key in common)]
            states = [numbers.setdefault(key, len(numbers)) for key in usable]
            backoff |= dict(zip(states, [states[0], *states], strict=False))
            finest.append(states[-1])
            plainest.append(states[0])
        chains.append(np.array(finest))
        for i, (number, _) in enumerate(spelling):
            uses.update((number, tuple(chain[i * each :][:each])) for chain in (finest, plainest))
    _check_size(sum(map(len, chains)))
    commonest = sorted(viseme for viseme, _ in uses.most_common(MAX_VISEMES))
    known = tuple(Viseme(number=number, states=states) for number, states in commonest)
    return Units(chains, np.array([backoff[state] for state in range(len(numbers))]), known)


def _contexts(spelling: list[tuple[int, str]], each: int) -> list[list[Hashable]]:
    """For each state of a word: the viseme alone, with its nearer neighbour, and with both and its phone."""
    around = [EDGE, *(number for number, _ in spelling), EDGE]
    return [
        [(number, i), (number, i, after if 2 * i >= each else before), (number, i, before, after, phone)]
        for before, (number, phone), after in zip(around, spelling, around[2:], strict=False)
        for i in range(each)
    ]
