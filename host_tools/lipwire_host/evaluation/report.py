"""One HTML page that needs no other file."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from lipwire.model import Model
from lipwire.names import name_key
from lipwire_host.evaluation.figures import Figures, delays_ms, headlines, labelling_notes
from lipwire_host.evaluation.pictures import Templates, delay_plot, trade_off_plot
from lipwire_host.evaluation.subject import Subject
from lipwire_host.evaluation.unlabelled import within_labels
from lipwire_host.trials import Trial, tally

EXAMPLES_SHOWN = 4
MAX_SENTENCE_COLUMNS = 40  # beyond that, a list is easier to read than a matrix


class Mistake(NamedTuple):
    video: Path
    start: float
    end: float
    said: str | None
    fired: str | None
    nearest: str | None


def html_report(model: Model, trials: list[Trial], figures: Figures, subject: Subject) -> str:
    counts, templates = tally(within_labels(trials), model.knows), Templates(model)
    examples, mistakes = defaultdict[str, list[str]](list), []
    for outcome in counts.outcomes:
        label, shown = outcome.label, examples[name_key(outcome.label.text)]
        if outcome.known and len(shown) < EXAMPLES_SHOWN:
            shown.append(templates.of(outcome.video, label.start, label.end))
        if not outcome.right and (outcome.known or outcome.fired):
            guess = outcome.fired or outcome.nearest
            nearest = f"{guess.command} ({guess.confidence:.2f})" if guess else None
            fired = outcome.fired.command if outcome.fired else None
            mistakes.append(Mistake(outcome.video, label.start, label.end, label.text, fired, nearest))
    mistakes += [Mistake(video, one.start, one.end, None, one.command, None) for video, one in counts.strays]
    mistakes.sort(key=lambda mistake: mistake[:2])
    environment = Environment(
        loader=PackageLoader(__package__, ""), autoescape=True, undefined=StrictUndefined
    )
    delays = delays_ms(counts)
    return environment.get_template("report.html").render(
        figures=figures,
        headlines=headlines(figures),
        subject=subject,
        notes=subject.notes + labelling_notes(figures),
        columns=_columns(model, figures),
        look_alikes=model.look_alikes,
        trade_off=trade_off_plot(figures, subject.sensitivity),
        delays=delay_plot(delays) if delays else None,
        examples=[(row.said, examples[name_key(row.said)]) for row in figures.confusion if row.known],
        mistakes=[(mistake, templates.of(*mistake[:3])) for mistake in mistakes],
    )


def _columns(model: Model, figures: Figures) -> list[str]:
    """What could fire. Under a grammar, the sentences mouthed or fired, or none if they are many."""
    if not model.grammar:
        return sorted(model.commands, key=name_key)
    sentences = {row.said for row in figures.confusion if row.known}
    sentences.update(*(row.fired for row in figures.confusion))
    return sorted(sentences, key=name_key) if len(sentences) <= MAX_SENTENCE_COLUMNS else []
