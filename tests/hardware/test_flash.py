"""What must not be tried on a real device: bad releases, and lost connections."""

import os
import re
import signal
import subprocess
from contextlib import closing
from functools import partial
from itertools import islice
from xml.etree import ElementTree

import pytest
from spoilt import with_wrong_scores
from stand_in import free_port, stand_in, until

from lipwire import read_video
from lipwire.agent import bundle
from lipwire.errors import DeviceError
from lipwire_host.enrolment.cameras import LiveCamera, source_for
from lipwire_host.export import write_model
from lipwire_host.project.folder import Project
from lipwire_host.recordings.labels import Label
from lipwire_host.remote.agent import ask
from lipwire_host.remote.flash import CARD_MARK, CARD_RELEASE, CARD_RESULT, flash, roll_back
from lipwire_host.remote.health import status
from lipwire_host.remote.preview import preview
from lipwire_host.remote.release import build_release
from lipwire_host.remote.setup import SudoPasswordError, is_set_up, set_up
from lipwire_host.synthetic import write_take

NAME = "Jörg's $(touch x) `lathe`"
CONFIG = """name = "{name}"
mqtt.url = "{url}"
gate.mode = "always"
camera.max_delay_seconds = 2
commands.start.gpio = {{ pin = 17, action = "on", latch = true }}
"""


@pytest.fixture(scope="module")
def configure(tmp_path_factory):
    def write(device, name, more=""):
        config = tmp_path_factory.mktemp("it's a; folder") / "my $HOME.toml"
        config.write_text(CONFIG.format(name=name, url=device.broker.url) + more, "utf-8")
        return config

    return write


@pytest.fixture(scope="module")
def flashed(tmp_path_factory, resting_mouth, demo_model, configure):
    with stand_in(tmp_path_factory.mktemp("device"), resting_mouth) as device:
        flash(device.target, demo_model, configure(device, NAME), print)
        yield device


@pytest.fixture
def device(flashed):
    """Every test must leave the first release current, and running."""
    first = status(flashed.target)["releases"]
    yield flashed
    assert settled(flashed)["name"] == NAME
    assert status(flashed.target)["releases"] == first


def settled(device):
    subprocess.run(["flock", device.root / "run/lipwire-agent/lock", "true"], check=True)
    until(lambda: device.status().get("healthy"), 60)
    return device.status()


def test_a_new_device_wants_its_sudo_password_and_previews_without_a_model(tmp_path, resting_mouth, lipwire):
    with stand_in(tmp_path, resting_mouth, set_up=False, sudo_password="it's $ecret") as new:
        assert "Run lipwire setup" in lipwire("status", new.target)[1]
        for password, message in ((None, "needs a password"), ("wrong", "refused the password")):
            with pytest.raises(SudoPasswordError, match=message):
                set_up(new.target, print, password)
        assert not is_set_up(new.target)
        (tmp_path / "password").write_text("it's $ecret\r\n")
        assert lipwire("setup", new.target, "--sudo-password-file", tmp_path / "password")[0] == 0
        originals = {frame.luma.tobytes() for frame in read_video(resting_mouth)}
        with preview(new.target) as frames:
            assert len(originals & {frame.luma.tobytes() for frame in islice(frames, 5)}) == 5
        project = Project.open(tmp_path / "project")
        project.change(camera="headset", device=new.target)
        with closing(LiveCamera(source_for(project))) as camera:
            frames = list(islice(filter(None, camera.frames()), 20))
        project.add_example(frames, Label(frames[2].seconds, frames[17].seconds, "start"))
        assert project.camera().sensor_mode == "2304x1296"
        new.show(None)
        code, said = lipwire("doctor", new.target)
        assert code == 1
        assert "FAILED   camera   No pictures. The Pi camera did not start" in said


def test_the_same_release_again_restarts_nothing(device, demo_model, configure, lipwire):
    pid = settled(device)["pid"]
    code, said = lipwire("flash", device.target, "--model", demo_model, "--config", configure(device, NAME))
    assert (code, "Nothing has changed" in said, device.status()["pid"]) == (0, True, pid)


@pytest.mark.parametrize("flaw", ["arrived damaged", "is damaged", "fails its self-test"])
def test_the_device_itself_refuses_a_bad_model(device, model, demo_model, configure, tmp_path, flaw):
    pid, good = settled(device)["pid"], build_release(demo_model, configure(device, "bad"))
    write_model(with_wrong_scores(model), tmp_path / "wrong")
    bad = {
        "arrived damaged": good[:9000] + bytes([good[9000] ^ 1]) + good[9001:],
        "is damaged": bundle.pack(bundle.unpack(good) | {bundle.MODEL_FILE: demo_model.read_bytes()[:-99]}),
        "fails its self-test": bundle.pack(
            bundle.unpack(good) | {bundle.MODEL_FILE: (tmp_path / "wrong").read_bytes()}
        ),
    }
    with pytest.raises(DeviceError, match=flaw):
        ask(device.target, "flash", print, bad[flaw])
    assert device.status()["pid"] == pid


def test_a_release_that_does_not_start_is_rolled_back(device, demo_model, configure):
    config = configure(device, "bad", 'plugins = [{ factory = "valve:Valve" }]')
    config.with_name("valve.py").write_text("def Valve():\n    raise TypeError('no valve')")
    with pytest.raises(DeviceError, match=r"did not start.*no valve.*Release 1-\w+ stays"):
        flash(device.target, demo_model, config, print)


