"""A stop is never lost: it fires, or the recogniser says that it may have missed one."""

from dataclasses import replace

import numpy as np
import pytest

from lipwire import Frame, Picture, Recognizer
from lipwire.frontend.check import PictureCheck, measure
from lipwire_host.synthetic import talk

FLAWS = {
    "lost": None,
    "black": lambda luma, before: np.zeros_like(luma),
    "white": lambda luma, before: np.full_like(luma, 255),
    "glare": lambda luma, before: np.minimum(luma, 165) + 90,
    "frozen": lambda luma, before: before,
    "covered": lambda luma, before: np.tile(luma[:10], (10, 1)),
}


def flawed(frames, kind, first, count):
    spoil, before = FLAWS[kind], frames[first - 1].luma
    middle = [Frame(spoil(f.luma, before), f.seconds) for f in frames[first : first + count]] if spoil else []
    return [*frames[:first], *middle, *frames[first + count :]]


def play(recognizer, frames):
    """Each command that fired, or "?" for a stop that may have been missed, with its time."""
    recognizer.reset()
    events = []
    for frame in frames:
        events += [(command.command, frame.seconds) for command in recognizer.push(frame)]
        events += [("?", frame.seconds)] * recognizer.may_have_missed_stop
    return events


def spoken(word, seed):
    frames, (label,) = talk([word, ""], seed=seed)
    return frames, range(round(30 * label.start), round(30 * label.end))


@pytest.fixture(scope="module")
def recognizer(model):
    return Recognizer(model, stop_commands=["stop"])


@pytest.mark.parametrize("kind", FLAWS)
def test_a_flawed_stop_fires_or_is_reported_within_a_second(recognizer, kind):
    frames, word = spoken("stop", 50)
    for count in (1, 2, 4, 6, 10, 15):
        for first in word[::4]:
            events = play(recognizer, flawed(frames, kind, first, count))
            in_time = [name for name, seconds in events if seconds <= word.stop / 30 + 1]
            assert {"stop", "?"} & set(in_time), (count, first, events)


@pytest.mark.parametrize("kind", ["lost", "black", "white", "frozen"])
def test_a_stop_fires_through_one_bad_frame(recognizer, kind):
    frames, word = spoken("stop", 50)
    assert [name for name, _ in play(recognizer, flawed(frames, kind, word[len(word) // 2], 1))] == ["stop"]


def test_no_other_command_fires_through_a_black_frame(recognizer):
    frames, word = spoken("faster", 51)
    assert play(recognizer, flawed(frames, "black", word[len(word) // 2], 1)) == []


def test_a_lost_frame_that_hides_no_stop_is_not_reported(recognizer):
    frames, _ = spoken("faster", 51)
    for first in range(10, len(frames) - 15, 3):
        assert [name for name, _ in play(recognizer, flawed(frames, "lost", first, 1))] == ["faster"]


def lit_from(frames, first):
    dimmer = [replace(frame, luma=(frame.luma * 0.7).astype(np.uint8)) for frame in frames[:first]]
    return [*dimmer, *frames[first:]]


@pytest.mark.parametrize("first", [40, 73, 106])
def test_a_lamp_switched_on_at_rest_is_not_reported(recognizer, first):
    assert play(recognizer, lit_from(talk([""] * 12, seed=52)[0], first)) == []


def test_a_stop_under_a_lamp_that_is_switched_on_fires_or_is_reported_within_a_second(recognizer):
    frames, (label,) = talk(["", "", "stop", ""], seed=50)
    for first in range(round(30 * label.start) - 20, round(30 * label.end) + 5, 2):
        events = play(recognizer, lit_from(frames, first))
        assert {"stop", "?"} & {name for name, seconds in events if seconds <= label.end + 1}, (first, events)


def test_a_match_that_stays_poor_is_a_lost_mouth_and_a_short_dip_is_not(model):
    picture = spoken("faster", 51)[0][0].luma
    brightness, sharpness = measure(picture, model.manifest.enrolment.sharpness_lag)
    enrolment = model.manifest.enrolment.model_copy(update={"brightness": brightness, "sharpness": sharpness})
    check, states = PictureCheck(enrolment, 0), []
    for tick, match in enumerate([0.9] * 15 + [0.55] * 30 + [0.9] * 15 + [0.55] * 60):
        check.saw(picture, tick / 30)
        check.matched(match, tick / 30)
        states.append(check.state)
    assert set(states[15:100]) == {Picture.OK} and states[-1] is Picture.MOUTH_LOST


def test_a_white_picture_is_named(recognizer):
    frames, _ = spoken("faster", 51)
    play(recognizer, flawed(frames, "white", 20, len(frames)))
    assert recognizer.picture is Picture.TOO_BRIGHT


def test_a_clock_that_jumps_back_may_hide_a_stop(recognizer):
    frames, word = spoken("stop", 50)
    cut = word[len(word) // 2]
    after = [replace(frame, seconds=frame.seconds - 10) for frame in frames[cut:]]
    assert "?" in dict(play(recognizer, [*frames[:cut], *after]))


def test_a_long_gap_is_reported_even_with_no_stop_command(model):
    frames, word = spoken("stop", 50)
    assert {name for name, _ in play(Recognizer(model), flawed(frames, "lost", word[0], 12))} == {"?"}


def test_a_stop_can_be_named_while_the_stream_runs(model):
    frames, word = spoken("stop", 50)
    recognizer = Recognizer(model, sensitivity=0)
    assert play(recognizer, frames[: word[3]]) == []
    recognizer.set_stop_commands(["stop"])
    assert [command.command for frame in frames[word[3] :] for command in recognizer.push(frame)] == ["stop"]


def test_a_doubtful_stop_fires_where_another_command_would_not(model):
    frames, _ = spoken("stop", 50)
    peak = Recognizer(model, sensitivity=0, guess=True)
    play(peak, frames)
    assert [guess.command for guess in peak.guesses] == ["stop"]
    strict = model.amended(threshold=round(model.manifest.threshold * 1.6))
    assert play(Recognizer(strict), frames) == []
    assert [name for name, _ in play(Recognizer(strict, stop_commands=["stop"]), frames)] == ["stop"]
