"""Takes and clips under the paths that a user gives."""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from lipwire.errors import RecordingError
from lipwire.names import DECOY, name_key
from lipwire_host.recordings.labels import TICKS_A_SECOND, Label, clean_name, read_labels

VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg"),
    *(".3gp", ".flv", ".m2ts", ".mts", ".ogv", ".ts", ".wmv"),
}
MAX_RECORDINGS = 20_000
OVERRUN_SECONDS = 0.25  # sound may outlast the picture by a few frames


@dataclass(frozen=True)
class Recording:
    """A take has labels with times. A clip has one of endless length, from its transcript or its folder."""

    video: Path
    labels: tuple[Label, ...]
    label_file: Path | None = None
    # When a headset's recorder or Talk made it, in ISO 8601. Only training looks that up.
    captured: str | None = field(default=None, compare=False)

    @property
    def is_clip(self) -> bool:
        return any(math.isinf(label.end) for label in self.labels[:1])

    @property
    def has_words(self) -> bool:
        return not all(map(is_decoy, self.labels))

    def check_length(self, seconds: float) -> None:
        for label in () if self.is_clip else self.labels:
            if label.end > seconds + OVERRUN_SECONDS or label.start >= seconds:
                raise RecordingError(
                    f'{self.label_file}, line {label.line}: "{label.text}" ends at {label.end:.1f} s, '
                    f"but {self.video.name} is {seconds:.1f} s long. Are these its labels?"
                )


def is_decoy(label: Label) -> bool:
    return name_key(label.text) == DECOY


def find_recordings(paths: Iterable[Path]) -> list[Recording]:
    videos = find_videos(paths)
    label_files = {folder: _label_files(folder) for folder in {video.parent for video in videos}}
    recordings = [_recording(video, label_files[video.parent]) for video in videos]
    _check_for_lost_labels(recordings)
    return recordings


def find_videos(paths: Iterable[Path]) -> list[Path]:
    """Every video, in the order of `paths` and then of its name. One that is reached twice counts once."""
    paths = list(paths)
    videos: dict[Path, Path] = {}
    for path in paths:
        try:
            path.stat()
        except OSError as error:
            raise RecordingError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
        for video in _videos_under(path) if path.is_dir() else [path]:
            videos.setdefault(video.resolve(), video)
            if len(videos) > MAX_RECORDINGS:
                raise RecordingError(f"{path} holds over {MAX_RECORDINGS} videos. Give a smaller folder.")
    if not videos:
        raise RecordingError(
            f"There is no video in {', '.join(map(str, paths))}. Give videos with label files beside them, "
            "or a folder of clips for each command."
        )
    return list(videos.values())


def _check_for_lost_labels(recordings: list[Recording]) -> None:
    """A video that has lost its labels or transcript must not become a command named after its folder."""
    labelled = [recording for recording in recordings if recording.label_file]
    folders = {one.video.parent for one in labelled}
    names = {DECOY} | {name_key(label.text) for one in labelled for label in one.labels}
    for clip in recordings:
        if (
            not clip.label_file
            and clip.video.parent in folders
            and name_key(clip.labels[0].text) not in names
        ):
            raise RecordingError(
                f"{clip.video} has no label file, unlike the videos beside it. Add {clip.video.stem}.txt, "
                "or move it to a folder named after its command."
            )


def _videos_under(top: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise RecordingError(f"{error.filename} cannot be read: {error.strerror}. Check the folder.")

    visited = set()
    for folder, subfolders, names in os.walk(top, onerror=refuse, followlinks=True):
        visited.add(Path(folder).resolve())
        visible = (name for name in subfolders if not name.startswith((".", "__MACOSX")))
        subfolders[:] = sorted(name for name in visible if Path(folder, name).resolve() not in visited)
        for name in sorted(names):
            if not name.startswith(".") and Path(name).suffix.lower() in VIDEO_SUFFIXES:
                yield Path(folder, name)


def _label_files(folder: Path) -> dict[str, list[Path]]:
    by_stem: dict[str, list[Path]] = {}
    for path in sorted(folder.glob("*")):
        if path.suffix.lower() in TICKS_A_SECOND:
            by_stem.setdefault(name_key(path.stem), []).append(path)
    return by_stem


def _recording(video: Path, label_files_by_stem: dict[str, list[Path]]) -> Recording:
    folder = Path(os.path.abspath(video)).parent  # noqa: PTH100 (a link is named by where it lies)
    if DECOY in map(name_key, folder.parts):
        return Recording(video, (Label(0, math.inf, DECOY),))
    label_files = [
        path for name in (video.stem, video.name) for path in label_files_by_stem.get(name_key(name), [])
    ]
    if len(label_files) > 1:
        raise RecordingError(f"{video} has both {label_files[0].name} and {label_files[1].name}. Keep one.")
    if label_files:
        return Recording(video, read_labels(label_files[0]), label_files[0])
    return Recording(video, (Label(0, math.inf, clean_name(folder.name, str(folder))),))
