"""Takes that were recorded elsewhere: labelled where they lie, or copied into a project."""

from collections.abc import Sequence
from pathlib import Path

from lipwire.errors import RecordingError
from lipwire.video import naming, read_video
from lipwire_host.enrolment.cutting import Cut, cut_takes
from lipwire_host.enrolment.meter import Meter
from lipwire_host.enrolment.watch import CENTRE
from lipwire_host.files import write_atomically
from lipwire_host.progress import Progress, quietly
from lipwire_host.project.folder import Project
from lipwire_host.project.history import changing
from lipwire_host.recordings.find import VIDEO_SUFFIXES, find_recordings
from lipwire_host.recordings.labels import write_labels
from lipwire_host.training.data.framing import camera_of


def label_takes(
    paths: Sequence[Path], words: Sequence[str], by_sound: bool = False, progress: Progress = quietly
) -> list[Cut]:
    """Write Audacity labels beside each video. Labels that exist are never replaced."""
    recordings = find_recordings(paths)
    for recording in recordings:
        if recording.label_file:
            raise RecordingError(
                f"{recording.label_file} exists already. Move it away to cut the take again."
            )
    cuts = cut_takes([recording.video for recording in recordings], words, by_sound, progress)
    for cut in cuts:
        write_atomically(cut.video.with_suffix(".txt"), write_labels(cut.labels).encode())
    return cuts


def import_takes(
    project: Project, path: Path, words: Sequence[str], by_sound: bool = False, progress: Progress = quietly
) -> list[Cut]:
    """Copy the videos at `path` into the project, with labels."""
    videos, camera = [recording.video for recording in find_recordings([path])], project.camera()
    for video in videos:
        first = next(read_video(video))
        camera = camera or camera_of(first)
        with naming(video):
            Meter(camera, CENTRE).push(first)  # refuses a picture of another shape
        if video.suffix.lower() not in VIDEO_SUFFIXES:
            raise RecordingError(f"{video} is of a kind that training would pass by. Convert it to MP4.")
    cuts = cut_takes(videos, words, by_sound, progress)
    for cut in cuts:
        with changing(cut.video):
            project.examples.add(cut.video.read_bytes(), cut.labels, cut.video.suffix)
    return cuts


def remarks(cuts: Sequence[Cut]) -> list[str]:
    lines = []
    for cut in cuts:
        lines.append(f"{cut.video.name}: {len(cut.labels)} words.")
        lines += [
            f'{cut.video.name}: "{label.text}" at {label.start:.1f} s looks like another word. Check it.'
            for label in cut.doubtful
        ]
    if not all(cut.checked for cut in cuts):
        lines.append("No word came twice, so nothing checks these labels. Give several takes at once.")
    return lines
