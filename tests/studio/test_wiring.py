"""The operation behind the Wire step."""

import re
import tomllib

import pytest
from editing_rig import BY_HAND, fields, files, furnish, rewire, stored

from lipwire.errors import SettingError
from lipwire.service.config.command_checks import check_commands
from lipwire_host.project.fields import ChangedElsewhereError, FieldError
from lipwire_host.project.grammars import set_grammar
from lipwire_host.project.phrases import remove_command, rename_command
from lipwire_host.project.starters import start_from, starters
from lipwire_host.project.wire_form import NEW_ROWS, form_texts, rows, wiring_problem
from lipwire_host.project.wire_values import binding_from
from lipwire_host.project.wiring import Role, role_of
from lipwire_host.remote.release import draft_release

FILE_TERMS = re.compile(r"(commands|gate|mqtt)\.\w|gpio| = ")


@pytest.fixture
def lathe(project):
    return furnish(project)


@pytest.mark.parametrize("name", [name for name, one in starters().items() if one.use != "talk"])
def test_a_starter_set_has_a_wake_and_a_stop_and_passes_the_devices_checks(project, name):
    start_from(project, name)
    config = project.wiring.config()
    check_commands(config, list(project.commands()), [])
    assert {Role.WAKE, Role.STOP} <= {role_of(config, command) for command in project.commands()}


@pytest.mark.parametrize(("mark", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
@pytest.mark.parametrize(
    ("typed", "old", "new"),
    [
        ({}, "", ""),
        ({"go": {"pin": "GPIO18"}}, "0x11", "18"),
        ({"go": {"seconds": "2,5"}}, "1.234_567_8", "2.5"),
        ({"name": "mill"}, '"lathe"', '"mill"'),
        ({"help": {"keys": "ctrl + s  enter ctrl + +"}}, '"ctrl + s"', '"ctrl+s", "enter", "ctrl++"'),
        ({"go": {"say": "Going"}}, "is slow\n", 'is slow\nsay = "Going"\n'),
        ({"broker": "mqtt://other"}, "mqtts://broker", "mqtt://other"),
    ],
)
def test_only_what_was_edited_is_written(lathe, typed, old, new, mark, newline):
    lathe.wiring.path.write_bytes((mark + BY_HAND.replace("\n", newline)).encode())
    rewire(lathe, **typed)
    assert lathe.wiring.path.read_bytes().decode() == mark + BY_HAND.replace(old, new).replace("\n", newline)


@pytest.mark.parametrize(
    ("row", "gpio"),
    [
        ({"action": "on", "seconds": "1800"}, {"action": "on", "max_seconds": 1800}),
        ({"action": "toggle"}, {"action": "toggle", "max_seconds": 1.2345678}),
        ({"action": "off"}, {"action": "off"}),
        ({"seconds": ""}, {"action": "pulse", "max_seconds": 5}),
    ],
)
def test_the_seconds_follow_the_pin_action(lathe, row, gpio):
    rewire(lathe, go=row)
    assert stored(lathe)["commands"]["GO"]["gpio"] == {"pin": 17, "active_high": False} | gpio


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"button": "24"}, "The button does nothing with this gate"),
        ({"mode": "button"}, "The button is missing"),
        ({"name": "a/b"}, "headset's name is part of MQTT topics"),
        ({"broker": "broker.local"}, "The broker must look like"),
        ({"broker": ""}, "username would be lost"),
        ({"device": "-oops"}, "-oops"),
        ({"go": {"seconds": "1,800"}}, "could be 1800 or 1.8 seconds"),
        ({"go": {"seconds": "inf"}}, "no number of seconds"),
        ({"go": {"seconds": "0"}}, 'The seconds of "GO" must be greater than 0'),
        ({"go": {"seconds": "6"}}, "ends this pulse after 5 s"),
        ({"go": {"pin": "22"}}, "pin 22 two polarities"),
        ({"go": {"pin": "40"}}, 'The pin of "GO" must be'),
        ({"go": {"pin": "17.5"}}, "no pin number"),
        ({"go": {"confirm": "go"}}, "must be another command"),
        ({"go": {"confirm": ""}}, "Add one of three things"),
        ({"go": {"role": "stop"}}, "cannot switch on"),
        ({"spare": {"role": "wake"}}, '"listen" and "spare" are both the wake phrase'),
        ({"spare": {"keys": "ctrl+ss"}}, 'no key named "ss"'),
        ({"spare": {"say": "Hello there. " * 70}}, 'The speech of "spare" lasts over 30 s'),
        ({"listen": {"say": "Hello"}}, "would never act"),
    ],
)
def test_a_refusal_marks_the_field_uses_the_forms_terms_and_saves_nothing(lathe, typed, message):
    before = files(lathe)
    with pytest.raises(FieldError, match=message) as refusal:
        rewire(lathe, **typed)
    assert [refusal.value.field] == (["button"] if "mode" in typed else list(fields(**typed)))
    assert not FILE_TERMS.search(str(refusal.value))
    assert files(lathe) == before


