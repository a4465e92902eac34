"""A command switches a pin on only with a button, a confirmation, or a model that has earned it."""

import tomllib
from pathlib import Path

import pytest

from lipwire.errors import SettingError
from lipwire.events import Command
from lipwire.service import plan
from lipwire.service.cli import main
from lipwire.service.config.evidence import check_evidence, unproven
from lipwire_host.export import write_model
from lipwire_host.language.jsgf import read_grammar
from lipwire_host.remote.release import build_release

ALWAYS, BUTTON = 'gate.mode = "always"\n', 'gate = { mode = "button", button.pin = 23 }\n'
START = '[commands.start]\ngpio = { pin = 17, action = "pulse" }\n'
CONFIRM = 'confirm = "yes"\n'
FLAWS = {
    "never cross-validated": {"validation": None},
    "on 11 examples": {"validation": {"examples": 11, "right": 11, "nearest_right": 11}},
    "right for 21 of 24": {"validation": {"nearest_right": 21}},
    "wrongly on 2 of 24": {"validation": {"wrong": 2}},
    "0.5 s of decoys": {"decoy_seconds": 0.5},
    'too few examples of "start"': {"examples": (9, 9, 9, 2, 9, 9)},
}


def headset(toml):
    return plan.check_headset(tomllib.loads(f'model = "m"\n{toml}'), Path())


def changed(section, changes):
    inner = {
        key: changed(getattr(section, key), new) for key, new in changes.items() if isinstance(new, dict)
    }
    return section.model_copy(update=changes | inner)


@pytest.fixture
def weak(model):
    return changed(model.manifest, {"states": {"decoy": 0}})


@pytest.mark.parametrize(
    ("message", "changes"),
    [
        *((message, {"training": changes}) for message, changes in FLAWS.items()),
        ("never cross-validated", {"training": None}),
        ("not the default", {"method": "stt-zernike"}),
        ("no decoys", {"states": {"decoy": 0}}),
        ('confuses "faster" with "Start"', {"look_alikes": (("faster", "Start"),)}),
    ],
)
def test_a_model_with_any_flaw_needs_a_button_or_a_confirmation(model, message, changes):
    check_evidence(headset(ALWAYS + START), model.manifest)
    flawed = changed(model.manifest, changes)
    with pytest.raises(
        SettingError, match=f"commands.start switches a pin on, but .*{message}.*confirm.*button"
    ):
        check_evidence(headset(ALWAYS + START), flawed)
    for guarded in (BUTTON + START, ALWAYS + START + CONFIRM, BUTTON + START + CONFIRM + "urgent = true"):
        check_evidence(headset(guarded), flawed)


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ('gate.wake = "listen"\n' + START, "no decoys"),
        (ALWAYS + START.replace('"pulse"', '"toggle", latch = true'), "no decoys"),
        (BUTTON + START + "urgent = true", "urgent bypasses the button"),
        (ALWAYS + START + CONFIRM + "[commands.YES]\nsensitivity = 0.9", "of its confirmation"),
        (ALWAYS + "recognition.sensitivity = 1\n" + START + CONFIRM, "of its confirmation"),
    ],
)
def test_what_only_looks_like_a_guard_is_none(weak, toml, message):
    with pytest.raises(SettingError, match=message):
        check_evidence(headset(toml), weak)


@pytest.mark.parametrize("toml", [START + "sensitivity = 0.7", "recognition.sensitivity = 0.7\n" + START])
def test_a_raised_sensitivity_forfeits_what_the_model_has_earned(model, toml):
    with pytest.raises(SettingError, match="its sensitivity is above"):
        check_evidence(headset(ALWAYS + toml), model.manifest)


def test_switching_off_and_other_look_alikes_need_nothing(model, weak):
    check_evidence(headset(ALWAYS + START.replace("pulse", "off")), weak)
    check_evidence(headset(ALWAYS + START), changed(model.manifest, {"look_alikes": (("faster", "yes"),)}))


def test_a_receiver_is_told_which_commands_are_unproven(model, weak):
    config = headset(ALWAYS + 'commands = { start.confirm = "yes", stop.stop = true }')

    def proven(manifest):
        return {name for name in model.commands if not unproven(config, manifest, Command(name, 0, 1, 1, 1))}

    assert proven(weak) == {"start"}
    assert proven(model.manifest) == set(model.commands) - {"stop"}


def test_under_a_grammar_a_look_alike_counts_where_it_changes_the_meaning(model, tmp_path):
    (tmp_path / "g.jsgf").write_text("#JSGF V1.0; grammar g; public <a> = (pump | fan) {it} (on | off) {to};")
    grammar = read_grammar(tmp_path / "g.jsgf")
    changes = {"grammar": grammar, "commands": grammar.words, "look_alikes": (("on", "off"),)}
    manifest = changed(model.manifest, changes)
    any_state = headset(ALWAYS + START + 'slots.it = "pump"')
    check_evidence(any_state, manifest)
    with pytest.raises(SettingError, match='confuses "pump on" with "pump off"'):
        check_evidence(headset(ALWAYS + START + 'slots = { it = "pump", to = "on" }'), manifest)
    assert unproven(any_state, manifest, Command("pump on", 0, 1, 1, 1, {"it": "pump", "to": "on"}))


def test_check_run_and_flash_all_refuse(model, tmp_path, capsys, pins):
    write_model(model.amended(look_alikes=(("start", "faster"),)), tmp_path / "m")
    (config := tmp_path / "a.toml").write_text(f'model = "m"\n{ALWAYS}{START}')
    for verb in ("check", "run"):
        assert main([verb, "--config", str(config)]) == 2
        assert "switches a pin on, but the model confuses" in capsys.readouterr().err
    assert not pins.pins
    with pytest.raises(SettingError, match="switches a pin on"):
        build_release(None, config)


@pytest.mark.parametrize(
    ("output", "does"),
    [
        ('coil = { address = 1, action = "pulse" }', "switches a coil on"),
        ("register = { address = 1, value = 5 }", "sets a register"),
    ],
)
def test_coils_and_registers_need_evidence_and_an_optional_button_is_none(weak, output, does):
    table = f'modbus.url = "tcp://127.0.0.1"\n[commands.start]\n{output}\n'
    gate = 'gate = {{ mode = "{}", wake = "listen", button.pin = 23 }}\n'
    check_evidence(headset(gate.format("both") + table), weak)
    with pytest.raises(SettingError, match=f"commands.start {does}, but .*no decoys"):
        check_evidence(headset(gate.format("either") + table), weak)
