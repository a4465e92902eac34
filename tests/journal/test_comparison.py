"""An old model against a new one."""

import pytest

from lipwire.model.manifest import HeldOut
from lipwire.names import DECOY
from lipwire_host import demo
from lipwire_host.comparison import compare
from lipwire_host.recordings.find import find_recordings, is_decoy
from lipwire_host.training.cache import video_digest


def with_record(model, record, videos=None):
    videos = tuple({one.video for one in record}) if videos is None else videos
    changes = {"held_out": tuple(record), "videos": videos}
    return model.amended(training=model.manifest.training.model_copy(update=changes))


def record(video, **outcomes):
    """A letter for each example: right, missed or wrong."""
    fired = lambda name, letter: {"r": (name,), "m": (), "w": ("listen",)}[letter]  # noqa: E731
    flat = [(name, letter) for name, letters in outcomes.items() for letter in letters]
    return [
        HeldOut(video=video, start=at, end=at + 1, label=name, fired=fired(name, letter))
        for at, (name, letter) in enumerate(flat)
    ]


def test_a_model_records_each_held_out_example_and_its_decoys(model, demo_folder):
    training = model.manifest.training
    examples = [one for one in training.held_out if one.label != DECOY]
    assert len(examples) == training.validation.examples
    assert sum(one.fired[:1] == (one.label,) for one in examples) == training.validation.right
    decoys = {
        (video_digest(one.video), label)
        for one in find_recordings([demo_folder / demo.ENROLMENT])
        for label in filter(is_decoy, one.labels)
    }
    for video, label in decoys:
        parts = [one for one in training.held_out if one.video == video and one.label == DECOY]
        assert any(label.start - 0.01 <= one.start < label.end for one in parts)
    assert decoys


def test_neither_model_is_played_what_it_was_trained_on(model, demo_folder):
    """Played, either would get these all right."""
    missed = with_record(
        model, [one.model_copy(update={"fired": ()}) for one in model.manifest.training.held_out]
    )
    enrolment = find_recordings([demo_folder / demo.ENROLMENT])
    total = compare(missed, model, enrolment).total
    assert (total.old.right, total.new.right) == (0, model.manifest.training.validation.right)
    assert compare(model, missed, enrolment).is_worse
    assert not compare(missed, model, enrolment).is_worse
    assert compare(with_record(model, [], videos=()), model, enrolment) is None  # as of format 1


def test_the_old_model_is_played_the_new_examples(model, demo_take):
    (take,) = find_recordings([demo_take])
    added = [
        HeldOut(video=video_digest(demo_take), start=one.start, end=one.end, label=one.text, fired=())
        for one in take.labels
        if model.knows(one.text)
    ]
    comparison = compare(model, with_record(model, added), [take])
    assert (comparison.total.examples, comparison.total.old.right, comparison.total.new.right) == (6, 6, 0)
    assert [row.command for row in comparison.rows] == sorted(model.commands)
    assert compare(model, with_record(model, added)) is None


@pytest.mark.parametrize(
    ("old", "new", "worse"),
    [
        ({"start": "rrrrm", "yes": "rrrrr"}, {"start": "rrmrr", "yes": "rrmrr"}, False),
        ({"start": "rrrrr", "yes": "rrrrr"}, {"start": "rrmmr", "yes": "rrmmr"}, True),
        ({"start": "mmmmm", "yes": "mmmmm"}, {"start": "wwwrm", "yes": "wmmmm"}, True),
        ({"start": "rrrrr", "yes": "mmmmm"}, {"start": "mmmmr", "yes": "rrrrr"}, True),
        ({"start": "rrrrr", DECOY: "mmmmm"}, {"start": "rrrrr", DECOY: "wwwmm"}, True),
    ],
)
def test_a_loss_counts_unless_chance_explains_it(model, old, new, worse):
    assert (
        compare(with_record(model, record("a", **old)), with_record(model, record("a", **new))).is_worse
        == worse
    )


def test_fewer_false_firings_outweigh_a_few_misses_on_the_same_examples(model):
    old = with_record(
        model, record("a", start="rrrrrrrrr") + record("b", **{DECOY: "wwwww"}), videos=("a", "b")
    )
    new = with_record(model, record("a", start="rrrrrrmmm") + record("b", **{DECOY: "mmmmm"}))
    assert not compare(old, new).is_worse
