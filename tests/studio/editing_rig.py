"""A project whose device.toml was written by hand, and the wiring form without a browser."""

import tomllib

from lipwire_host.project.fields import Edited
from lipwire_host.project.wire_form import form_texts, save_wiring
from lipwire_host.project.wire_terms import field_name
from lipwire_host.recordings.labels import Label

PHRASES = ["listen", "go", "both", "halt", "help", "yes", "spare"]
BY_HAND = '''\
# The lathe by the window.
name = "lathe"  # on its label
model = "commands.lipwire"
gate.wake = 'listen'
mqtt = { url = "mqtts://broker", username = "me" }

[commands.GO]
confirm = "yes"
gpio = { pin = 0x11, action = "pulse", seconds = 1.234_567_8, max_seconds = 5.00, active_high = false }
lockout_seconds = 3  # the spindle is slow

[commands.both]
confirm = "yes"
gpio = [{ pin = 22, action = "pulse" }, { pin = 23, action = "on", latch = true }]

[commands.halt]
stop = true
urgent = true

[commands.help]
urgent = true
say = """
Help me,
please. """
keys = ["ctrl + s"]
'''


def furnish(project):
    project.change(commands=PHRASES)
    project.wiring.path.write_text(BY_HAND)
    return project


def take(project, *words):
    """Its video is a few bytes that no other has."""
    labels = [Label(place + 0.25, place + 0.75, word) for place, word in enumerate(words)]
    number = len(project.examples.recordings()) + len(project.trash.recordings())
    return project.examples.name_of(project.examples.add(f"video {number}".encode(), labels))


def fields(**typed):
    """A dictionary stands for a command's row."""
    flat = {name: text for name, text in typed.items() if isinstance(text, str)}
    for name in typed.keys() - flat.keys():
        flat |= {field_name(column, name): text for column, text in typed[name].items()}
    return flat


def rewire(project, shown=None, sending=False, **typed):
    """Sends every field, as a browser does. `shown` is what the page held when it was loaded."""
    shown, typed = shown or form_texts(project), fields(**typed)
    assert typed.keys() <= shown.keys()
    edits = {name: Edited(text, typed.get(name, text)) for name, text in shown.items()}
    return save_wiring(project, edits, sending)


def stored(project):
    return tomllib.loads(project.wiring.path.read_text("utf-8-sig"))


def files(project):
    """All but the history, and the studio's note of the step that was open."""
    paths = (path for path in project.folder.rglob("*") if not {".history", ".step"} & set(path.parts))
    return {
        path.relative_to(project.folder).as_posix(): path.read_bytes() for path in paths if path.is_file()
    }
