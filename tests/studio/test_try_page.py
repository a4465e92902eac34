import threading

import pytest
from playwright.sync_api import expect
from stand_in import until
from studio_rig import (
    CHATTER,
    KEY,
    PATIENCE_SECONDS,
    Puppet,
    RecordingCamera,
    audit_narrow_too,
    film,
    follow_prompts,
    press,
    serving,
)

from lipwire import Command, LipwireError
from lipwire.events import Picture, Reason, Rejection
from lipwire_host.enrolment import assessment
from lipwire_host.enrolment.assessment import Answer, AssessmentResult
from lipwire_host.enrolment.monitor import MouthMonitor
from lipwire_host.enrolment.tryout import Tryout
from lipwire_host.export import save_model
from lipwire_host.project import report
from lipwire_host.project.phrases import add_command
from lipwire_host.studio import learning
from lipwire_host.training.train import train


class ScriptedRecognizer:
    """Once the lips have moved, it rejects whatever it is told to."""

    def __init__(self):
        self.picture, self.rejections, self.script, self.question = Picture.OK, [], [], None

    def push(self, frame):
        due = self.script and frame.seconds > self.script[0].nearest.end + 0.2
        self.rejections = [self.script.pop(0)] if due else []
        return []

    def ask(self, question):
        self.question = question


def attempt_at(project, text, confidence, picture=Picture.OK, tryout=None):
    wearer, monitor = Puppet(), MouthMonitor(None, project.settings().placed_mouth)
    tryout, recognizer = tryout or Tryout(project), ScriptedRecognizer()
    tryout.use(recognizer)
    recognizer.script = [Rejection(Command("move up", 1.5, 2.1, 2.3, confidence), Reason.UNSURE)]
    for number in range(160):
        if number == 30:
            wearer.mouth(text)
        recognizer.picture = picture if number == 55 else Picture.OK
        tryout.step(monitor, monitor.push(wearer.frame()))
    return tryout, tryout.attempts[0]


@pytest.mark.parametrize(
    ("text", "confidence", "picture", "guess", "hindrance"),
    [
        ("stop", 0.3, Picture.OK, "move up", ""),
        (CHATTER, 0.3, Picture.OK, "move up", ""),
        (CHATTER, 0.01, Picture.OK, "", "Its start and end are unclear"),
        ("stop", 0.3, Picture.BLURRED, "move up", "the picture was bad"),
    ],
)
def test_a_rejection_offers_its_nearest_command_or_says_why_not(
    enrolled, text, confidence, picture, guess, hindrance
):
    tryout, attempt = attempt_at(enrolled, text, confidence, picture)
    assert attempt.guess == guess
    if hindrance:
        with pytest.raises(LipwireError, match=hindrance):
            tryout.teach(attempt.id, "stop")
    else:
        tryout.teach(attempt.id, attempt.guess)
        assert len(enrolled.commands()["move up"]) == 6


def test_a_correction_cannot_store_another_tabs_utterance(enrolled):
    (_, shown), (other, _) = (attempt_at(enrolled, text, 0.3) for text in ("stop", "listen"))
    with pytest.raises(LipwireError, match="no longer kept"):
        other.teach(shown.id, "stop")


def test_an_attempt_keeps_its_video_when_the_camera_starts_again_on_a_new_clock(enrolled):
    tryout, earlier = attempt_at(enrolled, "stop", 0.3)
    frames = earlier.frames
    tryout.pause()
    attempt_at(enrolled, "listen", 0.01, tryout=tryout)
    assert earlier.frames is frames
    assert (len(tryout.attempts), tryout.attempts[1].hindrance) == (2, "")


