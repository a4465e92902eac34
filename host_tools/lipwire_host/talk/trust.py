"""Which phrases may be spoken without asking. Cross-validation has to earn that for each."""

from lipwire.model import Model
from lipwire.names import name_key
from lipwire_host.project.grades import FEWEST_TESTED, Grade
from lipwire_host.project.report import Report

FEWEST_PHRASES = 2  # a model of one phrase has nothing to tell it from
FEWEST_RIGHT = 2
MOST_WRONG_SHARE = 0.05  # of the held-out examples that fired
DOUBTFUL_GRADES = (Grade.MISTAKEN, Grade.MISLABELLED, Grade.HOPELESS)


def trusted_phrases(model: Model, report: Report | None) -> frozenset[str]:
    """By their `name_key`; under a grammar, they are words. A model from `lipwire train` has no report."""
    training = model.manifest.training
    if not training or not (counts := training.validation) or len(model.commands) < FEWEST_PHRASES:
        return frozenset()
    if counts.right < FEWEST_RIGHT or counts.wrong > MOST_WRONG_SHARE * (counts.right + counts.wrong):
        return frozenset()
    doubtful = [name for pair in model.look_alikes for name in pair]
    doubtful += [
        result.command
        for result in (report.results if report else ())
        if result.right < FEWEST_RIGHT or result.grade in DOUBTFUL_GRADES
    ]
    examples = zip(model.commands, training.examples, strict=True)
    tested = (name for name, count in examples if count >= FEWEST_TESTED)
    return frozenset(map(name_key, tested)) - set(map(name_key, doubtful))
