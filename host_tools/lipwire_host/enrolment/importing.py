"""Copies takes into a project. Those whose cut is in doubt wait for review, and are not trained on."""

import contextlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from lipwire.errors import RecordingError
from lipwire.names import DECOY
from lipwire.video import naming, read_video
from lipwire_host.enrolment.cameras import check_shape
from lipwire_host.enrolment.cutting import Cut, cut_takes, words_in_order
from lipwire_host.enrolment.paths import typed_path
from lipwire_host.enrolment.takes import concerns
from lipwire_host.files import write_atomically
from lipwire_host.progress import Progress, quietly
from lipwire_host.project.fields import about
from lipwire_host.project.folder import Project, Take, command_name
from lipwire_host.project.history import Change, changing
from lipwire_host.recordings.copies import Sketch, find_copies, sketch_of
from lipwire_host.recordings.find import VIDEO_SUFFIXES, Recording, find_recordings, find_videos
from lipwire_host.recordings.label import Note, unnoted
from lipwire_host.recordings.leftovers import Remarks
from lipwire_host.recordings.timing import on_picture_clock

BATCH_CONCERN = "Another video that was cut with this list does not seem to fit it."


class Order(BaseModel):
    """What to cut, as it was typed. `labelled` videos are not cut: they are read as `train` reads them."""

    path: str
    words: str
    repeats: int = 1
    by_sound: bool = False
    labelled: bool = False


class Review(BaseModel):
    """Why a take waits. `doubtful` holds the start of each doubtful word."""

    source: str
    order: Order | None = None
    concerns: list[str] = []
    doubtful: list[float] = []


class Imported(NamedTuple):
    """`change` added the takes that need no review."""

    summary: str
    change: Change | None


def check_order(project: Project, order: Order, note: Note = unnoted) -> tuple[list[Recording], list[str]]:
    """The videos and their words. It is quick, so that a form can be refused before the cutting starts."""
    with about("words"):
        words = [] if order.labelled else _words(project, order)
    with about("path"):
        if not (path := typed_path(order.path)) or "\0" in path:
            raise RecordingError("No video is named. Give the path of one, or of a folder of them.")
        if order.labelled:
            recordings = find_recordings(path, note)
        else:
            recordings = [Recording(video, ()) for video in find_videos([Path(path)], note)]
        headset = project.headset_camera()
        for video in (recording.video for recording in recordings):
            with naming(video):
                headset = check_shape(headset, read_video(video))
            if video.suffix.lower() not in VIDEO_SUFFIXES:
                raise RecordingError(f"{video} is of a kind that training would pass by. Convert it to MP4.")
    return recordings, words


def _words(project: Project, order: Order) -> list[str]:
    lines = filter(str.strip, order.words.splitlines())
    names = [line if line.strip() == DECOY else command_name(line) for line in lines]
    return words_in_order([project.spelling(name) or name for name in names], order.repeats)


def import_takes(project: Project, order: Order, progress: Progress = quietly) -> Imported:
    recordings, words = check_order(project, order, remarks := Remarks())
    if order.labelled:
        timed = [on_picture_clock(recording, remarks) for recording in recordings]
        summary, change = _add_labelled(project, timed, progress)
    else:
        summary, change = _cut_and_add(project, order, [one.video for one in recordings], words, progress)
    return Imported(" ".join([summary, *remarks.lines()]), change)


def _add_labelled(project: Project, recordings: list[Recording], progress: Progress) -> Imported:
    had, sketches = [*project.examples.recordings(), *project.under_review.recordings()], []
    for done, recording in enumerate(had + recordings):
        progress("Looking for copies", done, len(had + recordings))
        sketches.append(sketch_of(recording.video))
        if done >= len(had):
            recording.check_length(sketches[-1].seconds[-1])
    originals = _originals(recordings, had, sketches)
    new = [recording for recording in recordings if recording.video in originals]
    lines = _copy_lines([recording.video for recording in recordings], originals)
    summary = (
        f"Added {len(new)} of {len(recordings)} videos, with {sum(len(one.labels) for one in new)} labels."
    )
    change = project.add_takes(map(_take, new), summary).change
    return Imported(" ".join([summary, *lines]), change)


