"""What cross-validation says that the wearer should do next."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import combinations, zip_longest

import numpy as np

from lipwire.errors import NoMouthError
from lipwire.model import Model
from lipwire.names import name_key
from lipwire_host.language.automaton import word_graph
from lipwire_host.locating.search import MouthFinder
from lipwire_host.locating.videos import locate
from lipwire_host.training.acoustic.fit import Fitted, Fitter
from lipwire_host.training.graph.grammar import paths_of
from lipwire_host.trials import Outcome, Tally

CONFUSED_SHARE = 0.2  # of a pair's examples, and at least two
SAME_PATH = 0.9  # the cosine between two commands' state means, above which they are one gesture
SURE = 0.5
# Labels are blamed for a confusion only if each command has other examples, and nearly all are told apart.
FEWEST_WITNESSES, TOLD_APART_SHARE = 2, 0.8
LONG_SENTENCE_WORDS = 5
MOST_LISTED = 20
FEWEST_WORDLESS = 3  # examples of one take, before its mouth is sought again
FEWEST_LOST, LOST_SHARE = 2, 0.05  # of one command's examples, or of all, before decoys are blamed


def look_alikes(fitter: Fitter, fitted: Fitted, tally: Tally) -> tuple[tuple[str, str], ...]:
    """Pairs that were confused, and pairs whose states nearly coincide, which one example can show."""
    commands = fitted.model.commands
    vocabulary = fitter.corpus.vocabulary
    tested, confused = Counter[int](), Counter[tuple[int, int]]()
    swapped = {outcome for pair in swapped_pairs(tally.known) for outcome in pair}
    for outcome in (outcome for outcome in tally.known if outcome not in swapped):
        said = vocabulary.numbers(outcome.label.text)
        heard = vocabulary.numbers(outcome.nearest.command) if outcome.nearest else ()
        tested.update(said)
        if len(said) == len(heard):
            confused.update(
                (min(pair), max(pair)) for pair in zip(said, heard, strict=True) if len(set(pair)) > 1
            )
    pairs = {
        (a, b)
        for (a, b), count in confused.items()
        if count >= max(2, CONFUSED_SHARE * (tested[a] + tested[b]))
    }
    paths = paths_of(fitter.alignment.word_states[: len(commands)], fitted.gaussians.means)
    pairs |= {(a, b) for a, b in np.argwhere(np.triu(paths @ paths.T, 1) > SAME_PATH).tolist()}
    if grammar := fitted.model.grammar:  # only words that can take each other's place
        places = defaultdict[int, set[int]](set)
        for source, word, _ in word_graph(grammar).arcs:
            places[vocabulary.numbers(word)[0]].add(source)
        pairs = {(a, b) for a, b in pairs if places[a] & places[b]}
    return tuple((commands[a], commands[b]) for a, b in sorted(pairs))


def swapped_pairs(outcomes: list[Outcome]) -> list[tuple[Outcome, Outcome]]:
    """Two examples that each look like the other's label, while the two commands are otherwise told apart.

    Within one take, one of the two must be sure. In separate recordings, both must be.
    """
    by_label = defaultdict[str, list[Outcome]](list)
    by_confusion = defaultdict[frozenset[str], list[Outcome]](list)
    for outcome in outcomes:
        by_label[said := name_key(outcome.label.text)].append(outcome)
        if outcome.nearest and not outcome.is_own(outcome.nearest):
            by_confusion[frozenset([said, name_key(outcome.nearest.command)])].append(outcome)

    def is_swap(first: Outcome, second: Outcome) -> bool:
        sure = [bool(one.nearest and one.nearest.confidence >= SURE) for one in (first, second)]
        mutual = name_key(first.label.text) != name_key(second.label.text)
        return mutual and (any(sure) if first.video == second.video else all(sure))

    pairs = []
    for names, confused in by_confusion.items():
        swaps = (pair for pair in combinations(confused, 2) if is_swap(*pair))
        if swap := min(swaps, key=lambda pair: pair[0].video != pair[1].video, default=None):
            others = [[one for one in by_label[name] if one not in swap] for name in names]
            apart = [one.is_own(one.nearest) for group in others for one in group]
            if min(map(len, others)) >= FEWEST_WITNESSES and np.mean(apart) >= TOLD_APART_SHARE:
                pairs.append(swap)
    return pairs


def suspects(tally: Tally, alike: tuple[tuple[str, str], ...]) -> list[Outcome]:
    """Examples that are surely another command, other than a look-alike; or that look like no word."""
    pairs = {frozenset(map(name_key, pair)) for pair in alike}
    understood = {name_key(outcome.label.text) for outcome in tally.known if outcome.right}
    swapped = {outcome for pair in swapped_pairs(tally.known) for outcome in pair}

    def is_suspect(outcome: Outcome) -> bool:
        said = name_key(outcome.label.text)
        if outcome.nearest is None:
            return said in understood
        names = {said, name_key(outcome.nearest.command)}
        if outcome.nearest.slots is not None and _differ_in_one_word(said, name_key(outcome.nearest.command)):
            return False
        sure = outcome in swapped or outcome.nearest.confidence >= SURE
        return len(names) == 2 and names not in pairs and sure

    return list(filter(is_suspect, tally.known))


def refuse_hidden_mouths(tally: Tally) -> None:
    """The tracker can hold on to the edge of what covers a mouth, so such a take gets as far as this.

    The face networks miss some real mouths. They count only against a take that mostly looks like no word,
    and only if they see the mouth in the best one.
    """
    tested = Counter(outcome.video for outcome in tally.known)
    wordless = Counter(outcome.video for outcome in tally.known if outcome.nearest is None)
    understood = Counter(outcome.video for outcome in tally.known if outcome.is_own(outcome.nearest))
    doubtful = [
        video for video, count in wordless.items() if count >= max(FEWEST_WORDLESS, tested[video] / 2)
    ]
    if not doubtful or not understood:
        return
    finder = MouthFinder()
    if not locate(understood.most_common(1)[0][0], finder).lips:
        return
    for video in doubtful:
        if problem := locate(video, finder).problem:
            raise NoMouthError(f"No mouth is seen in {video}. Remove it, or record it again. {problem}")


def _differ_in_one_word(first: str, second: str) -> bool:
    """In a long sentence, that is far more often a slip of the model's than of the label's."""
    pairs = list(zip_longest(first.split(), second.split()))
    return len(pairs) >= LONG_SENTENCE_WORDS and sum(a != b for a, b in pairs) == 1


def advice(model: Model, doubtful: list[Outcome]) -> list[str]:
    lines = [_look_alike_advice(model, first, second) for first, second in model.look_alikes]
    lines += [f"{outcome.where} {mislabelling(outcome, doubtful)}" for outcome in doubtful[:MOST_LISTED]]
    if len(doubtful) > MOST_LISTED:
        lines.append(f"{len(doubtful) - MOST_LISTED} more examples look doubtful.")
    return lines


def _look_alike_advice(model: Model, first: str, second: str) -> str:
    cure = (
        "Replace one with a longer word in the grammar"
        if model.grammar
        else f'Make one a longer phrase, such as "{first} please"'
    )
    return (
        f'"{first}" and "{second}" look alike on the lips. {cure}: '
        "sounds that close or round the lips (p, b, m, f, w, oo) show best."
    )


def decoy_advice(lost: Mapping[str, int], tested: int) -> list[str]:
    """`lost` counts each command's held-out examples that fire only when the decoys are taken out."""
    costly = sum(lost.values()) >= max(FEWEST_LOST, LOST_SHARE * tested)
    named = [f'"{name}" ({count})' for name, count in lost.items() if costly or count >= FEWEST_LOST]
    if not named:
        return []
    return [
        f"The decoys stop held-out examples of {', '.join(named[:MOST_LISTED])} from firing. "
        "Remove decoys that hold one of the phrases or look like one, or record more examples of these."
    ]


def stray_advice(tally: Tally) -> list[str]:
    """These count as wrong, but against no command's examples."""
    counts = Counter(command.command for _, command in tally.strays)
    named = ", ".join(f'"{name}" ({count})' for name, count in counts.most_common(MOST_LISTED))
    return [f"Also wrong, since they fired at rest, on a decoy or a second time: {named}."] if named else []


def mislabelling(outcome: Outcome, doubtful: list[Outcome]) -> str:
    """The rest of a sentence about one of the `doubtful` examples."""
    if outcome.nearest is None:
        return f'is labelled "{outcome.label.text}" but looks like no word. Check the label and the picture.'
    swapped = any(other.is_own(outcome.nearest) and outcome.is_own(other.nearest) for other in doubtful)
    cause = "The two labels seem to be swapped. Check both." if swapped else "Check it."
    return f'is labelled "{outcome.label.text}" but looks like "{outcome.nearest.command}". {cause}'
