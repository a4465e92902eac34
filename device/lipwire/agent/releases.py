"""The releases on the disk. None changes once written, and one rename chooses which is current."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from lipwire.agent import bundle, layout, libraries
from lipwire.errors import DeviceError
from lipwire.journal.segments import sync_folder
from lipwire.service.config.reading import read_toml, validate
from lipwire.service.config.schema import Config, HeadsetConfig, ReceiverConfig
from lipwire.service.config.values import LIBRARIES_FOLDER

KEPT_RELEASES = 3
# Links in a release: to the code that runs it, and to the release that it replaced.
RUNTIME_LINK, PREVIOUS_LINK = "runtime", "previous"


@dataclass(frozen=True)
class Release:
    """Its folder is named by a serial number and the digest of its files."""

    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def is_headset(self) -> bool:
        return (self.folder / bundle.HEADSET_FILE).exists()

    @property
    def config_file(self) -> Path:
        return self.folder / (bundle.HEADSET_FILE if self.is_headset else bundle.RECEIVER_FILE)

    def headset_config(self) -> HeadsetConfig:
        return validate(HeadsetConfig, read_toml(self.config_file), self.folder)

    def config(self) -> Config:
        if self.is_headset:
            return self.headset_config()
        return validate(ReceiverConfig, read_toml(self.config_file), self.folder)

    def files(self) -> bundle.Files:
        paths = (
            path for path in self.folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts
        )
        return {path.relative_to(self.folder).as_posix(): path.read_bytes() for path in paths}

    def verify(self) -> None:
        if bundle.digest(self.files()) != self.name.partition("-")[2]:
            raise DeviceError(f"Release {self.name} fails its checksums on the disk. Flash it again.")


def at(link: Path) -> Release | None:
    return Release(link.resolve()) if link.exists() else None


def history() -> list[Release]:
    """The current release, and then those that a rollback returns to."""
    found: list[Release] = []
    link = layout.CURRENT
    while len(found) < KEPT_RELEASES and (release := at(link)):
        found.append(release)
        link = release.folder / PREVIOUS_LINK
    return found


def current_headset() -> Release:
    release = at(layout.CURRENT)
    if not (release and release.is_headset):
        raise DeviceError("No headset is installed here. Run lipwire flash with a model first.")
    return release


def write(files: bundle.Files) -> Release:
    """A new release beside the current one, safely on the disk."""
    serials = (int(folder.name.partition("-")[0]) for folder in layout.RELEASES.glob("[0-9]*-*"))
    folder = layout.RELEASES / f"{max(serials, default=0) + 1}-{bundle.digest(files)}"
    prune()
    folder.mkdir(parents=True)
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    (folder / RUNTIME_LINK).symlink_to(layout.RUNTIME.resolve())
    layout.KEYS.mkdir(exist_ok=True)
    (folder / bundle.KEYS_LINK).symlink_to(layout.KEYS)
    if current := at(layout.CURRENT):
        (folder / PREVIOUS_LINK).symlink_to(current.folder)
    for path in (*folder.rglob("*"), folder, layout.RELEASES):
        sync_folder(path)  # which syncs a file too
    return Release(folder)


def add_libraries(release: Release, folder: Path) -> None:
    point(release.folder / LIBRARIES_FOLDER, folder)


def point(link: Path, target: Path) -> None:
    draft = link.with_suffix(".new")
    draft.unlink(missing_ok=True)
    draft.symlink_to(target)
    draft.replace(link)
    sync_folder(link.parent)


def prune() -> None:
    kept = {release.name for release in history()}
    for folder in layout.RELEASES.glob("*"):
        if folder.name not in kept:
            shutil.rmtree(folder)
    libraries.prune({(release.folder / LIBRARIES_FOLDER).resolve() for release in history()})
