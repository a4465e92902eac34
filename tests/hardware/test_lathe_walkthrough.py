"""The commands of docs/lathe.md, in order, on the stand-in and pymodbus's server."""

import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from stand_in import stand_in

from lipwire_host import demo
from lipwire_host.synthetic import write_take

sys.path.append(str(Path(__file__).parents[1] / "service"))

from plc_rig import HEARTBEAT, SPINDLE, PlcProcess
from service_rig import until

ROOT = Path(__file__).parents[2]


def output_of(*command):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, (command, done.stdout)
    return done.stdout


def test_the_walkthrough_ends_with_a_spindle_that_starts_and_stops(tmp_path, demo_folder, monkeypatch):
    page = (ROOT / "docs/lathe.md").read_text()
    # The demo's folder stands in for what `demo` and the studio make. They have tests of their own.
    commands = re.findall(r"^    (?!lipwire demo|lipwire studio)(\S.*)", page, re.MULTILINE)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "deploy").symlink_to(ROOT / "deploy")
    (tmp_path / "demo").symlink_to(demo_folder)
    (tmp_path / "lathe").mkdir()
    shutil.copy(demo_folder / demo.MODEL, tmp_path / "lathe/commands.lipwire")
    write_take(tmp_path / "trial.mp4", ["listen", "start", "yes", "stop"])
    plc, config, runs = PlcProcess(tmp_path), tmp_path / "lathe/device.toml", {}
    with (
        stand_in(tmp_path, camera=tmp_path / "trial.mp4", set_up=False) as device,
        plc,
        ThreadPoolExecutor() as pool,
    ):
        plc.kill()
        for command in commands:
            program, *arguments = shlex.split(command.replace("pi@headset.local", device.target))
            if arguments[0] == "status":
                plc.start()
                until(lambda: device.status().get("healthy"))
            path = Path(sys.executable).with_name(program) if program.startswith("lipwire") else program
            runs[arguments[0]] = pool.submit(output_of, path, *arguments)
            if arguments[0] != "live":  # which plays its take in real time, and nothing waits for it
                runs[arguments[0]].result()
            if program == "cp":
                config.write_text(config.read_text().replace("tcp://127.0.0.1:502", plc.url))
        said = {verb: run.result() for verb, run in runs.items()}
        assert "This is a trial without modbus" in said["live"]
        shown = re.search(r"```text\n(.*?)```", page, re.DOTALL)[1].splitlines()
        assert set(shown) <= set(said["live"].splitlines())
        assert "cannot be reached" in said["flash"]
        assert ": healthy" in said["status"]

        until(lambda: 'input \\"guard closed\\" is off' in (device.root / "journal").read_text(), 90)
        assert (plc.rises(SPINDLE), bool(plc.rises(HEARTBEAT))) == ([], True)
        plc.set(inputs=[0])
        until(lambda: plc.rises(SPINDLE) and not plc.value(SPINDLE), 90)
        speeds = plc.writes(0, "register")
        assert [value for at, value in speeds if at < plc.rises(SPINDLE)[0]][-1] == 400
