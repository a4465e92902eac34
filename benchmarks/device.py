"""Measures the service: decision-to-pin delay in real time, then memory over a long stream played fast.

    python benchmarks/device.py MODEL VIDEO [--hours 24]

The service runs whole, on gpiozero's mock pins, with a mosquitto of its own and ALSA's null device.
It exits 1 if a limit is missed.
"""

import argparse
import os
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import count, cycle
from pathlib import Path

import numpy as np

from lipwire.events import Command, Frame
from lipwire.service.controller import Recognizer
from lipwire.service.footprint import without_scipy
from lipwire.service.launch import Options, run_headset
from lipwire.service.notices import Kind, Notice
from lipwire.service.plan import HeadsetPlan, check_headset, plan_headset
from lipwire.service.sources.source import Frames
from lipwire.video import read_video

MAX_MEGABYTES = 200
MAX_GROWTH_MEGABYTES = 2
FRAMES_AHEAD = 8


class Probe:
    """Stands between the service and its recogniser, and listens to its notices."""

    def __init__(self, recognizer: Recognizer) -> None:
        self._recognizer = recognizer
        self._decided_at = 0.0
        self.room = threading.Semaphore(FRAMES_AHEAD)
        self.delays: list[float] = []
        self.commands = 0

    def __getattr__(self, name: str) -> object:
        return getattr(self._recognizer, name)

    def push(self, frame: Frame) -> list[Command]:
        self.room.release()
        if commands := self._recognizer.push(frame):
            self._decided_at = time.perf_counter()
        return commands

    def time_pins(self, notice: Notice) -> None:
        if notice.kind is Kind.PIN and notice.details["on"]:
            self.delays.append(time.perf_counter() - self._decided_at)

    def count_commands(self, notice: Notice) -> None:
        self.commands += notice.kind is Kind.COMMAND


def megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


@contextmanager
def broker() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    with subprocess.Popen(["mosquitto", "-p", str(port)], stderr=subprocess.DEVNULL) as process:
        try:
            yield f"mqtt://127.0.0.1:{port}"
        finally:
            process.terminate()


def plan_for(model: Path, video: Path, url: str) -> HeadsetPlan:
    with without_scipy():
        from lipwire.model import load_model

    pulse = {"pin": 17, "action": "pulse", "seconds": 0.001, "shared": True}
    settings = {
        "name": "benchmark",
        "model": model,
        "camera": {"source": video},
        "gate": {"mode": "always"},
        "mqtt": {"url": url},
        "commands": {name: {"gpio": pulse} for name in load_model(model).commands},
    }
    # The pins are mocks, so any model may drive them, whatever it has earned.
    plan = plan_headset(settings | {"commands": {}}, Path.cwd())
    return replace(plan, config=check_headset(settings, Path.cwd()))


def measure_delay(plan: HeadsetPlan, runtime_dir: Path) -> bool:
    probe = Probe(plan.recognizer)
    options = Options(probe.time_pins, runtime_dir=runtime_dir, simulate_pins=True)
    run_headset(replace(plan, recognizer=probe), options)
    median, worst = 1000 * np.median(probe.delays), 1000 * max(probe.delays)
    print(f"decision to pin, {len(probe.delays)} commands: median {median:.2f} ms, worst {worst:.2f} ms")
    print(f"resident memory: {megabytes('VmRSS'):.0f} MB, after a peak of {megabytes('VmHWM'):.0f} MB")
    return worst < 1000 / plan.mode.fps and megabytes("VmRSS") <= MAX_MEGABYTES


def measure_memory(plan: HeadsetPlan, video: Path, hours: int, runtime_dir: Path) -> bool:
    # Growth is judged on private memory, because the system takes back libraries' pages as it likes.
    probe, hourly, private = Probe(plan.recognizer), [], []

    def frames() -> Frames:
        # The take is decoded once, to a file: in memory it would count as the service's.
        with tempfile.TemporaryFile() as store:
            for frame in read_video(video):
                store.write(frame.luma.tobytes())
            shape, size = frame.luma.shape, frame.luma.size
            for number, offset in zip(count(1), cycle(range(0, store.tell(), size))):
                probe.room.acquire(timeout=0.1)
                store.seek(offset)
                yield Frame(np.frombuffer(store.read(size), np.uint8).reshape(shape), number / plan.mode.fps)
                if number % round(3600 * plan.mode.fps) == 0:
                    hourly.append(megabytes("VmRSS"))
                    private.append(megabytes("RssAnon"))
                    figures = f"{hourly[-1]:.1f} MB, {private[-1]:.1f} private, {probe.commands} commands"
                    print(f"hour {len(hourly)}: {figures}")
                    if len(hourly) == hours:
                        return

    options = Options(probe.count_commands, runtime_dir=runtime_dir, simulate_pins=True)
    run_headset(replace(plan, recognizer=probe), options, source=frames)
    return max(hourly) <= MAX_MEGABYTES and private[-1] - private[0] <= MAX_GROWTH_MEGABYTES


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("video", type=Path)
    parser.add_argument("--hours", type=int, default=24, help="of stream time; 0 skips the long stream")
    args = parser.parse_args()
    with broker() as url, tempfile.TemporaryDirectory() as folder:
        silent_alsa = Path(folder, "asound.conf")
        silent_alsa.write_text("pcm.!default { type null }")
        os.environ["ALSA_CONFIG_PATH"] = str(silent_alsa)
        plan = plan_for(args.model, args.video, url)
        good = measure_delay(plan, Path(folder))
        plan.recognizer.reset()
        if args.hours:
            good &= measure_memory(plan, args.video, args.hours, Path(folder))
    return 0 if good else 1


if __name__ == "__main__":
    sys.exit(main())
