"""Seeded sequences of edits, undos and edits by hand."""

import os
import random
import re
import tomllib
from collections import Counter

import pytest
from editing_rig import fields, files, furnish, rewire, stored, take

from lipwire import LipwireError
from lipwire.service.config.command_checks import check_commands
from lipwire.service.plan import check_headset
from lipwire_host.project import examples, phrases
from lipwire_host.project.grammars import set_grammar
from lipwire_host.project.toml_text import patched
from lipwire_host.project.undoing import undo
from lipwire_host.project.wire_form import form_texts, rows
from lipwire_host.project.wiring import Role

NAMES = ["go", "run", "a.b", 'say "x"', "停止", "#1", "Halt", "spare", "help"]
CELLS = {
    "pin": ["", "9", "10", "11", "4"],
    "action": ["pulse", "on", "off"],
    "seconds": ["", "1", "2,5"],
    "say": ["", "Hello", 'a # "b"\nc'],
    "keys": ["", "ctrl + s"],
    "confirm": ["", "yes"],
    "role": list(Role),
}


class Editor:
    """Each method makes one random change, and returns it."""

    def __init__(self, project, seed):
        self.project, self.random, self.shown = project, random.Random(seed), form_texts(project)
        self.touched = set()  # the commands that the last change was about

    def pick(self, options):
        return self.random.choice([*options] or ["nothing"])

    def command(self):
        self.touched = {name := self.pick(self.project.commands())}
        return name

    def word(self):
        recording = self.random.choice(self.project.examples.recordings())
        return self.project.examples.name_of(recording), self.pick(recording.labels)

    def add(self):
        return phrases.add_command(self.project, self.pick(NAMES), self.pick(Role))

    def rename(self):
        return phrases.rename_command(self.project, self.command(), self.pick(NAMES))

    def remove(self):
        return phrases.remove_command(self.project, self.command())

    def role(self):
        return phrases.set_role(self.project, self.command(), self.pick(Role))

    def wire(self):
        """Half the time from a page that was loaded earlier."""
        if self.random.random() < 0.5:
            self.shown, self.names = form_texts(self.project), [row.name for row in rows(self.project)]
        name = self.pick(getattr(self, "names", ["go"]))
        columns = [one for one in CELLS if fields(**{name: {one: ""}}).keys() <= self.shown.keys()]
        row = {
            column: self.pick(CELLS[column]) for column in self.random.sample(columns, min(2, len(columns)))
        }
        return rewire(self.project, self.shown, **{name: row})

    def grammar(self):
        change = set_grammar(self.project, f"public <a> = {self.pick(['go', 'run'])} now;")
        return set_grammar(self.project, "") if self.random.random() < 0.9 else change

    def relabel(self):
        return examples.relabel_word(self.project, *self.word(), self.command())

    def delete(self):
        return examples.delete_word(self.project, *self.word())

    def restore(self):
        trash = self.project.trash
        return examples.restore_example(self.project, self.pick(map(trash.name_of, trash.recordings())))

    def undo(self):
        return undo(self.project, self.pick(change.id for change in list(self.project.history.changes())[:4]))


OPERATIONS = ["add", "rename", "remove", "role", "relabel", "delete", "restore", "grammar"]
OPERATIONS += ["wire", "undo"] * 4


def write_by_hand(project, number):
    """A comment, a plugin, and a key that the form lacks in some command's table. Returns the lines."""
    path, text = project.wiring.path, project.wiring.path.read_text()
    lines = [f"# note {number}\n", f'factory = "m{number}:C"  # mine\n']
    text = f"{lines[0]}{text}\n[[plugins]]\n{lines[1]}"
    if table := re.search(
        r"^\[commands\.(?!.*halt).*\]\n(?!sensitivity)", text, re.MULTILINE | re.IGNORECASE
    ):
        lines.append(f"sensitivity = 0.4{number:03}00\n")
        text = text[: table.end()] + lines[-1] + text[table.end() :]
    path.write_text(text)
    return lines


def videos(project):
    return Counter(content for name, content in files(project).items() if name.endswith(".mp4"))


def labels(project):
    return sum(len(one.labels) for shelf in (project.examples, project.trash) for one in shelf.recordings())


@pytest.mark.parametrize("seed", range(int(os.environ.get("LIPWIRE_SEEDS", "3"))))
def test_no_key_and_no_example_is_lost(project, seed, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    editor, done = Editor(furnish(project), seed), Counter()
    for words in (["go"], ["help"], ["go", "yes", "spare"], ["both", "halt"], ["yes"]):
        take(project, *words)
    recorded, by_hand = videos(project), ["lockout_seconds = 3  # the spindle is slow\n"]
    for step in range(80):
        if step % 8 == 0:
            by_hand += write_by_hand(project, step)
        if not project.examples.recordings():
            break
        name, before, label_count = editor.pick(OPERATIONS), files(project), labels(project)
        tables = {key.lower(): table for key, table in stored(project).get("commands", {}).items()}
        try:
            change = getattr(editor, name)()
        except LipwireError:
            assert files(project) == before, (step, name)
            continue
        done[name] += 1
        after, text = files(project), project.wiring.path.read_text()
        assert videos(project) == recorded
        assert name in ("delete", "undo", "restore") or labels(project) == label_count
        # A key goes only with its own command, when that is removed; by an undo, when that is done again.
        lost = [line for line in by_hand if line in before["device.toml"].decode() and line not in text]
        for line in lost:
            assert "Removed" in change.summary, (step, change.summary, line)
            assert (
                tomllib.loads(line).items()
                <= tables[change.summary.split('"', 1)[1].rsplit('",', 1)[0].lower()].items()
            )
        config = check_headset(stored(project), project.folder)
        if name == "wire":
            check_commands(config, list(project.commands()), (), project.grammar())
        if change.steps and name != "grammar" and editor.random.random() < 0.4:
            undone = undo(project, change.id)
            assert files(project) == before, (step, name)
            undo(project, undone.id)
            assert files(project) == after, (step, name)
    assert done.total() > 15, done


LAYOUTS = [
    'a = 1  # one\nt.x = 1_0\nu = { x = 1, y = [1, 2] }\n[v.w]\nx = """\n[not]\n"""\n',
    "# top\n[t]\nx = 0x1\n[[l]]\nx = 1\n[[l]]\nx = 2 # two\n[v]\nw.x = 'a'\n\"w\".y = [\n 1, # one\n 2,\n]",
    "",
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_patched_text_holds_the_wanted_values_as_tomllib_reads_it(layout):
    chance = random.Random(layout)
    for _ in range(40):
        text, wanted = layout, tomllib.loads(layout)
        for _ in range(5):
            table = wanted
            for name in chance.choices(["t", "u", "v", "w", "a b"], k=chance.randrange(3)):
                table = table.setdefault(name, {})
            key = chance.choice("xyz")
            table[key] = chance.choice([1, 2.5, True, 'a"\n#', ["a", "b"], [2], {"x": 1}, [{"x": 1}], None])
            if table[key] is None:
                del table[key]
            text = patched(text, wanted)
            assert tomllib.loads(text) == wanted
        assert all(line in text for line in ("a = 1  # one", "# top", "x = 2 # two") if line in layout)
