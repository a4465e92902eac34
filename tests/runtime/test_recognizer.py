import sys
import tracemalloc
from dataclasses import replace

import cv2
import numpy as np
import pytest

from lipwire import ClipRecognizer, Frame, LipwireError, Picture, Reason, Recognizer
from lipwire_host.synthetic import talk

WORDS = ["listen", "start", "faster", "light on", "yes", "stop"]
UNKNOWN = ["banana", "window", "february", "purple", "computer"]


def hear(recognizer, frames):
    return [command for frame in frames for command in recognizer.push(frame)]


def names(recognizer, frames):
    return [command.command for command in hear(recognizer, frames)]


def altered(frames, change):
    return [replace(frame, luma=np.ascontiguousarray(change(frame.luma))) for frame in frames]


def later(frames, seconds):
    return [replace(frame, seconds=frame.seconds + seconds) for frame in frames]


@pytest.fixture(scope="module")
def take():
    return talk(WORDS, seed=30)


@pytest.fixture(scope="module")
def word():
    """One word and the number of its middle frame."""
    frames, (label,) = talk(["faster"], seed=31)
    return frames, round(15 * (label.start + label.end))


def test_each_command_fires_once_soon_after_its_end(model, take):
    frames, labels = take
    commands = hear(Recognizer(model), frames)
    assert [command.command for command in commands] == WORDS
    for command, label in zip(commands, labels, strict=True):
        assert (command.start, command.end) == pytest.approx(label[:2], abs=0.3)
        assert command.end <= command.emitted < label.end + 0.4
        assert 0.5 <= command.confidence <= 1


def test_emitted_is_the_frame_that_decided(model, take):
    frames = take[0]
    for command in hear(Recognizer(model), frames)[:3]:
        assert hear(Recognizer(model), [f for f in frames if f.seconds <= command.emitted])[-1] == command
        assert command not in hear(Recognizer(model), [f for f in frames if f.seconds < command.emitted])


def test_the_same_word_twice_fires_twice(model):
    assert names(Recognizer(model), talk(["yes", "yes"], seed=32)[0]) == ["yes", "yes"]


def test_unknown_words_are_rejected_and_reported(model):
    recognizer, reasons = Recognizer(model), []
    for frame in talk(UNKNOWN, seed=33)[0]:
        assert not recognizer.push(frame)
        reasons += [rejection.reason for rejection in recognizer.rejections]
    assert Reason.UNSURE in reasons


def test_decoys_fire_nothing_at_any_sensitivity(model):
    assert names(Recognizer(model, sensitivity=1), talk(["hello", "coffee"], seed=34)[0]) == []
    assert names(Recognizer(model, sensitivity=1), talk(UNKNOWN, seed=34)[0]) != []


def test_half_a_word_fires_nothing(model, word):
    frames, middle = word
    assert names(Recognizer(model), frames) == ["faster"]
    assert names(Recognizer(model), frames[:middle]) == []
    abandoned = [*frames[:middle], *frames[middle - 2 :: -1]]
    assert names(Recognizer(model), [Frame(f.luma, n / 30) for n, f in enumerate(abandoned)]) == []


@pytest.mark.parametrize("lost_frames", [8, 20])
@pytest.mark.parametrize("fault", ["gap", "freeze", "black"])
def test_a_word_cut_by_a_camera_fault_fires_nothing(model, word, fault, lost_frames):
    frames, middle = word
    held = {"gap": None, "freeze": frames[middle].luma, "black": np.zeros_like(frames[0].luma)}[fault]
    filler = [] if held is None else [Frame(held, (middle + n + 1) / 30) for n in range(lost_frames)]
    recognizer = Recognizer(model, sensitivity=0.9)
    assert (
        names(recognizer, [*frames[: middle + 1], *filler, *later(frames[middle + 1 :], lost_frames / 30)])
        == []
    )
    assert names(recognizer, later(frames, frames[-1].seconds + (lost_frames + 1) / 30)) == ["faster"]


def test_a_word_already_under_way_at_the_start_fires_nothing(model, word):
    assert names(Recognizer(model, sensitivity=0.9), word[0][29:]) == []


def test_a_word_after_a_long_rest_fires(model):
    assert names(Recognizer(model), talk([""] * 30 + ["listen"], seed=35)[0]) == ["listen"]


@pytest.mark.parametrize("fps", [15, 24, 60])
def test_the_frame_rate_does_not_matter(model, fps):
    assert names(Recognizer(model), talk(WORDS, seed=30, fps=fps)[0]) == WORDS


@pytest.mark.parametrize(
    "change",
    [
        lambda luma: cv2.resize(luma, (100, 50), interpolation=cv2.INTER_AREA),
        lambda luma: cv2.resize(luma, (640, 320)),
        lambda luma: luma // 2,
        lambda luma: luma[:, ::-1],
        lambda luma: cv2.warpAffine(
            luma, cv2.getRotationMatrix2D((60, 50), 7, 1.15), (200, 100), borderMode=1
        ),
    ],
    ids=["small", "large", "dim", "mirrored", "slipped"],
)
def test_another_view_of_the_same_mouth_gives_the_same_commands(model, take, change):
    assert names(Recognizer(model), altered(take[0], change)) == WORDS


