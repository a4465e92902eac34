"""Start-up, and the cost of ten times the input."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

from bench import Bench, heading, row
from costs import REPEATS, Cost, cost
from retraining import write_take

from lipwire.video import stated_seconds
from lipwire_host.project.folder import Project
from lipwire_host.project.shelf import COARSEST_CLOCK_NS
from lipwire_host.studio.app import create_app
from lipwire_host.studio.context import STEPS
from lipwire_host.studio.workbench import Workbench

TIMES = 10


def start_up(bench: Bench, model: Path) -> None:
    clip = bench.scratch / "second.mp4"
    cost("ffmpeg", "-y", "-i", bench.names("test-a")[0].video, "-ss", 0.6, "-t", 1.2, clip)
    heading("start-up", "CPU", "memory")
    for verb, *arguments in (
        ["--help"],
        ["inspect", model],
        ["replay", model, clip],
        ["recognize", model, clip],
    ):
        seconds, megabytes = cost("lipwire", verb, *arguments, repeats=REPEATS)
        row(
            f"`{verb}`" + (", of one word" if clip in arguments else ""),
            f"{seconds:.2f} s",
            f"{megabytes:.0f} MB",
        )
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-c",
        "from lipwire_host.cli import main; main(['--help'])",
    ]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stderr.splitlines()
    heavy = {line.rpartition("|")[2].strip() for line in lines} & {"numba", "cv2"}
    print(f"\n`--help` imports {' and '.join(sorted(heavy)) or 'neither numba nor OpenCV'}.")


def costs(bench: Bench, model: Path) -> None:
    takes, many, long = bench.names("enrol-a"), bench.scratch / "many", bench.scratch / "long"
    for number, take in enumerate(takes * TIMES):
        write_take(many, f"{number:02}", take.video, take.labels)
    take, looped = bench.names("test-a")[0], bench.scratch / "looped.mp4"
    cost("ffmpeg", "-y", "-stream_loop", TIMES - 1, "-i", take.video, "-an", "-c", "copy", looped)
    period = stated_seconds(looped) / TIMES
    labels = [
        label._replace(start=label.start + turn * period, end=label.end + turn * period)
        for turn in range(TIMES)
        for label in take.labels
    ]
    write_take(long, "long", looped, labels)
    few, output = takes[0].video.parent, bench.scratch / "scaled.lipwire"
    heading(f"{TIMES} times the input", "CPU", "then", "ratio", "memory", "then")
    for name, arguments, inputs in (
        ("`train`, 5 takes", ["train", "--no-cache", "-o", output], (few, many)),
        ("`evaluate`, 5 takes", ["evaluate", model], (few, many)),
        ("`evaluate`, a take's length", ["evaluate", model], (take.video, long)),
        ("`replay`, a take's length", ["replay", model], (take.video, looped)),
    ):
        _compare(name, *(cost("lipwire", *arguments, path) for path in inputs))


def studio_pages(bench: Bench, words: Project) -> None:
    """`words` is a trained project with a file for each example."""
    large = Project.open(shutil.copytree(words.folder, bench.scratch / "large"))
    for number, one in enumerate(words.examples.recordings() * (TIMES - 1)):
        write_take(large.examples.folder, f"more{number}", one.video, one.labels)
    time.sleep(COARSEST_CLOCK_NS / 1e9)  # files newer than this are read on every call
    seconds = []
    for project in (words, large):
        client = create_app(Workbench(project), "key", 80).test_client()
        client.get("/?key=key")
        slowest = 0.0
        for step in STEPS:
            address = client.application.url_map.bind("").build(f"{step}.page")
            client.get(address)  # compiles the template
            before = time.process_time()
            assert client.get(address).status_code == 200
            slowest = max(slowest, time.process_time() - before)
        seconds.append(slowest)
    name = f"the studio's slowest page, {len(words.examples.recordings())} examples"
    row(name, *(f"{one:.2f} s" for one in seconds), f"{seconds[1] / seconds[0]:.1f}", "", "")


def _compare(name: str, small: Cost, large: Cost) -> None:
    times = f"{small.seconds:.1f} s", f"{large.seconds:.1f} s", f"{large.seconds / small.seconds:.1f}"
    row(name, *times, f"{small.megabytes:.0f} MB", f"{large.megabytes:.0f} MB")
