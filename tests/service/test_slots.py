"""Sentences and their slots, from the configuration to the machine."""

import json
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest
from service_rig import config_of, gate_of, until

from lipwire import recognizer
from lipwire.errors import SettingError
from lipwire.events import Command
from lipwire.service import plan
from lipwire.service.bindings import fill
from lipwire.service.config.command_checks import check_commands
from lipwire.service.outputs import phrases
from lipwire_host.language.jsgf import compile_text, read_grammar
from lipwire_host.recordings.labels import Label
from lipwire_host.remote.hil.expect import _passing

ROOT = Path(__file__).parents[2]
GRAMMAR = compile_text("""
    public <switch> = [please] (spindle | pump) {device} (on | off) {state};
    public <speed> = speed (four {rpm=4} | five {rpm=5})+;
    public <wake> = (hello | listen) {greeting};
    public <answer> = (yes | go ahead) {answer=yes} | no {answer=no};
""").grammar
ALWAYS = 'gate.mode = "always"\n[commands]\n'
ON = 'action = "on", latch = true'
SPINDLE_ON = 'slots = { device = "spindle", state = "on" }'


def checked(toml, look_alikes=()):
    config = plan.check_headset({"model": "unused"} | tomllib.loads(toml), Path())
    check_commands(config, GRAMMAR.words, look_alikes, GRAMMAR)
    return config


def passed(toml, *sentences):
    (gate, advance), through = gate_of(checked(toml)), []
    for seconds, text in enumerate(sentences):
        advance(seconds)
        through.append(
            gate.admit(Command(text, seconds, seconds, seconds, 0.9, GRAMMAR.slots_of(text.split())))
        )
    return [command.command for command in through if command]


def test_wake_and_confirm_may_be_tables_of_slots_or_sentences():
    start = f'start = {{ {SPINDLE_ON}, confirm = "%s" }}\n'
    by_slots = (
        'gate.wake = "hi"\n[commands]\nhi.slots.greeting = "*"\nagree.slots.answer = "YES"\n'
        + start % "agree"
    )
    by_sentence = 'gate.wake = "Hello"\n[commands]\n' + start % "go ahead"
    script = "pump on", "hello", "spindle on", "no", "please spindle on", "go ahead"
    assert passed(by_slots, *script) == passed(by_sentence, *script) == ["no", "please spindle on"]
    assert passed(by_slots, "listen", "spindle on", "yes") == ["spindle on"]
    assert passed(by_sentence, "listen", "pump on") == []


def test_another_wording_escapes_neither_a_lockout_nor_a_context():
    toml = ALWAYS + f'start = {{ {SPINDLE_ON}, lockout_seconds = 9, enter = "running" }}\n'
    toml += 'speed = { slots.rpm = "*", contexts = ["running"] }'
    assert passed(toml, "speed four", "spindle on", "please spindle on", "speed five") == [
        "spindle on",
        "speed five",
    ]


def test_a_stop_wins_a_sentence_that_another_table_matches():
    toml = (
        ALWAYS
        + 'pump = { slots.device = "pump", confirm = "yes" }\nhalt = { slots.state = "off", stop = true }'
    )
    assert passed(toml, "pump on", "pump off", "yes") == ["pump off"]


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ('a.slots.devise = "pump"', 'a.slots: the grammar has no slot "devise". Did you mean "device"?'),
        ('a.slots.device = "spindel"', 'no sentence sets device to "spindel". Did you mean "spindle"?'),
        ('a.slots.rpm = "45"', 'Did you mean "4 5"?'),
        ("a.slots.rpm = 4", "a.slots.rpm must be text in quotes"),
        ('a.slots = { device = "pump", rpm = "4" }', "no sentence sets all of device=pump, rpm=4"),
        ('a.slots = { device = "pump", Device = "spindle" }', "names a slot twice"),
        ('"pump of" = {}', 'is no sentence of the grammar, and has no slots. Did you mean "pump off"?'),
        ('yes.slots.answer = "no"', "is a sentence, but not one with these slots"),
        ('a.slots.device = "pump"\nb.slots.device = "PUMP"', 'is the same command as "a"'),
        ('a.slots.device = "pump"\nb.slots.state = "*"', 'commands.b: "pump on" would also match commands.a'),
        ('a.slots.device = "pump"\n"please pump on" = {}', '"please pump on" would also match'),
        ('a = { slots.state = "off", stop = true }\n"pump off" = {}', "would also match"),
        ('a = { slots.answer = "*", confirm = "yes" }', 'a.confirm: "yes" would also match commands.a'),
        ('a = { slots.rpm = "*", sensitivity = 0.9 }', "would cover over 500 sentences"),
        ('a = { slots.rpm = "*", say = "{rmp}" }', 'a.say: the grammar has no slot "rmp"'),
        ('a = { slots.rpm = "*", text = "{rpm:x}" }', "{rpm:x} is unknown"),
    ],
)
def test_a_table_that_cannot_work_is_refused(tables, message):
    with pytest.raises(SettingError) as caught:
        checked(ALWAYS + tables)
    assert message in str(caught.value)


def test_slots_need_a_grammar():
    with pytest.raises(SettingError, match="the model has no grammar"):
        check_commands(config_of(ALWAYS + 'go.slots.way = "up"'), ["go"], ())


