import hashlib
import json
import re
import shutil
from datetime import datetime

import numpy as np
import pytest
from scipy.stats import binomtest

from lipwire import Command, Frame, Reason, Recognizer
from lipwire_host.cli import main
from lipwire_host.evaluation.figures import figures_of, share
from lipwire_host.evaluation.pictures import trade_off_figure
from lipwire_host.evaluation.report import html_report
from lipwire_host.evaluation.subject import Subject
from lipwire_host.evaluation.trials import _during
from lipwire_host.language.jsgf import compile_text
from lipwire_host.recordings.labels import Label
from lipwire_host.synthetic import talk
from lipwire_host.trials import Trial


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


@pytest.fixture
def evaluate(capfd, tmp_path):
    def run(*arguments):
        assert main(["evaluate", *map(str, arguments), "--json", "--html", str(tmp_path / "r.html")]) == 0
        return json.loads(capfd.readouterr().out), (tmp_path / "r.html").read_text("utf-8")

    return run


def test_a_partly_labelled_take_is_judged_on_its_labels_and_the_report_names_its_subject(
    evaluate, demo_model, demo_take, tmp_path
):
    take = shutil.copy(demo_take, tmp_path / "part.mp4")
    first_two = demo_take.with_suffix(".txt").read_text().splitlines(keepends=True)[:2]
    take.with_suffix(".txt").write_text("".join(first_two))
    figures, page = evaluate(demo_model, take, "--sensitivity", "0.55")
    assert (figures["right"]["percent"], figures["wrong"]["percent"]) == (100, 0)
    assert figures["partly_labelled"][str(take)] >= 4
    assert f"{take} seems to be partly labelled" in page
    assert figures["model_sha256"] == hashlib.sha256(demo_model.read_bytes()).hexdigest()
    assert abs(datetime.now().astimezone() - datetime.fromisoformat(figures["date"])).days == 0
    assert all(text in page for text in (str(demo_model), f"1 in {take}", "<td>0.55</td>", figures["date"]))


def test_copies_of_a_test_recording_count_once(evaluate, demo_model, demo_take, tmp_path):
    labels = demo_take.with_suffix(".txt").read_text().splitlines(keepends=True)
    for name, kept in {"a": labels[:-1], "b": labels[:-1], "c": labels[1:]}.items():
        shutil.copy(demo_take, tmp_path / f"{name}.mp4")
        (tmp_path / f"{name}.txt").write_text("".join(kept))
    figures, page = evaluate(demo_model, tmp_path)
    assert sum(row["examples"] for row in figures["confusion"]) == len(labels)
    assert "b.mp4 is a copy of" in page and "7 of its 8 labels are not counted" in page
    assert "was trained on" not in page


def test_a_recording_that_the_model_was_trained_on_is_named(evaluate, demo_model, demo_folder):
    _, page = evaluate(demo_model, min((demo_folder / "enrolment").glob("*.mp4")))
    assert "was trained on 1 of these recordings" in page


def trial(video, said, fired, guessed=None):
    """Each word has a second of its own. None is no label, or no command."""

    def commands(texts):
        return [Command(text, at, at + 0.8, at + 1, 0.9) for at, text in enumerate(texts) if text]

    labels = tuple(Label(at, at + 0.8, text) for at, text in enumerate(said) if text)
    return Trial(video, labels, False, commands(fired), commands(guessed or fired))


def test_a_rare_command_on_silence_is_wrong(model, demo_take):
    figures = figures_of(model, [trial(demo_take, ["stop"] * 4 + [None], ["stop"] * 5)], "held-out")
    assert (figures.wrong.count, figures.strays, figures.partly_labelled) == (1, 1, {})


@pytest.mark.parametrize("sensitivity", [0.99, 0.42])
def test_the_chart_marks_the_headline(model, demo_take, sensitivity):
    # The guesses alone would put this point elsewhere.
    trials = [trial(demo_take, ["stop", "yes"], ["stop", "start"], guessed=["stop", "yes"])]
    (axes,) = trade_off_figure(figures_of(model, trials, "held-out", sensitivity), sensitivity).axes
    upright, right, wrong = axes.lines
    assert set(upright.get_xdata()) == {sensitivity}
    assert [ring.get_offsets().tolist() for ring in axes.collections] == [[[sensitivity, 50]]] * 2
    assert all([sensitivity, 50] in line.get_xydata().tolist() for line in (right, wrong))


@pytest.mark.parametrize("others", [0, 50])
def test_a_grammars_report_shows_the_sentences_that_fired(model, demo_take, others):
    grammar = compile_text("public <s> = (start | stop) (faster | yes);").grammar
    model = model.amended(grammar=grammar)
    trials = [trial(demo_take, ["Start faster", "stop yes"], ["start faster", "start yes"])]
    trials += [trial(demo_take, ["stop yes"], [f"other {number}"]) for number in range(others)]
    page = html_report(model, trials, figures_of(model, trials, "held-out"), Subject(["takes"], 1, []))
    assert ("start yes (1)" if others else '<th scope="col">start yes</th>') in page
    assert len(re.findall('<td class="right">1</td>', page)) == 1
    assert 'alt="Motion template of start faster"' in page
