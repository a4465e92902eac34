"""A project whose commands are a grammar."""

import pytest
from studio_rig import Puppet

from lipwire.errors import SettingError
from lipwire_host.cli import main
from lipwire_host.enrolment import terminal
from lipwire_host.enrolment.monitor import MouthMonitor
from lipwire_host.enrolment.prompter import Prompter
from lipwire_host.enrolment.prompting import Phase
from lipwire_host.enrolment.prompts import Prompt, prompts_for, prompts_to_reach
from lipwire_host.project.grammars import earlier_grammars, set_grammar
from lipwire_host.project.phrases import add_command, remove_command
from lipwire_host.recordings.labels import Label
from lipwire_host.training.data.locate import Mouth

GRAMMAR = "public <a> = (pump | fan) {device} (on | off) {state} | stop;"


def record(project, text, seconds=0.2):
    wearer = Puppet()
    project.add_example([wearer.frame() for _ in range(round(30 * seconds) + 1)], Label(0, 99, text))


def test_examples_count_for_each_of_their_words_and_outlive_the_grammar(project):
    add_command(project, "stop")
    record(project, "stop")
    set_grammar(project, GRAMMAR)
    record(project, "Pump ON")
    assert {word: len(had) for word, had in project.commands().items()} == {
        "pump": 1,
        "fan": 0,
        "on": 1,
        "off": 0,
        "stop": 1,
    }
    assert prompts_to_reach(project, 1)[0].text == "fan off"
    assert {prompt.text for prompt in prompts_for(project, {"fan": 3})} == {"fan on", "fan off"}
    with pytest.raises(SettingError, match=r"come from commands\.jsgf"):
        remove_command(project, "stop")
    set_grammar(project, " ")
    assert list(project.commands()) == ["stop", "Pump ON"]
    assert earlier_grammars(project) == [GRAMMAR + "\n"]


@pytest.mark.parametrize("rule", ["(x", "sil", "x " * 11, " | ".join(f"w{n}" for n in range(101))])
def test_a_grammar_that_cannot_be_enrolled_changes_nothing(project, rule):
    set_grammar(project, GRAMMAR)
    with pytest.raises(SettingError, match="The grammar, line 2: "):
        set_grammar(project, f"\r\npublic <a> = {rule};")
    assert "pump" in project.grammar().words


def test_a_sentence_that_a_pause_cut_short_is_not_saved(project):
    set_grammar(project, "public <a> = move (forward slowly | up);")
    for _ in range(3):
        record(project, "move up", 0.9)
    wearer, monitor = Puppet(), MouthMonitor(None, Mouth(0.5, 0.46, 0.55))
    prompter = Prompter(project, [Prompt("move forward slowly", "move forward slowly")])
    cues = []
    for text in (None, "move up", "move forward slowly"):
        if text:
            wearer.mouth(text)
        for _ in range(120):
            prompter.step(monitor, monitor.push(wearer.frame()))
        cues.append(prompter.cue)
    assert "no pause between the words" in cues[1].remark
    assert cues[2].phase is Phase.DONE


def test_record_copies_a_grammar_and_prompts_its_sentences(project, tmp_path, monkeypatch, capsys):
    asked = []
    monkeypatch.setattr(terminal, "cues", lambda _, prompts: asked.extend(prompts) or [])
    (tmp_path / "mine.jsgf").write_text(GRAMMAR)
    assert (
        main(["record", str(project.folder), "--grammar", str(tmp_path / "mine.jsgf"), "--repeats", "2"]) == 0
    )
    assert {prompt.label for prompt in asked} == {
        "pump on",
        "pump off",
        "fan on",
        "fan off",
        "stop",
        "_ignore",
    }
    assert f'--grammar "{project.grammar_path}"' in capsys.readouterr().out
