from pathlib import Path

import pytest

from lipwire import Command
from lipwire_host.recordings.labels import Label
from lipwire_host.training.calibration.advice import swapped_pairs
from lipwire_host.trials import Outcome


def outcomes(takes):
    """A take gives what "a" and "b" looked like. A capital letter is a sure guess."""
    made = []
    for number, take in enumerate(takes.split()):
        for start, (said, seen) in enumerate(zip("ab", take, strict=True)):
            nearest = Command(seen.lower(), start, start + 1, start + 1, 0.9 if seen.isupper() else 0.2)
            made.append(Outcome(Path(f"{number}.mp4"), Label(start, start + 1, said), True, None, nearest, 0))
    return made


@pytest.mark.parametrize(
    ("takes", "blamed"),
    [
        ("AB AB BA AB AB", ["2", "2"]),
        ("bB AB AB AB Ba", ["4", "4"]),
        ("AB BA AB", ["1", "1"]),
        ("BB AB AB AA AB", ["0", "3"]),
        ("bB AB AB AA AB", []),  # two separate slips
        ("AB ba AB AB AB", []),  # neither is sure
        ("AB BA", []),  # either take could be the wrong one
        ("BA AB BB AA AB", []),  # look-alikes
    ],
)
def test_labels_are_blamed_only_if_the_commands_are_otherwise_told_apart(takes, blamed):
    assert [one.video.stem for pair in swapped_pairs(outcomes(takes)) for one in pair] == blamed
