"""The recorder's switch, and the clips that it keeps. The service and the agent both use these files."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from lipwire.journal.segments import sync_folder

SWITCH_FILE, FOLDER = "recorder.json", "clips"
DRAFT_FILE = "next.part"
MOST_CLIPS, MOST_DAYS = 1000, 365
# What a flash and the journal may still need.
RESERVE_BYTES = 200 << 20
DAY_SECONDS = 86_400
FAINT = "-faint"


class Switch(BaseModel):
    on: bool = False
    clips: int = Field(default=300, ge=1, le=MOST_CLIPS)
    days: float = Field(default=14, gt=0, le=MOST_DAYS)


class ClipStore:
    """A file's name is its serial number and its clip's id. Its age counts from when it was written."""

    def __init__(self, state_dir: Path) -> None:
        self._state_dir, self._folder = state_dir, state_dir / FOLDER

    def switch(self) -> Switch:
        """Off, unless the file clearly says otherwise."""
        with suppress(OSError, ValidationError):
            return Switch.model_validate_json((self._state_dir / SWITCH_FILE).read_bytes())
        return Switch()

    def set_switch(self, switch: Switch) -> None:
        path = self._state_dir / SWITCH_FILE
        self._state_dir.mkdir(parents=True, exist_ok=True)
        try:
            _write(path, switch.model_dump_json().encode())
        except OSError:
            if switch.on:
                raise
            path.unlink(missing_ok=True)  # which works on a full disk

    def paths(self) -> list[Path]:
        """Oldest first."""
        return sorted(self._folder.glob("[0-9]" * 10 + "-*.clip"))

    def has_room(self) -> bool:
        return shutil.disk_usage(self._state_dir).free > RESERVE_BYTES

    def add(self, clip_id: str, content: bytes, *, faint: bool) -> None:
        """A `faint` clip is of an utterance that was far from every command."""
        self._folder.mkdir(mode=0o700, exist_ok=True)
        serial = max((int(path.name[:10]) for path in self.paths()[-1:]), default=0) + 1
        _write(self._folder / f"{serial:010}-{clip_id}{FAINT * faint}.clip", content)

    def prune(self) -> None:
        """Keeps to the limits. Faint clips go first while they are over half, so that talk leaves room."""
        switch, kept = self.switch(), []
        for path in [self._folder / DRAFT_FILE, *self.paths()]:
            with suppress(FileNotFoundError):
                # If the clock has gone far back, the age is unknown.
                if abs(time.time() - path.stat().st_mtime) > switch.days * DAY_SECONDS:
                    path.unlink()
                elif path.name != DRAFT_FILE:
                    kept.append(path)
        faint = [path for path in kept if path.stem.endswith(FAINT)]
        while len(kept) > switch.clips:
            oldest = faint.pop(0) if len(faint) > switch.clips / 2 else kept[0]
            kept.remove(oldest)
            oldest.unlink(missing_ok=True)

    def erase(self) -> int:
        """Returns how many clips there were. Other files in the folder may be the user's own, and stay."""
        paths = self.paths()
        for path in [self._folder / DRAFT_FILE, *paths]:
            path.unlink(missing_ok=True)
        if self._folder.exists():
            sync_folder(self._folder)
        return len(paths)


def _write(path: Path, content: bytes) -> None:
    draft = path.with_name(DRAFT_FILE)
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)
