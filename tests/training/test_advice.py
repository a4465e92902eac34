from pathlib import Path

import pytest

from lipwire import Command
from lipwire.errors import NoMouthError
from lipwire_host.locating.lips import Lips
from lipwire_host.locating.videos import Located
from lipwire_host.recordings.labels import Label
from lipwire_host.training.calibration import advice
from lipwire_host.trials import Outcome, Tally

GO = Command("go", 0, 1, 1, 0.9)


def test_a_take_of_no_words_is_refused_only_if_it_alone_shows_no_mouth(monkeypatch):
    def locate(video, _):
        hidden = video.name.startswith("hidden")
        return Located(None if hidden else Lips(9, 9, 20), None, None, "Aim it." * hidden)

    def judge(good, other, guesses):
        tried = [(good, GO)] * 4 + [(other, guess) for guess in guesses]
        outcomes = [
            Outcome(Path(video), Label(0, 1, "go"), True, None, guess, None) for video, guess in tried
        ]
        advice.refuse_hidden_mouths(Tally(outcomes, []))

    monkeypatch.setattr(advice, "locate", locate)
    judge("seen", "seen too", [None] * 3)
    judge("hidden", "hidden too", [None] * 3)
    judge("seen", "hidden", [None])
    judge("seen", "hidden", [None] * 3 + [GO] * 4)
    with pytest.raises(NoMouthError, match=r"No mouth is seen in hidden\. Remove it.* Aim it"):
        judge("seen", "hidden", [None] * 3 + [GO])


def test_wrong_commands_that_belong_to_no_example_are_named():
    (line,) = advice.stray_advice(Tally([], [(Path("a.mp4"), GO)] * 2))
    assert '"go" (2)' in line
    assert not advice.stray_advice(Tally([], []))
