"""Sentences and visemes from end to end, on the drawn mouth."""

import json
from contextlib import closing
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

from lipwire import ClipRecognizer, Reason, Recognizer, load_model
from lipwire.decoding.acceptance import Hypothesis
from lipwire.errors import LipwireError
from lipwire.model.tables import NAT
from lipwire_host.cli import main
from lipwire_host.evaluation.figures import figures_of
from lipwire_host.export import save_model
from lipwire_host.language.jsgf import compile_text
from lipwire_host.language.lexicon import Lexicon
from lipwire_host.language.visemes import TYPICAL_PHONES
from lipwire_host.progress import quietly
from lipwire_host.recordings.find import Recording, find_recordings
from lipwire_host.recordings.labels import Label, write_labels
from lipwire_host.summary import summary
from lipwire_host.synthetic import talk, write_take, write_video
from lipwire_host.training.acoustic import fit
from lipwire_host.training.alignment.units import spell
from lipwire_host.training.cache import Cache
from lipwire_host.training.calibration.lead import SURE_CHANCE, choose_lead
from lipwire_host.training.calibration.validation import FoldResult
from lipwire_host.training.data.sentences import in_words_of
from lipwire_host.training.data.vocabulary import recorded_words
from lipwire_host.training.features.setup import Setup
from lipwire_host.training.features.spool import Spool
from lipwire_host.training.features.takes import extract_takes
from lipwire_host.training.recipe import Recipe
from lipwire_host.training.strategies import reading_numbers, task_of
from lipwire_host.training.train import train

QUICK = Recipe(augmented_frames=8000, network_steps=200, hidden_units=96, folds=3)
GRAMMAR = compile_text("public <s> = (move | raise) {verb} (up {way=1} | far {way=2}) [slow];").grammar
# The viseme that the drawn mouth shows for each letter.
DRAWN = {"p": 1, "m": 1, "f": 2, "v": 2, "s": 7, "l": 8, "r": 9, "a": 10, "e": 11, "i": 12, "o": 13, "u": 14}


def utterances(model, frames, **settings):
    recognizer, found = Recognizer(model, **settings), []
    for frame in frames:
        found += [(command, None) for command in recognizer.push(frame)]
        found += [(rejection.nearest, rejection.reason) for rejection in recognizer.rejections]
    return found


def fired(model, phrases, **settings):
    found = utterances(model, talk(phrases, seed=99)[0], **settings)
    return [command for command, refusal in found if not refusal]


@pytest.fixture(scope="module")
def transcribed(tmp_path_factory):
    """No word has a time. "lift" is recorded, but is not in the grammar. Half are typed as prose."""
    folder = tmp_path_factory.mktemp("sentences")
    sentences = map(" ".join, product(("move", "raise", "lift"), ("up", "far", "up slow", "far slow")))
    for seed, sentence in enumerate([*sentences] * 2):
        write_video(folder / f"{seed}.mp4", talk([sentence], seed)[0])
        (folder / f"{seed}.txt").write_text(sentence if seed < 12 else f"{sentence.capitalize()}.", "utf-8")
    return folder


