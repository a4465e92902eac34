"""A sentence that is sure but for one word gives a question, and only a sure answer completes it."""

import pytest
from sentence_rig import STORED, Script, heard

from lipwire import Question, Reason, Recognizer, load_model
from lipwire.model.tables import NAT
from lipwire_host.synthetic import talk

DOUBT = "switch spindle/pump on", 1.2
ASKED = ("switch ? on", Reason.UNSURE)


def told(*steps, ask=True, **settings):
    script = Script(*steps)
    return heard(script.recognizer(stop_commands=["stop"], **settings), script.frames(), ask)


def fired(*steps, **settings):
    return [words for words, reason in told(*steps, **settings) if not reason]


@pytest.mark.parametrize("device", ["spindle", "pump"])
def test_one_word_completes_the_sentence(device):
    script = Script(*DOUBT, device, 2)
    recognizer, commands, questions = script.recognizer(), [], []
    for frame in script.frames():
        commands += recognizer.push(frame)
        for rejection in recognizer.rejections:
            recognizer.ask(rejection.question)
            questions.append(recognizer.question)
    (question,), (command,) = questions, commands
    assert question == Question(question.words, 1, "device", ("spindle", "pump"))
    assert (command.command, command.slots) == (f"switch {device} on", {"device": device, "state": "on"})
    assert (command.answered, command.as_json()["asked"]) == (question, "switch ? on")
    assert (command.start, command.end) == pytest.approx((2.9, 3.3), abs=0.1)
    assert recognizer.question is None


def test_one_digit_of_a_number_is_asked_for():
    found = told("speed four four/five zero", 2.5, "five", 1)
    assert found == [("speed four ? zero", Reason.UNSURE), ("speed four five zero", None)]


@pytest.mark.parametrize("pause", [0, 0.5, 0.9])
def test_the_first_digit_of_a_repeated_number_is_no_answer(pause):
    assert not fired("speed four four/five zero", 2.5, "four", pause, "five", pause, "zero", 2.5)


def test_nothing_is_asked_unless_the_program_asks():
    assert told(*DOUBT, "pump", 2, ask=False) == [ASKED]


@pytest.mark.parametrize(
    "sentence", ["switch spindle/pump on/off", "never switch spindle/pump on", "listen/yes", "switch what on"]
)
def test_there_is_no_question_unless_the_rest_is_sure(sentence):
    assert not any("?" in words or not reason for words, reason in told(sentence, 2))


@pytest.mark.parametrize(
    "answer",
    [
        ["spindle/pump"],
        ["off"],
        ["pump/off"],
        ["mumble"],
        ["PUMP"],
        ["not pump"],
        ["pump later"],
        ["switch pump"],
        [6],
    ],
)
def test_anything_but_a_sure_answer_ends_the_question_and_is_told_once(answer):
    asked, (_, reason) = told(*DOUBT, *answer, 2.2, "pump", 2)
    assert asked == ASKED and reason in (Reason.UNSURE, Reason.NO_ANSWER)


def test_a_word_after_another_is_no_answer():
    assert not fired(*DOUBT, "well", 0.65, "pump", 2)


def test_a_stop_is_heard_and_ends_the_question():
    assert told(*DOUBT, "stop", 1, "pump", 2) == [ASKED, ("stop", None)]


@pytest.mark.parametrize("again", [["switch spindle off"], ["switch", 0.9, "spindle", 0.9, "off"]])
def test_a_whole_sentence_replaces_the_question(again):
    assert told(*DOUBT, *again, 2, "pump", 2) == [ASKED, ("switch spindle off", None)]


def test_a_first_word_is_an_answer_only_if_no_other_follows():
    grammar = "public <s> = (raise | lower) (arm | table);"
    for after, sentence in (([], "lower arm"), (["table"], "lower table")):
        script = Script("raise/lower arm", 1.2, "lower", 0.9, *after, 2, grammar=grammar)
        assert heard(script.recognizer(), script.frames(), ask=True)[1:] == [(sentence, None)]


def test_the_completed_sentence_has_its_own_sensitivity():
    assert not fired("switch pump on/off", 1.2, "off", 2, sensitivities={"switch pump off": 0})


@pytest.mark.parametrize("lost_seconds", [0.3, 0.7])
def test_lost_frames_in_the_answer_fire_nothing(lost_seconds):
    script = Script(*DOUBT, "pump", 2)
    frames = (frame for frame in script.frames() if not 0 < frame.seconds - 3.3 < lost_seconds)
    assert all(reason for _, reason in heard(script.recognizer(), frames, ask=True))


def test_a_question_cannot_be_asked_later():
    script = Script(*DOUBT)
    recognizer, questions = script.recognizer(), []
    for frame in script.frames():
        recognizer.push(frame)
        questions += [rejection.question for rejection in recognizer.rejections]
    assert questions[0] and not recognizer.ask(questions[0]) and recognizer.question is None


def test_a_stored_model_takes_an_answer():
    model = load_model(STORED / "sentences" / "commands.lipwire").amended(
        threshold=NAT // 4, sure_lead=16 * NAT
    )
    found = heard(Recognizer(model), talk(["move of", "up", ""], seed=99)[0], ask=True)
    assert found == [("move ?", Reason.UNSURE), ("move up", None)]
