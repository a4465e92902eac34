import subprocess
from functools import cache

import numpy as np
import pytest

from lipwire import Frame, LipwireError
from lipwire_host.cli import main
from lipwire_host.enrolment import cutting
from lipwire_host.enrolment.cutting import cut_takes
from lipwire_host.enrolment.takes import label_takes
from lipwire_host.recordings.labels import read_labels
from lipwire_host.synthetic import talk, write_video

WORDS = ["listen", "stop", "faster", "move up"]


def film(path, words, seed=0):
    frames, labels = talk(words, seed)
    write_video(path, frames)
    return labels


def assert_near(found, true, seconds=0.2):
    assert [label.text for label in found] == [label.text for label in true]
    assert np.array([x[:2] for x in found]) == pytest.approx(np.array([x[:2] for x in true]), abs=seconds)


def test_record_labels_a_take_by_its_motion_and_never_replaces_labels(tmp_path, capsys):
    true = film(tmp_path / "take.mp4", WORDS * 2)
    command = ["record", str(tmp_path / "take.mp4"), "--label", "--repeats", "2", "--words", *WORDS]
    assert main(command) == 0
    assert_near(read_labels(tmp_path / "take.txt"), true)
    assert main(command) == 2
    assert "take.txt exists already" in capsys.readouterr().err


def test_a_stray_movement_does_not_shift_the_names(tmp_path):
    film(tmp_path / "a.mp4", WORDS, 1)
    film(tmp_path / "b.mp4", WORDS, 2)
    true = film(tmp_path / "c.mp4", ["banana", *WORDS], 3)
    cuts = cut_takes(sorted(tmp_path.iterdir()), WORDS)
    assert_near(cuts[-1].labels, true[1:])
    assert [cut.surplus for cut in cuts] == [0, 0, 1]


def test_a_close_count_passes_only_if_most_takes_fit_the_list_and_its_words_match(tmp_path, monkeypatch):
    monkeypatch.setattr(cutting, "measure_video", cache(cutting.measure_video))
    for seed, words in enumerate((WORDS, WORDS, WORDS, WORDS[::-1])):
        film(tmp_path / f"{seed}.mp4", words, seed)

    def surpluses(*counts):
        answers = iter(counts)
        monkeypatch.setattr(cutting, "_surplus", lambda *_: next(answers))
        return [cut.surplus for cut in cut_takes(sorted(tmp_path.iterdir())[: len(counts)], WORDS)]

    fits, close, clear = (0, -1), (1, 0), (1, 1)
    assert surpluses(fits, fits, close) == [0, 0, 0]
    assert surpluses(fits, fits, clear) == [0, 0, 1]
    assert surpluses(fits, close, close) == [0, 1, 1]
    assert surpluses(fits, fits, fits, close) == [0, 0, 0, 1]


@pytest.mark.parametrize("mouthed", [WORDS[::-1], WORDS[1:]])
def test_a_take_with_other_words_is_refused(tmp_path, mouthed):
    for seed, words in enumerate((WORDS, WORDS, WORDS, mouthed)):
        film(tmp_path / f"{seed}.mp4", words, seed)
    with pytest.raises(LipwireError, match=r"3\.mp4"):
        label_takes([tmp_path], WORDS)


def test_cutting_by_sound_follows_the_sound(tmp_path):
    true = [label._replace(start=label.start + 0.2) for label in film(tmp_path / "mute.mp4", WORDS)]
    with pytest.raises(LipwireError, match="has no sound"):
        cut_takes([tmp_path / "mute.mp4"], WORDS, by_sound=True)
    voiced = "+".join(rf"between(t\,{label.start}\,{label.end})" for label in true)
    tone = f"aevalsrc=0.3*sin(3000*t)*({voiced})+0.002*random(0):d={true[-1].end + 0.7}"
    inputs = ["-i", tmp_path / "mute.mp4", "-f", "lavfi", "-i", tone]
    subprocess.run(["ffmpeg", "-v", "error", *inputs, "-c:v", "copy", tmp_path / "voiced.mp4"], check=True)
    assert_near(cut_takes([tmp_path / "voiced.mp4"], WORDS, by_sound=True)[0].labels, true, 0.07)


@pytest.mark.parametrize("frames", [1, 150])
def test_a_video_without_talking_is_refused(tmp_path, frames):
    still = talk([])[0][0].luma
    write_video(tmp_path / "still.mp4", [Frame(still, number / 30) for number in range(frames)])
    with pytest.raises(LipwireError, match="too little"):
        cut_takes([tmp_path / "still.mp4"], WORDS)
