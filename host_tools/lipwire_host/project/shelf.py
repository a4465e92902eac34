"""A folder of examples. Names come from the clock, never from a label, and sort in order of recording."""

import os
import secrets
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from lipwire.errors import RecordingError, SettingError
from lipwire_host.files import write_atomically
from lipwire_host.project.history import Change, changing
from lipwire_host.recordings.find import VIDEO_SUFFIXES, Recording, find_recordings
from lipwire_host.recordings.labels import Label, read_labels, write_labels

COARSEST_CLOCK_NS = 2 * 10**9  # FAT's

Stamp = tuple[int, int, int, bytes]


class Shelf:
    """Labels arrive before their video and leave after it: a crash never strands a video without them."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._last: tuple[object, list[Recording]] = None, []

    def recordings(self) -> list[Recording]:
        """One page asks many times, so the labels are read again only when a file has changed."""
        stamps, (last_stamps, found) = self._stamps(), self._last
        if stamps is None or stamps != last_stamps:
            videos = (path for path in self.folder.rglob("[!.]*") if path.suffix.lower() in VIDEO_SUFFIXES)
            try:
                found = find_recordings([self.folder]) if any(videos) else []
            except RecordingError:
                if self._stamps() == stamps:
                    raise
                return self.recordings()  # another thread moved a file during the reading
            self._last = stamps, found
        return list(found)

    def _stamps(self) -> dict[str, Stamp] | None:
        with suppress(OSError):
            return dict(_stamps_under(self.folder, time.time_ns() - COARSEST_CLOCK_NS))
        return None

    def name_of(self, recording: Recording) -> str:
        return recording.video.relative_to(self.folder).as_posix()

    def find(self, name: str) -> Recording:
        for recording in self.recordings():
            if self.name_of(recording) == name:
                return recording
        raise RecordingError(f"There is no example {name} any more. Choose one from the list.")

    def new_path(self, suffix: str) -> Path:
        moment = f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"[:-3]
        return self.folder / f"{moment}-{secrets.token_hex(2)}{suffix}"

    def add(self, video: bytes, labels: Sequence[Label], suffix: str = ".mp4") -> Recording:
        """Only writes the files. `Project.add_takes` makes that an operation."""
        path = self.new_path(suffix)
        label_file = path.with_suffix(".txt")
        with changing(self.folder):
            self.folder.mkdir(exist_ok=True)
        is_clip = Recording(path, tuple(labels)).is_clip
        write_atomically(
            label_file, (f"{labels[0].text}\n" if is_clip else write_labels(list(labels))).encode()
        )
        try:
            if is_clip:
                read_labels(label_file)  # a name such as "1 2 go" cannot be a transcript
            write_atomically(path, video)
        except (SettingError, RecordingError):
            label_file.unlink()
            raise
        return Recording(path, tuple(labels), label_file)

    def hand_over(self, change: Change, recording: Recording, other: "Shelf") -> Recording:
        """Returns the recording as it will be."""
        video, labels = other.folder / self.name_of(recording), recording.label_file
        change.move(recording.video, video, labels)
        return Recording(video, recording.labels, labels and video.with_name(labels.name))

    def erase(self, recordings: Iterable[Recording]) -> None:
        """A label file stays while another video has it."""
        erased = {one.video: one.label_file for one in recordings}
        in_use = {one.label_file for one in self.recordings() if one.video not in erased}
        for video, label_file in erased.items():
            with changing(video):
                video.unlink(missing_ok=True)
                if label_file and label_file not in in_use:
                    label_file.unlink(missing_ok=True)


def _stamps_under(folder: Path, settled_ns: int) -> Iterator[tuple[str, Stamp]]:
    """A file that is newer than `settled_ns` could change again and keep its times, so its text counts."""
    with os.scandir(folder) as entries:
        for entry in entries:
            status = entry.stat()
            if entry.is_dir():
                yield from _stamps_under(Path(entry), settled_ns)
                continue
            is_new = status.st_mtime_ns > settled_ns and Path(entry).suffix.lower() not in VIDEO_SUFFIXES
            text = Path(entry).read_bytes() if is_new else b""
            yield entry.path, (status.st_size, status.st_mtime_ns, status.st_ctime_ns, text)
