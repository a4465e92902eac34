"""Whether `lipwire vocabulary` foresees the confusions that models make. It reads no test folder."""

from math import comb

from bench import SITTINGS, Bench, heading, pooled, row, tried

from lipwire_host.evaluation.figures import share
from lipwire_host.language.lexicon import Lexicon
from lipwire_host.language.vocabulary import Kind, check_phrases
from lipwire_host.recordings.find import find_recordings
from lipwire_host.training.train import train
from lipwire_host.trials import tally

# What the dictionary lacks, or British talkers say otherwise.
SPELT = {
    "a": "EY",
    "z": "Z EH D",
    "agne": "AE G N EY",
    "darcey": "D AA R S IY",
    "mikhayla": "M IH K EY L AH",
    "teodora": "T EY AH D AO R AH",
}


def run(bench: Bench) -> None:
    lexicon = Lexicon({word: [tuple(phones.split())] for word, phones in SPELT.items()})
    names = []
    for sitting, other in zip(SITTINGS, SITTINGS[1:] + SITTINGS[:1], strict=True):
        trained = bench.trained(f"enrol-{sitting}")
        names += [
            tally(trained.trials, trained.model.knows),
            tried(trained.model, bench.names(f"enrol-{other}")),
        ]
    letters = train(find_recordings([bench.corpora / "avletters" / "train"]))
    heading("words", "pairs warned of", "wrong best guesses that were such a pair")
    for title, counts in (
        ("20 names", pooled(names)),
        ("26 letters", tally(letters.trials, letters.model.knows)),
    ):
        words = {outcome.label.text for outcome in counts.known}
        warned = [set(one.phrases) for one in check_phrases(words, lexicon) if one.kind is Kind.ALIKE]
        mistakes = [
            {one.label.text, one.nearest.command}
            for one in counts.known
            if one.nearest and not one.is_own(one.nearest)
        ]
        foreseen = sum(mistake in warned for mistake in mistakes)
        row(title, share(len(warned), comb(len(words), 2)), share(foreseen, len(mistakes)))
