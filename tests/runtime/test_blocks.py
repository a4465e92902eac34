"""Frames that are taken several at a time give what they give one by one."""

from dataclasses import replace

import numpy as np
import pytest

from lipwire import Recognizer
from lipwire.decoding.spotter import Spotter
from lipwire.errors import VideoError
from lipwire_host.synthetic import FPS, talk

FLAWS = {
    "none": lambda frames, _: frames,
    "dark": lambda frames, _: [replace(frame, luma=frame.luma // 16) for frame in frames],
    "frozen": lambda frames, good: [replace(frame, luma=good.luma) for frame in frames],
    "lost": lambda *_: [],
    "stuck clock": lambda frames, good: [replace(frame, seconds=good.seconds) for frame in frames],
    "clock set back": lambda frames, _: [replace(frame, seconds=frame.seconds - 5) for frame in frames],
}


@pytest.fixture(scope="module")
def frames():
    return talk(["listen", "start", *[""] * 4, "stop", "light on", ""], seed=42)[0]


def outcome(recognizer, seconds, commands):
    return seconds, commands, recognizer.rejections, recognizer.picture, recognizer.may_have_missed_stop


def one_by_one(recognizer, stream):
    recognizer.reset()
    return [outcome(recognizer, frame.seconds, recognizer.push(frame)) for frame in stream]


def flawed_streams(frames, flaw):
    random = np.random.default_rng(0)
    for count in (1, 4, 25):
        at = random.integers(1, len(frames) - count)
        yield [*frames[:at], *FLAWS[flaw](frames[at : at + count], frames[at - 1]), *frames[at + count :]]


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_whole_recording_gives_what_each_push_gives(model, frames, flaw):
    single, whole = (Recognizer(model, stop_commands=["stop"]) for _ in range(2))
    for stream in flawed_streams(frames, flaw):
        expected = one_by_one(single, stream)
        assert [outcome(whole, *each) for each in whole.push_all(stream)] == expected
        assert any(commands for _, commands, *_ in expected)


@pytest.mark.parametrize("flaw", FLAWS)
def test_looking_ahead_changes_nothing(model, frames, flaw):
    single, batched = (Recognizer(model, stop_commands=["stop"]) for _ in range(2))
    for stream in flawed_streams(frames, flaw):
        expected, found = one_by_one(single, stream), []
        batched.reset()
        for at in range(0, len(stream), 6):
            batched.look_ahead(batch := stream[at : at + 6])
            found += [outcome(batched, frame.seconds, batched.push(frame)) for frame in batch]
        assert found == expected


def test_looking_ahead_again_before_the_frames_are_pushed_changes_nothing(model, frames):
    recognizer, found = Recognizer(model), []
    for at, frame in enumerate(frames):
        recognizer.look_ahead(frames[at : at + 4])
        found.append(outcome(recognizer, frame.seconds, recognizer.push(frame)))
    assert found == one_by_one(Recognizer(model), frames)


def test_frames_that_a_doze_held_back_give_the_same_in_a_block(model, frames, monkeypatch):
    expected = one_by_one(Recognizer(model), frames)
    monkeypatch.setattr(Recognizer, "_score_block", lambda *_: None)
    assert one_by_one(Recognizer(model), frames) == expected


def test_a_command_that_has_fired_need_not_be_offered_again(model, monkeypatch):
    twice = talk(["yes", "yes", "stop", "stop", ""], seed=43)[0]
    expected = one_by_one(Recognizer(model, stop_commands=["stop"]), twice)
    assert sum(len(commands) for _, commands, *_ in expected) == 4
    monkeypatch.setattr(Spotter, "_is_answered", lambda *_: False)
    assert one_by_one(Recognizer(model, stop_commands=["stop"]), twice) == expected


def test_a_word_just_before_a_file_breaks_is_still_heard(model, frames):
    recognizer = Recognizer(model)
    last = next(number for number, frame in enumerate(frames) if recognizer.push(frame))

    def broken():
        yield from frames[: last + 1]
        raise VideoError("cut short")

    heard = []
    with pytest.raises(VideoError, match="cut short"):
        for _, commands in recognizer.push_all(broken()):
            heard += commands
    assert [command.command for command in heard] == ["listen"]


def test_no_command_comes_within_the_slack_that_was_promised(model, frames):
    recognizer, promised, slacks, fired = Recognizer(model, stop_commands=["stop"]), 0.0, [], 0
    for frame in frames:
        if recognizer.push(frame):
            assert frame.seconds >= promised - 0.5 / FPS
            fired += 1
        slacks.append(min(recognizer.slack_seconds, 0.2))
        promised = max(promised, frame.seconds + slacks[-1])
    assert fired == 4
    assert np.mean(slacks) > 1 / FPS
