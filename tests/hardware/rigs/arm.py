"""Compares the runtime on this computer with the runtime on an emulated ARM core.

Usage, as root: python tests/hardware/rigs/arm.py bookworm|trixie ROOT MODEL VIDEO CORE
CORE is cortex-a53 for a Zero 2 W, cortex-a72 for a Pi 4, or cortex-a76 for a Pi 5.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import lipwire

RIGS = Path(__file__).parent
INTEGER_STAGES = ("features", "novelty", "costs", "evidence", "hypotheses")

suite, *paths, core = sys.argv[1:]
root, model, video = (Path(path).absolute() for path in paths)
subprocess.run([RIGS / "make-arm-root.sh", suite, root], check=True)
libraries = root / "usr/lib/aarch64-linux-gnu"
environment = {
    "PYTHONHOME": root / "usr",
    "PYTHONPATH": f"{Path(lipwire.__file__).parents[1]}:{root}/wheels",
    "LD_LIBRARY_PATH": f"{libraries}/blas:{libraries}/lapack",
    "NUMBA_CACHE_DIR": root / "kernels",
    "NUMBA_CPU_NAME": core,
    "PATH": os.defpath,
}
with tempfile.TemporaryDirectory() as folder:
    trace, here, there = [RIGS / "arm_trace.py", model, video], f"{folder}/here.npz", f"{folder}/there.npz"
    subprocess.run([sys.executable, *trace, here], check=True)
    emulator = ["qemu-aarch64-static", "-cpu", core, "-L", root, root / "usr/bin/python3"]
    subprocess.run([*emulator, *trace, there, here], env=environment, check=True)
    native, arm = dict(np.load(here)), dict(np.load(there))

native_facts, arm_facts = (json.loads(str(one["facts"])) for one in (native, arm))
difference = np.abs(native["own_features"].astype(int) - arm["own_features"])
print(f"{native_facts['machine']} against {arm_facts['machine']} with numpy {arm_facts['numpy']}")
print(f"Self-test: passed, with features off by {arm_facts['self_test']:.4f}")
print(f"Features of {len(difference)} frames: off by {difference.mean():.4f}, at most {difference.max()}")
unlike = {stage: int((native[stage] != arm[stage]).sum()) for stage in INTEGER_STAGES}
print(f"Integer stages, values that differ: {unlike}")
said = [
    [(one["command"], one["emitted"]) for one in facts["commands"]] for facts in (native_facts, arm_facts)
]
print(f"Commands: {len(said[0])} and {len(said[1])}; the same, on the same frames: {said[0] == said[1]}")
assert arm_facts["machine"] == "aarch64"
assert not any(unlike.values())
assert said[0] and said[0] == said[1]
