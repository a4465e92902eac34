"""How each command, or each word of a grammar, fared in cross-validation, and what to do about it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from enum import StrEnum

from pydantic import BaseModel

from lipwire.model import Model
from lipwire.names import name_key
from lipwire_host.project.readiness import Readiness, readings
from lipwire_host.recordings.labels import Label
from lipwire_host.training.calibration.advice import decoy_advice
from lipwire_host.training.train import Trained
from lipwire_host.trials import Outcome

FIRST_ROUND_EXAMPLES = 5
MOST_PROMPTED_EXAMPLES = 11  # two further rounds; beyond that, more examples seldom help
FEWEST_TESTED = 3
STRONG_SHARE, HOPELESS_SHARE = 0.8, 0.6
RECORD_MORE = "Record more, mouthing it the same way each time."


class Grade(StrEnum):
    STRONG = "Strong"
    WEAK = "Often missed"
    MISTAKEN = "Mistaken"
    MISLABELLED = "Mislabelled?"
    ALIKE = "Looks alike"
    HOPELESS = "Not improving"
    UNTESTED = "Too few to tell"


class CommandResult(BaseModel):
    """Of the `recorded` examples, `learnt` were usable and no copies, and `tested` were held out."""

    command: str
    grade: Grade
    recorded: int
    learnt: int
    tested: int
    right: int
    advice: str

    @property
    def needs_examples(self) -> bool:
        if self.grade is Grade.UNTESTED:
            return self.learnt < FIRST_ROUND_EXAMPLES
        return self.grade in (Grade.WEAK, Grade.MISTAKEN) and self.learnt < MOST_PROMPTED_EXAMPLES

    @property
    def needs_replacing(self) -> bool:
        return self.grade in (Grade.ALIKE, Grade.HOPELESS)


def command_results(
    commands: Mapping[str, list[Label]], outcomes: list[Outcome], trained: Trained
) -> list[CommandResult]:
    """An example is right if it fired its command."""
    doubted = {
        name_key(one.label.text)
        for one in trained.suspects
        if one.nearest and name_key(one.nearest.command) != name_key(one.label.text)
    }
    results = []
    for name, labels in commands.items():
        key = name_key(name)
        own = [outcome for outcome in outcomes if name_key(outcome.label.text) == key]
        fired = [outcome.fired.command for outcome in own if outcome.fired]
        wrong = Counter(text for text in fired if name_key(text) != key)
        result = _counted(trained.model, name, len(labels), len(own), len(fired) - wrong.total())
        is_unreliable = result.right < HOPELESS_SHARE * result.tested or wrong.total() > 1
        result.grade, result.advice = _grade(
            result,
            trained.model.look_alikes,
            mislabelled="An example of it looks like another phrase." if key in doubted else "",
            mistaken=f'It fired "{wrong.most_common()[0][0]}".' if wrong else "",
            hopeless=result.learnt >= MOST_PROMPTED_EXAMPLES and is_unreliable,
        )
        if result.grade is Grade.WEAK:
            blamed = decoy_advice({name: trained.lost_to_decoys.get(name, 0)}, result.tested)
            result.advice = blamed[0] if blamed else result.advice
        results.append(result)
    return results


def word_results(
    words: Mapping[str, list[Label]], outcomes: list[Outcome], trained: Trained, readiness: Readiness
) -> list[CommandResult]:
    """A word is right if the best guess at its sentence had it, so it is not blamed for its neighbours."""
    read, results = readings(outcomes), []
    doubted = {key for key, counts in readings(trained.suspects).items() if counts[key] < counts.total()}
    for word, labels in words.items():
        key = name_key(word)
        counts = read.get(key, Counter())
        result = _counted(trained.model, word, len(labels), counts.total(), counts[key])
        wrong = [other for other, _ in counts.most_common() if other not in (key, "")]
        is_weak = result.tested >= FEWEST_TESTED and result.right < STRONG_SHARE * result.tested
        result.grade, result.advice = _grade(
            result,
            readiness.inseparable,
            mislabelled="A sentence with it looks like another." if key in doubted else "",
            mistaken=f'It was read as "{wrong[0]}".' if wrong and is_weak else "",
        )
        results.append(result)
    return results


def _counted(model: Model, name: str, recorded: int, tested: int, right: int) -> CommandResult:
    """It has yet to be graded."""
    examples = model.manifest.training.examples if model.manifest.training else ()
    learnt = dict(zip(map(name_key, model.commands), examples, strict=False)).get(name_key(name), recorded)
    counts = {"recorded": recorded, "learnt": learnt, "tested": tested, "right": right}
    return CommandResult(command=name, grade=Grade.UNTESTED, advice="", **counts)


def _grade(
    result: CommandResult,
    look_alikes: Sequence[tuple[str, str]],
    mislabelled: str,
    mistaken: str,
    hopeless: bool = False,
) -> tuple[Grade, str]:
    """With its advice. `mislabelled` and `mistaken` describe those findings, or are empty."""
    key = name_key(result.command)
    pairs = (pair for pair in look_alikes if key in map(name_key, pair))
    if alike := [other for pair in pairs for other in pair if name_key(other) != key]:
        return Grade.ALIKE, f'It looks like "{alike[0]}" on the lips. Replace one of the two.'
    if mislabelled:
        return Grade.MISLABELLED, f"{mislabelled} Check its label."
    if hopeless:
        return Grade.HOPELESS, f"{result.learnt} examples have not made it reliable. Replace it."
    if mistaken:
        return Grade.MISTAKEN, f"{mistaken} {RECORD_MORE}"
    if result.tested < FEWEST_TESTED:
        return Grade.UNTESTED, "Too few of its examples could be tested. Record more."
    return (Grade.WEAK, RECORD_MORE) if result.right < STRONG_SHARE * result.tested else (Grade.STRONG, "")
