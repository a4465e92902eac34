"""The libraries that a release's plugins require. Each set has a folder that never changes once it is whole.

A release links to its set, so a rollback returns to the libraries that the earlier release had.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from importlib.metadata import distributions
from pathlib import Path

from lipwire.agent import bundle, layout
from lipwire.agent.wire import Report
from lipwire.errors import DeviceError

PIP_SECONDS = 900
PIP_INSTALL = ("-m", "pip", "install", "--quiet", "--no-input", "--no-cache-dir", "--only-binary=:all:")
PIP_OPTIONS = ("--disable-pip-version-check", "--retries=2")


def install(requirements: Sequence[str], report: Report) -> Path:
    """The folder that holds what `requirements` add to the runtime. One that exists needs no network."""
    wanted, pins = "\n".join(sorted(set(requirements))), _runtime_pins()
    recipe = {"requirements": wanted, "pins": pins, "python": str(sys.version_info[:2])}
    folder = layout.LIBRARIES / bundle.digest({name: text.encode() for name, text in recipe.items()})
    if folder.exists():
        return folder
    report(f"Installing {', '.join(wanted.splitlines())}")
    layout.LIBRARIES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=layout.LIBRARIES) as name:
        draft = Path(name)
        (draft / "wanted.txt").write_text(wanted, "utf-8")
        (draft / "pins.txt").write_text(pins, "utf-8")
        (draft / "whole").mkdir()
        # In two steps, because --target alone would install again all that the runtime has, numpy included.
        _pip(draft, "--dry-run", "--report=plan.json", "--requirement=wanted.txt", "--constraint=pins.txt")
        planned = (entry["metadata"] for entry in json.loads((draft / "plan.json").read_bytes())["install"])
        if missing := [f"{library['name']}=={library['version']}" for library in planned]:
            _pip(draft, "--no-deps", "--target=whole", *missing)
        os.sync()
        (draft / "whole").rename(folder)
    return folder


def prune(kept: set[Path]) -> None:
    for folder in layout.LIBRARIES.glob("*"):
        if folder.resolve() not in kept:
            # Renamed first, so that half a folder is never taken for a whole one.
            shutil.rmtree(folder if folder.suffix == ".old" else folder.rename(f"{folder}.{os.getpid()}.old"))


def _runtime_pins() -> str:
    """A plugin may not replace a library of the runtime, nor the numpy that picamera2 is built against."""
    versions: dict[str, str] = {}
    for library in distributions():
        if library.name == "numpy" or Path(str(library.locate_file(""))).is_relative_to(sys.prefix):
            versions.setdefault(library.name, library.version)
    return "\n".join(f"{name}=={version}" for name, version in sorted(versions.items()))


def _pip(folder: Path, *arguments: str) -> None:
    try:
        done = subprocess.run(
            [sys.executable, *PIP_INSTALL, *PIP_OPTIONS, *arguments],
            cwd=folder,
            env=os.environ | {"TMPDIR": str(folder)},  # /tmp may be in memory
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=PIP_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise DeviceError("plugins.requirements: pip did not finish. Check the device's network.") from None
    if done.returncode:
        raise DeviceError(f"plugins.requirements cannot be installed {_explain(done.stderr)}")


def _explain(said: str) -> str:
    errors = [line.removeprefix("ERROR: ") for line in said.splitlines() if line.startswith("ERROR: ")]
    if "ResolutionImpossible" in said:
        return "(they conflict with each other, or with a library that lipwire uses). Allow other versions."
    cause = errors[-1].rstrip(".") if errors else "pip failed"
    if "Retrying" in said:
        return f"({cause}). The device cannot reach the package index: connect it to the internet."
    return f"({cause}). Check the name and the version, and that it has a wheel for this device."
