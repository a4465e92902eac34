"""What the talk screen speaks, offers and learns, in the frames' own time."""

import struct
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from studio_rig import Puppet

from lipwire import LipwireError, load_model
from lipwire.clips import ClipRecognizer
from lipwire.model.manifest import Validation
from lipwire.service.config.schema import Recognition
from lipwire_host.comparison import Comparison, Row, Score
from lipwire_host.enrolment import browser_camera
from lipwire_host.enrolment.browser_camera import BrowserCamera, frames_in
from lipwire_host.enrolment.monitor import MouthMonitor
from lipwire_host.progress import quietly
from lipwire_host.project import report
from lipwire_host.project.folder import Project
from lipwire_host.project.grades import Grade
from lipwire_host.project.report import last_report
from lipwire_host.recordings.labels import Label
from lipwire_host.studio.talk_session import HELD_BACK, IMPORTED, TalkSession
from lipwire_host.talk import kept
from lipwire_host.talk.board import open_for_talk, phrases_of
from lipwire_host.talk.conversation import Conversation, Reader, with_pause
from lipwire_host.talk.trust import trusted_phrases
from lipwire_host.training.data import selection
from lipwire_host.training.data.locate import Mouth
from lipwire_host.training.inputs import digest_inputs
from lipwire_host.training.recipe import Recipe

MOUTH = Mouth(0.5, 0.46, 0.55)
JOB = SimpleNamespace(progress=quietly)


class Sitting:
    def __init__(self, conversation):
        self.conversation, self.wearer, self.monitor = conversation, Puppet(), MouthMonitor(None, MOUTH)
        self.rest(20)

    def rest(self, frames):
        for _ in range(frames):
            bursts = self.monitor.push(self.wearer.frame())
            self.conversation.step(self.monitor, with_pause(self.monitor, bursts))

    def mouth(self, text):
        """Returns the one utterance that it made."""
        before = {one.id for one in self.conversation.utterances}
        self.wearer.mouth(text)
        while self.wearer.busy:
            self.rest(1)
        self.rest(25)
        (utterance,) = (one for one in self.conversation.utterances if one.id not in before)
        return utterance


def sitting_with(project, trusted):
    conversation = Conversation()
    conversation.use(Reader(load_model(project.model_path), frozenset(trusted), Recognition()))
    return Sitting(conversation)


def test_only_a_trusted_phrase_is_sure_and_none_needs_a_wake_phrase(enrolled):
    sitting = sitting_with(enrolled, ["move up"])
    for text, sure in (("move up", True), ("listen", False)):
        utterance = sitting.mouth(text)
        assert (utterance.guesses[0].command, utterance.sure, len(utterance.guesses)) == (text, sure, 3)
    sitting.conversation.teaching = True
    assert not sitting.mouth("move up").sure


def test_a_clear_utterance_that_fires_nothing_gets_the_guesses_of_recognize(enrolled):
    utterance = sitting_with(enrolled, enrolled.commands()).mouth("february")
    expected = ClipRecognizer(load_model(enrolled.model_path)).recognize(utterance.frames).alternatives
    assert not utterance.sure
    assert [one.command for one in utterance.guesses] == [one.command for one in expected]


def test_trust_is_earned_by_cross_validation(enrolled):
    model = load_model(enrolled.model_path)

    def trusted(right=12, wrong=0, examples=(5, 5, 5), results=None, **changes):
        counts = Validation(folds=2, examples=15, right=right, wrong=wrong, nearest_right=15)
        training = model.manifest.training.model_copy(update={"validation": counts, "examples": examples})
        return trusted_phrases(model.amended(training=training, **changes), results)

    first, second, third = model.commands
    assert trusted() == {first, second, third}
    assert trusted(examples=(5, 2, 5)) == {first, third}
    assert trusted(look_alikes=((first, third),)) == {second}
    assert trusted(wrong=1) == trusted(right=0) == set()
    results = last_report(enrolled)
    for result in results.results:
        result.right, result.grade = 0 if result.command == first else 5, Grade.STRONG
    assert trusted(results=results) == {second, third}


