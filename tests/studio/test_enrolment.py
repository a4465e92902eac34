from collections import Counter

import pytest
from studio_rig import CHATTER, Puppet

from lipwire.errors import SettingError
from lipwire_host.cli import main, record
from lipwire_host.enrolment import prompts, terminal
from lipwire_host.enrolment.monitor import MouthMonitor
from lipwire_host.enrolment.prompter import Prompter
from lipwire_host.enrolment.prompting import Phase
from lipwire_host.enrolment.prompts import Prompt, decoy_prompts, prompts_to_reach
from lipwire_host.project.folder import Project
from lipwire_host.recordings.find import find_recordings
from lipwire_host.training.data.locate import Mouth

MOUTH = Mouth(0.5, 0.46, 0.55)


class Sitting:
    def __init__(self, project, prompts):
        self.puppet, self.monitor, self.prompter = (
            Puppet(),
            MouthMonitor(None, MOUTH),
            Prompter(project, prompts),
        )

    def wait(self, seconds):
        for _ in range(round(30 * seconds)):
            self.prompter.step(self.monitor, self.monitor.push(self.puppet.frame()))
        return self.prompter.cue

    def mouth(self, word):
        self.puppet.mouth(word)
        while self.puppet.busy:
            self.wait(1 / 30)
        return self.wait(1.2)


def sit(project, count=1):
    made = Sitting(project, [Prompt("faster", "faster")] * count)
    assert made.wait(1.2).phase is Phase.MOUTH
    return made


def test_an_utterance_is_found_by_its_motion_and_is_on_disk_at_once(project):
    made = sit(project, 2)
    assert made.wait(10).done == 0
    assert made.mouth("faster")[:2] == (Phase.MOUTH, "faster")
    ((label,),) = [recording.labels for recording in find_recordings([project.folder])]
    # The synthetic mouth takes 0.82 s over these letters, give or take 12%.
    assert (label.text, label.start, label.end - label.start) == pytest.approx(("faster", 1, 0.9), abs=0.2)


def test_a_long_or_odd_utterance_is_asked_for_again(project):
    made = sit(project, 3)
    assert "too long" in made.mouth(CHATTER).remark
    assert [made.mouth("faster").done for _ in range(2)] == [1, 2]
    assert "much longer" in made.mouth("faster and faster again").remark
    assert len(project.commands()["faster"]) == 2


@pytest.mark.parametrize(("fault", "remark"), [("dark", "Too dark"), ("gap", "stalled"), ("unseen", "")])
def test_nothing_is_saved_from_a_bad_picture_or_an_unseen_prompt(project, fault, remark):
    made = sit(project)
    made.puppet.mouth("faster")
    made.wait(0.7)
    made.puppet.light = 0.2 if fault == "dark" else 1
    made.puppet.seconds += 0.3 * (fault == "gap")
    if fault == "unseen":
        made.prompter.pause()
    assert remark in made.wait(3).remark
    assert project.commands() == {}
    made.puppet.light = 1
    made.wait(2.5)
    assert made.mouth("faster").phase is Phase.DONE


def test_an_example_that_cannot_be_saved_is_asked_for_again(project, monkeypatch):
    def full(*_):
        raise SettingError("No space left.")

    monkeypatch.setattr(project, "add_example", full)
    assert sit(project).mouth("faster")[:5] == (Phase.MOUTH, "faster", "Not saved. No space left.", True, 0)


def test_the_last_example_can_be_redone(project):
    made = sit(project)
    made.mouth("faster")
    made.prompter.take_back()
    assert (project.commands(), len(project.trash.recordings())) == ({}, 1)
    assert made.wait(0.1).text == "faster"


def test_a_resting_mouth_is_no_decoy(project):
    made = Sitting(project, decoy_prompts()[:1])
    assert made.wait(8).phase is Phase.CHATTER
    assert made.mouth(CHATTER).phase is Phase.DONE
    assert project.decoys()[0].labels[0].end == pytest.approx(5, abs=0.1)


def test_prompts_come_in_shuffled_rounds(project):
    project.change(commands=list("abcdefgh"))
    texts = [prompt.label for prompt in prompts_to_reach(project, 5)]
    rounds = [tuple(texts[first : first + 8]) for first in range(0, 40, 8)]
    assert all(sorted(one) == list("abcdefgh") for one in rounds)
    assert len(set(rounds)) > 1
    assert set(texts[40:]) == {"_ignore"}


def test_record_prompts_in_the_terminal_and_goes_on_where_it_left_off(tmp_path, monkeypatch):
    puppet, lines = Puppet(), []

    class Camera:
        """In step with its reader, so that no load on the machine matters."""

        def __init__(self, _):
            self.pictures, self.close = lambda: iter(puppet.frame, None), lambda: None

    def read_aloud(*parts, **_):
        lines.append(line := " ".join(parts))
        if "Mouth: " in line or "Talk" in line:
            puppet.mouth(line.partition("Mouth: ")[2] or CHATTER)

    monkeypatch.setattr(terminal, "LiveCamera", Camera)
    monkeypatch.setattr(record, "print", read_aloud, raising=False)
    monkeypatch.setattr(prompts, "TALK_PROMPTS", prompts.TALK_PROMPTS[:1])
    assert main(["record", str(tmp_path), "--camera", "0", "--words", "go on", "stop", "--repeats", "1"]) == 0
    assert main(["record", str(tmp_path), "--repeats", "2"]) == 0
    labels = Counter(recording.labels[0].text for recording in find_recordings([tmp_path]))
    assert labels == {"go on": 2, "stop": 2, "_ignore": 1}
    x, y, width = Project(tmp_path).settings().placed_mouth
    assert (x, y) == pytest.approx(MOUTH[:2], abs=0.1)
    assert width == pytest.approx(MOUTH.width, rel=0.3)  # talk widens the drawn lips by up to 22%
    assert lines[-1].startswith("Next: lipwire train")
