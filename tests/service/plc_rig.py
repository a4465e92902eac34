"""Runs `plc_server`, and the faults that a service with coils must survive."""

import json
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

from pymodbus.client import ModbusTcpClient
from service_rig import free_port, until

from lipwire.events import Picture

HEARTBEAT, SPINDLE = 0, 1


class PlcProcess:
    def __init__(self, folder):
        self.port, self._folder = free_port(), folder / "plc"
        self.url = f"tcp://127.0.0.1:{self.port}"
        self._folder.mkdir()
        self._process = None
        self.wipe()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        server = Path(__file__).with_name("plc_server.py")
        self._process = subprocess.Popen(
            [sys.executable, server, str(self.port), self._folder], stderr=subprocess.DEVNULL
        )
        until(self._listens, 60)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def freeze(self):
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    def wipe(self):
        (self._folder / "writes").write_text("")
        self._knobs = {}
        self.set(delay=0, inputs=[], cached_reads=False)

    def set(self, **knobs):
        self._knobs |= knobs
        (self._folder / "draft").write_text(json.dumps(self._knobs))
        (self._folder / "draft").replace(self._folder / "knobs")

    def write_coil(self, address, on):
        """As the PLC's own program or a panel would."""
        with ModbusTcpClient("127.0.0.1", port=self.port) as client:
            assert not client.write_coil(address, on).isError()

    def writes(self, address, table="coil"):
        """The time and value of each."""
        lines = (self._folder / "writes").read_text().split("\n")[:-1]
        return [(at, value) for at, *place, value in map(json.loads, lines) if place == [table, address]]

    def value(self, address, table="coil"):
        return next((value for _, value in reversed(self.writes(address, table))), None)

    def rises(self, address):
        return [at for at, on in self.writes(address) if on]

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Ordeal:
    """A headset `rig` whose "start" latches SPINDLE, here or at a receiver, and faults for it.

    `decided` has the time of each "start". `unsafe` has the spans in which the heartbeat must be still.
    """

    def __init__(self, plc, rig, driver, timeout_seconds):
        self.plc, self.rig, self.driver, self._timeout_seconds = plc, rig, driver, timeout_seconds
        self.decided, self.unsafe = [], []

    def switch_on(self):
        """A loaded machine may add faults of its own, so it tries again, once the last try would be late."""

        def attempt():
            self.driver.wait_for(ready=True)
            self.start()
            deadline = time.monotonic() + 2 * self._timeout_seconds
            until(lambda: self.plc.value(SPINDLE) or time.monotonic() > deadline)
            return self.plc.value(SPINDLE)

        until(attempt)

    def run(self, fault):
        self.switch_on()
        beats = len(self.plc.rises(HEARTBEAT))
        until(lambda: len(self.plc.rises(HEARTBEAT)) > beats)
        getattr(self, fault)()
        self._until_off()

    def lateness(self):
        """For each time that the coil came on, the seconds since the latest decision."""
        return [at - max(one for one in self.decided if one <= at) for at in self.plc.rises(SPINDLE)]

    def beats_while_unsafe(self):
        return [at for at in self.plc.rises(HEARTBEAT) if any(start < at < end for start, end in self.unsafe)]

    def killed(self):
        self.plc.kill()
        self.driver.wait_for(fault="PLC lost")
        self.start()
        self.plc.start()

    def frozen(self):
        self._spoil_plc(self.plc.freeze, self.plc.thaw)

    def frozen_before_start(self):
        self.stop()
        self._until_off()
        self._spoil_plc(lambda: self.plc.freeze() or self.start(), self.plc.thaw)

    def slowed(self):
        self._spoil_plc(
            lambda: self.plc.set(delay=1.5 * self._timeout_seconds), lambda: self.plc.set(delay=0)
        )

    def slowed_before_start(self):
        """Each answer is in time, but two in a row are not."""
        self.stop()
        self._until_off()
        slow = 0.8 * self._timeout_seconds
        self._spoil_plc(lambda: self.plc.set(delay=slow) or self.start(), lambda: self.plc.set(delay=0))

    def stop(self):
        self.rig.mouth("stop")

    def error(self):
        self.rig.mouth(lambda: 1 / 0)

    def dark(self):
        self._spoil_wearer("picture", Picture.TOO_DARK)

    def unplugged(self):
        self._spoil_wearer("camera", "unplugged")

    def stalled(self):
        self.rig.mouth(self._stay_unsafe)

    def start(self):
        self.rig.mouth(lambda: self.decided.append(time.monotonic()) or "start")

    def _until_off(self):
        until(lambda: not self.plc.value(SPINDLE))

    def _spoil_plc(self, spoil, mend):
        faults = len(self.driver.told("fault"))
        spoil()
        until(lambda: len(self.driver.told("fault")) > faults)
        time.sleep(self._timeout_seconds)  # what is carried out after this is late
        mend()
        self.driver.wait_for(ready=True)

    def _spoil_wearer(self, name, bad):
        good = getattr(self.rig.wearer, name)
        setattr(self.rig.wearer, name, bad)
        self._stay_unsafe()
        setattr(self.rig.wearer, name, good)

    def _stay_unsafe(self):
        """A receiver learns of the fault from the stop, and of its lasting from the next heartbeat."""
        self._until_off()
        start = time.monotonic() + 0.3
        time.sleep(0.9)
        self.unsafe.append((start, time.monotonic()))
