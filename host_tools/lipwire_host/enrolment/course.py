"""What an enrolment needs next. It is worked out from the project's files, so a restart loses nothing."""

from enum import StrEnum, auto
from typing import NamedTuple

from lipwire_host.enrolment.assessment import AssessmentResult, last_result
from lipwire_host.enrolment.cameras import can_prompt
from lipwire_host.enrolment.prompts import (
    EXTRA_ROUND_EXAMPLES,
    Prompt,
    prompts_for,
    prompts_to_reach,
    sentence_round,
)
from lipwire_host.project.folder import Project
from lipwire_host.project.freshness import is_trained
from lipwire_host.project.grades import FIRST_ROUND_EXAMPLES, MOST_PROMPTED_EXAMPLES, CommandResult, Grade
from lipwire_host.project.readiness import Readiness
from lipwire_host.project.report import last_report


class Stage(StrEnum):
    CHOOSE = auto()
    FIRST_ROUND = auto()
    TRAIN = auto()
    CHECK_LABELS = auto()
    EXTRA_ROUND = auto()
    REPLACE = auto()
    TEST = auto()
    DONE = auto()


class NextStep(NamedTuple):
    """`commands` are those that the stage is about."""

    stage: Stage
    prompts: list[Prompt]
    commands: list[str]
    test: AssessmentResult | None = None


def next_step(project: Project) -> NextStep:
    counts = {name: len(labels) for name, labels in project.commands().items()}
    if not counts:
        return NextStep(Stage.CHOOSE, [], [])
    trained, report = is_trained(project), last_report(project)
    if trained and (test := last_result(project)):
        return NextStep(Stage.DONE, [], [], test)
    first_round = prompts_to_reach(project, FIRST_ROUND_EXAMPLES)
    # Whoever has trained on fewer examples, or has no camera to follow prompts, may go on with those.
    if not trained and first_round and (can_prompt(project) or not all(counts.values())):
        return NextStep(Stage.FIRST_ROUND, first_round, [])
    results = [result for result in report.results if result.command in counts] if report else []
    if report and report.readiness and project.grammar():
        return _grammar_step(project, trained, results, report.readiness)
    added = {one.command: counts[one.command] - one.recorded for one in results if one.needs_examples}
    lacking = {name: EXTRA_ROUND_EXAMPLES - n for name, n in added.items() if n < EXTRA_ROUND_EXAMPLES}
    if not trained and not (lacking and max(added.values()) > 0):
        return NextStep(Stage.TRAIN, [], [])
    if trained and (doubtful := [one.command for one in results if one.grade is Grade.MISLABELLED]):
        # If the labels turn out to be right, those commands are weak too.
        more = {
            one.command for one in results if one.command in doubtful and one.learnt < MOST_PROMPTED_EXAMPLES
        }
        return NextStep(
            Stage.CHECK_LABELS,
            prompts_for(project, lacking | dict.fromkeys(more, EXTRA_ROUND_EXAMPLES)),
            doubtful,
        )
    if lacking:
        return NextStep(Stage.EXTRA_ROUND, prompts_for(project, lacking), list(lacking))
    hopeless = [result.command for result in results if result.needs_replacing]
    return NextStep(Stage.REPLACE if hopeless else Stage.TEST, [], hopeless)


def _grammar_step(
    project: Project, trained: bool, results: list[CommandResult], state: Readiness
) -> NextStep:
    """Rounds of sentences follow each other until cross-validation says that the grammar works."""
    added = 0 if trained else len(project.sentences()) - state.latest.sentences
    if not trained and (state.works or not 0 < added < state.next_round):
        return NextStep(Stage.TRAIN, [], [])
    doubtful = [one.command for one in results if one.grade is Grade.MISLABELLED]
    if state.works:
        return NextStep(Stage.CHECK_LABELS if doubtful else Stage.TEST, [], doubtful)
    alike = [one.command for one in results if one.needs_replacing]
    misread = {
        one.command: 1 - one.right / one.tested for one in results if one.tested and not one.needs_replacing
    }
    weak = [one.command for one in results if one.grade is not Grade.STRONG and not one.needs_replacing]
    prompts = sentence_round(project, state.next_round - added, misread)
    if trained and doubtful:
        return NextStep(Stage.CHECK_LABELS, prompts, doubtful)
    if trained and (alike or state.has_stalled):
        return NextStep(Stage.REPLACE, prompts, alike or weak)
    return NextStep(Stage.EXTRA_ROUND, prompts, weak)