@pytest.mark.parametrize(
    ("row", "column", "message"),
    [
        ({"pin": "22", "confirm": "yes"}, "pin", "used twice"),
        ({"seconds": "3"}, "pin", "but no pin"),
        ({"pin": "24", "action": "on", "confirm": "yes"}, "seconds", "for ever"),
        ({"pin": "24", "action": "off", "seconds": "3"}, "seconds", "takes no time"),
    ],
)
def test_nothing_typed_in_a_row_is_dropped_or_guessed(lathe, row, column, message):
    with pytest.raises(FieldError, match=message) as refusal:
        rewire(lathe, spare=row)
    assert refusal.value.field in fields(spare={column: ""})


def test_a_pin_needs_a_confirmation_a_button_or_a_proven_model(project, demo_model, model):
    project.change(commands=list(model.commands))
    always = {"mode": "always", "start": {"pin": "17"}}
    with pytest.raises(FieldError, match=r"no model has been trained.*Confirm with.*button.*earned it"):
        rewire(project, **always)
    project.model_path.write_bytes(demo_model.read_bytes())
    rewire(project, mode="button", button="24", start={"pin": "17"})
    assert draft_release(None, project.wiring.path).config.commands["start"].gpio[0].pin == 17
    with project.wiring.path.open("a") as file:
        file.write("[recognition]\nsensitivity = 0.7\n")
    with pytest.raises(FieldError, match=r'^"start" switches a pin on, but (the model|its sensitivity)'):
        rewire(project, mode="always", button="")


def test_keys_without_a_broker_are_saved_but_refused_before_a_send(lathe):
    lathe.wiring.path.write_text(re.sub(r"mqtt = .*", "", BY_HAND))
    with pytest.raises(FieldError, match="through a broker") as refusal:
        rewire(lathe, sending=True, device="pi@127.0.0.1")
    assert refusal.value.field == "broker"
    assert not wiring_problem(lathe)


@pytest.mark.parametrize(
    ("by_hand", "content", "message"),
    [
        ('commands.spare.play = "a.wav"', None, "a.wav is missing"),
        ('commands.spare.play = "a.wav"', "text", "Give a WAV file"),
        ('commands.spare.play = "/on/the/device.wav"', None, ""),
        ('mqtt = { url = "mqtts://broker", ca_file = "a.pem" }', "text", "ca_file"),
        ('mqtt = { url = "mqtts://broker", ca_file = "/on/the/device.pem" }', None, ""),
        ('plugins = [{ factory = "a:Lamp" }]  # "a.py"', "class Lamp\n", "a.py, line 1"),
        ('plugins = [{ factory = "a:Lamp" }]  # "a.py"', "class Lump: ...", 'has no "Lamp"'),
        ('plugins = [{ factory = "a:Lamp" }]  # "a.py"', "import only_on_a_pi\nclass Lamp: ...", ""),
    ],
)
def test_the_files_that_the_wiring_names_are_checked_before_a_send(lathe, by_hand, content, message):
    lathe.wiring.path.write_text(f'name = "lathe"\nmodel = "m"\ngate.mode = "always"\n{by_hand}\n')
    if content:
        (lathe.folder / re.search(r'"(a\.\w+)"', by_hand)[1]).write_text(content)
    assert message in (problem := wiring_problem(lathe)) and bool(problem) == bool(message)


