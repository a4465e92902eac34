"""Automatic cutting against the supplied labels: the words it finds, and the model that they give."""

import math
from dataclasses import replace
from pathlib import Path

from bench import SITTINGS, Bench, heading, pooled, row, tried

from lipwire import read_video
from lipwire_host.enrolment.cutting import cut_takes
from lipwire_host.enrolment.monitor import LEAD_SECONDS, TAIL_SECONDS
from lipwire_host.project.folder import Project
from lipwire_host.recordings.find import Recording
from lipwire_host.recordings.labels import Label
from lipwire_host.training.train import train


def is_found(label: Label, supplied: Label) -> bool:
    """Each must hold the other's middle."""
    return all(a.start < (b.start + b.end) / 2 < a.end for a, b in ((label, supplied), (supplied, label)))


def recut(recordings: list[Recording], by_sound: bool, together: bool = True) -> list[Recording]:
    """The endpointer is told the order of the words, and nothing else of the labels."""
    words, videos = [label.text for label in recordings[0].labels], [one.video for one in recordings]
    groups = [videos] if together else [[video] for video in videos]
    cuts = [cut for group in groups for cut in cut_takes(group, words, by_sound)]
    return [replace(one, labels=tuple(cut.labels)) for one, cut in zip(recordings, cuts, strict=True)]


def as_examples(takes: list[Recording], folder: Path) -> list[Recording]:
    """A file for each word, as prompted enrolment stores them, with the pauses on both sides."""
    project = Project.open(folder)
    for take in takes:
        frames = list(read_video(take.video))
        ends, starts = [label.end for label in take.labels], [label.start for label in take.labels]
        for label, after, before in zip(take.labels, [0, *ends], [*starts[1:], math.inf], strict=False):
            first, last = max(after, label.start - LEAD_SECONDS), min(before, label.end + TAIL_SECONDS)
            project.add_example([frame for frame in frames if first <= frame.seconds <= last], label)
    return project.examples.recordings()


def found(cut: list[list[Recording]], supplied: list[list[Recording]]) -> str:
    hits = [
        is_found(*labels)
        for sittings in zip(cut, supplied, strict=True)
        for ours, theirs in zip(*sittings, strict=True)
        for labels in zip(ours.labels, theirs.labels, strict=True)
    ]
    return f"{sum(hits)} of {len(hits)} ({sum(hits) / len(hits):.1%})"


def run(bench: Bench) -> None:
    enrol, test = ([bench.names(f"{kind}-{s}") for s in SITTINGS] for kind in ("enrol", "test"))

    def scores(sittings: list[list[Recording]]) -> list[str]:
        counts = pooled([tried(train(ours).model, takes) for ours, takes in zip(sittings, test, strict=True)])
        return [f"{count / len(counts.known):.1%}" for count in (counts.right, counts.wrong)]

    def compare(name: str, by_sound: bool, together: bool) -> list[list[Recording]]:
        cut, unseen = ([recut(takes, by_sound, together) for takes in kind] for kind in (enrol, test))
        row(name, found(cut, enrol), found(unseen, test), *scores(cut))
        return cut

    heading("labels", "found, enrolment takes", "found, test takes", "model right", "model wrong")
    row("supplied", None, None, *scores(enrol))
    by_motion = compare("motion", by_sound=False, together=True)
    apart = [as_examples(takes, bench.scratch / f"project-{n}") for n, takes in enumerate(by_motion)]
    row("motion, stored as a file for each word", None, None, *scores(apart))
    compare("motion, each take cut alone", by_sound=False, together=False)
    compare("sound", by_sound=True, together=True)