def interrupted(work, step):
    """All that `work` reports if Ctrl+C comes at `step`."""
    said = []

    def report(line):
        said.append(line)
        if line.startswith(step):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        work(report)
    return said


def test_ctrl_c_tells_what_the_device_runs_and_a_repeat_goes_no_further_back(
    device, demo_model, configure, lipwire
):
    first = (device.root / "var/lib/lipwire/current").resolve().name
    work = partial(flash, device.target, demo_model, configure(device, "second"))
    assert "keeps the one that it has" in interrupted(work, "Uploading")[-1]
    assert re.fullmatch(
        r"The flash did finish: release \d-\w+ is running.", interrupted(work, "Stopping")[-1]
    )
    assert device.status()["name"] == "second"
    said = interrupted(partial(roll_back, device.target), "Stopping")
    assert said[-1] == f"The rollback did finish: release {first} is running."
    code, said = lipwire("rollback", device.target)
    assert (code, "it did finish" in said, first in said) == (0, True, True)
    assert "no earlier release" in lipwire("rollback", device.target)[1]


def test_a_killed_agent_leaves_the_old_release_running(device, demo_model, configure):
    def kill_on_trial(line):
        if line.startswith("Starting"):
            os.kill(int((device.root / "run/lipwire-agent/lock").read_text()), signal.SIGKILL)

    with pytest.raises(DeviceError, match=r"The flash changed nothing: release 1-\w+ is running"):
        flash(device.target, demo_model, configure(device, "doomed"), kill_on_trial)


def test_a_fleet_halts_at_its_first_failure(device, demo_model, configure, lipwire):
    config, pid = configure(device, "any"), settled(device)["pid"]
    config.with_name("fleet.toml").write_text(
        "".join(
            f"[[hosts]]\ntarget = '{target}'\nname = '{name}'\n"
            f"model = '{demo_model}'\nconfig = '{config.name}'\n"
            for target, name in ((f"ssh://127.0.0.1:{free_port()}", "first"), (device.target, "second"))
        )
    )
    code, said = lipwire("flash", "--fleet", config.with_name("fleet.toml"))
    assert (code, device.status()["pid"]) == (2, pid)
    assert "halted at first: 0 done, 1 untouched" in said
    code, said = lipwire("status", "--fleet", config.with_name("fleet.toml"))
    assert (code, "Connection refused" in said, f"{device.target}: healthy" in said) == (1, True, True)


def test_a_release_from_the_card_meets_the_same_checks(device, demo_model, configure, lipwire, tmp_path):
    arguments = ("flash", "--card", tmp_path, "--model", demo_model, "--config", configure(device, NAME))
    assert lipwire(*arguments)[0] == 2
    (tmp_path / CARD_MARK).touch()
    (tmp_path / CARD_RESULT).write_text("Release 1-old is running.")
    assert (lipwire(*arguments)[0], (tmp_path / CARD_RESULT).exists()) == (0, False)
    whole, agent = (tmp_path / CARD_RELEASE).read_bytes(), [device.root / "bin/lipwire-agent", "card"]
    assert b"is running" in subprocess.check_output(agent, input=whole)
    assert b"Failed: The release arrived damaged" in subprocess.check_output(agent, input=whole[:-100])


def test_hil_moves_nothing_and_reports_a_mismatch(device, lipwire, tmp_path):
    write_take(tmp_path / "take.mp4", ["start"], seed=7)
    (tmp_path / "take.txt").write_text((tmp_path / "take.txt").read_text().replace("start", "yes"))
    assert "no command switches pin 18" in lipwire("hil", device.target, tmp_path, "--loop", "18:5")[1]
    watcher, pins = device.broker.watch(), device.pin_log.read_text()
    code, said = lipwire("hil", device.target, tmp_path, "--junit", tmp_path / "hil.xml")
    assert code == 1
    assert "ok       pins     2 edges" in said
    assert ElementTree.parse(tmp_path / "hil.xml").find(".//testcase[@name='labels']/failure") is not None
    assert device.pin_log.read_text() == pins
    commands = {message.topic for message in watcher.messages if message.topic.endswith("/command")}
    assert commands == {f"lipwire/{NAME}-dry-run/command"}


def test_nothing_interrupts_a_machine_that_is_on(
    device, demo_model, configure, resting_mouth, lipwire, tmp_path
):
    settled(device)
    write_take(tmp_path / "start.mp4", ["start"], seed=7)
    device.show(tmp_path / "start.mp4")
    device.systemctl("restart")
    until(lambda: device.status().get("pins_on"), 60)
    pid = device.status()["pid"]
    flash_arguments = ("--model", demo_model, "--config", configure(device, "other"))
    for verb, *more in (
        ("flash", *flash_arguments),
        ("rollback",),
        ("doctor",),
        ("setup",),
        ("hil", tmp_path),
    ):
        code, said = lipwire(verb, device.target, *more)
        assert (code, "Pin 17 is on" in said) == (2, True), said
    assert device.status()["pid"] == pid
    device.show(resting_mouth)
    device.systemctl("restart")
