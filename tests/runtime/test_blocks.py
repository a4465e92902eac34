"""Frames that are taken several at a time give what they give one by one."""

from dataclasses import replace

import numpy as np
import pytest

from lipwire import Recognizer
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


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_whole_recording_gives_what_each_push_gives(model, frames, flaw):
    random = np.random.default_rng(0)
    single, whole = (Recognizer(model, stop_commands=["stop"]) for _ in range(2))
    for count in (1, 4, 25):
        at = random.integers(1, len(frames) - count)
        stream = [*frames[:at], *FLAWS[flaw](frames[at : at + count], frames[at - 1]), *frames[at + count :]]
        single.reset()
        expected = [outcome(single, frame.seconds, single.push(frame)) for frame in stream]
        assert [outcome(whole, *each) for each in whole.push_all(stream)] == expected
        assert any(commands for _, commands, *_ in expected)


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
        slacks.append(min(recognizer.slack_seconds, 0.1))
        promised = max(promised, frame.seconds + slacks[-1])
    assert fired == 4
    assert np.mean(slacks) > 1 / FPS
