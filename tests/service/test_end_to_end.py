"""The installed program, the real recogniser, and a take played in real time."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from service_rig import COMMANDS, until

from lipwire_host.cli import main
from lipwire_host.synthetic import talk, write_take, write_video

PIN_OF = dict(zip(COMMANDS, range(17, 23), strict=True))
START_SECONDS = 120


@pytest.fixture
def program(tmp_path, stack):
    """Starts a command line whose pins are lines in `pins.log`."""
    (tmp_path / "pins.log").touch()
    file_pins = {
        "PYTHONPATH": str(Path(__file__).parent / "rigs/file_pins"),
        "PIN_LOG": str(tmp_path / "pins.log"),
    }

    def start(name, *arguments):
        command = [shutil.which(name, path=Path(sys.executable).parent), *map(str, arguments)]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, cwd=tmp_path, env=os.environ | file_pins)
        stack.enter_context(process)
        stack.callback(process.kill)
        return process

    return start


@pytest.fixture
def configure(tmp_path, demo_model, demo_take, broker):
    def write(action):
        (tmp_path / "lathe.toml").write_text(
            f'name = "lathe"\nmodel = "{demo_model}"\ngate.mode = "always"\n'
            f'camera = {{ source = "{demo_take}", max_delay_seconds = 5 }}\n'
            f'mqtt = {{ url = "{broker.url}", ttl_seconds = 10 }}\n'
            + "".join(
                f'commands."{name}".gpio = {{ pin = {pin}, {action} }}\n' for name, pin in PIN_OF.items()
            )
        )

    return write


def edges(folder):
    return [line.split() for line in (folder / "pins.log").read_text().splitlines()]


def pins_on(folder):
    return [pin for pin, level in dict(edges(folder)).items() if level == "1"]


def commands_of(process):
    lines = [json.loads(line) for line in process.communicate(timeout=START_SECONDS)[0].splitlines()]
    assert process.returncode == 0
    return [line for line in lines if "command" in line]


def test_a_take_gives_the_commands_of_replay_on_mqtt_pins_standard_output_and_live(
    program, configure, broker, tmp_path, demo_model, demo_take
):
    configure('action = "pulse", seconds = 0.01')
    watcher = broker.watch()
    device = program("lipwire-device", "run", "--config", "lathe.toml")
    (tmp_path / "live.toml").write_text('gate.mode = "always"\ncamera.max_delay_seconds = 5')
    live = program("lipwire", "live", demo_model, "--camera", demo_take, "--config", "live.toml", "--json")
    replay = commands_of(program("lipwire", "replay", demo_model, demo_take, "--json"))
    assert len(replay) >= 4
    printed = commands_of(device)
    until(lambda: watcher.on("status")[-1] == {"online": False})
    fields = replay[0].keys() - {"file"}
    for lines in (printed, watcher.on("command"), commands_of(live)):
        assert [[line[key] for key in fields] for line in lines] == [
            [line[key] for key in fields] for line in replay
        ]
    assert edges(tmp_path) == [[f"GPIO{PIN_OF[line['command']]}", level] for line in replay for level in "10"]


def test_live_without_its_camera_is_bad_input(program, demo_model, capfd):
    assert program("lipwire", "live", demo_model, "--camera", "999").wait(START_SECONDS) == 2
    assert "camera 999: No such file or directory. Connect it" in capfd.readouterr().err


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_after_any_ending_the_pins_are_off_and_the_status_says_offline(
    program, configure, broker, tmp_path, loudspeaker, ending
):
    configure('action = "on", latch = true')
    watcher = broker.watch()
    device = program("lipwire-device", "run", "--config", "lathe.toml", "--runtime-dir", "run")
    until(lambda: pins_on(tmp_path) or device.poll() is not None, START_SECONDS)
    device.send_signal(ending)
    assert device.wait(START_SECONDS) == (0 if ending == signal.SIGTERM else -ending)
    assert bool(pins_on(tmp_path)) == (ending == signal.SIGKILL)
    (tmp_path / "lathe.toml").unlink()
    heard = loudspeaker.stat().st_size
    assert program("lipwire-device", "off", "--runtime-dir", "run").wait(START_SECONDS) == 0
    assert not pins_on(tmp_path)
    until(lambda: watcher.on("status")[-1] == {"online": False})
    assert json.loads((tmp_path / "run/status.json").read_text()) == {"online": False}
    if ending == signal.SIGKILL:
        until(lambda: loudspeaker.stat().st_size > heard)


def test_a_stop_is_not_lost_while_the_process_is_paused(program, tmp_path, demo_model):
    *_, stop = write_take(tmp_path / "take.mp4", ["start", "start", "stop", "", ""], seed=63)
    (tmp_path / "lathe.toml").write_text(
        f'model = "{demo_model}"\ngate.mode = "always"\ncamera.source = "take.mp4"\n'
        'commands.stop.stop = true\ncommands.start.gpio = { pin = 17, action = "on", latch = true }'
    )
    device = program("lipwire-device", "run", "--config", "lathe.toml")
    events = map(json.loads, device.stdout)
    started = next(event for event in events if event["event"] == "command")
    time.sleep(max(stop.start + 0.1 - started["emitted"], 0))
    device.send_signal(signal.SIGSTOP)
    time.sleep(0.7)
    device.send_signal(signal.SIGCONT)
    assert next(event for event in events if event["event"] == "safe")["reason"] != "shut down"


def test_a_receiver_that_is_paused_in_a_dead_time_leaves_the_waiting_pin_off(
    program, headset, broker, tmp_path
):
    (tmp_path / "cabinet.toml").write_text(
        f'name = "cabinet"\nmqtt.url = "{broker.url}"\n'
        'receive = { headset = "lathe", silence_seconds = 30 }\n'
        "interlocks = [{ pins = [17, 27], dead_seconds = 1.5 }]\n"
        'commands.start.gpio = { pin = 17, action = "on", latch = true }\n'
        'commands.faster.gpio = { pin = 27, action = "on", latch = true }'
    )
    rig = headset(
        f'mqtt = {{ url = "{broker.url}", ttl_seconds = 10 }}\n'
        'gate.mode = "always"\ncommands.stop.stop = true'
    )
    cabinet = program("lipwire-device", "receive", "--config", "cabinet.toml")
    events = map(json.loads, cabinet.stdout)
    until(lambda: pins_on(tmp_path) or rig.mouth("start", *[None] * 10))
    rig.mouth("faster")
    next(event for event in events if event.get("command") == "faster")
    cabinet.send_signal(signal.SIGSTOP)
    rig.mouth("stop")
    time.sleep(1.6)
    cabinet.send_signal(signal.SIGCONT)
    next(event for event in events if event.get("reason") == "stop command")
    assert edges(tmp_path) == [["GPIO17", "1"], ["GPIO17", "0"]]


@pytest.mark.parametrize("options", [[], ["--real-outputs"]])
def test_live_reaches_the_broker_and_plugins_only_when_asked(
    broker, tmp_path, demo_model, monkeypatch, capfd, options
):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    watcher, module = broker.watch(), f"plc_{len(options)}"
    write_video(tmp_path / "take.mp4", talk([""])[0][:10])
    (tmp_path / f"{module}.py").write_text("class Plc:\n    def safe(self): pass")
    (tmp_path / "c.toml").write_text(
        f'name = "lathe"\ngate.mode = "always"\nmqtt.url = "{broker.url}"\n'
        f'plugins = [{{ factory = "{module}:Plc" }}]'
    )
    arguments = "live", demo_model, "--camera", tmp_path / "take.mp4", "--config", tmp_path / "c.toml"
    assert main([*map(str, arguments), *options]) == 0
    watcher.client.publish("end", "")
    until(
        lambda: any(one.topic == "end" for one in watcher.messages) and (not options or watcher.on("status"))
    )
    assert (len(watcher.messages) > 1, module in sys.modules) == (bool(options), bool(options))
    assert ("--real-outputs" in capfd.readouterr().out) == (not options)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_off_on_a_full_disk_switches_off_sounds_the_siren_and_leaves_no_old_status(
    program, tmp_path, loudspeaker, capfd
):
    (tmp_path / "pins.log").write_text("GPIO17 1\n")
    (tmp_path / "claim.json").write_text('{"active_high": {"17": true}, "tone_volume": 0.5}')
    (tmp_path / "status.json").write_text('{"online": true, "ready": true}')
    (tmp_path / "status.new").symlink_to("/dev/full")
    loudspeaker.write_bytes(b"")
    assert program("lipwire-device", "off", "--runtime-dir", ".").wait(START_SECONDS) == 2
    assert "No space left on device" in capfd.readouterr().err.splitlines()[-1]
    assert (pins_on(tmp_path), (tmp_path / "status.json").exists()) == ([], False)
    until(lambda: loudspeaker.stat().st_size)
