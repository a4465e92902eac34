"""Grammars and visemes on GRID: the scorer's protocols, words that were withheld, and viseme confusions."""

from collections import Counter

import numpy as np
import protocols
from bench import Bench, heading, row

from lipwire import ClipRecognizer, Model, read_video
from lipwire.frontend.pipeline import FrontEnd
from lipwire.frontend.resample import all_pictures
from lipwire.frontend.view import View
from lipwire.model.tables import NAT
from lipwire.scoring.scorer import IntegerScorer
from lipwire_host.evaluation.figures import share
from lipwire_host.language.automaton import word_graph
from lipwire_host.language.jsgf import read_grammar
from lipwire_host.language.lexicon import Lexicon
from lipwire_host.language.visemes import VISEME_NAMES
from lipwire_host.recordings.find import Recording, find_recordings
from lipwire_host.training.alignment.forward_backward import chain_posteriors
from lipwire_host.training.alignment.units import spell
from lipwire_host.training.cache import Cache, default_folder
from lipwire_host.training.recipe import Recipe
from lipwire_host.training.train import train
from lipwire_host.viseme_stream import NEUTRAL, viseme_of_each

# Three digits, four letters and an adverb, fixed beforehand. Settings were
# chosen with other words withheld.
WITHHELD = ("zero", "six", "nine", "e", "j", "t", "z", "soon")
BRITISH = Lexicon({"z": [("Z", "EH", "D")]})


def run(bench: Bench) -> None:
    protocols.table(bench, ["sentences", "sentences -- --units visemes", "near-miss", "few-sentences"])


def run_visemes(bench: Bench) -> None:
    folder = bench.corpora / "grid-s1"
    recipe = Recipe(grammar=read_grammar(folder / "grid.jsgf"), lexicon=BRITISH)
    examples, tests = (find_recordings([folder / part]) for part in ("train", "test"))
    kept = [one for one in examples if not any(label.text in WITHHELD for label in one.labels)]
    print(f"Trained on the {len(kept)} sentences with none of these words, and tried on all others.\n")
    unseen = [one for one in examples + tests if one not in kept]
    withheld_words(train(kept, recipe, Cache(default_folder())).model, unseen)
    print()
    confusions(train(examples, recipe, Cache(default_folder())).model, tests)


def withheld_words(model: Model, recordings: list[Recording]) -> None:
    recognizer, right, said = ClipRecognizer(model), Counter(), Counter()
    for recording in recordings:
        words = [label.text for label in recording.labels]
        if set(words) & set(WITHHELD):
            recognised = recognizer.recognize(read_video(recording.video)).command.split()
            said.update(words)
            right.update(word for word, guess in zip(words, recognised, strict=True) if word == guess)
    arcs = word_graph(model.grammar).arcs
    choices = Counter(source for source, _, _ in arcs)
    chance = {word: 1 / choices[source] for source, word, _ in arcs}
    heading("withheld", "right", "chance")
    for words in (*([word] for word in WITHHELD), WITHHELD):
        total = sum(said[word] for word in words)
        luck = sum(chance[word] * said[word] for word in words) / total
        name = words[0] if len(words) == 1 else "all"
        row(name, share(sum(right[word] for word in words), total), f"{luck:.0%}")


def confusions(model: Model, recordings: list[Recording]) -> None:
    """Each viseme of the transcript, placed by alignment, against what most of its frames are called."""
    manifest, counts = model.manifest, np.zeros((15, 15), int)
    view, front_end, scorer = View(model.camera, manifest.geometry), FrontEnd(model), IntegerScorer(model)
    for recording in recordings:
        pictures = all_pictures(read_video(recording.video), view, manifest.geometry.rate_hz, np.inf)
        costs = scorer.score(front_end.whole_clip(pictures).features).costs
        shown = viseme_of_each(model, costs)
        said = [number for label in recording.labels for number, _ in spell(label.text, BRITISH)]
        places = aligned(model, costs, said)
        for place, number in enumerate(said):
            counts[number, np.bincount(shown, places[:, place]).argmax()] += 1
    heading("said", *map(str, VISEME_NAMES), "rest", "right")
    for number, name in VISEME_NAMES.items():
        cells = [count or "" for count in (*counts[number, 1:], counts[number, NEUTRAL])]
        row(f"{number} {name}", *cells, f"{counts[number, number] / counts[number].sum():.0%}")
    mean = np.mean(counts.diagonal()[1:] / counts[1:].sum(1))
    print(f"\nRight: {share(int(counts.trace()), int(counts.sum()))}; the mean of the 14 is {mean:.1%}.")


def aligned(model: Model, costs: np.ndarray, said: list[int]) -> np.ndarray:
    """Shape (frames, visemes): the chance that a frame shows each."""
    rest = costs[:, -model.manifest.states.rest :].min(1)
    states = {number: [] for number in said}
    for viseme in model.manifest.visemes:
        states.get(viseme.number, []).extend(viseme.states)
    chain = np.column_stack([rest, *(costs[:, states[number]].min(1) for number in said), rest]) / NAT
    return chain_posteriors(chain, np.full(chain.shape[1], np.inf))[:, 1:-1]
