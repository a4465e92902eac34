"""A sentence fires only if it stands alone, and one that is lost is told."""

import pytest
from sentence_rig import STORED, Script, heard

from lipwire import Reason, Recognizer, load_model
from lipwire.model.tables import NAT
from lipwire_host.synthetic import talk

AMONG = Reason.AMONG_WORDS


def told(*steps, stops=("stop",), **settings):
    script = Script(*steps)
    return heard(script.recognizer(stop_commands=stops, **settings), script.frames())


def fired(*steps, **settings):
    return [words for words, reason in told(*steps, **settings) if not reason]


@pytest.mark.parametrize(
    "steps",
    [
        ["never switch pump on"],
        ["never", 0.4, "switch pump on"],
        ["never", 0.9, "switch", 0.7, "pump", 0.7, "on"],
        ["switch pump on later"],
        ["switch", 0.7, "pump", 0.7, "on", 0.7, "later"],
        ["switch spindle switch pump on"],
        ["listen/yes switch pump on"],
    ],
)
def test_a_sentence_among_other_words_is_rejected(steps):
    found = told(*steps, 2)
    assert found[-1] == ("switch pump on", AMONG) and all(reason for _, reason in found)


def test_a_word_within_a_sentence_is_not_skipped():
    assert not fired("switch pump not on", 2)


def test_talk_some_time_before_or_after_does_no_harm():
    assert told("never", 0.8, "switch pump on", 0.7, "later", 2) == [("switch pump on", None)]


def test_dozing_does_not_shorten_the_rest_after_a_rejected_sentence():
    script = Script("never switch pump on", 2.5, "switch", 0.8, "pump", 0.8, "on", 1.5)
    assert [reason for _, reason in heard(script.dozing_recognizer(), script.frames())] == [AMONG, None]


def test_one_sure_sentence_may_follow_another_at_once():
    assert fired("listen switch pump on", 1) == ["listen", "switch pump on"]
    assert fired("speed four", 1, "switch pump on", 1) == ["speed four", "switch pump on"]
    assert fired("speed four", 1, "well", 0.8, "switch pump on", 1) == ["switch pump on"]


@pytest.mark.parametrize("stops", [["stop"], []])
@pytest.mark.parametrize("before", [["never"], ["speed four"], ["speed four", 1], ["switch pump on"]])
def test_a_stop_breaks_in_at_once_and_fires_alone(before, stops):
    assert fired(*before, "stop", 0.15, stops=stops) == ["stop"]


@pytest.mark.parametrize(
    ("steps", "stops"),
    [
        (["stop", 0.3], ["stop"]),
        (["stop", 2], ["stop"]),
        (["stop", 0.3, "mumble", 2], ["stop"]),
        (["stop", 0.5, "switch pump", 2], ["stop"]),
        (["stop pump", 1], ["stop pump"]),
        (["stop", 0.5, "pump", 1], ["stop", "stop pump"]),
    ],
)
def test_a_stop_that_could_go_on_waits_for_no_further_word(steps, stops):
    script = Script(*steps, grammar="public <s> = stop [pump] | switch pump (on | off);")
    found = heard(script.recognizer(stop_commands=["stop", "stop pump"]), script.frames())
    assert [words for words, reason in found if not reason] == stops


def test_only_a_stop_breaks_in():
    assert not fired("speed four yes", 3)
    assert fired("speed four yes", 0.15, stops=["yes"]) == ["yes"]


@pytest.mark.parametrize("seconds", [0.5, 0.9, 1.3, 1.9])
def test_a_hesitation_does_not_fire_the_shorter_number(seconds):
    assert told("speed four", seconds, "five", seconds, "zero", 2.5) == [("speed four five zero", None)]


def test_a_hesitation_does_not_fire_the_sentence_without_its_optional_word():
    assert told("lamp", 1.1, "on", 1.5) == [("lamp on", None)]
    assert told("lamp", 1.3) == [("lamp", None)]


def test_a_word_that_could_begin_in_the_wait_takes_nothing_from_the_lead():
    script = Script("lamp", 1.5)
    wary = script.model.amended(sure_lead=15 * NAT)  # one frame of "on" would be 8 nat behind
    assert heard(script.recognizer(wary), script.frames()) == [("lamp", None)]


def test_a_number_whose_next_digit_was_not_read_is_rejected():
    assert told("speed four", 1.5, "mumble", 3) == [("speed four", AMONG)]


def test_a_flaw_in_the_picture_may_hide_a_digit():
    script = Script("speed four", 3)
    frames = (frame for frame in script.frames() if not 2.5 < frame.seconds < 2.8)
    assert heard(script.recognizer(), frames) == [("speed four", Reason.BAD_PICTURE)]


def test_an_unfinished_sentence_is_told_once():
    assert told("switch pump", 3) == [("switch pump", Reason.UNFINISHED)]


@pytest.mark.parametrize("digits", [["four five " * 18], ["four five " * 14, 1, "zero four five zero four"]])
def test_a_sentence_that_runs_too_long_is_told_once_and_spoils_no_other(digits):
    (_, reason), after = told("speed", *digits, 3, "switch pump on", 1)
    assert (reason, after) == (Reason.TOO_LONG, ("switch pump on", None))


def test_a_wary_model_still_fires_its_stop():
    script = Script("switch pump on", 1, "stop/yes", 1, "switch pump off", 1)
    wary = script.model.amended(sure_lead=10_000 * NAT)
    found = heard(script.recognizer(wary, stop_commands=["stop", "yes", "switch pump off"]), script.frames())
    assert [reason for _, reason in found] == [Reason.UNSURE, None, None]


@pytest.mark.parametrize("phrase", ["never move up", "move up later", "move raise up"])
def test_a_stored_model_rejects_a_sentence_among_other_words(phrase):
    model = load_model(STORED / "sentences" / "commands.lipwire")
    found = heard(Recognizer(model), talk([phrase, "", "raise far"], seed=99)[0])
    assert [words for words, reason in found if not reason] == ["raise far"]
    assert AMONG in [reason for _, reason in found]