@pytest.mark.parametrize(("table", "message"), [("", "Coil 1"), ('only_while = "coil 2"', "Coil 2")])
def test_a_phrase_whose_coil_guards_another_is_not_removed(lathe, table, message):
    coils = "".join(
        f'[commands.{name}]\nconfirm = "yes"\ncoil = {{ address = {address}, action = "pulse" }}\n'
        for name, address in (("go", 1), ("both", 2), ("spare", 3))
    )
    guard = table or "[[interlocks]]\ncoils = [1, 3]"
    lathe.wiring.path.write_text(f'model = "m"\nmodbus.url = "tcp://127.0.0.1:502"\n{coils}{guard}\n')
    with pytest.raises(SettingError, match=f"{message} of .* is named by an interlock or only_while"):
        remove_command(lathe, "both" if table else "go")
    assert "with coil" in remove_command(lathe, "go" if table else "both").summary


def test_an_edit_made_while_the_page_was_open_is_kept(lathe):
    shown = form_texts(lathe)
    by_hand = BY_HAND.replace("0x11", "27") + "\n[commands.spare]\nstop = true  # new\n"
    lathe.wiring.path.write_text(by_hand)
    rewire(lathe, shown, go={"seconds": "2"})
    assert lathe.wiring.path.read_text() == by_hand.replace("1.234_567_8", "2")


def test_a_field_that_both_sides_changed_is_asked_about(lathe):
    shown = form_texts(lathe)
    rewire(lathe, go={"pin": "27"})
    assert not rewire(lathe, shown, go={"pin": "27"}).steps
    with pytest.raises(ChangedElsewhereError, match='changed to "27" elsewhere'):
        rewire(lathe, shown, go={"pin": "18"})
    rename_command(lathe, "go", "run")
    with pytest.raises(FieldError, match=r'entered "18" was renamed or removed'):
        rewire(lathe, shown, go={"pin": "18"})


def test_a_pin_that_a_condition_names_does_not_change_hands(lathe):
    lathe.wiring.path.write_text(BY_HAND + "[commands.spare]\nonly_while = 17\n")
    with pytest.raises(FieldError, match="named by an interlock or only_while"):
        rewire(lathe, go={"pin": "18"}, spare={"pin": "17", "confirm": "yes"})


def test_keys_that_the_form_lacks_are_named_and_kept(lathe):
    text = BY_HAND + '[commands.spare]\ntext = "hello"\nsensitivity = 0.30\n[[plugins]]\nfactory = "a:B"\n'
    lathe.wiring.path.write_text(text)
    assert rows(lathe)[-1].other_keys == ["sensitivity", "text"]
    rewire(lathe, spare={"say": "Hello"})
    rewire(lathe, spare={"say": ""})
    assert lathe.wiring.path.read_text() == text


def test_the_rows_of_a_grammar_are_added_and_show_as_strays_once_it_is_left(project):
    project.change(commands=["stop"])
    set_grammar(project, "public <a> = (pump | fan) {device} (on | off) {state} | stop;")
    typed = [{"when": ' device = "pump";state=on'}, {"when": "fan on"}, {"when": "stop", "role": "stop"}]
    rewire(project, mode="always", **dict(zip(NEW_ROWS, typed, strict=True)))
    assert stored(project)["commands"] == tomllib.loads(
        '"device=pump, state=on".slots = { device = "pump", state = "on" }\n"fan on" = {}\nstop.stop = true'
    )
    for when, message in (
        ("Fan on", "has a row already"),
        ("device=fen", 'Did you mean "fan"'),
        ("x", "no sent"),
    ):
        with pytest.raises(FieldError, match=message) as refusal:
            rewire(project, **{NEW_ROWS[0]: {"when": when}})
        assert refusal.value.field in fields(**{NEW_ROWS[0]: {"when": ""}})
    set_grammar(project, "")
    strays = [row.name for row in rows(project) if row.stray]
    assert strays == ["device=pump, state=on", "fan on"]
    with pytest.raises(FieldError, match="Remove this row") as refusal:
        rewire(project, name="other")
    assert refusal.value.field in fields(**{strays[0]: {"remove": ""}})
    rewire(project, **{name: {"remove": "on"} for name in strays})
    assert list(stored(project)["commands"]) == ["stop"]


@pytest.mark.parametrize("text", ["pump state=on", "state=", "state=on, state=off"])
def test_slots_are_typed_as_pairs(text):
    with pytest.raises(SettingError, match="not a list of slots"):
        binding_from(text)
