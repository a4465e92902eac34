"""Trials summed up as figures, each share with its interval."""

from collections import Counter
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from lipwire.decoding.acceptance import DEFAULT_SENSITIVITY
from lipwire.model import Model
from lipwire.names import DECOY, name_key
from lipwire_host.evaluation.unlabelled import unlabelled_commands, within_labels
from lipwire_host.trials import Outcome, Tally, Trial, tally

SENSITIVITIES = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


@dataclass(frozen=True)
class Share:
    """With its 95% Wilson interval, in percent."""

    percent: float
    count: int
    of: int
    interval: tuple[float, float]

    def __str__(self) -> str:
        if self.count > self.of:
            return f"{self.count} times, for only {self.of} labelled"
        low, high = self.interval
        return f"{self.percent:.1f}% ({self.count} of {self.of}; {low} to {high})"


def share(count: int, total: int) -> Share | None:
    if not total:
        return None
    # scipy.stats has this too, but takes longer to import than a take does to evaluate.
    hits, z = min(count, total), NormalDist().inv_cdf(0.975)
    centre, reach = hits + z**2 / 2, z * (hits * (total - hits) / total + z**2 / 4) ** 0.5
    low, high = max(centre - reach, 0) / (total + z**2), (centre + reach) / (total + z**2)
    return Share(round(100 * hits / total, 2), count, total, (round(100 * low, 1), round(100 * high, 1)))


@dataclass(frozen=True)
class Rates:
    right: Share | None
    wrong: Share | None
    accepted: Share | None


@dataclass(frozen=True)
class Row:
    """What came of one command's examples, or of one label that is no command."""

    said: str
    known: bool
    examples: int
    missed: int
    fired: dict[str, int]


@dataclass(frozen=True)
class Figures(Rates):
    protocol: str
    best_guess_right: Share | None
    strays: int
    partly_labelled: dict[str, int]
    bad_picture_seconds: dict[str, float]
    delay_ms: dict[str, int] | None
    confusion: list[Row]
    trade_off: dict[str, Rates]


def figures_of(
    model: Model, trials: list[Trial], protocol: str, sensitivity: float | None = DEFAULT_SENSITIVITY
) -> Figures:
    """`sensitivity` is the one at which all commands were tried, if there was one."""
    unlabelled = unlabelled_commands(trials)
    trials = within_labels(trials)
    counts = tally(trials, model.knows)
    delays, faults = delays_ms(counts), dict[str, float]()
    for trial in trials:
        for fault, seconds in trial.fault_seconds.items():
            faults[fault] = faults.get(fault, 0) + seconds
    trade_off = {s: _rates(tally((_at(trial, s) for trial in trials), model.knows)) for s in SENSITIVITIES}
    if sensitivity is not None:
        trade_off[sensitivity] = _rates(counts)
    return Figures(
        **vars(_rates(counts)),
        protocol=protocol,
        best_guess_right=share(counts.nearest_right, len(counts.known)),
        strays=len(counts.strays),
        partly_labelled={str(video): count for video, count in unlabelled.items()},
        bad_picture_seconds={fault: round(seconds, 1) for fault, seconds in faults.items()},
        delay_ms=_percentiles(delays) if delays else None,
        confusion=_confusion(model, counts),
        trade_off={str(s): trade_off[s] for s in sorted(trade_off)},
    )


def delays_ms(counts: Tally) -> list[float]:
    return [1000 * o.delay_seconds for o in counts.outcomes if o.right and o.delay_seconds is not None]


def _percentiles(values: list[float]) -> dict[str, int]:
    return {"median": round(np.median(values)), "p95": round(np.percentile(values, 95))}


def _rates(counts: Tally) -> Rates:
    known, unknown = len(counts.known), len(counts.unknown)
    return Rates(share(counts.right, known), share(counts.wrong, known), share(counts.accepted, unknown))


def _at(trial: Trial, sensitivity: float) -> Trial:
    return replace(trial, fired=[guess for guess in trial.nearest if guess.confidence >= 1 - sensitivity])


def _confusion(model: Model, counts: Tally) -> list[Row]:
    names: dict[str, str] = {}
    groups: dict[str, list[Outcome]] = {}
    for outcome in counts.outcomes:
        text, words = outcome.label.text, model.words_of(outcome.label.text)
        spelt = " ".join(model.commands[word] for word in words) if words else text  # as it would fire
        groups.setdefault(names.setdefault(name_key(text), spelt), []).append(outcome)
    rows = []
    for said, outcomes in groups.items():
        fired = Counter(outcome.fired.command for outcome in outcomes if outcome.fired)
        rows.append(Row(said, outcomes[0].known, len(outcomes), len(outcomes) - fired.total(), dict(fired)))
    return sorted(rows, key=lambda row: (not row.known, name_key(row.said)))


def headlines(figures: Figures) -> list[tuple[str, str]]:
    delay = (
        figures.delay_ms
        and f"median {figures.delay_ms['median']} ms, 95% within {figures.delay_ms['p95']} ms"
    )
    lines = {
        "Right": figures.right,
        "Wrong": figures.wrong,
        "Unknown words accepted": figures.accepted,
        "Best guess right": figures.best_guess_right,
        "Fired on silence, or twice": figures.strays,
        "Fired outside the labels": sum(figures.partly_labelled.values()) or None,
        "Delay after the word": delay,
        **{f"Picture: {fault}": f"{seconds} s" for fault, seconds in figures.bad_picture_seconds.items()},
    }
    return [(name, str(value)) for name, value in lines.items() if value is not None]


def labelling_notes(figures: Figures) -> list[str]:
    return [
        f"{video} seems to be partly labelled: {count} commands fired outside its labels, and count as "
        f"neither right nor wrong. Label those words, as {DECOY} if they are no commands."
        for video, count in figures.partly_labelled.items()
    ]
