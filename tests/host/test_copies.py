import math
import shutil
import subprocess
from functools import cache

import pytest

from lipwire_host.recordings import copies
from lipwire_host.recordings.copies import find_copies, sketch_of, without_copies
from lipwire_host.recordings.find import Recording, find_recordings
from lipwire_host.recordings.labels import Label
from lipwire_host.synthetic import write_take

WORDS = ["stop", "faster", "stop", "yes"]
sketched = cache(sketch_of)


@pytest.fixture(scope="module")
def takes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("takes")
    for seed in range(4):
        write_take(folder / f"{seed}.mp4", WORDS, seed)
    return find_recordings([folder])


def converted(take, target, options):
    subprocess.run(["ffmpeg", "-v", "error", "-i", take.video, *options.split(), target], check=True)
    return target


def copies_among(recordings):
    return find_copies(recordings, [sketched(recording.video) for recording in recordings])


def test_repeats_of_a_word_are_no_copies(takes):
    assert copies_among(takes) == {}


@pytest.mark.parametrize(
    "options", ["-c copy", "-crf 30", "-vf scale=120:60", "-r 24", "-vf eq=brightness=0.1 -c:v mpeg4 -q:v 5"]
)
def test_a_converted_take_is_a_copy(takes, tmp_path, options):
    copy = Recording(converted(takes[1], tmp_path / "copy.mp4", options), takes[1].labels)
    found = copies_among([*takes, copy])
    assert found == {(copy, label): (takes[1], label) for label in copy.labels}
    assert without_copies([*takes, copy], found) == takes


def test_a_word_cut_out_of_a_take_is_a_copy_even_if_it_comes_first(takes, tmp_path):
    word = takes[2].labels[2]
    video = converted(takes[2], tmp_path / "word.mp4", f"-ss {word.start - 0.31} -to {word.end + 0.2}")
    clip = Recording(video, (Label(0, math.inf, "stop"),))
    assert copies_among([clip, *takes]) == {(clip, clip.labels[0]): (takes[2], word)}


def test_the_same_video_with_other_words_labelled_is_no_copy(takes, tmp_path):
    first, second = Recording(takes[0].video, takes[0].labels[:2]), takes[0].labels[1:]
    second = Recording(shutil.copy(takes[0].video, tmp_path / "again.mp4"), second)
    found = copies_among([first, second])
    assert list(found) == [(first, first.labels[1])]
    assert without_copies([first, second], found) == [first, second]


def test_short_neighbouring_words_are_no_copies_of_each_other(takes):
    start = takes[0].labels[1].start
    words = tuple(Label(start + 0.08 * n, start + 0.08 * (n + 1), str(n)) for n in range(6))
    assert copies_among([Recording(takes[0].video, words)]) == {}


def test_many_copies_need_few_comparisons(takes, tmp_path, monkeypatch):
    compare, compared = copies._difference, []
    monkeypatch.setattr(copies, "_difference", lambda *pair: compared.append(1) or compare(*pair))
    many = [Recording(tmp_path / f"{number}.mp4", takes[number % 4].labels) for number in range(100)]
    found = find_copies(many, [sketched(take.video) for take in takes] * 25)
    assert without_copies(many, found) == many[:4]
    assert len(compared) <= 3 * len(many) * len(WORDS)
