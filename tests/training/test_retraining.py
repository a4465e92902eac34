import shutil
from types import SimpleNamespace

import pytest

from lipwire import Recognizer, load_model, read_video
from lipwire.model.settings import Adaptation, CropSettings, FlowStream, FrontEndSettings, HogStream
from lipwire_host.export import save_model
from lipwire_host.recordings.find import find_recordings
from lipwire_host.recordings.labels import read_labels, write_labels
from lipwire_host.synthetic import talk, write_take, write_video
from lipwire_host.training import parallel
from lipwire_host.training.cache import Cache
from lipwire_host.training.inputs import digest_inputs
from lipwire_host.training.recipe import Recipe
from lipwire_host.training.sizing import size_augmentation, size_model
from lipwire_host.training.train import train, train_provisional
from lipwire_host.trials import tally

QUICK = Recipe(augmented_frames=4000, network_steps=150, hidden_units=96, folds=3)
WORDS = ["open", "faster", "you"]


class Enrolment:
    """Five takes of three words, and a sixth of one. The first "open" of 0.mp4 is labelled "faster"."""

    def __init__(self, folder):
        self.takes, self.cache = folder / "takes", Cache(folder / "cache")

    def recordings(self):
        return find_recordings([self.takes])

    def train(self):
        return train(self.recordings(), QUICK, self.cache)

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


def test_names_cache_and_cores_do_not_change_the_model(first, enrolment, tmp_path, monkeypatch):
    for path in list(enrolment.takes.iterdir()):
        path.rename(path.with_stem(f"take {9 - int(path.stem)}"))
    expected = saved(first[1], tmp_path / "first")
    monkeypatch.setattr(parallel, "usable_cores", lambda: 5)
    assert saved(enrolment.train(), tmp_path / "cached") == expected
    assert not enrolment.cache.misses
    monkeypatch.setattr(parallel, "usable_cores", lambda: 1)
    assert saved(train(enrolment.recordings(), QUICK), tmp_path / "afresh") == expected


def test_a_corrected_label_is_unlearnt_at_once_and_then_no_longer_suspect(first, enrolment):
    assert [(one.video.name, one.label.text) for one in first[1].suspects] == [("0.mp4", "faster")]
    enrolment.relabel(0, 0, text="open")
    quick = train_provisional(enrolment.recordings(), QUICK, enrolment.cache, first[1].model)
    assert (quick.manifest.threshold, quick.manifest.training) == (first[1].model.manifest.threshold, None)
    assert fired(quick, WORDS, seed=0) == WORDS
    trained = enrolment.train()
    assert not enrolment.cache.misses
    assert not trained.suspects
    assert (trained.model.tables.network.output.weights == quick.tables.network.output.weights).all()


def test_the_digests_follow_content_labels_and_options(first, enrolment):
    stored = first[1].model.manifest.training.inputs
    assert digest_inputs(enrolment.recordings()[::-1], QUICK) == stored
    seeded = digest_inputs(enrolment.recordings(), QUICK.changed(seed=1))
    assert (seeded.recordings == stored.recordings, seeded.options == stored.options) == (True, False)
    digests = {stored.recordings}
    for change in (
        lambda: enrolment.relabel(1, 0, text="you"),
        lambda: enrolment.relabel(1, 0, start=0.1),
        lambda: shutil.copyfile(enrolment.takes / "1.mp4", enrolment.takes / "2.mp4"),
    ):
        change()
        digests.add(digest_inputs(enrolment.recordings(), QUICK).recordings)
    assert len(digests) == 4


@pytest.mark.parametrize("leave_one_out", [False, True])
def test_copies_are_neither_counted_nor_tested_against_their_original(enrolment, leave_one_out):
    for path in enrolment.takes.glob("[0345].*"):
        path.unlink()
    write_take(enrolment.takes / "once.mp4", ["listen"], seed=30)
    for name in ("1", "once"):
        write_video(enrolment.takes / f"{name} again.mp4", read_video(enrolment.takes / f"{name}.mp4"))
        shutil.copyfile(enrolment.takes / f"{name}.txt", enrolment.takes / f"{name} again.txt")
    trained = train(enrolment.recordings(), QUICK, enrolment.cache, leave_one_out=leave_one_out)
    assert len(trained.copies) == 4
    examples = dict(zip(trained.model.commands, trained.model.manifest.training.examples, strict=True))
    assert examples == {"listen": 1} | dict.fromkeys(WORDS, 2)
    assert sorted(one.label.text for one in tally(trained.trials, trained.model.knows).known) == sorted(
        WORDS * 2
    )


def test_effort_levels_off_with_plenty_of_sentences():
    def steps(seconds):
        span = SimpleNamespace(guess=range(30 * seconds), label=SimpleNamespace(text="open it"))
        return size_model(recipe, [SimpleNamespace(layout=SimpleNamespace(spans=[span]))], 30).network_steps

    recipe = Recipe().changed(grammar=object())
    assert (steps(500) / steps(250), steps(2000) / steps(500)) == (2, 2)
    assert [size_augmentation(recipe, 30 * 60 * minutes).copies for minutes in (5, 35)] == [9, 6]
    assert size_augmentation(Recipe(), 30 * 60 * 35).copies == 9


def test_sizing_keeps_given_values_and_is_recorded(first):
    span = SimpleNamespace(guess=range(30 * 600), label=SimpleNamespace(text="open"))
    take = SimpleNamespace(layout=SimpleNamespace(spans=[span]))
    assert size_model(Recipe(), [take], 30).hidden_units == 256
    sized = size_model(Recipe(hidden_units=288, network_steps=7), [take], 30)
    assert (sized.hidden_units, sized.network_steps, sized.middle_units) == (288, 7, 160)
    recorded = first[1].model.manifest.training.recipe
    assert (recorded["hidden_units"], recorded["copies"]) == (96, 9)


def test_a_model_with_other_streams_and_sizes_is_stored_and_run(enrolment, tmp_path):
    streams = [FlowStream(unit=900), HogStream(name="edges"), HogStream(name="strong edges", unit=4000)]
    front_end = FrontEndSettings(
        streams=streams, crop=CropSettings(pixel=1.3), adaptation=Adaptation(novelty_stream="edges")
    )
    recipe = QUICK.changed(front_end=front_end, streams={"strong edges": 30, "flow": 20}, folds=0)
    save_model(train(enrolment.recordings()[1:], recipe).model, tmp_path / "model")
    model = load_model(tmp_path / "model")
    assert (model.manifest.front_end, len(model.tables.mean), model.tables.zernike) == (front_end, 432, None)
    assert fired(model, WORDS, seed=22) == WORDS
