import os
import shutil
import subprocess
from collections import Counter
from functools import partial

import numpy as np
import pytest
from playwright.sync_api import expect
from studio_rig import KEY, Puppet, audit_narrow_too, press, serving

from lipwire import Command, Frame, LipwireError, load_model
from lipwire_host.enrolment.course import Stage, next_step
from lipwire_host.export import save_model
from lipwire_host.project import report
from lipwire_host.project.examples import delete_word, move_word, relabel_word
from lipwire_host.project.freshness import Freshness, freshness
from lipwire_host.project.grades import Grade
from lipwire_host.project.phrases import add_command
from lipwire_host.project.report import train_project
from lipwire_host.project.undoing import undo
from lipwire_host.project.wiring import Role
from lipwire_host.recordings.labels import Label
from lipwire_host.training.calibration.advice import suspects
from lipwire_host.training.inputs import digest_inputs
from lipwire_host.training.recipe import Recipe
from lipwire_host.training.train import Trained
from lipwire_host.trials import Trial, tally


def record(project, *names):
    wearer = Puppet()
    frames = [wearer.frame() for _ in range(6)]
    takes = [project.take_of(frames, Label(0, 99, name)) for name in names]
    return project.add_takes(takes, "Recorded.").recordings


@pytest.fixture
def answers(project, model, monkeypatch):
    """A table replaces training. It lists what a command's examples fire; its last entry repeats."""
    table = {}

    def train(recordings, recipe, *_):
        trials, counts = [], Counter()
        for recording in (one for one in recordings if one.labels[0].text in table):
            (label,) = recording.labels
            answer = table[label.text][min(counts[label.text], len(table[label.text]) - 1)]
            # A question mark is a guess that fired, but only just.
            fired = [Command(answer.rstrip("?"), 0, 1, 1, 0.4 if "?" in answer else 0.9)] if answer else []
            trials.append(Trial(recording.video, (label,), False, fired, fired))
            counts[label.text] += 1
        record = {
            "examples": tuple(counts[name] for name in table),
            "inputs": digest_inputs(recordings, recipe),
        }
        alike = (("pat", "bat"),) if "pat" in table else ()
        training = model.manifest.training.model_copy(update=record)
        made = model.amended(commands=tuple(table), look_alikes=alike, training=training)
        monkeypatch.setattr("lipwire_host.project.freshness.load_model", lambda _: made)
        doubtful = [one for one in suspects(tally(trials, table.__contains__), alike) if one.nearest]
        return Trained(made, trials, doubtful, None)

    monkeypatch.setattr(report, "train", train)
    project.change(camera="0", mouth={"x": 0.5, "y": 0.46, "width": 0.55})
    return table


def test_only_weak_commands_are_prompted_again_until_they_are_good_or_hopeless(project, answers):
    answers |= {"sure": ["sure"], "shy": [None, None, "shy"], "mute": ["mute", None]}
    project.change(commands=list(answers))
    rounds = []
    while (step := next_step(project)).stage in (Stage.FIRST_ROUND, Stage.EXTRA_ROUND, Stage.TRAIN):
        if step.stage is Stage.TRAIN:
            train_project(project)
            continue
        rounds.append(Counter(prompt.label for prompt in step.prompts))
        record(project, step.prompts[0].label)
        # As after a restart, the round goes on where it stopped.
        resumed = next_step(project)
        assert (resumed.stage, len(resumed.prompts)) == (step.stage, len(step.prompts) - 1)
        record(project, *(prompt.label for prompt in resumed.prompts))
    assert rounds == [{"sure": 5, "shy": 5, "mute": 5, "_ignore": 6}] + [{"shy": 3, "mute": 3}] * 2
    assert (step.stage, step.commands) == (Stage.REPLACE, ["mute"])


def test_a_restart_opens_where_the_wearer_stopped(page, project, answers):
    answers |= {"one": ["one"], "two": ["two"]}
    project.change(commands=list(answers))
    record(project, "one", "two", "one")
    with serving(project) as address:
        page.goto(f"{address}/?key={KEY}")
        expect(page.get_by_role("heading", name="13 prompts to go")).to_be_visible()
        expect(page.get_by_role("link", name="Enrol", exact=True)).to_have_attribute("aria-current", "step")
        record(project, *(prompt.label for prompt in next_step(project).prompts))
        press(page, "Choose", "link")
        expect(page.get_by_role("link", name="Enrol , done")).to_be_visible()
    with serving(project) as address:
        page.goto(f"{address}/?key={KEY}")
        expect(page).to_have_title("Choose · lipwire studio")