@pytest.mark.parametrize(
    ("state", "spoil"),
    [
        (Picture.TOO_DARK, lambda frames: altered(frames, lambda luma: luma // 8)),
        (Picture.TOO_DARK, lambda frames: altered(frames, np.zeros_like)),
        (Picture.BLURRED, lambda frames: altered(frames, lambda luma: cv2.GaussianBlur(luma, (0, 0), 5))),
        (Picture.FROZEN, lambda frames: altered(frames, lambda _: frames[0].luma)),
        (Picture.TOO_SLOW, lambda frames: frames[::5]),
        (Picture.MOUTH_LOST, lambda frames: altered(frames, lambda luma: np.tile(luma[:20], (5, 1)))),
        (
            Picture.MOUTH_LOST,
            lambda frames: altered(frames, lambda luma: np.pad(luma[:, 85:], [(0, 0), (0, 85)], "edge")),
        ),
    ],
)
def test_a_bad_picture_is_named_and_fires_nothing(model, word, state, spoil):
    recognizer = Recognizer(model, sensitivity=1)
    assert names(recognizer, spoil(word[0])) == []
    assert recognizer.picture is state
    assert "faster" in names(recognizer, later(word[0], word[0][-1].seconds + 0.04))
    assert recognizer.picture is Picture.OK


def test_settling_takes_under_a_third_of_a_second(model, word):
    recognizer = Recognizer(model)
    hear(recognizer, word[0][:3])
    assert recognizer.picture is Picture.SETTLING
    hear(recognizer, word[0][3:9])
    assert recognizer.picture is Picture.OK


@pytest.mark.parametrize("adapt", [True, False])
def test_unknown_words_leave_no_trace(model, take, adapt):
    recognizer, (chatter, _) = Recognizer(model, adapt=adapt), talk(UNKNOWN, seed=36)
    before, length = hear(recognizer, take[0]), len(chatter) / 30
    for turn in range(12):
        hear(recognizer, later(chatter, len(take[0]) / 30 + turn * length))
    after = hear(recognizer, later(take[0], len(take[0]) / 30 + 12 * length))
    assert [command.command for command in after] == WORDS
    assert [c.confidence for c in after] == pytest.approx([c.confidence for c in before], abs=0.1)
    recognizer.reset()
    assert hear(recognizer, take[0]) == before


def test_sensitivity_is_a_bar_on_confidence(model, take):
    assert names(Recognizer(model, sensitivity=0), take[0]) == []
    assert names(Recognizer(model, sensitivity=0, sensitivities={"YES": 0.5}), take[0]) == ["yes"]
    assert names(Recognizer(model, sensitivity=0, stop_commands=["stop"]), take[0]) == ["stop"]
    assert all(command.confidence >= 0.92 for command in hear(Recognizer(model, sensitivity=0.08), take[0]))


@pytest.mark.parametrize(
    "settings", [{"sensitivity": 2}, {"sensitivity": float("nan")}, {"stop_commands": ["halt"]}]
)
def test_impossible_settings_are_refused(model, settings):
    with pytest.raises(LipwireError, match=r"sensitivity|halt"):
        Recognizer(model, **settings)


@pytest.mark.parametrize(
    "luma", [np.zeros((100, 100), np.uint8), np.zeros((100, 200, 3), np.uint8), np.zeros((100, 200))]
)
def test_a_frame_of_another_shape_is_refused(model, luma):
    with pytest.raises(LipwireError, match="shape"):
        Recognizer(model).push(Frame(luma, 0))


def test_extreme_frames_fire_nothing_and_do_no_harm(model, word):
    random, recognizer = np.random.default_rng(0), Recognizer(model)
    stripes = np.tile(np.array([[0], [255]], np.uint8).repeat(5, 0), (10, 200))
    kinds = [
        stripes * 0,
        stripes | 255,
        stripes,
        ~stripes,
        *random.integers(0, 2, (2, 100, 200), np.uint8) * 255,
    ]
    assert (
        names(recognizer, [Frame(kinds[k], 1e9 + n / 30) for n, k in enumerate(random.integers(0, 6, 300))])
        == []
    )
    assert names(recognizer, later(word[0], 1e9 + 10)) == ["faster"]


def test_a_clock_that_jumps_back_starts_a_new_stream(model, word):
    assert names(Recognizer(model), [*later(word[0], 100), *word[0]]) == ["faster", "faster"]


def test_memory_does_not_grow_with_the_stream(model, word):
    recognizer, sizes = Recognizer(model), []
    recognizer.warm_up()
    tracemalloc.start()
    for turn in range(30):
        hear(recognizer, later(word[0], turn * len(word[0]) / 30))
        sys._clear_type_cache()  # it keeps up to 4096 of the names that numba looks up
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert min(sizes[-5:]) - max(sizes[10:15]) < 10_000  # other tests' threads allocate for moments too


@pytest.mark.parametrize(
    "frames", [slice(None), slice(31, 58), slice(40, 41)], ids=["whole", "tight", "one frame"]
)
def test_a_clip_always_gets_a_guess(model, word, frames):
    guess = ClipRecognizer(model).recognize(word[0][frames])
    assert guess.command in (model.commands if len(word[0][frames]) == 1 else ["faster"])


def test_the_alternatives_are_three_different_commands_best_first(model, word):
    for command in (ClipRecognizer(model).recognize(word[0]), *hear(Recognizer(model), word[0])):
        guesses, confidences = zip(*command.alternatives, strict=True)
        assert command.alternatives[0] == ("faster", command.confidence)
        assert len(set(guesses)) == 3 and confidences[0] > 0.5 > confidences[1] >= confidences[2]
        assert command.evidence > command.needed > 0
