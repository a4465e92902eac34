"""Files that training does not use. Each is named, and refused if doing without it would spoil the model."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from lipwire.errors import RecordingError
from lipwire.names import name_key
from lipwire.video import untimed
from lipwire_host.recordings.folders import is_raw
from lipwire_host.recordings.label import Note
from lipwire_host.recordings.labels import LABEL_SUFFIXES, holds_times, read_labels
from lipwire_host.recordings.pairing import stem_key

# Annotations, spreadsheets and documents that are not read.
FOREIGN_SUFFIXES = {
    *(".eaf", ".mlf", ".ctm", ".wrd", ".phn", ".trs", ".cha", ".exb", ".par", ".aup", ".aup3", ".sbv"),
    *(".sub", ".smi", ".ttml", ".lrc", ".xlsx", ".xls", ".ods", ".numbers", ".rtf", ".doc", ".docx", ".odt"),
}
SIDECARS = {".xmp", ".xml", ".aae", ".nfo", ".log"}  # cameras and editors describe a video in these
MOST_NAMED = 20


class Remarks:
    """A `Note` that gathers the files of which the same is said."""

    def __init__(self) -> None:
        self._files = defaultdict[str, dict[Path, None]](dict)

    def __call__(self, path: Path, remark: str) -> None:
        self._files[remark][path] = None

    def lines(self) -> list[str]:
        return [f"{_listed([*files])}: {remark}" for remark, files in self._files.items()]


def _listed(files: list[Path]) -> str:
    more = f" and {len(files) - MOST_NAMED} more" if len(files) > MOST_NAMED else ""
    return ", ".join(map(str, files[:MOST_NAMED])) + more


def account_for(
    files: Sequence[Path], videos: Sequence[Path], clips: Sequence[Path], names: Collection[str], note: Note
) -> None:
    """`clips` are the `videos` that only a folder names. `names` are the keys of all the labels."""
    folders, twins = {video.parent for video in videos}, {video.with_suffix("") for video in videos}
    takes = {name_key(video.stem) for video in {*videos} - {*clips}}
    by_stem, by_folder = defaultdict[str, list[Path]](list), {clip.parent: clip for clip in clips}
    for clip in clips:
        by_stem[_first_part(clip)].append(clip)
    for file in files:
        if not is_raw(file):
            namesakes = [
                clip
                for clip in by_stem[_first_part(file)]
                if clip.parent == file.parent or file.parent not in folders
            ]
            _check_not_lost(file, namesakes, by_folder.get(file.parent))
            is_label_file = file.suffix.lower() in LABEL_SUFFIXES
            note(
                file,
                "not used, since it labels no video of its name."
                if is_label_file
                else "not used, since it is no video or label file of a kind that is read.",
            )
        elif file.with_suffix("") in twins or file in twins or name_key(file.stem) in takes:
            note(file, "not used, since a video with timestamps has the same name.")
        elif name_key(file.absolute().parent.name) in names or file.parent in folders:
            note(file, "left out. " + untimed(file).replace(str(file), "It", 1))
        else:  # its command would be missing
            raise RecordingError(untimed(file))


def _first_part(path: Path) -> str:
    return name_key(path.name.partition(".")[0])


def _check_not_lost(file: Path, namesakes: Sequence[Path], neighbour: Path | None) -> None:
    """A take whose labels are passed by would become a command named after its folder."""
    is_read = file.suffix.lower() in LABEL_SUFFIXES
    if (
        namesakes
        and not is_read
        and (_is_foreign(file) or (file.suffix.lower() not in SIDECARS and holds_times(file)))
    ):
        raise RecordingError(
            f"{file} seems to hold the labels of {namesakes[0].name}, in a kind of file that is not read. "
            f"Export them as {namesakes[0].stem}.txt, .TextGrid, .srt or .csv, or else move the file away."
        )
    clip = namesakes[0] if namesakes else neighbour
    # Any note of one line reads as a transcript, so only its name can make it one.
    if is_read and clip and (stem_key(file) == name_key(clip.stem) or holds_times(file)):
        unknown = _names_in(file) - {name_key(clip.absolute().parent.name)}
        if unknown:
            raise RecordingError(
                f"{file} holds labels but has no video, and {clip} has no labels. If they belong together, "
                f"put the labels beside the video as {clip.stem}{file.suffix}. If not, move them away."
            )


def _names_in(file: Path) -> set[str]:
    with suppress(RecordingError):
        return {name_key(label.text) for label in read_labels(file)}
    return set()


def _is_foreign(file: Path) -> bool:
    return not FOREIGN_SUFFIXES.isdisjoint(suffix.lower() for suffix in file.suffixes)
