"""The build's one extra step: it puts MediaPipe's face networks, with their licence, into the package.

They come from the folder in LIPWIRE_NETWORKS if that is set, and else from their makers' wheel on the
package index. That wheel cannot be a dependency: it needs numpy 1, and later versions hold no networks.
"""

import hashlib
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path, PurePosixPath
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

FOLDER_VARIABLE = "LIPWIRE_NETWORKS"
WEIGHTS = "device/lipwire/faces/weights"
# Any platform's wheel holds the same networks. One is named, so that every Python finds it.
DOWNLOAD = (
    "download --no-deps --only-binary=:all: --python-version 3.11 --implementation cp "
    "--platform manylinux_2_28_x86_64 mediapipe==0.10.21"
)
SHA256 = {
    "face_detection_full_range_sparse.tflite": (
        "2c3728e6da56f21e21a320433396fb06d40d9088f2247c05e5635a688d45dfe1"
    ),
    "face_landmark.tflite": "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814",
    "LICENSE": "8707eef0533987efc5b155d64761eeb6e20793f50b9bd1a68dad1cf4719d0ed8",
}
ADVICE = (
    f"On a computer that reaches the package index, run `pip {DOWNLOAD}`. "
    f"Then set {FOLDER_VARIABLE} to the folder that holds the wheel, and install again."
)


class NetworksHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        provide_networks(Path(self.root, WEIGHTS))
        build_data["artifacts"] += [f"/{WEIGHTS}/{name}" for name in SHA256]  # which git ignores


def provide_networks(target: Path) -> None:
    if _checked_files(target).keys() == SHA256.keys():
        return
    with tempfile.TemporaryDirectory() as scratch:
        source = os.environ.get(FOLDER_VARIABLE) or _download(scratch)
        files = _checked_files(Path(source).expanduser())
    if missing := sorted(SHA256.keys() - files.keys()):
        sys.exit(f"lipwire: {source} has no copy of {', '.join(missing)} with the right checksum. {ADVICE}")
    target.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (target / name).write_bytes(content)


def _download(folder: str) -> str:
    command = [sys.executable, "-m", "pip", *DOWNLOAD.split(), "--quiet", "--no-input", "--dest", folder]
    if subprocess.run(command, check=False).returncode:
        sys.exit(f"lipwire: the face networks could not be downloaded. {ADVICE}")
    return folder


def _checked_files(folder: Path) -> dict[str, bytes]:
    """The wanted files with the right checksums, whether loose in `folder` or inside a wheel there."""
    found = [(name, (folder / name).read_bytes()) for name in SHA256 if (folder / name).is_file()]
    for path in filter(zipfile.is_zipfile, folder.glob("mediapipe-*.whl")):
        with zipfile.ZipFile(path) as wheel:
            members = ((PurePosixPath(member).name, member) for member in wheel.namelist())
            found += [(name, wheel.read(member)) for name, member in members if name in SHA256]
    return {name: content for name, content in found if hashlib.sha256(content).hexdigest() == SHA256[name]}
