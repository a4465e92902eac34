"""What the host decides before it reaches a device, and after."""

import subprocess
import sys
import tarfile
import tomllib
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from types import SimpleNamespace

import pytest
from spoilt import with_wrong_scores
from stand_in import free_port

from lipwire.agent import bundle, units
from lipwire.agent.doctor.run import check_service
from lipwire.agent.reports import CheckStatus, Edge, Observation, TimedCommand
from lipwire.errors import LipwireError
from lipwire.events import Command
from lipwire.service.plan import check_headset
from lipwire_host.export import write_model
from lipwire_host.recordings.labels import Label
from lipwire_host.remote import health
from lipwire_host.remote.fleet import flash_fleet, read_inventory
from lipwire_host.remote.hil.checks import Result
from lipwire_host.remote.hil.expect import Expected
from lipwire_host.remote.kit import kit_archive
from lipwire_host.remote.release import build_release, draft_release
from lipwire_host.remote.ssh import check_target

CONFIG = """name = "lathe"
model = "commands.lipwire"
gate.mode = "always"
mqtt = { url = "mqtts://broker", username = "u", password_file = "../secret", ca_file = "/etc/ssl/own.pem" }
commands.start.gpio = { pin = 17, action = "pulse" }
"""
HOST = '[[hosts]]\ntarget = "pi@{}"\nname = "{}"\nconfig = "lathe.toml"\n'


@pytest.fixture
def config(tmp_path):
    (tmp_path / "secret").write_text("hunter2")
    (tmp_path / "site").mkdir()
    (tmp_path / "site/lathe.toml").write_text(CONFIG)
    return tmp_path / "site/lathe.toml"


def test_relative_paths_travel_and_absolute_ones_are_the_devices(config, demo_model):
    files = bundle.unpack(draft_release(demo_model, config, "mill").packed(print))
    sent = tomllib.loads(files[bundle.HEADSET_FILE].decode())
    assert (sent["name"], sent["mqtt"]["ca_file"]) == ("mill", "/etc/ssl/own.pem")
    assert files[sent["mqtt"]["password_file"]] == b"hunter2"
    assert files[sent["model"]] == demo_model.read_bytes()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("../secret", "lost", "mqtt.password_file: .* is missing"),
        ("start", "strat", "strat"),
        ("17", "4", "boots"),
        ("gate.mode", 'commands.yes.keys = "enter"\ngate.mode', "no desktop"),
    ],
)
def test_a_bad_configuration_stays_on_the_host(config, demo_model, old, new, message):
    config.write_text(CONFIG.replace(old, new))
    with pytest.raises(LipwireError, match=message):
        build_release(demo_model, config)


def test_a_model_that_fails_its_self_test_stays_on_the_host(config, model):
    write_model(with_wrong_scores(model), config.with_name("commands.lipwire"))
    with pytest.raises(LipwireError, match="fails its self-test"):
        build_release(None, config)


@pytest.mark.parametrize("name", ["../x.py", "/x.py", "runtime", "previous"])
def test_a_bundle_holds_only_names_within_its_release(name):
    with pytest.raises(LipwireError, match="wrong files"):
        bundle.unpack(bundle.pack({bundle.HEADSET_FILE: b"", name: b""}))


@pytest.mark.parametrize("target", ["", "-V", "pi@host name", "pi@host;true", "$(true)", "host\n"])
def test_only_a_destination_reaches_ssh(target):
    with pytest.raises(LipwireError, match="not an SSH destination"):
        check_target(target)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "hosts is missing"),
        (HOST.format("a", "one") + HOST.format("b", "One"), r"hosts\[2\].name: .* twice"),
        (HOST.format("a", "one") + HOST.format("a", "two"), r"hosts\[2\].target: .* twice"),
        (HOST.format("a", "one") + 'modle = "m"', 'Did you mean "model"'),
    ],
)
def test_a_bad_inventory_is_refused(tmp_path, text, message):
    (tmp_path / "fleet.toml").write_text(text)
    with pytest.raises(LipwireError, match=message):
        read_inventory(tmp_path / "fleet.toml")


def test_the_installers_dry_run_lists_its_steps(tmp_path):
    with tarfile.open(fileobj=BytesIO(kit_archive(with_sample=False))) as kit:
        kit.extractall(tmp_path, filter="data")
    steps = subprocess.check_output(
        ["sh", tmp_path / "deploy/install.sh", "--dry-run"], text=True
    ).splitlines()
    assert "step: Would do: Copying the runtime" in steps
    assert all(step.startswith("step: Would do: ") for step in steps)


