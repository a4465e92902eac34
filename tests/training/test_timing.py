"""Labels that do not lie on the lips' movements."""

import subprocess
from itertools import pairwise

import numpy as np
import pytest

from lipwire.errors import RecordingError
from lipwire_host.recordings.find import find_recordings
from lipwire_host.recordings.labels import Label, write_labels
from lipwire_host.recordings.leftovers import Remarks
from lipwire_host.recordings.timing import Fit, common_mistiming, mistiming, named_rest, on_picture_clock
from lipwire_host.synthetic import write_take
from lipwire_host.training.train import train


def restless_take(seed, count=20):
    """Evenly paced words, with short pauses in which the lips keep moving."""
    random = np.random.default_rng(seed)
    edges = 1 + np.cumsum(random.uniform(0.4, 0.7, 2 * count))
    seconds = np.arange(0, edges[-1] + 2, 1 / 30)
    activity = random.gamma(2, 1, len(seconds)) * (1 + 2 * (edges.searchsorted(seconds + 0.05) % 2))
    return [Label(start, end, "go") for start, end in edges.reshape(-1, 2)], activity


def retimed(labels, time_of):
    return [label._replace(start=time_of(label.start), end=time_of(label.end)) for label in labels]


@pytest.mark.parametrize("count", [1, 2, 5, 20])
def test_true_labels_raise_no_alarm(count):
    fits = [Fit(*restless_take(seed, count)) for seed in range(30)]
    assert not any(map(mistiming, fits))
    assert not common_mistiming(fits[:5])


@pytest.mark.parametrize(
    ("time_of", "message"),
    [
        (lambda seconds: seconds + 0.88, "0.9 s after the lips"),
        (lambda seconds: seconds - 0.5, "0.5 s before the lips"),
        (lambda seconds: seconds * 25 / 30, "multiplied by 1.20"),
        (lambda seconds: seconds + 0.6 * (seconds > 12), "from about 1"),
    ],
)
def test_a_shift_a_drift_and_a_jump_are_told_apart(time_of, message):
    labels, activity = restless_take(0)
    assert message in mistiming(Fit(retimed(labels, time_of), activity))


def test_a_shift_by_one_word_shows_in_the_takes_together():
    takes = [restless_take(seed) for seed in range(5)]
    fits = [Fit(retimed(labels, lambda seconds: seconds + 1.1), activity) for labels, activity in takes]
    assert "1.1 s after" in common_mistiming(fits)


def test_the_lips_tell_a_pause_from_the_command_pause():
    labels, activity = restless_take(0)
    gaps = [Label(first.end + 0.05, second.start - 0.1, "pause") for first, second in pairwise(labels)]
    marked = sorted(labels + gaps)
    assert 'rename it "sil"' in named_rest(marked, Fit(marked, activity))
    assert not named_rest([one._replace(text="pause") for one in labels], Fit(labels, activity))


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    video = tmp_path_factory.mktemp("timing") / "take.mp4"
    return video, write_take(video, ["open", "faster", "you", "stop"])


@pytest.mark.parametrize(("picture", "sound"), [(0.88, 0), (0, 0.6)])
@pytest.mark.parametrize("follow_sound", [True, False])
def test_labels_may_count_from_the_sound_or_the_picture(take, tmp_path, picture, sound, follow_sound):
    video, labels = take
    inputs = f"-itsoffset {picture} -i {video} -itsoffset {sound} -f lavfi -i anullsrc=d=8:r=8000"
    options = [*inputs.split(), "-c:v", "copy", "-c:a", "pcm_s16le", tmp_path / "late.mkv"]
    subprocess.run(["ffmpeg", "-v", "error", *options], check=True)
    written = retimed(labels, lambda seconds: seconds + (picture - sound) * follow_sound)
    (tmp_path / "late.txt").write_text(write_labels(written))
    read = on_picture_clock(*find_recordings(tmp_path), remarks := Remarks()).labels
    assert [one.start for one in read] == pytest.approx([one.start for one in labels], abs=0.01)
    assert bool(remarks.lines()) == follow_sound


def test_training_refuses_shifted_labels(take):
    video, labels = take
    video.with_suffix(".txt").write_text(write_labels(retimed(labels, lambda seconds: seconds + 0.6)))
    with pytest.raises(RecordingError, match=r"take\.mp4 does not fit .* 0\.[56] s after the lips"):
        train(find_recordings(video))