def test_from_an_empty_folder_each_answer_is_learnt_until_all_is_erased(tmp_path, monkeypatch):
    monkeypatch.setenv("LIPWIRE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(report, "Recipe", lambda **given: Recipe(augmented_frames=2000, **given))
    project = open_for_talk(tmp_path / "new")
    assert [phrase.text for phrase in phrases_of(project) if phrase.urgent] == ["help me now"]
    session = TalkSession(project, threading.RLock())
    sitting = Sitting(session.conversation)
    first = sitting.mouth("some water")
    assert first.guesses == ()
    assert session.answer(first.id, "Some Water")
    session.update_model(JOB)
    second = sitting.mouth("open up")
    assert ([guess.command for guess in second.guesses], second.sure) == (["some water"], False)

    session.answer(second.id, "no way")
    session.answer(second.id, "open up")  # a second thought, and a new phrase
    still = [sitting.wearer.frame() for _ in range(60)]
    kept.keep_example(project, still, Label(still[20].seconds, still[40].seconds, "move me up"))
    session.update_model(JOB)
    assert [label.text for label in project.sentences()] == ["some water", "open up"]
    third = sitting.mouth("open up")
    assert (third.guesses[0].command, third.sure) == ("open up", False)

    project.change(learning_paused=True)
    assert not session.answer(third.id, "open up")
    assert session.take_back(second.id)
    assert [label.text for label in project.sentences()] == ["some water"]
    other = Project.open(tmp_path / "other").cache()
    other.fetch("key", lambda: {"features": np.zeros(1)})
    kept.erase_examples(project)
    session.erase_model()
    left = [path.suffix for path in tmp_path.rglob("*") if path.suffix in (".mp4", ".lipwire", ".features")]
    assert (left, other.fetch("key", dict).keys()) == ([".features"], {"features"})


def test_talks_examples_are_capped_but_still_show_where_the_mouth_is(project, monkeypatch):
    monkeypatch.setattr(selection, "CLIPS_FOR_EACH_COMMAND", 2)
    wearer = Puppet()
    talked = []
    for _ in range(3):
        frames = [wearer.frame() for _ in range(3)]
        talked.append(kept.keep_example(project, frames, Label(0, 9, "water")))
    enrolled = project.add_example(frames, Label(0, 9, "water"))
    learnt = selection.capped(project.examples.recordings(), sentences=False)
    assert [one.video for one in selection.enrolment_of(learnt)] == [
        one.video for one in (*talked[1:], enrolled)
    ]


@pytest.mark.parametrize("erased", [False, True])
def test_talk_keeps_the_better_model_unless_it_has_learnt_an_erased_example(enrolled, monkeypatch, erased):
    before, trainings = load_model(enrolled.model_path), []
    row = Row(command="decoys", examples=0, old=Score(), new=Score())
    worse = Comparison(rows=[row], decoys=row, losses=["It is worse."], same_commands=True)

    def train(recordings, recipe, *_):
        trainings.append(recordings)
        record = before.manifest.training.model_copy(update={"inputs": digest_inputs(recordings, recipe)})
        model = before.amended(training=record)
        return SimpleNamespace(model=model, tried=model, trials=[], left_out=[], copies={}, suspects=[])

    monkeypatch.setattr(report, "train", train)
    monkeypatch.setattr(report, "compare_with_present", lambda *_: worse)
    if erased:
        kept.erase_example(enrolled, "take0.mp4")
    else:
        wearer = Puppet()
        kept.keep_example(enrolled, [wearer.frame() for _ in range(3)], Label(0, 9, "stop"))
    session = TalkSession(enrolled, threading.RLock())
    outcomes = {session.update_model(JOB) for _ in range(2)}
    assert (len(trainings), outcomes == {HELD_BACK}) == (1, not erased)
    assert (session.reader.model.manifest == before.manifest) is not erased


@pytest.mark.parametrize("imported", [False, True])
def test_the_model_goes_with_the_last_example_unless_it_was_trained_elsewhere(enrolled, imported):
    enrolled.examples.erase(enrolled.examples.recordings())
    session, wearer = TalkSession(enrolled, threading.RLock()), Puppet()
    example = kept.keep_example(enrolled, [wearer.frame() for _ in range(3)], Label(0, 9, "stop"))
    if imported:
        (enrolled.folder / report.REPORT).unlink()
        assert session.update_model(JOB) == IMPORTED
    kept.erase_example(enrolled, example.video.name)
    session.example_erased()
    assert enrolled.model_path.exists() is imported


def batch(*times, side=16):
    return frames_in(b"".join(struct.pack("<d", one) + bytes(side * side) for one in times), side, side)


def test_the_browsers_times_are_kept_and_a_new_page_leaves_a_gap(monkeypatch):
    monkeypatch.setattr(browser_camera, "TAKEOVER_SECONDS", 1000)
    camera = BrowserCamera()
    camera.receive("first", batch(70, 70.03, 70.03, 70.1))
    camera.receive("second", batch(1))
    monkeypatch.setattr(browser_camera, "TAKEOVER_SECONDS", -1)
    camera.receive("second", batch(2, 2.04) + batch(2.08, side=32))
    assert [frame.seconds for frame in camera.frames()] == pytest.approx([0, 0.03, 0.1, 1.1, 1.14])


@pytest.mark.parametrize(
    ("content", "side"), [(bytes(263), 16), (bytes(8), 0), (struct.pack("<d", np.nan) + bytes(256), 16)]
)
def test_a_broken_batch_of_frames_is_refused(content, side):
    with pytest.raises(LipwireError, match="Load it again"):
        frames_in(content, side, side)
