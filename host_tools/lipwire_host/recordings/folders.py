"""The files under the paths that a user gives, without what other programs leave among them."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from lipwire.errors import RecordingError
from lipwire.video import untimed
from lipwire_host.recordings.label import Note, unnoted
from lipwire_host.recordings.labels import LABEL_SUFFIXES

VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".3gp", ".3g2", ".flv", ".f4v"),
    *(".m2ts", ".m2t", ".mts", ".ts", ".vob", ".ogv", ".wmv", ".asf", ".mxf", ".dv", ".y4m", ".ivf", ".nut"),
}
RAW_SUFFIXES = {
    *(".h264", ".264", ".avc", ".h265", ".265", ".hevc", ".h263", ".m1v", ".m2v", ".obu"),
    *(".mjpeg", ".mjpg", ".mjp", ".yuv", ".yuv420"),
}
MAX_RECORDINGS, MAX_FILES = 20_000, 200_000
# Of Synology, QNAP, NetApp, Windows, macOS, Linux, Android, Plex, Premiere, Resolve and Apple's editors.
SYSTEM_NAME = re.compile(
    r"""@(?:eadir|recycle|recently-snapshot|transcode|tmp|sharebin|syno\w+|__\w+) | [#~](?:recycle|snapshot)
    | \$recycle\.bin | recycler | recycled | system\ volume\ information | found\.\d{3} | thumbs\.db
    | desktop\.ini | ~\$.* | __macosx | network\ trash\ folder | temporary\ items | icon\r | lost\+found
    | lost\.dir | plex\ versions | adobe\ premiere\ pro\ .* | cacheclip | proxymedia | optimizedmedia
    | .*\.(?:prv|fcpbundle|imovielibrary|photoslibrary|trickplay)""",
    re.VERBOSE | re.IGNORECASE,
)
UNNAMED_FOLDER = re.compile(r"(?:new folder|untitled folder|neuer ordner|nouveau dossier)[ (\d)]*", re.I)
COPY_ENDING = re.compile(
    r"(?:[ _.-]+\(?(?:copy|kopie|copie|copia|bak|backup)\)?[ (\d)]*| ?\(\d+\)|[ _.-]+\(?[^()]*conflict.*)$",
    re.I,
)


class Listing(NamedTuple):
    videos: list[Path]
    others: list[Path]


def list_files(paths: Iterable[Path], note: Note = unnoted) -> Listing:
    """In the order of `paths` and then of their names. A file that is reached twice counts once."""
    paths = list(paths)
    videos: dict[Path, Path] = {}
    others: dict[Path, Path] = {}
    for path in paths:
        for file, is_video in _files_of(path, note):
            (videos if is_video else others).setdefault(file.resolve() if is_video else file.absolute(), file)
            if len(videos) > MAX_RECORDINGS or len(others) > MAX_FILES:
                many = f"{MAX_FILES} files" if len(others) > MAX_FILES else f"{MAX_RECORDINGS} videos"
                raise RecordingError(f"{path} holds over {many}. Give a smaller folder.")
    if not videos:
        if raw := next((file for file in others.values() if is_raw(file)), None):
            raise RecordingError(untimed(raw))
        raise RecordingError(
            f"There is no video in {', '.join(map(str, paths))}. Give videos with label files beside them, "
            "or a folder of clips for each command."
        )
    return Listing(list(videos.values()), list(others.values()))


def is_raw(path: Path) -> bool:
    return path.suffix.lower() in RAW_SUFFIXES


def _files_of(path: Path, note: Note) -> Iterator[tuple[Path, bool]]:
    """Each with whether it is a video. A file that the user names is one, whatever its suffix."""
    try:
        mode = path.stat().st_mode
    except OSError as error:
        raise RecordingError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    if SYSTEM_NAME.fullmatch(path.name):  # from a shell's *
        note(path, "skipped, as the system's or another program's.")
    elif stat.S_ISDIR(mode):
        yield from ((file, file.suffix.lower() in VIDEO_SUFFIXES) for file in _files_under(path, note))
    elif stat.S_ISREG(mode):
        yield path, path.suffix.lower() not in LABEL_SUFFIXES and not is_raw(path)
    else:
        raise RecordingError(f"{path} is a device or a pipe, not a recording. Give a video file or a folder.")


def _files_under(top: Path, note: Note) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise RecordingError(f"{error.filename} cannot be read: {error.strerror}. Check the folder.")

    def wanted(path: Path) -> bool:
        if reason := _why_skipped(path):
            note(path, reason)
        return not reason

    visited = set()
    for folder, subfolders, names in os.walk(top, onerror=refuse, followlinks=True):
        visited.add(Path(folder).resolve())
        subfolders[:] = [
            name
            for name in sorted(subfolders)
            if wanted(sub := Path(folder, name)) and sub.resolve() not in visited
        ]
        files = list(filter(wanted, (Path(folder, name) for name in sorted(names))))
        if not files and not subfolders:
            note(Path(folder), "holds no video.")
        yield from files


def _why_skipped(path: Path) -> str | None:
    if path.suffix == ".icloud":
        return "skipped, since iCloud has not downloaded it."
    if path.name.startswith(".") or SYSTEM_NAME.fullmatch(path.name):
        return "skipped, as the system's or another program's."
    if path.suffix.lower() in VIDEO_SUFFIXES and path.is_dir():
        return "skipped, as a folder that is named like a video: programs keep previews in such."
    if path.exists() and not (path.is_file() or path.is_dir()):
        return "skipped, as a device or a pipe."
    return None


def why_no_command(folder: Path) -> str | None:
    """Why a folder's name is not what its clips say, if that is plain."""
    if UNNAMED_FOLDER.fullmatch(folder.name):
        return "left out, since its folder has not been named after a command."
    original = COPY_ENDING.sub("", folder.name)
    if original and original != folder.name and (folder.parent / original).is_dir():
        return f'left out, since its folder is named like a copy. If it is new, move it to "{original}".'
    return None