def test_a_stop_must_not_look_like_a_sentence_that_is_none():
    toml = ALWAYS + 'halt = { slots.state = "off", stop = true }'
    checked(toml, [("pump", "spindle"), ("off", "four")])
    with pytest.raises(SettingError, match='confuses "spindle off" with "spindle on"'):
        checked(toml, [("on", "off")])


def test_the_recogniser_is_told_every_sentence_of_a_stop(model, monkeypatch):
    told = {}
    monkeypatch.setattr(recognizer.Recognizer, "__init__", lambda _, model, **given: told.update(given))
    monkeypatch.setattr(recognizer.Recognizer, "warm_up", lambda _: None)
    toml = 'halt = { slots.state = "off", stop = true }\npump = { slots.device = "pump", sensitivity = 0 }'
    manifest = model.manifest.model_copy(update={"grammar": GRAMMAR})
    plan.make_recognizer(checked(ALWAYS + toml), replace(model, manifest=manifest))
    assert set(told["stop_commands"]) == {f"{a}{b} off" for a in ("", "please ") for b in ("pump", "spindle")}
    assert told["sensitivities"] == {"pump on": 0, "please pump on": 0}


def test_a_slot_is_inserted_as_text():
    slots = {"rpm": "4 5 0", "Note": r"{rpm} \1"}
    assert fill("S{rpm:joined} {rpm} {note} {{rpm} [{unset}]", slots) == r"S450 4 5 0 {rpm} \1 {rpm} []"
    assert fill("{rpm} {{", None) == "{rpm} {{"


def test_a_spoken_phrase_holds_the_slot(headset, loudspeaker, monkeypatch):
    spoken, speak = [], phrases.synthesise
    monkeypatch.setattr(phrases, "synthesise", lambda text, *more: spoken.append(text) or speak(text, *more))
    loudspeaker.write_bytes(b"")
    toml = "feedback.tones = false\n" + ALWAYS + 'speed = { slots.rpm = "*", say = "{rpm:joined} turns" }'
    headset(toml, grammar=GRAMMAR).wait_for(ready=True).mouth("speed four five")
    until(lambda: any(loudspeaker.read_bytes()))
    assert spoken[-1] == "45 turns"


def test_slots_reach_a_receiver_and_home_assistant(headset, receiver, broker, pins):
    watcher, mqtt = broker.watch(), f'mqtt.url = "{broker.url}"\n'
    cabinet = receiver(f"""name = "cabinet"\n{mqtt}receive = {{ headset = "lathe", silence_seconds = 30 }}
        commands.spindle = {{ slots.device = "spindle", gpio = {{ pin = 27, {ON} }} }}
        commands.pump = {{ slots.device = "pump", gpio = {{ pin = 22, {ON} }} }}
        commands."please pump on" = {{}}
        commands.typo.slots.rpm = "6" """)
    tables = f'start = {{ {SPINDLE_ON} }}\nhalt = {{ slots.state = "off", stop = true }}'
    toml = (
        mqtt
        + "mqtt.home_assistant = true\nmqtt.ttl_seconds = 10\nfeedback.read_back = false\n"
        + ALWAYS
        + tables
    )
    rig = headset(toml, grammar=GRAMMAR, commands=GRAMMAR.words).wait_for(ready=True, broker=True)
    cabinet.wait_for(ready=True)

    rig.mouth("please spindle on")
    until(lambda: pins.pin(27).state)
    assert until(lambda: cabinet.told("command", "slots")) == [{"device": "spindle", "state": "on"}]
    announced = [json.loads(one.payload) for one in watcher.messages if one.topic.endswith("/config")]
    topics = {one["topic"]: one["subtype"] for one in announced}
    assert set(topics.values()) == {"start", "halt", "(any sentence)", "stop or fault"}
    until(
        lambda: (
            [topics[one.topic] for one in watcher.messages if "/trigger/" in one.topic]
            == ["start", "(any sentence)"]
        )
    )

    rig.mouth("spindle off", "please pump on")
    assert "both" in until(lambda: rig.told("undelivered", "reason"))[0]
    assert (pins.pin(27).state, pins.pin(22).state) == (False, False)
    assert cabinet.told("warning", "reason") == ['The headset has no rpm "6". Choose from: 4, 5.']

    rig.mouth("speed" + " four" * 600)
    assert rig.told("undelivered", "reason")[-1] == "a slot is too long"


def test_the_example_fits_the_demo_grammar():
    example = ROOT / "deploy/examples/grammar/lathe.toml"
    config, lathe = (
        plan.check_headset(tomllib.loads(example.read_text()), ROOT),
        read_grammar(ROOT / "models/lathe.jsgf"),
    )
    check_commands(config, lathe.words, (), lathe)
    said = "switch spindle on"
    assert gate_of(config)[0].rule(Command(said, 0, 1, 1, 1, lathe.slots_of(said.split()))).gpio[0].pin == 17


def test_hil_expects_of_labelled_sentences_what_their_slots_allow():
    config = checked('gate.wake = "hi"\n[commands]\nhi.slots.greeting = "*"')
    labels = [
        Label(second, second + 0.5, text) for second, text in enumerate(("pump on", "listen", "pump off"))
    ]
    assert _passing(labels, config, GRAMMAR) == (labels[2],)
