"""Changes to a project's phrases, grammar and examples, and taking them back."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from editing_rig import BY_HAND, PHRASES, files, furnish, rewire, stored, take

from lipwire import LipwireError
from lipwire_host.cli import main
from lipwire_host.project import examples
from lipwire_host.project.fields import ChangedElsewhereError
from lipwire_host.project.folder import Project
from lipwire_host.project.grammars import earlier_grammars, set_grammar
from lipwire_host.project.phrases import add_command, remove_command, rename_command, set_role
from lipwire_host.project.undoing import undo
from lipwire_host.project.wiring import Role


@pytest.fixture
def lathe(project):
    return furnish(project)


def words(shelf):
    return sorted([label.text for label in recording.labels] for recording in shelf.recordings())


def test_a_renamed_phrase_keeps_its_examples_wiring_and_roles(lathe):
    take(lathe, "go", "yes", "listen")
    examples.delete_example(lathe, take(lathe, "GO"))
    for old, new in (("go", "run now"), ("yes", "I agree"), ("listen", "hello")):
        rename_command(lathe, old, new)
    expected = BY_HAND.replace("commands.GO", 'commands."run now"').replace('"yes"', '"I agree"')
    assert lathe.wiring.path.read_text() == expected.replace("'listen'", '"hello"')
    assert list(lathe.commands()) == ["hello", "run now", "both", "halt", "help", "I agree", "spare"]
    assert (words(lathe.examples), words(lathe.trash)) == ([["run now", "I agree", "hello"]], [["run now"]])


def test_clips_that_their_folder_names_are_renamed_too(project):
    (project.examples.folder / "go").mkdir(parents=True)
    (project.examples.folder / "go" / "1.mp4").write_bytes(b"video")
    before = files(project)
    change = rename_command(project, "go", "run")
    assert [(one.is_clip, one.labels[0].text) for one in project.examples.recordings()] == [(True, "run")]
    undo(project, change.id)
    assert files(project) == before


@pytest.mark.parametrize("by_restoring", [False, True])
def test_a_removal_says_what_went_with_it_and_all_of_it_comes_back(lathe, by_restoring):
    alone = take(lathe, "go")
    take(lathe, "yes", "go")
    before, change = files(lathe), remove_command(lathe, "go")
    assert change.summary.startswith(
        'Removed "go", with its 2 examples, pin 17 and its settings (confirm, lock'
    )
    assert "go" not in lathe.commands()
    assert words(lathe.examples) == [["yes", "_ignore"]]
    examples.restore_example(lathe, alone) if by_restoring else undo(lathe, change.id)
    assert files(lathe) == before


@pytest.mark.parametrize(
    ("operation", "arguments", "message"),
    [
        (remove_command, ["yes"], 'confirms "GO"'),
        (remove_command, ["halt"], "only stop phrase"),
        (rename_command, ["go", "HALT"], "in the list already"),
        (rename_command, ["go", "_ignore"], "marks what is no phrase"),
        (set_role, ["go", Role.WAKE], "would never act"),
        (set_role, ["go", Role.STOP], "cannot switch on"),
        (set_role, ["yes", Role.STOP], "already serves as"),
    ],
)
def test_a_change_that_would_spoil_the_wiring_is_refused(lathe, operation, arguments, message):
    before = files(lathe)
    with pytest.raises(LipwireError, match=message):
        operation(lathe, *arguments)
    assert files(lathe) == before


def test_a_role_is_given_and_taken_away(lathe):
    assert 'in place of "listen"' in set_role(lathe, "spare", Role.WAKE).summary
    set_role(lathe, "listen", Role.STOP)
    assert (stored(lathe)["gate"], stored(lathe)["commands"]["listen"]) == ({"wake": "spare"}, {"stop": True})
    set_role(lathe, "listen", Role.ORDINARY)
    set_role(lathe, "spare", Role.ORDINARY)
    assert (stored(lathe).get("gate"), stored(lathe)["commands"].get("listen")) == (None, None)


def test_an_earlier_change_is_undone_and_later_ones_stay(lathe):
    removal = remove_command(lathe, "go")
    add_command(lathe, "new")
    lathe.wiring.path.write_text(lathe.wiring.path.read_text().replace('"lathe"', '"mill"'))
    undo(lathe, removal.id)
    assert lathe.wiring.path.read_text() == BY_HAND.replace('"lathe"', '"mill"')
    assert list(lathe.commands()) == [*PHRASES, "new"]


def test_an_undo_that_would_make_the_wiring_wrong_is_refused(lathe):
    removal = remove_command(lathe, "go")
    guard = rewire(lathe, spare={"confirm": "yes"})
    first = rewire(lathe, spare={"pin": "18"})
    rewire(lathe, spare={"pin": "17"})
    before = files(lathe)
    for change, message in ((removal, "pin 17"), (guard, "switches a pin on"), (first, "changed again")):
        with pytest.raises(LipwireError, match=message):
            undo(lathe, change.id)
    assert files(lathe) == before


def test_undoing_a_rename_takes_newer_examples_and_keys_along(lathe):
    take(lathe, "go")
    wake = set_role(lathe, "spare", Role.WAKE)
    rename_command(lathe, "listen", "hello")
    change = rename_command(lathe, "go", "run")
    take(lathe, "run")
    rewire(lathe, run={"say": "Running"})
    undo(lathe, change.id)
    assert (words(lathe.examples), stored(lathe)["commands"]["go"]["say"]) == ([["go"], ["go"]], "Running")
    with pytest.raises(LipwireError, match='"listen" has been renamed since'):
        undo(lathe, wake.id)


def test_a_role_cannot_take_a_pins_guard_away(lathe):
    rewire(lathe, mode="button", button="24", spare={"pin": "18"})
    with pytest.raises(LipwireError, match="urgent bypasses the button"):
        set_role(lathe, "spare", Role.URGENT)


def test_every_grammar_that_was_left_is_kept(project):
    texts = [f"public <a> = {word} now;\n" for word in ("go", "halt")]
    for text in texts:
        set_grammar(project, text)
        left = set_grammar(project, "")
    assert earlier_grammars(project) == texts[::-1]
    undo(project, left.id)
    assert project.grammar_text() == texts[1]


def test_a_grammar_that_was_edited_elsewhere_is_merged_or_asked_about(project):
    shown = "public <a> = go;\n\npublic <b> = halt;\n"
    project.grammar_path.write_text(shown.replace("go", "run"))
    set_grammar(project, shown.replace("halt", "stop"), shown=shown)
    assert set(project.grammar().words) == {"run", "stop"}
    with pytest.raises(ChangedElsewhereError):
        set_grammar(project, shown.replace("go", "walk"), shown=shown)


def test_one_word_of_a_take_changes_and_the_other_rows_stay_as_written(lathe, monkeypatch):
    monkeypatch.setattr(examples, "stated_seconds", lambda _: 9)
    name = take(lathe, "go")
    label_file = lathe.examples.find(name).label_file
    label_file.write_bytes(b"0.500000\t1.000000\tgo\r\n2.123456\t3.000000\tyes\r\n4.0\t5.0\thalt\r\n")
    go, yes, halt = lathe.examples.find(name).labels
    with pytest.raises(LipwireError, match='overlap "yes"'):
        examples.move_word(lathe, name, go, 0.5, 2.5)
    moved = examples.move_word(lathe, name, go, 0.5, 1.25)
    examples.relabel_word(lathe, name, yes, "HELP")
    examples.delete_word(lathe, name, halt)
    assert label_file.read_bytes() == b"0.500000\t1.250\tgo\r\n2.123456\t3.000000\thelp\r\n"
    with pytest.raises(LipwireError, match="changed elsewhere"):
        examples.delete_word(lathe, name, go)
    undo(lathe, moved.id)
    assert label_file.read_bytes() == b"0.500000\t1.000000\tgo\r\n2.123456\t3.000000\thelp\r\n"


def test_changes_from_several_programs_all_count(project):
    names = [f"phrase {number}" for number in range(12)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: add_command(Project(project.folder), name, Role.STOP), names))
    assert set(project.commands()) == set(stored(project)["commands"]) == set(names)


def test_a_crash_in_the_middle_of_a_change_is_taken_back(lathe):
    take(lathe, "go")
    before = files(lathe)
    crash = (
        "import os, sys; from lipwire_host.cli import main; from lipwire_host.project.history import Move;"
        "apply = Move.apply; Move.apply = lambda *given: (apply(*given), os._exit(9)); main(sys.argv[1:])"
    )
    assert subprocess.call([sys.executable, "-c", crash, "edit", lathe.folder, "--remove", "go"]) == 9
    assert files(lathe) != before
    assert files(Project.open(lathe.folder)) == before


def test_the_terminal_makes_and_undoes_the_same_changes(lathe, capsys):
    def edit(*arguments):
        status, printed = main(["edit", str(lathe.folder), *arguments]), capsys.readouterr()
        return status, (printed.out + printed.err).splitlines()

    assert edit("--rename", "go", "run") == (0, ['Renamed "go" to "run", with its examples and wiring.'])
    assert edit("--purpose", "spare", "stop") == (0, ['"spare" is now a stop phrase.'])
    assert edit()[1][1].startswith(" 2") and "Renamed" in edit()[1][1]
    assert edit("--undo", "2")[0] == 0
    assert list(stored(lathe)["commands"]) == ["go", "both", "halt", "help", "spare"]
    for bad in (["--undo", "99"], ["--remove", "nothing"], ["--purpose", "go", "x"], ["--add", ""]):
        status, lines = edit(*bad)
        assert (status, len(lines)) == (2, 1)
    assert main(["edit", str(lathe.folder / "absent")]) == 2
