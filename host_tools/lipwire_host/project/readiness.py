"""Whether a grammar works yet, by cross-validation of its sentences, and what would bring it nearer."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from difflib import SequenceMatcher

from pydantic import BaseModel

from lipwire.model import Model
from lipwire.model.grammar import Grammar
from lipwire.names import name_key
from lipwire_host.language.lexicon import Lexicon
from lipwire_host.language.vocabulary import Kind, check_grammar
from lipwire_host.trials import Outcome

FEWEST_TESTED, LEAST_RIGHT, MOST_WRONG = 20, 0.8, 0.03
# A further round adds half as many sentences again, within these bounds.
SHORTEST_ROUND, LONGEST_ROUND = 12, 40
MOST_SENTENCES = 400  # about half an hour of prompts
FAIR_EXAMPLES = 11  # of each of two words; if they are still confused, they will stay so
KEPT_ROUNDS = 8


class Round(BaseModel):
    """One training, on so many `sentences`. Of those `tested`, `guessed` had the right best guess."""

    sentences: int
    tested: int
    right: int
    wrong: int
    guessed: int

    def share(self, count: int) -> float:
        return count / max(self.tested, 1)


class Readiness(BaseModel):
    """`rounds` are the trainings with these `options`, the latest last.

    `inseparable` are the pairs of words that no number of examples is likely to tell apart.
    """

    options: str
    rounds: list[Round]
    inseparable: list[tuple[str, str]]

    @property
    def latest(self) -> Round:
        return self.rounds[-1]

    @property
    def works(self) -> bool:
        now = self.latest
        is_reliable = now.share(now.right) >= LEAST_RIGHT and now.share(now.wrong) <= MOST_WRONG
        return now.tested >= FEWEST_TESTED and is_reliable

    @property
    def has_stalled(self) -> bool:
        """Whether twice the sentences have brought no gain, or there are more than anybody would record."""
        now = self.latest
        return now.sentences >= MOST_SENTENCES or any(
            then.tested >= FEWEST_TESTED
            and 2 * then.sentences <= now.sentences
            and now.share(now.right) <= then.share(then.right)
            and now.share(now.guessed) <= then.share(then.guessed)
            for then in self.rounds
        )

    @property
    def next_round(self) -> int:
        """How many sentences to add before training again."""
        return min(max(self.latest.sentences // 2, SHORTEST_ROUND), LONGEST_ROUND)

    @property
    def sentences_to_go(self) -> int | None:
        """An estimate, to the next ten: misses are taken to keep falling as a power of the sentences."""
        now = self.latest
        fired = [one for one in self.rounds if one.right and one.tested >= FEWEST_TESTED]
        if not fired or fired[-1] is not now or now.share(now.right) >= LEAST_RIGHT:
            return None
        then = fired[0]
        missed, missed_then = 1 - now.share(now.right), 1 - then.share(then.right)
        if missed >= missed_then:
            return None
        growth = math.log(now.sentences / then.sentences) / math.log(missed_then / missed)
        needed = math.log(now.sentences) + growth * math.log(missed / (1 - LEAST_RIGHT))
        if needed > math.log(MOST_SENTENCES):
            return None
        return 10 * math.ceil((math.exp(needed) - now.sentences) / 10)


def readiness_of(model: Model, now: Round, lexicon: Lexicon, before: Readiness | None) -> Readiness:
    training = model.manifest.training
    assert model.grammar and training and training.inputs
    earlier = before.rounds if before and before.options == training.inputs.options else []
    rounds = [*(one for one in earlier if one.sentences < now.sentences), now][-KEPT_ROUNDS:]
    examples = dict(zip(model.commands, training.examples, strict=True))
    spelt_alike = {frozenset(pair) for pair in alike_by_spelling(model.grammar, lexicon)}
    inseparable = [
        pair
        for pair in model.look_alikes
        if frozenset(pair) in spelt_alike or min(examples[word] for word in pair) >= FAIR_EXAMPLES
    ]
    return Readiness(options=training.inputs.options, rounds=rounds, inseparable=inseparable)


def alike_by_spelling(grammar: Grammar, lexicon: Lexicon, exactly: bool = False) -> list[tuple[str, ...]]:
    """Pairs of words that can take each other's place, and look alike or `exactly` the same."""
    concerns = (one for one in check_grammar(grammar, lexicon) if one.kind is Kind.ALIKE)
    return [one.phrases for one in concerns if not (exactly and one.distance)]


def readings(outcomes: Iterable[Outcome]) -> Mapping[str, Counter[str]]:
    """For each word's key, what the best guess had in its place: itself, another word, or else ""."""
    found: dict[str, Counter[str]] = {}
    for outcome in outcomes:
        said = name_key(outcome.label.text).split()
        guess = name_key(outcome.nearest.command).split() if outcome.nearest else []
        read = guess if len(guess) == len(said) else [""] * len(said)
        if read is not guess:
            for start, _, size in SequenceMatcher(None, said, guess, autojunk=False).get_matching_blocks():
                read[start : start + size] = said[start : start + size]
        for word, taken_for in zip(said, read, strict=True):
            found.setdefault(word, Counter())[taken_for] += 1
    return found
