"""When each release was flashed, its note, and its model's figures.

The first two are kept outside the release, so that a later date does not make the same files a new release.
"""

import json
import zipfile
from contextlib import suppress
from pathlib import Path

from lipwire.agent import bundle, layout, releases
from lipwire.agent.releases import Release
from lipwire.agent.wire import Fields
from lipwire.journal.clock import iso_time
from lipwire.service.supervision import write_json
from lipwire.zips import MANIFEST, ZIP_FAULTS


def keep(release: Release, about: bytes | None) -> None:
    """`about` is the bundle's file. A release that is flashed again keeps its date."""
    with suppress(OSError, ValueError):  # the release itself is running
        given, stored = json.loads(about or "{}"), _stored(release)
        layout.NOTES.mkdir(exist_ok=True)
        write_json(_path(release), given | stored | {"note": given.get("note") or stored.get("note")})
        for path in set(layout.NOTES.iterdir()) - set(map(_path, releases.history())):
            path.unlink()


def of(release: Release) -> Fields:
    stored = _stored(release)
    flashed = stored.get("flashed") or iso_time(release.folder.stat().st_mtime)
    return {"name": release.name, "flashed": flashed, "note": stored.get("note"), "model": _figures(release)}


def _path(release: Release) -> Path:
    return layout.NOTES / f"{release.name}.json"


def _stored(release: Release) -> Fields:
    with suppress(OSError, ValueError):
        return dict(json.loads(_path(release).read_bytes()))
    return {}


def _figures(release: Release) -> Fields | None:
    with suppress(OSError, ValueError, KeyError, *ZIP_FAULTS):
        with zipfile.ZipFile(release.folder / bundle.MODEL_FILE) as archive:
            manifest = json.loads(archive.read(MANIFEST))
        training = manifest.get("training") or {}
        counts = {"commands": len(manifest["commands"]), "examples": sum(training.get("examples", []))}
        return counts | {"validation": training.get("validation")}
    return None