START = Command("start", 1.0, 1.5, 1.7, 0.9)
SEEN = TimedCommand(id="a", command=START, seconds=1.75)
PULSE = [Edge(pin=17, on=True), Edge(pin=17, on=False)]


def result_with(allowed_miss_percent=0, **changes):
    seen = Observation(
        **{"carried_out": [SEEN], "published": [SEEN], "switched": PULSE, "wired": PULSE} | changes
    )
    expected = Expected([START], PULSE, (Label(1.0, 1.5, "start", 1),))
    config = check_headset(tomllib.loads(CONFIG), Path())
    return Result(Path("take.mp4"), config, expected, seen, [17], allowed_miss_percent)


def reported(command):
    commands = [SEEN.model_copy(update={"command": command})]
    return {"carried_out": commands, "published": commands}


@pytest.mark.parametrize(
    ("changes", "failures"),
    [
        ({}, set()),
        ({"published": []}, {"mqtt"}),
        ({"published": [SEEN, SEEN]}, {"mqtt"}),
        ({"wired": []}, {"wires"}),
        ({"wired": PULSE * 2}, {"wires"}),
        ({"switched": PULSE[:1]}, {"pins"}),
        ({"dropped": 1}, {"frames"}),
        (reported(replace(START, emitted=2.0)), {"replay"}),
        (reported(replace(START, command="stop")) | {"allowed_miss_percent": 100}, {"replay", "labels"}),
        ({"carried_out": [], "published": []}, {"replay", "labels"}),
        ({"carried_out": [], "published": [], "allowed_miss_percent": 100}, {"replay"}),
    ],
)
def test_each_kind_of_mismatch_fails_its_own_check(changes, failures):
    assert {
        one.check for one in result_with(**changes).findings if one.status is not CheckStatus.OK
    } == failures


def test_a_missed_word_is_blamed_and_not_its_confirmation():
    result = result_with(**reported(Command("yes", 2.0, 2.4, 2.6, 0.9)))
    config = check_headset(tomllib.loads(CONFIG + 'commands.start.confirm = "yes"'), Path())
    details = {one.check: one.detail for one in replace(result, config=config).findings}
    assert '0 wrong. "start" at 1.0 s was missed' in details["labels"]


def test_a_fleet_is_refused_if_a_receiver_would_switch_on_without_evidence(config, model):
    write_model(model.amended(look_alikes=(("faster", "yes"),)), config.with_name("commands.lipwire"))
    config.with_name("cabinet.toml").write_text(
        'receive.headset = "lathe"\nmqtt.url = "mqtt://127.0.0.1"\n'
        'commands.faster.gpio = { pin = 17, action = "pulse" }'
    )
    (fleet := config.with_name("fleet.toml")).write_text(
        "".join(
            f'[[hosts]]\ntarget = "ssh://127.0.0.1:{free_port()}"\nname = "{name}"\nconfig = "{name}.toml"\n'
            for name in ("lathe", "cabinet")
        )
    )
    with pytest.raises(LipwireError, match=r"cabinet: commands.faster switches a pin on, but .* confuses"):
        flash_fleet(fleet, print)


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"healthy": False, "problems": ["There is no speaker."]}, "There is no speaker."),
        ({"pairing_problem": "signed with another key"}, "signed with another key, so they are not obeyed"),
    ],
)
def test_status_and_doctor_pass_on_the_services_problems(monkeypatch, lipwire, changes, problem):
    service = {"healthy": True, "pins_on": []} | changes
    monkeypatch.setattr(health, "ask", lambda *_: {"service": service, "releases": ["1-a"], "active": "1-a"})
    code, said = lipwire("status", "device")
    assert (code, "not healthy" in said, problem in said) == (1, True, True)
    monkeypatch.setattr(units, "status", lambda: service)
    finding = check_service(SimpleNamespace(name="1-a", verify=str))
    assert (finding.status, problem in finding.detail) == (CheckStatus.FAILED, True)


def test_delay_counts_from_the_words_end_and_lag_from_the_deciding_frame():
    figures = result_with().figures
    assert (figures["delay_median_ms"], figures["lag_max_ms"]) == (250, 50)


def test_a_video_is_no_camera_for_a_release(config, demo_model, demo_take):
    config.write_text(f"{CONFIG}camera.source = '{demo_take}'\n")
    with pytest.raises(LipwireError, match="would drive the outputs"):
        build_release(demo_model, config)


def test_the_agent_starts_without_the_recogniser():
    """Each request is a new process, and numba alone would cost a Zero 2 W seconds and 50 MB."""
    code = "import sys, lipwire.agent.__main__; print({'numba', 'av', 'lipwire.model'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
