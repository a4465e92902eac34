"""What a command line costs, in CPU time and memory. Wall time would measure the machine's other work."""

import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from lipwire.video import stated_seconds

REPEATS = 3
# A child's peak memory starts from its parent's, so a small parent stands between.
METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost(*command: object, repeats: int = 1) -> Cost:
    """The least of some runs."""
    runs = []
    for _ in range(repeats):
        done = subprocess.run(
            [sys.executable, "-S", "-c", METER, *map(str, command)], capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(done.stderr)
        runs.append(Cost(*map(float, done.stdout.split())))
    return min(runs)


def replay_cost(program: list[object], model: Path, videos: list[Path], repeats: int = REPEATS) -> float:
    """CPU seconds for each second of video. Start-up cancels between a long run and a short one."""
    many, one = (cost(*program, "replay", model, *run, repeats=repeats) for run in (videos, videos[:1]))
    return (many.seconds - one.seconds) / sum(map(stated_seconds, videos[1:]))
