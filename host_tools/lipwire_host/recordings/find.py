"""Takes and clips under the paths that a user gives."""

import math
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from lipwire.errors import RecordingError
from lipwire.names import DECOY, name_key
from lipwire.text import as_path
from lipwire.video import untimed
from lipwire_host.recordings.folders import VIDEO_SUFFIXES, is_raw, list_files, why_no_command
from lipwire_host.recordings.label import Label, Note, clean_name, unnoted
from lipwire_host.recordings.leftovers import account_for
from lipwire_host.recordings.markers import is_marker
from lipwire_host.recordings.pairing import LabelFiles

__all__ = ["OVERRUN_SECONDS", "VIDEO_SUFFIXES", "Recording", "find_recordings", "find_videos", "is_decoy"]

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
                    + (
                        " Times in milliseconds need a header, such as start_ms."
                        if label.end > 100 * seconds
                        else ""
                    )
                )


def is_decoy(label: Label) -> bool:
    return name_key(label.text) == DECOY


def find_recordings(paths: Iterable[Path | str] | Path | str, note: Note = unnoted) -> list[Recording]:
    """`note` is told of every file that is not used, and of each choice that was made in reading one."""
    noted: set[Path] = set()

    def tell(path: Path, remark: str) -> None:
        noted.add(path)
        note(path, remark)

    videos, others = list_files(paths := _checked_paths(paths), tell)
    outside = {above for path in paths for above in _folder_of(path).parents}
    outside |= {_folder_of(path) for path in paths if path.is_dir()}
    label_files = {folder: LabelFiles(folder) for folder in {video.parent for video in videos}}
    recordings = _surely_named(
        [_recording(video, label_files[video.parent], outside, tell) for video in videos], tell
    )
    used = {one.label_file.absolute() for one in recordings if one.label_file}
    clips = [one.video for one in recordings if _is_named_by_folder(one)]
    names = {name_key(label.text) for one in recordings for label in one.labels}
    unused = [file for file in others if file not in noted and file.absolute() not in used]
    account_for(unused, videos, clips, names, note)
    _check_for_lost_labels(recordings)
    return recordings


def find_videos(paths: Iterable[Path], note: Note = unnoted) -> list[Path]:
    """For videos that are yet to be labelled. `note` is told of the other files."""
    videos, others = list_files(paths, note)
    for file in others:
        note(file, "left out. " + untimed(file).replace(str(file), "It", 1) if is_raw(file) else "not used.")
    return videos


def _checked_paths(paths: Iterable[Path | str] | Path | str) -> list[Path]:
    several = isinstance(paths, Iterable) and not isinstance(paths, str | bytes)
    return [as_path(path) for path in (cast(Iterable[object], paths) if several else [paths])]


def _is_named_by_folder(recording: Recording) -> bool:
    return not recording.label_file and recording.has_words


def _surely_named(recordings: list[Recording], note: Note) -> list[Recording]:
    """Without the clips whose folder is plainly no command. Where that is not plain, the user must say."""
    clips = {one: _folder_of(one.video) for one in recordings if _is_named_by_folder(one)}
    reasons = {folder: why_no_command(folder) for folder in clips.values()}
    named = {folder for folder, reason in reasons.items() if not reason}
    uses = Counter(name_key(folder.name) for folder in named)
    uses.update({name_key(label.text) for one in recordings if one.label_file for label in one.labels})
    for folder in sorted(named):
        outer = next((parent for parent in folder.parents if parent in named), None)
        if outer and not folder.relative_to(outer).parts[0][0].isalnum():
            reasons[folder] = "left out, since its folder seems to be another program's."
        elif outer and min(uses[name_key(folder.name)], uses[name_key(outer.name)]) < 2:
            inner, loose = (next(one.video for one in clips if clips[one] == at) for at in (folder, outer))
            raise RecordingError(
                f'{loose} would be the command "{outer.name}", and {inner} another inside it. '
                "Give each command one folder of clips, side by side, and give any other video its labels."
            )
    left_out = {one: reason for one, folder in clips.items() if (reason := reasons[folder])}
    if len(left_out) == len(recordings):
        raise RecordingError(f"{recordings[0].video} is {left_out[recordings[0]]} No other video is left.")
    for recording, reason in left_out.items():
        note(recording.video, reason)
    return [one for one in recordings if one not in left_out]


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


def _folder_of(video: Path) -> Path:
    return Path(os.path.abspath(video)).parent  # noqa: PTH100 (a link is named by where it lies)


def _recording(video: Path, label_files: LabelFiles, outside: set[Path], note: Note) -> Recording:
    """`outside` are the folders above the user's paths. Only their exact name makes a decoy."""
    folder = _folder_of(video)
    inside = (name_key(one.name) for one in (folder, *folder.parents) if one not in outside)
    if DECOY in map(name_key, folder.parts) or any(name.startswith(DECOY) for name in inside):
        return Recording(video, (Label(0, math.inf, DECOY),))
    if found := label_files.read(video, note):
        return Recording(video, *found)
    if is_marker(folder.name):
        note(video.parent, "learnt as decoys, since the name marks silence or unknown words.")
        return Recording(video, (Label(0, math.inf, DECOY),))
    return Recording(video, (Label(0, math.inf, clean_name(folder.name, str(folder))),))
