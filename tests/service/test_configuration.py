import re
import shutil
from pathlib import Path

import pytest
from service_rig import COMMANDS, config_of

from lipwire.errors import SettingError
from lipwire.service.cli import main
from lipwire.service.config.command_checks import check_commands
from lipwire.service.config.schema import Table

ROOT = Path(__file__).parents[2]
ON = 'action = "on", latch = true'
WAKE = 'gate.wake = "listen"\n'
START = f"{WAKE}commands.start.gpio = {{ pin = 17, {ON} }}\n"
GOOD = f'name = "lathe"\nmodel = "commands.lipwire"\n{START}'


@pytest.fixture
def check(tmp_path, demo_model, capsys, pins):
    shutil.copy(demo_model, tmp_path / "commands.lipwire")

    def run(content, command="check"):
        path = tmp_path / "lathe.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        status = main([command, "--config", str(path)])
        assert not pins.pins
        return status, capsys.readouterr().err

    return run


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        (WAKE + "gate.open_second = 3", 'gate.open_second is not a key. Did you mean "open_seconds"?'),
        (WAKE + "[Camera]", 'Camera is not a key. Did you mean "camera"?'),
        (WAKE + "commands.start.gpio.pn = 3", 'commands.start.gpio.pn is not a key. Did you mean "pin"?'),
        (WAKE + '[commands."lights on"]', 'commands."lights on": the model has no command "lights on". Did'),
        (
            WAKE + 'commands.start.confirm = "yess"',
            'confirm: the model has no command "yess". Did you mean "yes"',
        ),
        (WAKE + 'commands.start.confirm = "start"', "commands.start.confirm must be another command"),
        (WAKE + "commands.listen.stop = true", '"listen" already serves as gate.wake'),
        (WAKE + 'commands.listen.say = "Hello"', "commands.listen.say would never act"),
        (WAKE + "[commands.stop]\n[commands.STOP]", 'commands.STOP is the same command as "stop"'),
        (WAKE + 'commands.stop = { stop = true, confirm = "yes" }', "stop.confirm cannot apply to a stop"),
        (WAKE + 'commands.start.contexts = "runing"\ncommands.yes.enter = "running"', 'mean "running"?'),
        (WAKE + 'commands.yes.keys = "ctrl+entr"', 'no key named "entr". Did you mean "enter"?'),
        (WAKE + 'commands.yes.play = "lathe.toml"', "commands.yes.play cannot be played"),
        (WAKE + 'commands.yes.say = "Yes"\nfeedback.voice = "zz-none"', "feedback.voice: espeak-ng has no"),
        (WAKE + "commands.stop = { stop = true, sensitivity = 0 }", "would never fire"),
        (WAKE + "recognition.sensitivity = 0", 'gate.wake: "listen" has a sensitivity of 0'),
        (WAKE + 'commands.start = { contexts = "run", enter = "run" }', "nor any reachable enter"),
        (WAKE + "commands.faster.only_while = 17", "no command in this file switches pin 17 on"),
        (
            START
            + f"commands.faster = {{ only_while = 17, gpio = {{ pin = 27, {ON} }} }}\n"
            + "[[interlocks]]\npins = [17, 27]",
            "pin 27 could not stay on. Add pin 27 to only_while",
        ),
        ("", "gate.wake is missing"),
        ('gate.mode = "button"', "gate.button is missing"),
        ('gate.mode = "alway"', "gate.mode must be 'wake', 'button', 'both', 'either' or 'always'."),
        (WAKE + "gate.stay_awake = true", "gate.stay_awake needs gate.sleep"),
        (WAKE + "gate.open_seconds = -1", "gate.open_seconds must be greater than 0."),
        (WAKE + "gate.open_seconds = nan", "gate.open_seconds must be a finite number."),
        (WAKE + 'gate.open_seconds = "5"', "gate.open_seconds must be a number, without quotes."),
        (WAKE + "recognition.sensitivity = 2", "recognition.sensitivity must be less than or equal to 1."),
        (WAKE + 'commands.start.gpio = { pin = 17, action = "on" }', "gpio would stay on for ever. Add max_"),
        (WAKE + f"commands.start.gpio = {{ pin = 40, {ON} }}", "gpio.pin must be less than or equal to 27."),
        (WAKE + f"commands.start.gpio = {{ pin = 4, {ON} }}", "pin 4 is high while a Pi boots"),
        (START + f"commands.yes.gpio = {{ pin = 17, {ON} }}", "pin 17 is used twice, also by commands.start"),
        (START + "feedback.led.pin = 17", "feedback.led: pin 17 is used twice"),
        (START + 'commands.yes.gpio = { pin = 17, action = "off", active_high = false }', "two polarities"),
        (START + "commands.start.stop = true", "a stop command switches everything off"),
        (START + "[[interlocks]]\npins = [17, 18]", "interlocks.pins: no command switches pin 18 on"),
        (WAKE + 'mqtt.url = "mqtt://me:s3cret@127.0.0.1"', "mqtt.url must not hold a user or a password"),
        (WAKE + 'mqtt = { url = "mqtt://127.0.0.1", password = "s3cret" }', 'Did you mean "password_file"?'),
        (WAKE + 'mqtt.url = "127.0.0.1:1883"', "mqtt.url must look like mqtt://HOST:PORT"),
        (WAKE + 'mqtt = { url = "mqtt://127.0.0.1", ca_file = "ca.pem" }', "uses no certificates"),
        (WAKE + 'mqtt = { url = "mqtts://127.0.0.1", ca_file = "ca.pem" }', "mqtt.ca_file cannot be used"),
        (WAKE + 'camera.source = "rtsp://me:s3cret@127.0.0.1"', "camera.source must look like http://"),
        (WAKE + 'camera.source = "absent.mp4"', "absent.mp4 cannot be read"),
        (WAKE + "camera = { width = 100, height = 900 }", "camera.width and camera.height: "),
        (WAKE + '[[plugins]]\nfactory = "absent:Thing"', '"absent:Thing" cannot be imported'),
        (WAKE + "gate.mode = \u201calways\u201d", "curly quotes"),
        (WAKE + 'gate.mode =\xa0"always"\n', "no-break"),
        (WAKE + 'camera.source = "C:\\Users\\take.mp4"\n', "each backslash"),
        (WAKE + "gate.wake = 'again'", "is not valid TOML: Cannot overwrite a value (at"),
        pytest.param("a = " + "[" * 50_000, "nests its brackets too deeply", id="deep"),
        pytest.param('a."b" . ' * 20_000 + "c = 1", "over 32 dotted parts", id="dotted"),
        pytest.param("#" * 300_000, "is larger than 256 KiB", id="large"),
    ],
)
def test_a_mistake_is_one_line_that_names_its_key(check, toml, message):
    status, error = check(f'name = "lathe"\nmodel = "commands.lipwire"\n{toml}')
    assert message in error
    assert (status, error.count("\n"), "lathe.toml" in error, "s3cret" in error) == (2, 1, True, False)


