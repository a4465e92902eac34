"""Takes a stock Debian to a healthy headset with the real installer, then interrupts a flash at each step.

Usage, as root: python tests/hardware/rigs/installer.py bookworm|trixie FOLDER [STAGE...]
"""

import itertools
import os
import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1]))

from container import PASSWORD, container, run, stock_root
from stand_in import Broker, until

sys.path.append(str(Path(__file__).parents[2] / "service"))

from plc_rig import HEARTBEAT, PlcProcess

from lipwire.errors import DeviceError
from lipwire_host import demo
from lipwire_host.remote.agent import ask, replies
from lipwire_host.remote.flash import CARD_RELEASE, CARD_RESULT, flash, flash_card, roll_back
from lipwire_host.remote.preview import preview
from lipwire_host.remote.release import build_release
from lipwire_host.remote.setup import SudoPasswordError, set_up
from lipwire_host.synthetic import write_take

CONFIG = """name = "{name}"
mqtt.url = "{url}"
gate.mode = "always"
commands.start.gpio = {{ pin = 17, action = "pulse", seconds = 0.3 }}
commands.stop.stop = true
"""
PLUGIN = """import serial

class Valve:
    def __init__(self):
        print("pyserial", serial.VERSION, flush=True)
    def send(self, command): pass
    def safe(self): pass
"""
FACES = """from lipwire.faces.network import SIDE, WEIGHTS, FaceNetwork
import numpy as np
print(sum(bool(FaceNetwork(file.name).run(np.zeros((SIDE, SIDE)))) for file in WEIGHTS.glob("*.tflite")))"""
STAGES = ("use", "plc", "fail", "card", "interrupt", "receiver")
PYTHON = "/opt/lipwire/runtime/python"
BEGAN = time.monotonic()


def say(line):
    print(f"{time.monotonic() - BEGAN:5.0f} s  {line}", flush=True)


