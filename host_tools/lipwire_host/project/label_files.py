"""Changes single rows of a label file. Its other rows, columns and comments stay as they were written."""

import math
import re
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from lipwire.errors import RecordingError
from lipwire_host.project.history import Change
from lipwire_host.project.shelf import Shelf
from lipwire_host.recordings.find import Recording
from lipwire_host.recordings.labels import TICKS_A_SECOND, Label, kind_of, read_labels, write_labels
from lipwire_host.recordings.tables import NUMBER

Replacements = Mapping[Label, Label | None]


def rewrite_labels(change: Change, shelf: Shelf, recording: Recording, replacements: Replacements) -> None:
    """A label that is replaced by None is removed.

    A file whose rows cannot hold the change, and a clip that its folder names, get Audacity labels.
    """
    wanted = sorted(filter(None, (replacements.get(label, label) for label in recording.labels)))
    if wanted == list(recording.labels):
        return
    change.readers.add(shelf.recordings)  # the video may have a second label file, which would then differ
    if old := recording.label_file:
        edited = _edited(change.read(old) or "", replacements, TICKS_A_SECOND.get(kind_of(old), 1))
        if _reads_as(edited, old.name, wanted):
            change.write(old, edited)
            return
    new = recording.video.with_suffix(".txt") if old else shelf.new_path(".txt")
    text = f"{wanted[0].text}\n" if recording.is_clip else write_labels(wanted)
    if not _reads_as(text, new.name, wanted):
        raise RecordingError(
            f"The labels of {recording.video.name} cannot hold that. Check its times and name."
        )
    change.write(new, text)
    if not old:
        change.move(recording.video, new.with_suffix(recording.video.suffix))
    elif old != new:
        change.write(old, None)


def _edited(text: str, replacements: Replacements, ticks_a_second: float) -> str:
    lines = text.splitlines(keepends=True)
    for old, new in replacements.items():
        if old.line <= len(lines):
            lines[old.line - 1] = _row(lines[old.line - 1], old, new, ticks_a_second) if new else ""
    return "".join(lines)


def _row(line: str, old: Label, new: Label, ticks_a_second: float) -> str:
    times = [(old.start, new.start), (old.end, new.end)] if old[:2] != new[:2] else []

    def moved(number: re.Match[str]) -> str:
        if not times or not math.isclose(float(number[0].replace(",", ".")) / ticks_a_second, times[0][0]):
            return number[0]
        before, after = times.pop(0)
        return (
            number[0] if before == after else f"{after * ticks_a_second:.{3 if ticks_a_second == 1 else 0}f}"
        )

    head, name, tail = NUMBER.sub(moved, line).rpartition(old.text)
    return head + new.text + tail if name else tail


def _reads_as(text: str, file_name: str, wanted: Sequence[Label]) -> bool:
    with tempfile.TemporaryDirectory() as folder, suppress(RecordingError):
        (path := Path(folder, file_name)).write_bytes(text.encode(errors="surrogateescape"))
        found = read_labels(path)
        return [label.text for label in found] == [label.text for label in wanted] and all(
            math.isclose(one, other, abs_tol=0.001)
            for label, expected in zip(found, wanted, strict=True)
            for one, other in zip(label[:2], expected[:2], strict=True)
        )
    return False