@pytest.fixture(scope="module")
def sentence_model(transcribed, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "sentences.lipwire"
    save_model(train(find_recordings([transcribed]), QUICK.changed(grammar=GRAMMAR)).model, path)
    return path


def test_a_sentence_fires_once_with_its_slots(sentence_model):
    commands = fired(load_model(sentence_model), ["raise far slow", "", "move up slow"])
    assert [(command.command, command.slots) for command in commands] == [
        ("raise far slow", {"verb": "raise", "way": "2"}),
        ("move up slow", {"verb": "move", "way": "1"}),
    ]


def test_a_sentence_that_could_go_on_waits_longer(sentence_model):
    short, whole = fired(load_model(sentence_model), ["move up", "", "move up slow", ""])
    assert (short.command, whole.command) == ("move up", "move up slow")
    assert short.emitted - short.end > 1.1 > 0.4 > whole.emitted - whole.end


def test_a_tightly_cut_clip_need_not_wait(sentence_model):
    frames, (said,) = talk(["raise up"], seed=96)
    clip = [frame for frame in frames if frame.seconds < said.end + 0.05]
    assert ClipRecognizer(load_model(sentence_model)).recognize(clip).command == "raise up"


def test_half_a_sentence_fires_nothing_and_does_not_spoil_the_next(sentence_model):
    commands = fired(load_model(sentence_model), ["move", "", "", "far", "", "raise up slow"])
    assert [command.command for command in commands] == ["raise up slow"]


def test_only_a_stop_may_break_into_another_sentence(sentence_model):
    phrases = ["move raise up slow", "", "move far raise far slow"]
    commands = fired(load_model(sentence_model), phrases, stop_commands=["raise far slow"])
    assert [command.command for command in commands] == ["raise far slow"]


def test_the_summary_warns_of_many_wrong_sentences(sentence_model):
    model = load_model(sentence_model)
    assert "too many wrong" not in "".join(summary(model, sentence_model))
    training = model.manifest.training
    poor = training.model_copy(update={"validation": training.validation.model_copy(update={"wrong": 5})})
    model = replace(model, manifest=model.manifest.model_copy(update={"training": poor}))
    assert "too many wrong" in "".join(summary(model, sentence_model))


def test_a_word_outside_the_grammar_is_a_decoy(sentence_model):
    found = utterances(load_model(sentence_model), talk(["lift up slow"], seed=99)[0], sensitivity=1)
    assert [refusal for _, refusal in found] == [Reason.DECOY]


def test_sensitivity_is_set_for_whole_sentences(sentence_model):
    model = load_model(sentence_model)
    commands = fired(model, ["move up slow", "", "move far slow"], sensitivities={"Move  UP slow": 0})
    assert [command.command for command in commands] == ["move far slow"]
    with pytest.raises(LipwireError, match="no sentence 'move'"):
        Recognizer(model, stop_commands=["move"])


def test_replay_and_evaluate_speak_of_sentences(sentence_model, tmp_path, capsys):
    (said,) = write_take(take := tmp_path / "take.mp4", ["raise far slow"], seed=98)
    edges = np.linspace(said.start, said.end, 4)
    take.with_suffix(".txt").write_text(
        write_labels(list(map(Label, edges, edges[1:], ["Raise", "far,", "SLOW!"])))
    )
    assert main(["replay", str(sentence_model), str(take), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["slots"] == {"verb": "raise", "way": "2"}
    assert main(["evaluate", str(sentence_model), str(take), "--json"]) == 0
    (row,) = json.loads(capsys.readouterr().out)["confusion"]
    assert (row["said"], row["fired"]) == ("raise far slow", {"raise far slow": 1})


def test_words_enrolled_one_by_one_make_sentences(tmp_path):
    for seed in range(3):
        write_take(tmp_path / f"{seed}.mp4", ["slow", "far", "raise", "up", "move"], seed)
    trained = train(find_recordings([tmp_path]), QUICK.changed(grammar=GRAMMAR))
    model, figures = trained.model, figures_of(trained.tried, trained.trials, "leave-one-out")
    assert model.manifest.training.validation.nearest_right == figures.best_guess_right.count == 15
    assert [command.command for command in fired(model, ["raise", "up", "", ""])] == ["raise up"]


def test_a_clip_that_ends_in_its_last_word_still_shows_rest_after_it(sentence_model, tmp_path):
    frames, (said,) = talk(["raise far"], seed=95)
    write_video(tmp_path / "cut.mp4", [frame for frame in frames if frame.seconds < said.end - 0.1])
    (tmp_path / "cut.txt").write_text("raise far", "utf-8")
    setup, recipe = Setup.of(load_model(sentence_model)), QUICK.changed(grammar=GRAMMAR)
    with closing(Spool()) as spool:
        (take,), _ = extract_takes(find_recordings([tmp_path]), setup, recipe, Cache(), spool, quietly)
    assert take.frames - take.layout.spans[0].reach.stop >= 0.2 * setup.rate_hz


def test_a_word_with_no_example_is_named_with_its_line(transcribed, tmp_path, capsys):
    (tmp_path / "g.jsgf").write_text("public <s> = move <way>;\n<way> = up | down;", "utf-8")
    assert (
        main(["train", str(transcribed), "--grammar", str(tmp_path / "g.jsgf"), "-o", str(tmp_path / "m")])
        == 2
    )
    assert 'g.jsgf, line 2: "down" has no example' in capsys.readouterr().err


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("sil Move, sp up!", "Move up"),
        ("move_up", "move up"),
        ("“c#.” x-ray (lift).", "c# x-ray lift"),
        ("?", "?"),
    ],
)
def test_punctuation_makes_no_new_word(typed, words):
    grammar = compile_text('public <s> = move up | "c#" | x-ray | x | ray;').grammar
    (read,) = in_words_of(grammar, [Recording(Path("a.mp4"), (Label(0, 1, typed),))])
    assert read.labels[0].text == words


@pytest.mark.parametrize(
    ("options", "message"),
    [(["-o", "g.jsgf"], "is not a model"), (["-o", "m", "--method", "stt-zernike-clip"], "cannot chain")],
)
def test_slips_with_a_grammar_are_refused(transcribed, tmp_path, monkeypatch, capsys, options, message):
    monkeypatch.chdir(tmp_path)
    Path("g.jsgf").write_text("public <s> = move up;", "utf-8")
    assert main(["train", str(transcribed), "--grammar", "g.jsgf", *options]) == 2
    assert message in capsys.readouterr().err


def test_a_grammar_too_large_to_load_is_refused_before_training(transcribed, monkeypatch):
    monkeypatch.setattr(fit, "MAX_TRELLIS_CELLS", 10_000)
    monkeypatch.delattr(fit, "train_network")
    with pytest.raises(LipwireError, match="The decoder would need"):
        train(find_recordings(sorted(transcribed.glob("?.mp4"))), QUICK.changed(grammar=GRAMMAR))


@pytest.mark.parametrize(
    ("labels", "added", "commands", "visemes_of_7"),
    [
        (["7", "map"], (), ("7", "map"), [7, 11, 2, 10, 8]),
        (["7", "viseme-01"], ("7",), ("7",), [7, 11, 2, 10, 8]),
        (["7", "10"], ("saw",), ("saw",), [7]),
    ],
)
def test_a_digit_among_words_is_a_word(labels, added, commands, visemes_of_7):
    recordings = [Recording(Path("a.mp4"), tuple(Label(0, 1, text) for text in labels))]
    recipe = reading_numbers(Recipe(lexicon=Lexicon(), spelled=added), recordings)
    assert tuple(task_of(recipe).commands(recorded_words(recordings, False)).values()) == commands
    assert [number for number, _ in spell("7", recipe.lexicon)] == visemes_of_7


def spelt(*words):
    return Lexicon({word: [tuple(TYPICAL_PHONES[DRAWN[letter]] for letter in word)] for word in words})


@pytest.fixture(scope="module")
def viseme_model(tmp_path_factory):
    folder, words = (
        tmp_path_factory.mktemp("words"),
        ["map", "pole", "sulfa", "famous", "lemur", "pisa", "oases"],
    )
    for seed in range(3):
        write_take(folder / f"{seed}.mp4", words, seed)
    recipe = QUICK.changed(lexicon=spelt(*words, "sumo"), spelled=("sumo",))
    save_model(train(find_recordings([folder]), recipe).model, folder / "visemes.lipwire")
    return folder / "visemes.lipwire"


def test_a_word_that_was_only_spelt_fires(viseme_model):
    commands = fired(load_model(viseme_model), ["pole", "sumo", "map"], sensitivities={"sumo": 0.995})
    assert [command.command for command in commands] == ["pole", "sumo", "map"]


def test_the_viseme_stream_follows_the_lips(viseme_model, tmp_path, capsys):
    (label,) = write_take(tmp_path / "take.mp4", ["pole"], seed=97)
    assert main(["visemes", str(viseme_model), str(tmp_path / "take.mp4"), "--json"]) == 0
    shown = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [one["viseme"] for one in shown] == [0, 1, 13, 8, 11, 0]
    assert label.start - 0.25 < shown[1]["start"] < label.start + 0.15  # closed lips look like rest
    assert shown[-2]["end"] == pytest.approx(label.end, abs=0.15)
    assert [one["end"] for one in shown[:-1]] == [one["start"] for one in shown[1:]]


def test_clips_of_single_visemes_teach_words(tmp_path):
    for letter, seed in product("aoif", range(3)):
        (folder := tmp_path / f"viseme-{DRAWN[letter]:02}").mkdir(exist_ok=True)
        write_video(folder / f"{seed}.mp4", talk([letter * (1 + (letter == "f"))], seed)[0])
    recordings, lexicon = find_recordings([tmp_path]), spelt("oaf", "fia", "sofa")
    model = train(recordings, QUICK.changed(lexicon=lexicon, spelled=("oaf", "fia"))).model
    assert model.commands == ("fia", "oaf")
    assert [command.command for command in fired(model, ["oaf", "fia"], sensitivity=1)] == ["oaf", "fia"]
    with pytest.raises(LipwireError, match=r'"sofa" needs viseme 7 \(s z\)'):
        train(recordings, QUICK.changed(lexicon=lexicon, spelled=("sofa",)))


def heard_with(model, leads):
    """Held-out utterances of "move up", each taken for the given sentence with the given lead in nats."""
    label = Label(0, 1, "move up")
    guesses = (
        Hypothesis(model.words_of(text), 0, 30, 9 * NAT, False, 40, round(lead * NAT)) for text, lead in leads
    )
    return [
        FoldResult(Recording(Path("take.mp4"), (label,)), (label,), 0, True, [guess]) for guess in guesses
    ]


@pytest.mark.parametrize("nats_per_log_odds", [2.5, 8])
def test_the_lead_is_that_at_which_sentences_are_likely_right(sentence_model, nats_per_log_odds):
    model, random = load_model(sentence_model), np.random.default_rng(0)
    leads = random.uniform(0, 30, 1500)
    right = random.random(len(leads)) < expit(leads / nats_per_log_odds - 0.5)
    heard = heard_with(model, zip(np.where(right, "move up", "move far"), leads, strict=True))
    assert expit(choose_lead(model, heard) / NAT / nats_per_log_odds - 0.5) == pytest.approx(
        SURE_CHANCE, abs=0.04
    )


def test_each_wrong_sentence_makes_a_model_warier_but_a_mislabelled_one_does_not(sentence_model):
    model, right = load_model(sentence_model), [("move up", lead) for lead in range(3, 43)]
    leads = [
        choose_lead(model, heard_with(model, [*right, *[("move far", 8)] * slips])) for slips in range(8)
    ]
    assert (np.diff(leads) > 0).all() and leads[0] < 5 * NAT < 10 * NAT < leads[-1]
    assert choose_lead(model, heard_with(model, [*right, ("move far", 100)])) == leads[0]
    assert choose_lead(model, []) > leads[0]


def test_a_sentence_without_its_lead_is_unsure(sentence_model):
    model = load_model(sentence_model)
    wary = model.amended(sure_lead=1000 * NAT)
    assert [refusal for _, refusal in utterances(wary, talk(["move up slow"], 99)[0])] == [Reason.UNSURE]


def test_a_stop_needs_no_lead_over_other_sentences(sentence_model):
    wary = load_model(sentence_model).amended(sure_lead=1000 * NAT)
    recognizer = Recognizer(wary, stop_commands=["move up slow"])
    fired = [command for frame in talk(["move up slow"], 99)[0] for command in recognizer.push(frame)]
    assert [command.command for command in fired] == ["move up slow"]
