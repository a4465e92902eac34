"""The build's hook, which puts the face networks into the package."""

import runpy
import shutil
import zipfile
from pathlib import Path

import pytest

from lipwire.faces.network import WEIGHTS
from lipwire_host.remote.kit import kit_files


@pytest.fixture(scope="module")
def provide():
    return runpy.run_path(str(Path(__file__).parents[2] / "hatch_build.py"))["provide_networks"]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


def test_the_networks_come_from_a_wheel_in_the_named_folder(provide, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "mediapipe-0.10.21-any.whl", "w") as wheel:
        wheel.writestr("other/LICENSE", "another library's")
        for name, content in contents(WEIGHTS).items():
            wheel.writestr(f"mediapipe/modules/{name}", content)
    monkeypatch.setenv("LIPWIRE_NETWORKS", str(tmp_path))
    provide(tmp_path / "weights")
    assert contents(tmp_path / "weights") == contents(WEIGHTS)


def test_an_altered_network_is_refused(provide, tmp_path, monkeypatch):
    folder = shutil.copytree(WEIGHTS, tmp_path / "given")
    (folder / "face_landmark.tflite").write_bytes(b"altered")
    monkeypatch.setenv("LIPWIRE_NETWORKS", str(folder))
    with pytest.raises(SystemExit, match=r"face_landmark\.tflite with the right checksum"):
        provide(tmp_path / "weights")
    assert not (tmp_path / "weights").exists()


def test_a_device_is_set_up_with_the_networks_and_their_licence():
    files = kit_files()
    assert b"Apache License" in files["runtime/lipwire/faces/weights/LICENSE"]
    assert (
        files["runtime/lipwire/faces/weights/face_landmark.tflite"]
        == contents(WEIGHTS)["face_landmark.tflite"]
    )
