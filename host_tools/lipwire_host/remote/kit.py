"""What `lipwire setup` takes to a device: the installer, the units and this computer's own runtime."""

import io
import tarfile
import tempfile
from collections.abc import Iterable
from importlib.metadata import requires, version
from pathlib import Path

import lipwire
from lipwire.agent.bundle import Files, digest
from lipwire.faces.network import WEIGHTS
from lipwire_host.resources import data_folder

SAMPLE_WORDS = ["open", "shut"] * 3


def kit_files() -> Files:
    package = Path(lipwire.__file__).parent

    def in_runtime(paths: Iterable[Path]) -> dict[str, Path]:
        return {f"runtime/lipwire/{path.relative_to(package).as_posix()}": path for path in paths}

    sources = in_runtime(package.rglob("*.py"))
    for name in ("deploy", "systemd"):
        sources |= {f"{name}/{path.name}": path for path in data_folder(name).glob("[!.]*") if path.is_file()}
    # A checkout on Windows may have CRLF line ends, which break shell scripts.
    files = {name: path.read_text("utf-8").encode() for name, path in sources.items()}
    files |= {name: path.read_bytes() for name, path in in_runtime(WEIGHTS.glob("[!.]*")).items()}
    needs = sorted(need for need in requires("lipwire") or () if "extra ==" not in need)
    metadata = f"Metadata-Version: 2.1\nName: lipwire\nVersion: {version('lipwire')}\n"
    return files | {
        "requirements.txt": "\n".join(needs).encode(),
        f"runtime/lipwire-{version('lipwire')}.dist-info/METADATA": metadata.encode(),
    }


def kit_archive(*, with_sample: bool) -> bytes:
    files = dict(kit_files())
    files["digest"] = digest(files).encode()
    if with_sample:
        files["sample.lipwire"] = _sample_model()
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def _sample_model() -> bytes:
    """A model of a drawn mouth, on which the device compiles and tests its kernels."""
    from lipwire_host.export import save_model
    from lipwire_host.recordings.find import find_recordings
    from lipwire_host.synthetic import write_take
    from lipwire_host.training.train import train

    with tempfile.TemporaryDirectory() as name:
        take, model = Path(name, "take.mp4"), Path(name, "sample.lipwire")
        write_take(take, SAMPLE_WORDS)
        save_model(train(find_recordings([take])).model, model)
        return model.read_bytes()
