"""The whole service on a 960x480 MJPEG camera, with MQTT: CPU time, memory and the first start."""

import os
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count, cycle
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
import speed
from bench import BASELINE, Bench, heading, row
from costs import REPEATS, cost
from device import broker
from frames import FPS, resting, restless

from lipwire import Command, Frame, Recognizer, load_model, read_video
from lipwire.agent import vitals
from lipwire.service.sources.decoder import JpegDecoder

WIDTH, HEIGHT, SENSOR_NOISE = 960, 480, 3  # pixels, pixels, grey levels
SETTLE_SECONDS, MEASURE_SECONDS = 3, 30
CONFIG = """name = "benchmark"
model = "{model}"
camera.source = "{camera}"
gate.mode = "always"
mqtt.url = "{broker}"
"""


class Usage(NamedTuple):
    cpu_share: float
    peak_mb: float
    commands: int


def as_jpegs(frames: list[Frame]) -> list[bytes]:
    """Enlarged and with fresh noise, in 4:2:2 as webcams send it."""
    encoder = av.CodecContext.create("mjpeg", "w")
    encoder.width, encoder.height, encoder.pix_fmt = WIDTH, HEIGHT, "yuvj422p"
    encoder.time_base, encoder.options = Fraction(1, FPS), {"qmin": "4", "qmax": "4"}
    noise = np.random.default_rng(0).normal(0, SENSOR_NOISE, (7, HEIGHT, WIDTH, 1)).astype(np.int16)
    jpegs = []
    for frame, grain in zip(frames, cycle(noise)):
        rgb = frame.colour() if frame.colour else np.dstack([frame.luma] * 3)
        large = av.VideoFrame.from_ndarray(rgb, "rgb24").to_ndarray(width=WIDTH, height=HEIGHT)
        picture = av.VideoFrame.from_ndarray((large + grain).clip(0, 255).astype(np.uint8), "rgb24")
        jpegs += map(bytes, encoder.encode(picture.reformat(format="yuvj422p")))
    return jpegs


@contextmanager
def camera(jpegs: list[bytes]) -> Iterator[str]:
    class Stream(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.wfile.write(
                b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=b\r\n\r\n"
            )
            began = time.monotonic()
            for number, jpeg in enumerate(cycle(jpegs)):
                time.sleep(max(0, began + number / FPS - time.monotonic()))
                head = b"--b\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
                try:
                    self.wfile.write(head + jpeg + b"\r\n")
                except OSError:
                    return

    with HTTPServer(("127.0.0.1", 0), Stream) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def usage(model: Path, jpegs: list[bytes], folder: Path, program: str = "lipwire") -> Usage:
    config, sound = folder / "service.toml", folder / "asound.conf"
    sound.write_text("pcm.!default { type null }")
    with camera(jpegs) as url, broker() as mqtt:
        config.write_text(CONFIG.format(model=model, camera=url, broker=mqtt))
        command = [f"{program}-device", "run", "--config", config, "--runtime-dir", folder]
        command += ["--state-dir", folder] if program != BASELINE else []  # release 0.1 has no journal
        cost(command[0], "check", "--config", config)  # compiles kernels, as `flash` does
        environment = os.environ | {"ALSA_CONFIG_PATH": str(sound)}
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment, text=True) as service:
            assert service.stdout
            next(line for line in service.stdout if '"event": "ready"' in line)
            time.sleep(SETTLE_SECONDS)
            before = vitals.cpu_seconds(service.pid)
            time.sleep(MEASURE_SECONDS)
            share = (vitals.cpu_seconds(service.pid) - before) / MEASURE_SECONDS
            peak_kb = Path(f"/proc/{service.pid}/status").read_text().partition("VmHWM:")[2].split()[0]
            service.terminate()
            return Usage(share, int(peak_kb) / 1024, service.stdout.read().count('"event": "command"'))


def heard(model: Path, jpegs: list[bytes], *, reduced: bool) -> list[Command]:
    recognizer = Recognizer(load_model(model))
    frames = map(JpegDecoder().frame, jpegs, count(0, 1 / FPS))
    return [command for frame in frames for command in recognizer.push(frame if reduced else frame.decoded())]


def run(bench: Bench) -> None:
    # This sitting's takes have the most rest.
    model, takes = bench.scratch / "service.lipwire", bench.names("test-c")
    cost("lipwire", "train", bench.corpora / "names/enrol-c", "-o", model)
    jpegs, voice = as_jpegs(list(read_video(takes[0].video))), speed.sphinx_cost(bench)
    streams = jpegs, as_jpegs(resting(takes)), as_jpegs(restless(takes[0]))
    talking, rest, unrest = (usage(model, one, bench.scratch) for one in streams)
    assert talking.commands and not rest.commands
    rows = [
        ("talking, against pocketsphinx", talking, voice),
        ("at rest, against talking", rest, talking.cpu_share),
        ("restless, against talking", unrest, talking.cpu_share),
    ]
    if BASELINE:
        cost(BASELINE, "train", bench.corpora / "names/enrol-c", "-o", old := bench.scratch / "old.lipwire")
        rows += [("the baseline, against pocketsphinx", usage(old, jpegs, bench.scratch, BASELINE), voice)]
    heading("the service", "CPU", "ratio", "peak memory")
    for name, one, against in rows:
        row(
            name,
            f"{1000 * one.cpu_share:.0f} ms/s",
            f"{one.cpu_share / against:.2f}",
            f"{one.peak_mb:.0f} MB",
        )
    full, small = ([one.command for one in heard(model, jpegs, reduced=reduced)] for reduced in (False, True))
    print(f"\nDecoded at full size: {len(full)} commands. Reduced: {len(small)}. The same: {full == small}")


def run_first_start(bench: Bench) -> None:
    """`check` compiles all that `run` does. Each release gets a model of its own."""
    model, config, first = bench.scratch / "first.lipwire", bench.scratch / "first.toml", None
    config.write_text(CONFIG.format(model=model, camera="http://127.0.0.1/", broker="mqtt://127.0.0.1"))
    heading("first start, with no compiled kernels", "CPU", "ratio", "peak memory")
    for name, program in (("the baseline", BASELINE), ("this code", "lipwire")):
        if program:
            cost(program, "train", bench.corpora / "names/enrol-a", "-o", model)
            check = [f"{program}-device", "check", "--config", config]
            empty_caches = (bench.scratch / f"{name} {number}" for number in range(REPEATS))
            seconds, megabytes = min(cost("env", f"NUMBA_CACHE_DIR={one}", *check) for one in empty_caches)
            first = first or seconds
            row(name, f"{seconds:.1f} s", f"{seconds / first:.2f}", f"{megabytes:.0f} MB")
