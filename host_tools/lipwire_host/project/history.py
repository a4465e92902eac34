"""Changes to a project's files. Each happens whole or not at all, and is kept so that it can be undone.

A change is written to a journal before any file is touched. If it fails, or the program dies, the journal
is used to put the files back. Once it has succeeded, the journal becomes its entry in the history.
"""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from lipwire.errors import LipwireError, SettingError
from lipwire.service.plan import blaming
from lipwire_host.files import write_atomically

# Hidden, so that `lipwire train` on the whole project passes it by.
HISTORY = ".history"
KEPT_CHANGES = 1000
LOCK_WAIT_SECONDS = 30


@contextmanager
def changing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SettingError(f"{path} cannot be changed: {error.strerror}. Check the folder.") from error


def exact_text(path: Path) -> str | None:
    """Text that gives the file's very bytes back, or None if there is no file."""
    with changing(path), suppress(FileNotFoundError):
        return path.read_bytes().decode(errors="surrogateescape")
    return None


@dataclass(frozen=True)
class Edit:
    """Of a text file, whose path is relative to the project. None is no file."""

    path: str
    before: str | None
    after: str | None

    def inverse(self) -> "Edit":
        return Edit(self.path, self.after, self.before)

    def can_apply(self, folder: Path) -> bool:
        return exact_text(folder / self.path) == self.before

    def apply(self, folder: Path) -> None:
        path = folder / self.path
        if self.after is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, self.after.encode(errors="surrogateescape"))

    def revert(self, folder: Path) -> None:
        if self.inverse().can_apply(folder):
            self.inverse().apply(folder)


@dataclass(frozen=True)
class Move:
    """Of a video. The label file beside it, named `labels`, arrives before it and leaves after it."""

    path: str
    target: str
    labels: str = ""

    def inverse(self) -> "Move":
        return Move(self.target, self.path, self.labels)

    def can_apply(self, folder: Path) -> bool:
        return (folder / self.path).exists() and not (folder / self.target).exists()

    def apply(self, folder: Path) -> None:
        source, target = folder / self.path, folder / self.target
        target.parent.mkdir(parents=True, exist_ok=True)
        if self.labels:
            write_atomically(target.with_name(self.labels), source.with_name(self.labels).read_bytes())
        source.rename(target)
        if self.labels:
            source.with_name(self.labels).unlink()

    def revert(self, folder: Path) -> None:
        if self.inverse().can_apply(folder):
            self.inverse().apply(folder)
        elif self.labels and self.can_apply(folder):
            (folder / self.target).with_name(self.labels).unlink(missing_ok=True)


@dataclass
class Change:
    """`summary` is a sentence in the past tense. A change without steps changed nothing, and is not kept.

    The `readers` are called once the steps are taken. If one refuses the files, the steps are reverted.
    """

    folder: Path
    summary: str
    id: str = field(default_factory=lambda: str(time.time_ns()))
    steps: list[Edit | Move] = field(default_factory=list)
    renamed: list[str] = field(default_factory=list)  # a phrase's old and new name
    readers: set[Callable[[], object]] = field(default_factory=set)

    @property
    def made_at(self) -> datetime:
        """In local time."""
        return datetime.fromtimestamp(int(self.id) / 1e9).astimezone()

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

    def read(self, path: Path) -> str | None:
        """The file as this change will leave it."""
        name, edits = self.name_of(path), (step for step in reversed(self.steps) if isinstance(step, Edit))
        last = next((edit for edit in edits if edit.path == name), None)
        return last.after if last else exact_text(path)

    def write(self, path: Path, text: str | None) -> None:
        if text != (before := self.read(path)):
            self.steps.append(Edit(self.name_of(path), before, text))

    def move(self, video: Path, target: Path, label_file: Path | None = None) -> None:
        labels = label_file.name if label_file else ""
        for taken in (target, target.with_name(labels)) if labels else (target,):
            if taken.exists():
                raise SettingError(f"{taken} exists already. Rename one of the two.")
        self.steps.append(Move(self.name_of(video), self.name_of(target), labels))


class History:
    def __init__(self, folder: Path) -> None:
        self.folder, self._entries = folder, folder / HISTORY
        self._journal = self._entries / "journal"
        self._lock = FileLock(self._entries / "lock", timeout=LOCK_WAIT_SECONDS)

    @contextmanager
    def operation(self, summary: str) -> Iterator[Change]:
        """No other thread or program changes the project meanwhile. The steps are taken as the block ends."""
        with self.locked():
            change = Change(self.folder, summary)
            yield change
            if change.steps:
                self._commit(change)

    @contextmanager
    def locked(self) -> Iterator[None]:
        with changing(self.folder):
            self._entries.mkdir(exist_ok=True)
            try:
                self._lock.acquire()
            except Timeout:
                raise SettingError(f"Another lipwire is changing {self.folder}. Try again.") from None
            try:
                self._roll_back()
                yield
            finally:
                self._lock.release()

    def recover(self) -> None:
        """Takes back a change that a crash cut short."""
        if self._journal.exists():
            with self.locked():
                pass

    def changes(self) -> Iterator[Change]:
        """Those that have not been undone, newest first."""
        return filter(None, map(self._load, reversed(self._paths())))

    def find(self, change_id: str) -> Change:
        if change := change_id.isdecimal() and self._load(self._entries / f"{change_id}.json"):
            return change
        raise SettingError("That change is undone already, or is too old to undo.")

    def forget(self, change: Change) -> None:
        with changing(self._entries):
            (self._entries / f"{change.id}.json").unlink(missing_ok=True)

    def _paths(self) -> list[Path]:
        return sorted(path for path in self._entries.glob("*.json") if path.stem.isdecimal())

    def _commit(self, change: Change) -> None:
        # The clock may be coarse, or may have been set back.
        earlier = self._paths()
        if earlier:
            change.id = str(max(int(change.id), int(earlier[-1].stem) + 1))
        steps = [asdict(step) for step in change.steps]
        entry = {"summary": change.summary, "steps": steps, "renamed": change.renamed}
        write_atomically(self._journal, json.dumps(entry).encode())
        try:
            for step in change.steps:
                if not step.can_apply(self.folder):
                    raise SettingError(f"Another program has just changed {step.path}. Try again.")
                step.apply(self.folder)
            with blaming("Nothing is changed, since it would leave the examples unreadable"):
                for read in change.readers:
                    read()
            self._journal.replace(self._entries / f"{change.id}.json")
        except BaseException:
            with suppress(OSError, LipwireError):  # the journal then stays, for the next attempt
                self._roll_back()
            raise
        for old in earlier[: 1 - KEPT_CHANGES]:
            old.unlink()

    def _roll_back(self) -> None:
        if unfinished := self._load(self._journal):
            for step in reversed(unfinished.steps):
                step.revert(self.folder)
        self._journal.unlink(missing_ok=True)

    def _load(self, path: Path) -> Change | None:
        """None for an entry that is missing or damaged, or that names a file outside the project."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            entry = json.loads(path.read_bytes())
            steps = [Move(**step) if "target" in step else Edit(**step) for step in entry["steps"]]
            names = [Path(name) for step in steps for name in (step.path, step.inverse().path)]
            if not any(name.anchor or ".." in name.parts for name in names):
                return Change(self.folder, entry["summary"], path.stem, steps, entry.get("renamed", []))
        return None
