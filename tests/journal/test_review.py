"""Which clips are asked about first, what an answer does, and which are then learnt."""

import shutil
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from service_rig import config_of

from lipwire.errors import RecordingError
from lipwire.events import Command, Frame
from lipwire.journal.clip_store import ClipStore
from lipwire.names import DECOY
from lipwire.service.simulation import ScriptedRecognizer, SimulatedHeadset
from lipwire_host.enrolment.importing import Review, review_of
from lipwire_host.project.folder import Project
from lipwire_host.project.undoing import undo
from lipwire_host.recordings.find import Recording
from lipwire_host.recordings.footage import captured_at
from lipwire_host.recordings.labels import Label
from lipwire_host.review.clues import Clue, most_useful_first, question_about
from lipwire_host.review.inbox import Inbox
from lipwire_host.training.data import selection

WIRING = """gate.wake = "listen"
commands.start.confirm = "yes"
commands.stop.stop = true
"""


def questions_after(**script):
    """The real gate's events, for words at the given seconds. One that ends in "_" is rejected."""
    words = [(at, name) for name, times in script.items() for at in np.atleast_1d(times).tolist()]
    fired = [Command(name, at - 0.5, at, at, 0.9) for at, name in words if not name.endswith("_")]
    headset = SimulatedHeadset(config_of(WIRING), ScriptedRecognizer(fired))
    for tick in range(int(max(words)[0] + 15) * 10):
        headset.see(Frame(np.zeros((2, 2), np.uint8), tick / 10))
    heard = [
        {
            "event": "utterance",
            "uptime": at,
            "start": at - 0.5,
            "heard": name.strip("_"),
            "rejected": "unsure" * name.endswith("_"),
        }
        for at, name in words
    ]
    told = [{"event": notice.kind, "uptime": at, **notice.details} for at, notice in headset.notices]
    entries = sorted(heard + told, key=lambda entry: entry["uptime"])
    return [
        question_about(
            SimpleNamespace(id=number, confidence=0.3 if entry["rejected"] else 0.9, **entry),
            entries[number:],
        )
        for number, entry in enumerate(entries)
        if entry["event"] == "utterance"
    ]


@pytest.mark.parametrize(
    ("script", "clues"),
    [
        ({"listen": 1, "start": 2, "yes": 3}, "FIRED CONFIRMED FIRED"),
        ({"listen": 1, "start": 2}, "FIRED CANCELLED"),
        ({"listen": 1, "start": 2, "yes": 3, "stop": 5}, "FIRED STOPPED FIRED FIRED"),
        ({"listen": 1, "faster": 2, "stop": [4, 5]}, "FIRED STOPPED FIRED FIRED"),
        ({"listen": 1, "faster": 2, "stop": 9}, "FIRED FIRED FIRED"),
        ({"listen": 1, "faster_": 2, "faster": 4}, "FIRED REPEATED FIRED"),
        ({"faster_": 1, "listen": 2}, "NEAR_MISS IDLE_WAKE"),
    ],
)
def test_what_followed_a_clip_is_its_clue(script, clues):
    assert [question.clue.name for question in questions_after(**script)] == clues.split()


def test_suspicious_clips_come_first_and_one_command_does_not_fill_the_list():
    questions = questions_after(yes_=[1, 2, 3], start_=4, listen=20, faster=21, stop=22)
    assert [one.guess for one in most_useful_first(questions, [])][:4] == ["faster", "yes", "start", "listen"]
    assert most_useful_first(questions, ["faster"] * 5)[0].guess == "faster"
    assert most_useful_first(questions, ["Yes"])[1].guess == "start"


@pytest.fixture
def project(tmp_path, model):
    project = Project.open(tmp_path / "project")
    project.change(commands=list(model.commands))
    return project


def labels(project):
    return sorted(label.text for one in project.examples.recordings() for label in one.labels)


def test_a_confirmed_clip_comes_labelled_and_answers_can_be_undone(project, recorded):
    inbox, count = Inbox(project), len(ClipStore(recorded).paths())
    assert inbox.fetch(str(recorded))[:2] == (count, 0)
    assert labels(project) == ["light on"]
    first, second, third, *rest = (question.header.id for question in inbox.questions())
    assert len(rest) == count - 4
    relabelling = inbox.answer(first, "FASTER")
    inbox.answer(second, DECOY)
    inbox.skip(third)
    with pytest.raises(RecordingError, match="already"):
        inbox.answer(first, "yes")
    assert inbox.fetch(str(recorded)) == (0, 0, None)
    assert labels(project) == [DECOY, "faster", "light on"]
    assert all(captured_at(one.video) for one in project.examples.recordings())
    undo(project, relabelling.id)
    assert labels(project) == [DECOY, "light on"]
    assert {question.header.id for question in inbox.questions()} == {first, *rest}


def test_clips_that_the_device_has_lost_or_damaged_are_not_kept(project, recorded, tmp_path):
    state, inbox = shutil.copytree(recorded, tmp_path / "state"), Inbox(project)
    ClipStore(state).paths()[0].write_bytes(b"torn")
    assert inbox.fetch(str(state)).unusable == 1
    assert Clue.CONFIRMED not in [question.clue for question in inbox.questions()] and inbox.questions()
    ClipStore(state).erase()
    inbox.fetch(str(state))
    assert not inbox.questions() and not list(project.folder.rglob("*.clip"))
    assert labels(project) == ["light on"]


def test_clips_leave_the_warnings_on_a_take_that_waits_for_review(project, recorded):
    take, review = (
        project.under_review.add(b"video", [Label(0, 1, "yes")]),
        Review(source="a", concerns=["?"]),
    )
    take.video.with_suffix(".json").write_text(review.model_dump_json())
    Inbox(project).fetch(str(recorded))
    Inbox(project).erase()
    assert review_of(take) == review


def test_clips_are_capped_and_balanced_across_days(tmp_path, monkeypatch):
    monkeypatch.setattr(selection, "captured_at", lambda video, *_: video.read_text().strip("-") or None)
    monkeypatch.setattr(selection, "CLIPS_FOR_EACH_COMMAND", 6)

    def recording(text, captured):
        (video := tmp_path / str(len(list(tmp_path.iterdir())))).write_text(captured)
        return Recording(video, (Label(0, 1, text),))

    enrolment = [recording("go", "-" * number) for number in range(9)]
    days = {"2027-01-01": 5, "2027-01-02": 1, "2027-01-03": 30}
    clips = [
        recording("go", f"{day}T10:{minute:02}") for day, count in days.items() for minute in range(count)
    ]
    rare = recording("halt", "2026-01-01T10:00")
    chosen = selection.capped([*enrolment, *clips, rare], sentences=False)
    assert set(chosen) >= {*enrolment, rare, clips[-1]}
    taken = Counter(one.captured[:10] for one in chosen if one in clips)
    assert taken == {"2027-01-01": 2, "2027-01-02": 1, "2027-01-03": 3}
    assert selection.enrolment_of(chosen) == enrolment
