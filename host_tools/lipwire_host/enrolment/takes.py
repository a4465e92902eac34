"""Labels takes that were recorded elsewhere, where they lie."""

from collections.abc import Sequence
from pathlib import Path

from lipwire.errors import RecordingError
from lipwire_host.enrolment.cutting import Cut, cut_takes
from lipwire_host.files import write_atomically
from lipwire_host.progress import Progress, quietly
from lipwire_host.recordings.find import find_videos
from lipwire_host.recordings.label import unnoted
from lipwire_host.recordings.labels import write_labels
from lipwire_host.recordings.pairing import LabelFiles


def label_takes(
    paths: Sequence[Path], words: Sequence[str], by_sound: bool = False, progress: Progress = quietly
) -> list[Cut]:
    """Write Audacity labels beside each video. Labels that exist are never replaced."""
    videos = find_videos(paths)
    for video in videos:
        if labelled := LabelFiles(video.parent).read(video, unnoted):
            raise RecordingError(f"{labelled[1]} exists already. Move it away to cut the take again.")
    cuts = cut_takes(videos, words, by_sound, progress)
    for cut in cuts:
        if cut.shifted:
            raise RecordingError(
                f'{cut.video}: from "{cut.doubtful[0].text}" at {cut.doubtful[0].start:.1f} s, the words '
                "do not look as they do elsewhere. Check their order and number, or leave this take out."
            )
    for cut in cuts:
        write_atomically(cut.video.with_suffix(".txt"), write_labels(cut.labels).encode())
    return cuts


def concerns(cut: Cut) -> list[str]:
    """The reasons to look at a cut before it is trusted."""
    lines = []
    if cut.surplus:
        lines.append(
            f"It seems to hold {'more' if cut.surplus > 0 else 'fewer'} words than the {len(cut.labels)} "
            "in the list. If so, some names are on the wrong words."
        )
    lines += [f'"{label.text}" at {label.start:.1f} s looks like another word.' for label in cut.doubtful]
    if not cut.checked:
        lines.append("There is no other example of its words, so nothing has checked their names.")
    return lines


def remarks(cuts: Sequence[Cut]) -> list[str]:
    return [
        f"{cut.video.name}: {line}" for cut in cuts for line in (f"{len(cut.labels)} words.", *concerns(cut))
    ]
