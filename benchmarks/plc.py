"""The real service against pymodbus's server on loopback: the delay to a coil, and 100 mixed faults.

    python benchmarks/plc.py [--faults N]

The wearer is scripted, as in the tests, whose rigs this uses. It needs mosquitto, and takes four minutes.
"""

import argparse
import random
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from pymodbus.client import ModbusTcpClient

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/service"))

from plc_rig import SPINDLE, Ordeal, PlcProcess
from service_rig import Broker, HeadsetRig, ReceiverRig, Running, until

TIMEOUT_SECONDS, COMMANDS = 0.5, 100
HEADSET = 'gate.mode = "always"\nfeedback.tones = false\ncommands.stop.stop = true\n'
MACHINE = """
modbus = {{ url = "{}", heartbeat_coil = 0 }}
commands.start.coil = {{ address = 1, action = "on", latch = true }}
"""
FAULTS = (
    *("killed", "frozen", "frozen_before_start", "slowed", "slowed_before_start"),
    *("stop", "error", "dark", "unplugged", "stalled"),
)


class ReceiverProcess(Running):
    """As it is used. In this process it would wait for the headset's threads, which share one interpreter."""

    def __init__(self, toml: str, folder: Path) -> None:
        super().__init__(folder / "receiver")
        self._file = folder / "receiver.toml"
        self._file.write_text(toml)

    def serve(self) -> None:
        command = [sys.executable, "-m", "lipwire.service", "receive", "--config", self._file]
        with subprocess.Popen(
            [*command, "--runtime-dir", self.runtime_dir], stdout=subprocess.DEVNULL
        ) as run:
            self.options.stopping.wait()
            run.terminate()


def set_up(stack: ExitStack, end: str, receiver: type[ReceiverRig | ReceiverProcess] = ReceiverRig) -> Ordeal:
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    plc = stack.enter_context(PlcProcess(folder))
    if end == "headset":
        rig = stack.enter_context(
            HeadsetRig(HEADSET + MACHINE.format(plc.url), folder, max_delay_seconds=0.4)
        )
        return Ordeal(plc, rig, rig, TIMEOUT_SECONDS)
    mqtt = f'mqtt.url = "{stack.enter_context(Broker(folder)).url}"\n'
    rig = stack.enter_context(HeadsetRig(HEADSET + mqtt, folder, max_delay_seconds=0.4))
    cabinet = f'name = "cabinet"\nreceive.headset = "lathe"\n{mqtt}{MACHINE.format(plc.url)}'
    return Ordeal(plc, rig, stack.enter_context(receiver(cabinet, folder)), TIMEOUT_SECONDS)


def measure_delay(end: str) -> None:
    with ExitStack() as stack:
        ordeal, chance, bare = set_up(stack, end, ReceiverProcess), random.Random(0), []
        client = stack.enter_context(ModbusTcpClient("127.0.0.1", port=ordeal.plc.port))
        for _ in range(COMMANDS):
            time.sleep(chance.uniform(0, 0.05))
            ordeal.driver.wait_for(ready=True)
            ordeal.start()
            time.sleep(0.1)  # polling the PLC's log would take the interpreter from the service
            ordeal.stop()
            until(lambda: not ordeal.plc.value(SPINDLE))
            asked_at = time.monotonic()
            client.write_coil(9, True)
            bare.append(ordeal.plc.rises(9)[-1] - asked_at)
        delays = ordeal.lateness()
    median, alone = 1000 * statistics.median(delays), 1000 * statistics.median(bare)
    print(
        f"Decision to coil, at the {end}: median {median:.1f} ms, from {1000 * min(delays):.1f} to "
        f"{1000 * max(delays):.1f} ms. "
        f"A bare write took {alone:.1f} ms, so {median / alone:.1f} times that."
    )


def survive(end: str, count: int) -> bool:
    """`Ordeal.run` raises if a coil stays on."""
    faults = [FAULTS[number % len(FAULTS)] for number in range(count)]
    random.Random(0).shuffle(faults)
    with ExitStack() as stack:
        ordeal = set_up(stack, end)
        for fault in faults:
            ordeal.run(fault)
        delays, beats = ordeal.lateness(), ordeal.beats_while_unsafe()
    late = sum(delay > TIMEOUT_SECONDS for delay in delays)
    print(
        f"{count} faults at the {end}: no coil left on; {late} of {len(delays)} set late (worst "
        f"{max(delays):.2f} s); {len(beats)} heartbeats in {len(ordeal.unsafe)} unsafe spans."
    )
    return not (late or beats)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--faults", type=int, default=100, help="half at a headset, half at a receiver")
    faults, ends = parser.parse_args().faults, ("headset", "receiver")
    for end in ends:
        measure_delay(end)
    passed = [survive(end, faults // 2) for end in ends if faults]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