def test_train_says_what_each_command_needs_and_a_look_alike_is_replaced(page, project, answers):
    answers |= {"sure": ["sure"], "shy": ["shy", None], "rash": ["sure?", "rash"], "odd": ["sure", "odd"]}
    answers |= {"pat": ["pat"], "bat": ["bat"], "new": ["new"]}
    for name in answers:
        add_command(project, name, Role.STOP if name == "pat" else Role.ORDINARY)
    record(project, *list(answers)[:-1] * 4, "new")
    with serving(project) as address:
        page.goto(f"{address}/?key={KEY}")
        press(page, "Train", "link")
        press(page, "Train with what there is")
        grades = [
            "Strong",
            "Often missed",
            "Mistaken",
            "Mislabelled?",
            *["Looks alike"] * 2,
            "Too few to tell",
        ]
        expect(page.locator("td .badge")).to_have_text(grades)
        expect(page.get_by_text('This example is labelled "odd" but looks like "sure"')).to_be_visible()
        audit_narrow_too(page, "train-advice")
        suggestion = page.get_by_label("In place of “pat”").input_value()
        press(page, "Replace pat")
        expect(page.get_by_text(f'Replaced "pat" with "{suggestion}"')).to_be_visible()
        assert (project.commands()[suggestion], "pat" in project.commands()) == ([], False)
        assert project.wiring.config().commands[suggestion].stop


def test_swapped_words_are_called_mislabelled_and_both_are_listed(enrolled, monkeypatch):
    monkeypatch.setattr(report, "Recipe", partial(Recipe, augmented_frames=8000))  # with the usual folds
    listen, stop = enrolled.examples.find("take2.mp4").labels[:2]
    relabel_word(enrolled, "take2.mp4", listen, "stop")
    relabel_word(enrolled, "take2.mp4", stop, "listen")
    made = train_project(enrolled)
    assert [result.grade for result in made.results][:2] == [Grade.MISLABELLED] * 2
    assert [(one.example, "swapped" in one.advice) for one in made.suspects] == [("take2.mp4", True)] * 2
    assert next_step(enrolled).stage is Stage.CHECK_LABELS


def test_one_take_added_three_times_proves_nothing(enrolled):
    first, *others = enrolled.examples.recordings()
    enrolled.examples.erase(others)
    shutil.copy(first.video, others[0].video)
    subprocess.run(["ffmpeg", "-v", "error", "-i", first.video, "-crf", "28", others[1].video], check=True)
    for copy in others[:2]:
        shutil.copy(first.label_file, copy.label_file)
    made = train_project(enrolled)
    assert {(one.grade, one.learnt, one.tested) for one in made.results} == {(Grade.UNTESTED, 1, 0)}
    assert sum("is a copy of" in line for line in made.left_out) == 2


def test_up_to_date_comes_from_the_models_own_record(page, enrolled):
    (enrolled.folder / report.REPORT).unlink()  # as after `lipwire train`
    assert freshness(enrolled) is Freshness.CURRENT
    word = enrolled.examples.find("take0.mp4").labels[0]
    moved = move_word(enrolled, "take0.mp4", word, word.start, word.end + 0.05)
    assert freshness(enrolled) is Freshness.STALE
    undo(enrolled, moved.id)
    placed = enrolled.place_mouth(enrolled.settings().placed_mouth._replace(y=0.5))
    assert freshness(enrolled) is Freshness.STALE
    undo(enrolled, placed.id)
    assert freshness(enrolled) is Freshness.CURRENT
    delete_word(enrolled, "take0.mp4", word)
    with serving(enrolled) as address:
        page.goto(f"{address}/?key={KEY}")
        page.goto(f"{address}/train")
        expect(page.get_by_role("heading", name="There are changes to learn")).to_be_visible()
        expect(page.get_by_role("link", name="Train", exact=True)).to_be_visible()
        strip = page.get_by_role("link", name="move up").get_by_role("img")
        strip.scroll_into_view_if_needed()
        crop = load_model(enrolled.model_path).manifest.front_end.crop
        expect(strip).to_have_js_property("naturalWidth", 6 * crop.width)
        audit_narrow_too(page, "train-crops")


def test_a_model_without_a_digest_is_never_up_to_date_and_a_later_edit_outdates_it(enrolled):
    model = load_model(enrolled.model_path)
    training = model.manifest.training.model_copy(update={"inputs": None})
    save_model(model.amended(training=training), enrolled.model_path)
    assert freshness(enrolled) is Freshness.UNVERIFIED
    for path in enrolled.folder.rglob("*"):
        os.utime(path, (1e9, 1e9))
    word = enrolled.examples.find("take0.mp4").labels[0]
    move_word(enrolled, "take0.mp4", word, word.start, word.end + 0.05)  # the counts stay
    assert freshness(enrolled) is Freshness.STALE


def test_training_says_when_there_is_no_mouth(project):
    noise = np.random.default_rng(0).integers(100, 110, (30, 100, 200), np.uint8)
    project.add_example([Frame(luma, tick / 30) for tick, luma in enumerate(noise)], Label(0.2, 0.8, "stop"))
    with pytest.raises(LipwireError, match=r"[Nn]o mouth"):
        train_project(project)
