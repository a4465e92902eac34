import shutil

import pytest

from lipwire import Recognizer
from lipwire.names import DECOY
from lipwire_host.export import save_model
from lipwire_host.recordings.find import find_recordings
from lipwire_host.recordings.labels import read_labels, write_labels
from lipwire_host.summary import summary
from lipwire_host.synthetic import talk, write_take
from lipwire_host.training.cache import Cache
from lipwire_host.training.recipe import Recipe
from lipwire_host.training.train import train
from lipwire_host.trials import tally

QUICK = Recipe(augmented_frames=4000, network_steps=150, hidden_units=96, folds=3)
WORDS = ["open", "faster", "you"]


class Enrolment:
    """Five takes of three words, and a sixth of one. The first "open" of 0.mp4 is labelled "faster"."""

    def __init__(self, folder):
        self.takes, self.stages = folder / "takes", set()
        self.cache = Cache(folder / "cache")

    def train(self):
        self.stages = set()
        return train(find_recordings([self.takes]), QUICK, self.cache, lambda name, *_: self.stages.add(name))

    def relabel(self, take, number, **changes):
        labels = list(read_labels(path := self.takes / f"{take}.txt"))
        labels[number : number + 1] = [labels[number]._replace(**changes)] if changes else []
        path.write_text(write_labels(labels), "utf-8")


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    enrolment = Enrolment(tmp_path_factory.mktemp("retraining"))
    enrolment.takes.mkdir()
    for seed in range(6):
        write_take(enrolment.takes / f"{seed}.mp4", WORDS if seed < 5 else ["you"], seed)
    enrolment.relabel(0, 0, text="faster")
    return enrolment.takes.parent, enrolment.train()


@pytest.fixture
def enrolment(first, tmp_path):
    return Enrolment(shutil.copytree(first[0], tmp_path / "moved"))


def fired(model, words, seed):
    recognizer = Recognizer(model)
    return [command.command for frame in talk(words, seed)[0] for command in recognizer.push(frame)]


def saved(trained, path):
    save_model(trained.model, path)
    return path.read_bytes()


def test_with_no_change_the_model_is_the_one_made_without_a_cache(enrolment, tmp_path):
    again = enrolment.train()
    assert "Cross-validating" not in enrolment.stages
    afresh = train(find_recordings([enrolment.takes]), QUICK)
    assert saved(again, tmp_path / "again") == saved(afresh, tmp_path / "afresh")


def test_a_corrected_label_is_unlearnt_and_no_longer_suspect(first, enrolment, tmp_path):
    assert [(one.video.name, one.label.text) for one in first[1].suspects] == [("0.mp4", "faster")]
    enrolment.relabel(0, 0, text="open")
    trained = enrolment.train()
    assert "Cross-validating" not in enrolment.stages
    assert not enrolment.cache.misses
    assert not trained.suspects
    assert fired(trained.model, WORDS, seed=0) == WORDS
    saved(trained, tmp_path / "model")
    assert "Updated from an earlier training, for 1 changed label." in " ".join(
        summary(trained.model, tmp_path / "model")
    )


def test_a_new_mistake_is_found_by_a_model_that_never_saw_it(enrolment):
    write_take(enrolment.takes / "new.mp4", ["open"], seed=20)
    enrolment.relabel("new", 0, text="you")
    trained = enrolment.train()
    assert "Cross-validating" not in enrolment.stages
    assert ("new.mp4", "open") in [(one.video.name, one.nearest.command) for one in trained.suspects]


CORRECTIONS = {
    "moved": (lambda e: e.relabel(0, 1, end=read_labels(e.takes / "0.txt")[1].end + 0.2), 16),
    "deleted": (lambda e: e.relabel(0, 0), 15),
    "misspelt": (lambda e: e.relabel(0, 0, text="oepn"), 15),
    "decoy": (lambda e: e.relabel(0, 0, text=DECOY), 15),
    "removed": (lambda e: [path.unlink() for path in e.takes.glob("5.*")], 15),
    "recorded again": (lambda e: write_take(e.takes / "5.mp4", ["you"], seed=21), 16),
}


@pytest.mark.parametrize("name", CORRECTIONS)
def test_each_usual_correction_is_an_update(enrolment, name):
    correct, held_out = CORRECTIONS[name]
    correct(enrolment)
    trained = enrolment.train()
    assert trained.model.manifest.training.updated_labels == 1
    assert len(tally(trained.trials, trained.model.knows).known) == held_out
    assert fired(trained.model, WORDS[1:], seed=22) == WORDS[1:]


@pytest.mark.parametrize("why", ["many changes", "damaged cache"])
def test_otherwise_training_is_done_in_full(enrolment, why):
    enrolment.relabel(0, 0, text="open")
    if why == "many changes":
        write_take(enrolment.takes / "new.mp4", WORDS, seed=23)
    else:
        for entry in (enrolment.takes.parent / "cache").iterdir():
            entry.write_bytes(entry.read_bytes()[:500_000])
    assert enrolment.train().model.manifest.training.updated_labels == 0
    assert "Cross-validating" in enrolment.stages
