"""Which file holds a video's labels."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from lipwire.errors import RecordingError
from lipwire.names import name_key
from lipwire_host.recordings.annotations import SUBTITLE_SUFFIXES
from lipwire_host.recordings.folders import VIDEO_SUFFIXES
from lipwire_host.recordings.label import Label, Note
from lipwire_host.recordings.labels import LABEL_SUFFIXES, holds_times, kind_of, read_labels

PLAIN_SUFFIXES = (".txt", ".lab", ".align")  # these come before a file of another kind
SPREADSHEET_SUFFIXES = (".csv", ".tsv")  # these often hold other things


def stem_key(file: Path) -> str:
    """The name of a label file's video: take.txt, take.txt.txt and take.en.srt are take's."""
    inner = Path(file.stem).suffix.lower()
    is_language = (
        file.suffix.lower() in SUBTITLE_SUFFIXES and inner[1:3].isalpha() and inner[3:4] in ("", "-")
    )
    is_doubled = inner in LABEL_SUFFIXES or (is_language and inner not in VIDEO_SUFFIXES)
    return name_key(Path(file.stem).stem if is_doubled else file.stem)


class LabelFiles:
    """Those of one folder."""

    def __init__(self, folder: Path) -> None:
        self._by_stem = defaultdict[str, list[Path]](list)
        for path in sorted(folder.glob("*")):
            if path.suffix.lower() in LABEL_SUFFIXES and (path.is_file() or not path.exists()):
                for key in {name_key(path.stem), stem_key(path)}:
                    self._by_stem[key].append(path)

    def read(self, video: Path, note: Note) -> tuple[tuple[Label, ...], Path] | None:
        files = [path for name in (video.stem, video.name) for path in self._by_stem[name_key(name)]]
        files = [path for path in files if kind_of(path) not in SPREADSHEET_SUFFIXES or holds_times(path)]
        if not files:
            return None
        chosen = _chosen(video, files)
        for path in files:
            if path != chosen:
                note(path, "not read, since its video has another label file.")
        return read_labels(chosen, note), chosen


def _chosen(video: Path, files: Sequence[Path]) -> Path:
    """Times come before a transcript: an aligner makes the one from the other, and leaves both."""
    if len(files) > 1:
        files = [path for path in files if holds_times(path)] or files
    plain = [path for path in files if path.suffix.lower() in PLAIN_SUFFIXES]
    first, *rest = plain or files
    for other in rest:
        if _rounded(other) != _rounded(first):
            raise RecordingError(f"{video} has both {first.name} and {other.name}, which differ. Keep one.")
    return first


def _rounded(path: Path) -> list[tuple[str, ...]]:
    return [(f"{one.start:.2f}", f"{one.end:.2f}", name_key(one.text)) for one in read_labels(path)]
