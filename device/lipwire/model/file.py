"""Reading a model file: a zip of a JSON manifest and raw little-endian tables."""

import hashlib
import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from lipwire.errors import ModelError
from lipwire.model.consistency import check_consistency, check_self_test_shapes
from lipwire.model.grammar import Grammar
from lipwire.model.manifest import FORMAT_VERSION, Camera, Manifest, TableEntry
from lipwire.model.migration import from_format_1
from lipwire.model.tables import SelfTest, Tables, named_tables
from lipwire.names import name_key
from lipwire.text import as_path
from lipwire.zips import MANIFEST, ZIP_FAULTS

MANIFEST_CHECKSUM = "manifest.sha256"
MAX_MANIFEST_BYTES = 1 << 20
MAX_MODEL_BYTES = 64 << 20
MAX_MEMBERS = 1000
MEMBER_MARK = b"PK\1\2"  # starts each entry of a zip's directory


@dataclass(frozen=True)
class Model:
    manifest: Manifest
    tables: Tables
    self_test: SelfTest | None = None

    @property
    def commands(self) -> tuple[str, ...]:
        """Under a grammar, these are the words of its sentences."""
        return self.manifest.commands

    @property
    def grammar(self) -> Grammar | None:
        return self.manifest.grammar

    def amended(self, **fields: object) -> "Model":
        """With other values for some fields of the manifest."""
        return replace(self, manifest=self.manifest.model_copy(update=fields))

    def knows(self, text: str) -> bool:
        return self.words_of(text) is not None

    def words_of(self, text: str) -> tuple[int, ...] | None:
        """The numbers of the words that make `text`, if it is a command or a sentence of the grammar."""
        words = name_key(text).split() if self.grammar else [name_key(text)]
        known = self.grammar.slots_of(words) is not None if self.grammar else words[0] in self._numbers
        return tuple(self._numbers[word] for word in words) if known else None

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name_key(command): number for number, command in enumerate(self.commands)}

    @property
    def hears(self) -> bool:
        return self.manifest.hearing is not None

    @property
    def columns(self) -> int:
        """How many scores a frame gets: one for each state, or pair of states."""
        hearing, states = self.tables.hearing, self.manifest.states
        if hearing and hearing.fusion:
            return len(hearing.fusion.pairs) + states.rest + states.decoy
        return len(self.tables.gaussians.means)

    @property
    def first_rest(self) -> int:
        """The columns of the words come before this one; those of rest and of decoys begin with it."""
        return self.columns - self.manifest.states.rest - self.manifest.states.decoy

    @property
    def look_alikes(self) -> tuple[tuple[str, str], ...]:
        """Pairs of commands that cross-validation confused."""
        return self.manifest.look_alikes

    @property
    def camera(self) -> Camera:
        return self.manifest.camera


def check_model(model: Model) -> None:
    """For the Python API, where a path is easily given in a model's place."""
    if not isinstance(model, Model):
        raise ModelError(f"The model is of type {type(model).__name__}. Give what load_model(path) returns.")


def load_model(path: Path | str) -> Model:
    """Read and verify a model file. Raises `ModelError` unless it is whole and of a known format."""
    try:
        with as_path(path).open("rb") as file:
            content = file.read(MAX_MODEL_BYTES + 1)
    except OSError as error:
        raise ModelError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    try:
        # zipfile reads a directory whole, however long, before anything can be asked of it.
        if len(content) > MAX_MODEL_BYTES or content.count(MEMBER_MARK) > MAX_MEMBERS:
            raise ValueError(f"it has over {MAX_MODEL_BYTES >> 20} MB or {MAX_MEMBERS} parts")
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return _unpack(archive, path)
    except ValidationError as error:
        problem = error.errors()[0]
        cause = f"{'.'.join(map(str, problem['loc']))!r}: {problem['msg']}"
    except KeyError as error:
        cause = f"a part is missing: {error.args[0]!r}"
    except (ValueError, *ZIP_FAULTS) as error:
        cause = str(error)
    raise ModelError(f"{path} is damaged or is not a lipwire model ({cause}). Copy it again, or retrain.")


def _unpack(archive: zipfile.ZipFile, path: Path | str) -> Model:
    if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
        raise ValueError(f"it unpacks to over {MAX_MODEL_BYTES >> 20} MB")
    text = _member(archive, MANIFEST, MAX_MANIFEST_BYTES)
    match stored := json.loads(text):
        case {"format": int(version)} if version > FORMAT_VERSION:
            raise ModelError(
                f"{path} has model format {version}, but this lipwire reads up to {FORMAT_VERSION}. "
                "Upgrade lipwire."
            )
    if hashlib.sha256(text).hexdigest().encode() != _member(archive, MANIFEST_CHECKSUM, 64):
        raise ValueError("the manifest fails its checksum")
    if isinstance(stored, dict) and stored.get("format") == 1:
        stored = from_format_1(stored)
    manifest = Manifest.model_validate(stored)
    arrays = {name: _table(archive, name, entry) for name, entry in manifest.tables.items()}
    tables, self_test = _assemble(Tables, arrays), None
    if manifest.front_end.on_host:
        known = named_tables(tables)
        tables = replace(tables, host={name: table for name, table in arrays.items() if name not in known})
    check_consistency(manifest, tables)
    if "self_test.frames" in arrays:
        self_test = _assemble(SelfTest, arrays, "self_test.")
        check_self_test_shapes(self_test)
    return Model(manifest, tables, self_test)


def _member(archive: zipfile.ZipFile, name: str, limit_bytes: int) -> bytes:
    member = archive.getinfo(name)
    if member.file_size > limit_bytes or member.compress_type not in (
        zipfile.ZIP_STORED,
        zipfile.ZIP_DEFLATED,
    ):
        raise ValueError(f"{name!r} is too large or oddly packed")
    with archive.open(member) as file:
        return file.read(limit_bytes)


def _table(archive: zipfile.ZipFile, name: str, entry: TableEntry) -> NDArray[Any]:
    content = _member(archive, f"{name}.bin", MAX_MODEL_BYTES)
    if hashlib.sha256(content).hexdigest() != entry.sha256:
        raise ValueError(f"table {name!r} fails its checksum")
    stored = np.dtype(entry.dtype).newbyteorder("<")
    return np.frombuffer(content, stored).reshape(entry.shape).astype(entry.dtype)


def _assemble(kind: Any, arrays: Mapping[str, NDArray[Any]], prefix: str = "") -> Any:
    """The inverse of `named_tables`. Raises `KeyError` for a missing table, unless its field is optional."""
    values = {}
    for part in fields(kind):
        name, group = prefix + part.name, next(filter(is_dataclass, (part.type, *get_args(part.type))), None)
        optional = part.default is None
        if part.name != "host" and (not optional or any(f"{key}.".startswith(f"{name}.") for key in arrays)):
            values[part.name] = _assemble(group, arrays, f"{name}.") if group else arrays[name]
    return kind(**values)
