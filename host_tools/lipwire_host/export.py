"""A model as its file, and as tables for other firmware."""

import hashlib
import io
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lipwire.arrays import Int8s
from lipwire.errors import ModelError, SettingError
from lipwire.model import Model
from lipwire.model.file import MANIFEST_CHECKSUM, MAX_MODEL_BYTES
from lipwire.model.manifest import FORMAT_VERSION, TableEntry
from lipwire.model.tables import named_tables
from lipwire.self_test import porting_vectors, take_self_test
from lipwire.zips import MANIFEST
from lipwire_host.files import check_writable, write_atomically
from lipwire_host.recordings.find import VIDEO_SUFFIXES
from lipwire_host.recordings.labels import LABEL_SUFFIXES
from lipwire_host.tflite import to_tflite

SELF_TEST_FPS, SELF_TEST_FRAMES = 20, slice(16, 40)


def check_model_path(path: Path) -> None:
    """A slip such as `-o *.mp4` must not cost a recording, nor another a grammar."""
    check_writable(path)
    if path.suffix.lower() in {*VIDEO_SUFFIXES, *LABEL_SUFFIXES}:
        raise SettingError(
            f"{path} is named like a recording or its labels. Name the model like commands.lipwire."
        )
    if (
        path.suffix.lower() != ".lipwire"
        and path.is_file()
        and path.stat().st_size
        and not zipfile.is_zipfile(path)
    ):
        raise SettingError(f"{path} exists and is not a model. Give another name, like commands.lipwire.")


def save_model(model: Model, path: Path) -> None:
    """A device's model gets a fresh self-test. On one computer, the same model gives the same bytes."""
    if not model.manifest.front_end.on_host:
        model = replace(model, self_test=take_self_test(model, _self_test_frames()))
    write_model(model, path)


def _self_test_frames() -> Int8s:
    """A drawn mouth saying one word, small and with few grey levels so that it packs well."""
    from lipwire_host.synthetic import talk  # `inspect` does not wait for OpenCV and scipy

    frames, _ = talk(["mouth"], fps=SELF_TEST_FPS)
    return np.stack([frame.luma[::2, ::2] & 0xF8 for frame in frames[SELF_TEST_FRAMES]]).view(np.int8)


def write_model(model: Model, path: Path) -> None:
    members, entries = {}, {}
    self_test = named_tables(model.self_test, "self_test.") if model.self_test else {}
    for name, table in (named_tables(model.tables) | self_test).items():
        content = members[f"{name}.bin"] = table.astype(table.dtype.newbyteorder("<")).tobytes()
        entry = {
            "dtype": table.dtype.name,
            "shape": table.shape,
            "sha256": hashlib.sha256(content).hexdigest(),
        }
        entries[name] = TableEntry.model_validate(entry)
    text = (
        model.manifest.model_copy(update={"format": FORMAT_VERSION, "tables": entries})
        .model_dump_json(indent=1)
        .encode()
    )
    members = {MANIFEST: text, MANIFEST_CHECKSUM: hashlib.sha256(text).hexdigest().encode(), **members}
    if sum(map(len, members.values())) > MAX_MODEL_BYTES:
        raise ModelError(f"{path} would unpack to over {MAX_MODEL_BYTES >> 20} MB. Train on fewer commands.")
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    write_atomically(path, buffer.getvalue())


def export_tables(model: Model, folder: Path) -> list[Path]:
    """Write the manifest, every table, the self-test and, if there is one, the network. Returns the files."""
    tables = io.BytesIO()
    arrays: dict[str, Any] = named_tables(model.tables)
    if model.self_test:
        arrays |= porting_vectors(model, model.self_test)
    np.savez_compressed(tables, **arrays)
    files = {MANIFEST: model.manifest.model_dump_json(indent=1).encode(), "tables.npz": tables.getvalue()}
    if model.tables.network:
        files["network.tflite"] = to_tflite(model.tables.network)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SettingError(f"{folder} cannot be made: {error.strerror}. Give a folder.") from error
    for name, content in files.items():
        write_atomically(folder / name, content)
    return [folder / name for name in files]
