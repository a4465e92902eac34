import numpy as np
from scipy.stats import binomtest

from lipwire import Frame, Reason, Recognizer
from lipwire_host.evaluation.figures import share
from lipwire_host.evaluation.trials import _during
from lipwire_host.recordings.labels import Label
from lipwire_host.synthetic import talk


def test_intervals_agree_with_scipy():
    for total in (1, 7, 100, 541):
        for count in {0, 1, total // 3, total}:
            interval = binomtest(count, total).proportion_ci(method="wilson")
            assert share(count, total).interval == tuple(round(100 * float(end), 1) for end in interval)


def test_guesses_are_what_a_recogniser_that_never_fires_rejects(model):
    guessing, silent, doubts = Recognizer(model, guess=True), Recognizer(model, sensitivity=0), []
    for frame in talk(["listen", "banana", "stop"], seed=50)[0]:
        guessing.push(frame)
        silent.push(frame)
        doubts += [rejection.nearest for rejection in silent.rejections if rejection.reason is Reason.UNSURE]
    assert len(doubts) >= 2
    assert guessing.guesses == doubts


def test_one_pass_gives_each_label_its_frames():
    frames = [Frame(np.zeros((1, 1), np.uint8), number / 10) for number in range(50)]
    labels = [Label(*times, "word") for times in [(0, 1), (1, 1.55), (1.55, 2), (3.01, 4), (4.5, 9)]]
    for label, during in zip(labels, _during(labels, iter(frames)), strict=True):
        assert [frame.seconds for frame in during] == [
            frame.seconds for frame in frames if label.start <= frame.seconds <= label.end
        ]
