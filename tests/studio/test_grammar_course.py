"""A grammar's enrolment goes on until it works. It may be learnt in visemes, and Try asks back."""

import io
from collections import Counter
from pathlib import Path

import pytest
from playwright.sync_api import expect
from sentence_rig import LATHE, Script, model_of
from studio_rig import KEY, Puppet, audit_narrow_too, serving

from lipwire import Command
from lipwire.errors import SettingError
from lipwire.model.manifest import Inputs, Training
from lipwire_host.enrolment import assessment, course
from lipwire_host.enrolment.course import Stage, next_step
from lipwire_host.enrolment.monitor import MouthMonitor
from lipwire_host.enrolment.prompts import Prompt, sentence_round
from lipwire_host.enrolment.tryout import Tryout
from lipwire_host.language.lexicon import Lexicon
from lipwire_host.project import freshness
from lipwire_host.project.grades import CommandResult, Grade
from lipwire_host.project.grammars import set_grammar
from lipwire_host.project.lexicons import set_lexicon
from lipwire_host.project.readiness import Readiness, Round, readiness_of, readings
from lipwire_host.project.report import Report, recipe_for
from lipwire_host.project.undoing import undo
from lipwire_host.recordings.labels import Label
from lipwire_host.studio.app import create_app
from lipwire_host.studio.workbench import Workbench
from lipwire_host.training.data.locate import Mouth
from lipwire_host.trials import Outcome

FOREIGN = "public <a> = (Kühlung | pump) (on | off);"
MOUTH = Mouth(0.5, 0.46, 0.55)


def state(*rounds, inseparable=()):
    """Each round is its sentences, and how many in a hundred were right, wrong and guessed."""
    made = [Round(sentences=n, tested=100, right=r, wrong=w, guessed=g) for n, r, w, g in rounds]
    return Readiness(options="", rounds=made, inseparable=list(inseparable))


def test_a_grammar_works_when_enough_sentences_are_right_and_few_are_wrong():
    assert [state((100, right, wrong, 90)).works for right, wrong in ((80, 3), (79, 0), (95, 4))] == [1, 0, 0]
    few = Round(sentences=8, tested=8, right=8, wrong=0, guessed=8)
    assert not Readiness(options="", rounds=[few], inseparable=[]).works


def test_the_estimate_follows_the_trend_and_is_silent_without_one():
    # Misses halve as the sentences double: 80% at 40, 40% at 80, and so 20% at 160.
    assert state((40, 20, 0, 60), (80, 60, 0, 80)).sentences_to_go in (80, 90)
    for rounds in ([(40, 20, 0, 60)], [(40, 20, 0, 60), (60, 20, 0, 70)], [(40, 20, 0, 60), (60, 21, 0, 60)]):
        assert state(*rounds).sentences_to_go is None


def test_words_are_inseparable_by_their_spelling_or_after_many_examples():
    def inseparable(examples):
        inputs = Inputs(recordings="a", options="b")
        counts = {"seed": 0, "recordings": 1, "decoy_seconds": 0, "validation": None}
        training = Training(lipwire_version="1", examples=(examples,) * 4, inputs=inputs, **counts)
        model = model_of("public <a> = (pat | bat) (arm | table);")
        model = model.amended(training=training, look_alikes=(("pat", "bat"), ("arm", "table")))
        return readiness_of(model, state((40, 0, 0, 0)).latest, Lexicon(), None).inseparable

    assert inseparable(5) == [("pat", "bat")]
    assert len(inseparable(20)) == 2


def test_a_word_is_not_blamed_for_its_neighbours():
    def outcome(said, guess):
        return Outcome(Path(), Label(0, 1, said), True, None, Command(guess, 0, 1, 1, 0.1), None)

    read = readings([outcome("Speed four five", "speed four four"), outcome("speed four five", "speed five")])
    assert read == {"speed": {"speed": 2}, "four": {"four": 1, "": 1}, "five": {"four": 1, "five": 1}}


def test_a_round_has_most_of_the_words_that_were_misread(project):
    set_grammar(project, LATHE)
    said = Counter(word for one in sentence_round(project, 40, {"pump": 1}) for word in one.text.split())
    assert said["pump"] > 2 * said["spindle"] > 0


@pytest.mark.parametrize(
    ("readiness", "added", "stage", "prompts"),
    [
        (state((40, 30, 0, 70)), 0, Stage.EXTRA_ROUND, 20),
        (state((40, 30, 0, 70)), 15, Stage.EXTRA_ROUND, 5),
        (state((40, 30, 0, 70)), 20, Stage.TRAIN, 0),
        (state((40, 90, 9, 90)), 0, Stage.EXTRA_ROUND, 20),
        (state((40, 90, 0, 95)), 0, Stage.TEST, 0),
        (state((40, 30, 0, 70), inseparable=[("on", "off")]), 0, Stage.REPLACE, 20),
        (state((20, 30, 0, 70), (40, 28, 0, 70)), 0, Stage.REPLACE, 20),
    ],
)
def test_rounds_go_on_until_it_works(project, monkeypatch, readiness, added, stage, prompts):
    set_grammar(project, "public <a> = pump (on | off);")
    grade = Grade.ALIKE if readiness.inseparable else Grade.STRONG
    result = CommandResult(command="on", grade=grade, recorded=20, learnt=20, tested=20, right=19, advice="")
    report = Report(model="", results=[result], suspects=[], left_out=[], readiness=readiness)
    labels = [Label(0, 1, f"pump {('on', 'off')[n % 2]}") for n in range(40 + added)]
    monkeypatch.setattr(project, "sentences", lambda: labels)
    monkeypatch.setattr(course, "last_report", lambda _: report)
    monkeypatch.setattr(course, "is_trained", lambda _: not added)
    step = next_step(project)
    assert (step.stage, len(step.prompts)) == (stage, prompts)


