"""A release as it is uploaded: a zip of its files and their checksums."""

import hashlib
import io
import json
import re
import zipfile
from collections.abc import Mapping

from lipwire.agent.wire import MAX_PAYLOAD_BYTES
from lipwire.errors import DeviceError
from lipwire.zips import ZIP_FAULTS

CHECKSUMS = "checksums.json"
HEADSET_FILE, RECEIVER_FILE, MODEL_FILE = "headset.toml", "receiver.toml", "model.lipwire"
# KEY_FILE goes into the device's folder of pairing keys, to which each release has KEYS_LINK.
KEY_FILE, KEYS_LINK = "pairing.key", "pairing-keys"
# Its date and note, which the device keeps beside the release.
ABOUT_FILE = "about.json"
# Always with a dot, so that no file can take the name of one of a release's links.
FILE_NAME = re.compile(r"(\w+/)*\w[\w-]*\.[\w.-]+")

Files = Mapping[str, bytes]


def checksums(files: Files) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in sorted(files.items())}


def digest(files: Files) -> str:
    return hashlib.sha256(json.dumps(checksums(files)).encode()).hexdigest()[:12]


def pack(files: Files) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(CHECKSUMS, json.dumps(checksums(files)))
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def unpack(bundle: bytes) -> Files:
    try:
        with zipfile.ZipFile(io.BytesIO(bundle)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_PAYLOAD_BYTES:
                raise ValueError("it is too large")
            files = {name: archive.read(name) for name in archive.namelist()}
        if json.loads(files.pop(CHECKSUMS)) != checksums(files):
            raise ValueError("a file fails its checksum")
        if not all(map(FILE_NAME.fullmatch, files)) or (HEADSET_FILE in files) == (RECEIVER_FILE in files):
            raise ValueError("it holds the wrong files")
    except (KeyError, ValueError, *ZIP_FAULTS) as error:
        raise DeviceError(f"The release arrived damaged ({error}). Flash it again.") from error
    return files