def test_run_makes_the_same_checks_before_touching_a_pin(check):
    status, error = check(GOOD + "[commands.strat]", "run")
    assert (status, 'Did you mean "start"?' in error) == (2, True)


@pytest.mark.parametrize("name", ["a/b", "#", "+", ""])
def test_a_name_cannot_reach_into_other_topics(check, name):
    assert "name is part of MQTT topics" in check(GOOD.replace("lathe", name))[1]


def test_a_file_from_notepad_works_or_says_why_not(check):
    typed = GOOD.replace("\n", " \r\n\r\n").replace('"on"', '"ON"').replace("start", "Start")
    assert check(typed.encode("utf-8-sig")) == (0, "")
    assert "Save it as UTF-8" in check(typed.encode("utf-16"))[1]


@pytest.mark.parametrize(
    ("pair", "key"),
    [
        (("start", "stop"), "commands.stop.stop"),
        (("Listen", "faster"), "gate.wake"),
        (("yes", "faster"), "confirm"),
    ],
)
def test_a_look_alike_of_stop_wake_or_confirm_is_refused(pair, key):
    config = config_of(WAKE + 'commands = { stop.stop = true, start.confirm = "yes" }')
    check_commands(config, COMMANDS, [("faster", "light on")])
    with pytest.raises(SettingError, match=f"{key}: the model confuses"):
        check_commands(config, COMMANDS, [pair])


@pytest.mark.parametrize(
    "example", sorted((ROOT / "deploy/examples").glob("*.toml")), ids=lambda path: path.name
)
def test_the_examples_fit_the_demo_model(check, tmp_path, example):
    (tmp_path / "mqtt-password").write_text("s3cret")
    assert check(example.read_bytes()) == (0, "")


def test_the_reference_lists_every_key_and_its_example_is_good(check):
    def keys(table):
        own = [kind for kind in table.__subclasses__() if kind.__module__ == Table.__module__]
        return {field.alias or name for name, field in table.model_fields.items()}.union(*map(keys, own))

    reference = (ROOT / "docs/configuration.md").read_text()
    assert keys(Table) <= set(re.findall(r"`\[*(\w+)", reference))
    assert check(re.search(r"```toml\n(.*?)```", reference, re.DOTALL)[1]) == (0, "")