def test_visemes_need_every_word_spelt_and_no_example_of_some(project):
    set_grammar(project, FOREIGN)
    wearer = Puppet()
    project.add_example([wearer.frame() for _ in range(7)], Label(0, 9, "pump on"))
    with pytest.raises(SettingError, match='lacks "Kühlung"'):
        set_lexicon(project, "visemes", "")
    change = set_lexicon(project, "visemes", "kühlung 5 14 8 14 5")
    assert recipe_for(project).lexicon.pronunciations("Kühlung")
    undo(project, change.id)
    assert not project.lexicon_path.exists() and not project.learns_visemes()


def test_another_lexicon_or_other_units_outdate_the_model(project):
    set_grammar(project, FOREIGN)
    set_lexicon(project, "visemes", "Kühlung 5 14")
    counts = {"seed": 0, "recordings": 1, "decoy_seconds": 0, "validation": None, "examples": ()}
    training = Training(lipwire_version="1", recipe={"lexicon": project.lexicon().digest}, **counts)
    model = model_of(FOREIGN).amended(training=training, visemes=("any",))
    for units, lexicon, same in (
        ("visemes", "# new\nKühlung 5 14", 1),
        ("visemes", "Kühlung 5", 0),
        ("words", "", 0),
    ):
        set_lexicon(project, units, lexicon)
        assert freshness._has_same_units(model, project) == same


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ("Kühlung 5 14 8\r\n".encode("utf-16"), "Words in it: 1"),
        ("pump P AH M P\nKühlung 5 99".encode(), "mine.txt, line 2"),
        ("Kühlung 5".encode("latin-1"), "mine.txt is not UTF-8"),
        (b"a 1\n" * 300_000, "larger than 1024 KiB"),
        (b"", "mine.txt has no words"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_uploaded_lexicon_is_saved_or_its_mistake_is_named(project, content, told):
    set_grammar(project, FOREIGN)
    client = create_app(Workbench(project), KEY, 0).test_client()
    client.get(f"/?key={KEY}")
    form = {"units": "visemes", "lexicon": "", "shown_lexicon": "", "file": (io.BytesIO(content), "mine.txt")}
    headers = {"Origin": "http://localhost"}
    assert told in client.post("/choose/lexicon", data=form, headers=headers, follow_redirects=True).text
    assert project.learns_visemes() == project.lexicon_path.exists() == ("Words" in told)


def test_the_lexicon_is_edited_in_the_browser(project, page):
    set_grammar(project, "public <a> = (Kühlung | pat | bat) (on | off);")
    with serving(project) as url:
        page.goto(f"{url}/?key={KEY}")
        page.goto(f"{url}/enrol")
        expect(page.get_by_text("no number of examples will tell them apart")).to_contain_text("pat")
        page.goto(f"{url}/choose")
        page.get_by_text("What it learns: whole words").click()
        page.get_by_label("Visemes,").check()
        page.get_by_label("Lexicon:").fill("pat P AE T\nKühlung 5 XX")
        page.get_by_role("button", name="Save what it learns").click()
        expect(page.locator("#refusal")).to_contain_text("The lexicon, line 2")
        expect(page.get_by_label("Lexicon:")).to_be_focused()
        audit_narrow_too(page, "lexicon-refused")
        page.get_by_label("Lexicon:").fill("Kühlung 5 14 8 14 5")
        page.get_by_role("button", name="Save what it learns").click()
        expect(page.get_by_text("What it learns: visemes, with a lexicon")).to_be_visible()


def mouthing(script, words_at):
    """The drawn mouth moves at the given frames, while the scores follow the script."""
    wearer, monitor = Puppet(), MouthMonitor(None, MOUTH)
    for number, _ in enumerate(script.frames()):
        if number in words_at:
            wearer.mouth(words_at[number])
        yield monitor, monitor.push(wearer.frame())


def tried(project, script, words_at):
    set_grammar(project, LATHE)
    tryout, questions = Tryout(project), set()
    tryout.use(script.recognizer())
    for monitor, bursts in mouthing(script, words_at):
        tryout.step(monitor, bursts)
        questions.add(tryout.question and str(tryout.question))
    return list(tryout.attempts), questions - {None}


def test_try_asks_back_and_keeps_no_answer_as_an_example(project):
    script = Script(1, "switch spindle/pump on", 2, "pump", 3)
    (doubt, answer), questions = tried(project, script, {33: "moveable", 129: "up"})
    assert questions == {"switch ? on"} and doubt.frames and not doubt.fired
    assert (answer.fired, answer.guess, answer.frames) == (True, "switch pump on", [])


def test_try_keeps_a_number_with_a_hesitation_whole(project):
    script = Script(1, "speed four", 1.7, "five", 3.5)
    (attempt,), _ = tried(project, script, {33: "move", 108: "up"})
    assert attempt.guess == "speed four five" and attempt.frames[-1].seconds - attempt.frames[0].seconds > 3.5


def test_the_short_test_waits_for_a_number_before_its_next_prompt(project, monkeypatch):
    set_grammar(project, LATHE)
    project.model_path.write_bytes(b"unused")
    script = Script(1.5, "speed four", 4)
    monkeypatch.setattr(assessment, "load_model", lambda _: script.model)
    monkeypatch.setattr(assessment, "recognizer_for", lambda *_: script.recognizer())
    test = assessment.Assessment(project)
    test._prompts.extendleft([Prompt("yes", "yes"), Prompt("speed four", "speed four")])
    for monitor, bursts in mouthing(script, {48: "move"}):
        test.step(monitor, bursts)
    assert (test._answers, test.cue.text) == ([["speed four"]], "yes")