def test_a_correction_is_in_use_before_the_training_ends_and_can_be_undone(
    page, enrolled, puppet, monkeypatch
):
    may_train, used, recognizer_for = threading.Event(), [], learning.recognizer_for

    def held_training(*arguments):
        assert may_train.wait(PATIENCE_SECONDS)
        return report.train_project(*arguments)

    monkeypatch.setattr(learning, "train_project", held_training)
    monkeypatch.setattr(
        learning, "recognizer_for", lambda *both: used.append(both[1]) or recognizer_for(*both)
    )
    enrolled.change(camera="0")
    before, puppet.pace = enrolled.model_path.read_bytes(), 1.5
    with serving(enrolled) as address:
        page.goto(f"{address}/?key={KEY}")
        press(page, "Try", "link")
        expect(page.get_by_text("Ready. Mouth a command.")).to_be_visible()
        puppet.mouth("move up")
        expect(page.get_by_role("button", name="That was “move up”")).to_be_visible()
        assert "%" not in page.locator("#attempts").inner_text()
        page.reload()  # as a second tab does: it sees the same attempts
        press(page, "That was “move up”")
        expect(page.get_by_text("Your correction is in use")).to_be_visible()
        assert (used[-1].manifest.training, enrolled.model_path.read_bytes()) == (None, before)
        audit_narrow_too(page, "try-corrected")

        puppet.pace = 0.3  # leaves the processor to the training
        may_train.set()
        expect(page.get_by_text("The model has learnt all your examples")).to_be_visible()
        assert sum(used[-1].manifest.training.examples) == 16
        direct = train(enrolled.examples.recordings(), report.recipe_for(enrolled), enrolled.cache())
        save_model(direct.model, enrolled.folder / "direct.lipwire")
        assert enrolled.model_path.read_bytes() == (enrolled.folder / "direct.lipwire").read_bytes()

        add_command(enrolled, "faster")
        press(page, "Undo")
        expect(page.locator("#model-status")).to_contain_text('"faster" has no example')
        assert len(enrolled.commands()["move up"]) == 5

        # A model that is trained elsewhere comes into use too.
        enrolled.model_path.write_bytes(before)
        until(lambda: sum(used[-1].manifest.training.examples) == 15, PATIENCE_SECONDS)


@pytest.mark.parametrize(
    ("fired", "talk", "headline"),
    [
        (["Stop"], [], "It passed the test"),
        ([], [], "It missed some, but fired nothing wrong"),
        (["stop", "stop"], [], "It fired when it should not have"),
        (["stop"], ["listen"], "It fired when it should not have"),
        (["stop"], None, "The test is incomplete"),
    ],
)
def test_only_a_whole_and_faultless_test_passes(fired, talk, headline):
    result = AssessmentResult(model="", answers=[Answer(asked="stop", fired=fired)], skipped=0, talk=talk)
    assert (result.headline, result.passed) == (headline, "passed" in headline)


def test_the_short_test_and_more_prompts_with_recordings_as_the_camera(page, enrolled, tmp_path, monkeypatch):
    monkeypatch.setattr(assessment, "TALK_SECONDS", 2)
    monkeypatch.setattr("lipwire_host.studio.pages.enrol.EXTRA_ROUND_EXAMPLES", 1)
    texts = [*enrolled.commands(), CHATTER]
    clips = {text: film(tmp_path / f"{number}.mp4", [text], 0) for number, text in enumerate(texts)}
    with RecordingCamera(film(tmp_path / "rest.mp4", []), clips) as camera, serving(enrolled) as address:
        enrolled.change(camera=camera.url)
        page.goto(f"{address}/?key={KEY}")
        press(page, "Try", "link")
        press(page, "Take the short test")
        expect(page.locator("#cue.mouth")).to_be_visible()
        audit_narrow_too(page, "test-prompt")
        follow_prompts(page, camera, mistakes={"stop": "move up"})
        expect(page.get_by_role("heading", name="It fired when it should not have")).to_be_focused()
        expect(page.get_by_text("It recognised 2 of 3.")).to_be_visible()
        expect(page.get_by_text('"stop" fired "move up".')).to_be_visible()
        audit_narrow_too(page, "test-result")
        press(page, "Record more of these")
        expect(page.locator("#cue.mouth")).to_be_visible()
        follow_prompts(page, camera)
        assert [len(labels) for labels in enrolled.commands().values()] == [5, 6, 5]
