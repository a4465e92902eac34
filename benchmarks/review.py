"""How often a take is held for review: with its right list of words, and with a wrong one."""

from functools import cache
from unittest.mock import patch

from bench import SITTINGS, Bench, heading, row
from cutting import is_found

from lipwire_host.enrolment import appearance, comparison, cutting
from lipwire_host.enrolment.takes import concerns


def run(bench: Bench) -> None:
    """Each test take is cut alone, and compared with the enrolment takes of its sitting."""
    held: dict[str, list[bool]] = {}
    measure = cache(appearance.measure_video)
    with patch.object(cutting, "measure_video", measure), patch.object(comparison, "measure_video", measure):
        takes = [(take, bench.names(f"enrol-{s}")) for s in SITTINGS for take in bench.names(f"test-{s}")]
        for place, (take, examples) in enumerate(takes):
            words = [label.text for label in take.labels]
            swapped = list(words)
            swapped[place], swapped[place + 10] = words[place + 10], words[place]
            lists = {
                "right": words,
                "a word left out": words[: 2 * place] + words[2 * place + 1 :],
                "a word too many": [*words[: 2 * place], "extra", *words[2 * place :]],
                "two words swapped": swapped,
            }
            for case, listed in lists.items():
                (cut,) = cutting.cut_takes([take.video], listed, examples=examples)
                if case == "right":
                    whole = all(map(is_found, cut.labels, take.labels))
                    case += ", and every word found" if whole else ", but a word not found"
                held.setdefault(case, []).append(bool(concerns(cut)))
    heading("the list", "takes held for review")
    for case, flags in sorted(held.items()):
        row(case, f"{sum(flags)} of {len(flags)}")