def _copy_lines(videos: list[Path], originals: list[Path]) -> list[str]:
    lines = [
        f"{video.name} is left out, since it repeats footage that you have."
        for video in videos
        if video not in originals
    ]
    if not originals:
        raise RecordingError(" ".join([*lines, "A copy teaches nothing: record new examples."]))
    return lines


def _cut_and_add(
    project: Project, order: Order, videos: list[Path], words: list[str], progress: Progress
) -> Imported:
    examples = project.examples.recordings()
    cuts = cut_takes(videos, words, order.by_sound, progress, examples)
    progress("Looking for copies", 0, 1)
    had = [*examples, *project.under_review.recordings()]
    new = [Recording(cut.video, tuple(cut.labels)) for cut in cuts]
    originals = _originals(new, had, [sketch_of(recording.video) for recording in had + new])
    lines = _copy_lines(videos, originals)
    if len(originals) < len(videos):  # a copy must not vouch for its original
        cuts = cut_takes(originals, words, order.by_sound, progress, examples)
    # If half the takes do not fit the list, the list is wrong for the others too.
    wrong_list = 2 * sum(bool(cut.surplus) for cut in cuts) >= len(cuts)
    doubts = {cut.video: concerns(cut) or [BATCH_CONCERN] * wrong_list for cut in cuts}
    change = None
    if sure := [cut for cut in cuts if not doubts[cut.video]]:
        change = project.add_takes(map(_take, sure), f"Added {_names(sure)}.").change
        lines.insert(0, change.summary)
    if unsure := [cut for cut in cuts if doubts[cut.video]]:
        held = project.add_takes(
            map(_take, unsure), f"Cut {_names(unsure)} for review.", project.under_review
        )
        for cut, recording in zip(unsure, held.recordings, strict=True):
            starts = [label.start for label in cut.doubtful]
            review = Review(
                source=cut.video.name,
                order=order.model_copy(update={"path": str(cut.video.absolute())}),
                concerns=doubts[cut.video],
                doubtful=starts,
            )
            write_atomically(_review_file(recording), review.model_dump_json().encode())
        lines.append(f"Not added yet: review {', '.join(cut.video.name for cut in unsure)} below.")
    return Imported(" ".join(lines), change)


def review_of(recording: Recording) -> Review:
    with contextlib.suppress(OSError, ValidationError):
        return Review.model_validate_json(_review_file(recording).read_bytes())
    return Review(source=recording.video.name)


def end_review(project: Project, name: str, accepted: bool) -> Change:
    """The take joins the examples, or else goes to the trash."""
    with project.history.operation("") as change:
        recording = project.under_review.find(name)
        change.summary = f"{'Added' if accepted else 'Discarded'} {review_of(recording).source}."
        project.under_review.hand_over(change, recording, project.examples if accepted else project.trash)
    return change


def _review_file(recording: Recording) -> Path:
    """It stays when the review ends, since that can be undone."""
    return recording.video.with_suffix(".json")


def _originals(new: list[Recording], had: list[Recording], sketches: list[Sketch]) -> list[Path]:
    """The videos that hold mostly new footage. `sketches` are of `had + new`."""
    copies = find_copies(had + new, sketches)
    # Of a pair, the one with fewer labels counts as the copy, even if the project had it first.
    repeats = Counter(
        original.recording if copy.recording in had else copy.recording for copy, original in copies.items()
    )
    return [recording.video for recording in new if 2 * repeats[recording] <= len(recording.labels)]


def _take(cut: Cut | Recording) -> Take:
    with changing(cut.video):
        return Take(cut.video.read_bytes(), cut.labels, cut.video.suffix)


def _names(cuts: Sequence[Cut]) -> str:
    return ", ".join(f"{cut.video.name} ({len(cut.labels)} words)" for cut in cuts)