class Rig:
    def __init__(self, device, folder, broker):
        self.device, self.target, self.folder, self.broker = device, device.target, folder, broker
        self.model = folder / "demo" / demo.MODEL
        self._names = (f"rig{number}" for number in itertools.count())

    def config(self, more=""):
        """Each has a name of its own, by which the running release can be told."""
        self.name = next(self._names)
        (self.folder / "rig.toml").write_text(CONFIG.format(name=self.name, url=self.broker.url) + more)
        return self.folder / "rig.toml"

    def settled(self):
        """The name of the healthy service, once it is the current release's and no agent is at work."""
        self.device.as_root("runuser -u lipwire -- flock /run/lipwire-agent/lock true")

        def name():
            now = ask(self.target, "status")
            service = now["service"] or {}
            return service.get("healthy") and now["active"] == now["releases"][0] and service["name"]

        until(name, 90)
        return name()

    def install(self):
        device = self.device
        set_up(self.target, say, dry_run=True)
        assert not (device.root / "opt/lipwire").exists()
        for password in (None, "wrong"):
            with pytest.raises(SudoPasswordError):
                set_up(self.target, say, password)
        set_up(self.target, say, PASSWORD)
        assert device.boots == 2
        with preview(self.target) as frames:
            assert next(frames).luma.shape == (100, 200)
        numpy = device.as_root(f"{PYTHON} -c 'import numpy as n; print(n.__file__, n.__version__)'")
        assert numpy.startswith("/usr/lib/python3/dist-packages/")
        say(f"{numpy}; {device.as_root('systemctl --version | head -n 1')}")
        assert device.as_root(f"runuser -u lipwire -- {PYTHON} -c {shlex.quote(FACES)}") == "2"
        kernels = self._kernels()
        self._upgrade_a_plugins_library()
        assert kernels and self._kernels() == kernels, self._kernels() - kernels
        # From here on, nothing can be fetched.
        (device.root / "etc/apt/sources.list").write_text("")
        (device.root / "etc/pip.conf").write_text("[global]\nno-index = true\n")
        roll_back(self.target, say)
        assert self._pyserial() == "3.4"
        flash(self.target, self.model, self.config(), say)
        assert self.settled() == self.name
        set_up(self.target, say, PASSWORD)
        assert device.boots == 2
        assert (device.root / "boot/firmware/config.txt").read_text().count("strict_gpiod") == 1

    def _upgrade_a_plugins_library(self):
        (self.folder / "valve.py").write_text(PLUGIN)
        for version in ("3.4", "3.5"):
            plugin = f'plugins = [{{ factory = "valve:Valve", requirements = ["pyserial=={version}"] }}]'
            flash(self.target, self.model, self.config(plugin), say)
            assert self._pyserial() == version

    def _pyserial(self):
        self.settled()
        return self.device.as_root("journalctl -u lipwire -o cat | grep ^pyserial").split()[-1]

    def _kernels(self):
        return set((self.device.root / "var/cache/lipwire").rglob("*.nbc"))

    def use(self):
        lipwire = (sys.executable, "-c", "import sys, lipwire_host.cli as c; sys.exit(c.main())")
        take = self.folder / "demo" / demo.TAKE
        for verb, *more in (["status"], ["hil", take, "--loop", "17:5"]):
            print(run(*lipwire, verb, self.target, *more))
            self.settled()
        subprocess.run([*lipwire, "doctor", self.target])

    def plc(self):
        """The confined unit drives a PLC, and clears its coil after a kill, before it starts again."""
        with PlcProcess(self.folder) as plc:
            coil = 'commands.listen.coil = { address = 1, action = "on", latch = true }'
            config = self.config(f'modbus = {{ url = "{plc.url}", heartbeat_coil = 0 }}\n{coil}')
            flash(self.target, self.model, config, say)
            until(lambda: plc.value(1) and plc.rises(HEARTBEAT), 90)
            self.device.as_root("systemctl kill --kill-whom=main --signal=KILL lipwire")
            killed_at = time.monotonic()
            until(lambda: not plc.value(1))
            say(f"The coil was off {time.monotonic() - killed_at:.1f} s after the kill")
            self.device.as_root("systemctl stop lipwire")
            assert "Its coils may still be on" not in self.device.as_root(
                "journalctl -u lipwire | tr -d '\\n'"
            )
        flash(self.target, self.model, self.config(), say)

    def fail(self):
        old = self.settled()
        with pytest.raises(DeviceError, match=r"did not start.*failed to start") as caught:
            flash(self.target, self.model, self.config('[[plugins]]\nfactory = "json:loads"'), say)
        say(caught.value)
        assert self.settled() == old
        filler = self.device.root / "filler"
        subprocess.run(["fallocate", "--posix", "--length", "3G", filler], stderr=subprocess.DEVNULL)
        with pytest.raises(DeviceError, match="No space left") as caught:
            flash(self.target, self.model, self.config(), say)
        say(caught.value)
        filler.unlink()
        run("sync", "-f", self.device.root)
        assert self.settled() == old

    def card(self):
        boot = self.device.root / "boot/firmware"
        self.device.cut_power()
        flash_card(boot, self.model, self.config(), say)
        self.device.boot()
        until(lambda: not (boot / CARD_RELEASE).exists(), 120)
        say((boot / CARD_RESULT).read_text())
        assert self.settled() == self.name

    def interrupt(self):
        def cut_power():
            self.device.cut_power()
            self.device.boot()

        def kill_agent():
            self.device.as_root("sh -c 'kill -9 $(cat /run/lipwire-agent/lock) || true'")

        for how, strike in {
            "power cut": cut_power,
            "agent killed": kill_agent,
            "connection lost": bool,
        }.items():
            for step in itertools.count():
                old, bundle = self.settled(), build_release(self.model, self.config())
                with closing(replies(self.target, "flash", bundle)) as stream:
                    reply, _ = next(itertools.islice(stream, step, None))
                    strike()
                running = self.settled()
                assert running in ((self.name,) if "result" in reply else (old, self.name))
                survivor = "old" if running == old else "new"
                say(f"{how} at '{reply.get('report', 'Done')}': the {survivor} one runs")
                if "result" in reply:
                    break

    def receiver(self):
        config = self.folder / "receiver.toml"
        config.write_text(f'name = "cabinet"\nreceive.headset = "rig"\nmqtt.url = "{self.broker.url}"')
        flash(self.target, None, config, say)
        assert self.settled() == "cabinet"


def main(suite, home, stages):
    home.mkdir(parents=True, exist_ok=True)
    stock = stock_root(suite, home)
    with tempfile.TemporaryDirectory(dir=home) as name:
        folder = Path(name)
        os.environ["LIPWIRE_KEYS"] = str(folder / "keys")
        demo.build_demo(folder / "demo")
        write_take(folder / "camera.mp4", ["listen", ""])
        with Broker(folder) as broker, container(stock, folder, folder / "camera.mp4") as device:
            rig = Rig(device, folder, broker)
            try:
                for stage in ("install", *(stages or STAGES)):
                    say(f"== {stage}")
                    getattr(rig, stage)()
            except Exception:
                subprocess.run(["journalctl", "--root", device.root, "--lines=40", "--unit=lipwire*"])
                raise
    say(f"{suite}: passed")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]).absolute(), sys.argv[3:])
