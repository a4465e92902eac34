"""Stop commands, sensitivity, adaptation, decoys, and an hour of unknown words."""

from dataclasses import replace
from itertools import cycle, islice

from bench import SITTINGS, Bench, heading, pooled, row, tried

from lipwire import Frame, Recognizer, read_video
from lipwire.names import DECOY, name_key
from lipwire_host.evaluation.figures import share
from lipwire_host.recordings.find import Recording
from lipwire_host.training.train import train
from lipwire_host.trials import Tally, Trial, tally

FPS = 30
SETTINGS = {
    "default": lambda model: {},
    "sensitivity 0.3": lambda model: {"sensitivity": 0.3},
    "sensitivity 0.7": lambda model: {"sensitivity": 0.7},
    "as a stop command": lambda model: {"stop_commands": model.commands},
    "adaptation off": lambda model: {"adapt": False},
}


def missed(counts: Tally) -> object:
    return share(len(counts.known) - counts.right, len(counts.known))


def run(bench: Bench) -> None:
    heading("setting", "missed, same day", "missed, another day", "unknown words accepted")
    for name, settings in SETTINGS.items():
        same, other, unknown = [], [], []
        for sitting in SITTINGS:
            model, ten = bench.trained(f"enrol-{sitting}").model, bench.trained(f"ten-{sitting}").model
            own = bench.names(f"test-{sitting}")
            others = bench.names(*(f"test-{s}" for s in SITTINGS if s != sitting))
            same.append(tried(model, own, **settings(model)))
            other.append(tried(model, others, **settings(model)))
            unknown.append(tried(ten, own, **settings(ten)))
        counts = pooled(unknown)
        row(name, missed(pooled(same)), missed(pooled(other)), share(counts.accepted, len(counts.unknown)))
    print()
    heading("one stop at a time", "set it off")
    for name, folder, known in (("other commands", "enrol", True), ("unknown words", "ten", False)):
        stops = [one for sitting in SITTINGS for one in false_stops(bench, folder, sitting, known=known)]
        row(name, share(sum(stops), len(stops)))
    print()
    heading("ten commands", "right", "the other ten words accepted")
    for name, measure in (
        ("with those words enrolled as decoys", with_decoys),
        ("after an hour of those words", after_an_hour),
    ):
        counts = pooled([measure(bench, sitting) for sitting in SITTINGS])
        row(name, share(counts.right, len(counts.known)), share(counts.accepted, len(counts.unknown)))


def false_stops(bench: Bench, folder: str, sitting: str, *, known: bool) -> list[bool]:
    """For each command as the only stop, and each other word: whether the stop fired."""
    model, takes = bench.trained(f"{folder}-{sitting}").model, bench.names(f"test-{sitting}")
    return [
        bool(outcome.fired and outcome.fired.command == stop)
        for stop in model.commands
        for outcome in tried(model, takes, stop_commands=[stop]).outcomes
        if outcome.known == known and name_key(outcome.label.text) != name_key(stop)
    ]


def with_decoys(bench: Bench, sitting: str) -> Tally:
    known = set(map(name_key, bench.trained(f"ten-{sitting}").model.commands))

    def relabelled(take: Recording) -> Recording:
        labels = (
            label if name_key(label.text) in known else label._replace(text=DECOY) for label in take.labels
        )
        return replace(take, labels=tuple(labels))

    return tried(
        train(list(map(relabelled, bench.names(f"enrol-{sitting}")))).model, bench.names(f"test-{sitting}")
    )


def after_an_hour(bench: Bench, sitting: str) -> Tally:
    """One unbroken stream: the unknown words of an enrolment take over and over, then the test takes."""
    model, source = bench.trained(f"ten-{sitting}").model, bench.names(f"enrol-{sitting}")[-1]
    recognizer, ticks, trials = Recognizer(model), 3600 * FPS, []
    unknown = [frame.luma for frame in read_video(source.video) if frame.seconds > source.labels[9].end + 0.2]
    for tick, luma in enumerate(islice(cycle(unknown), ticks)):
        recognizer.push(Frame(luma, tick / FPS))
    for take in bench.names(f"test-{sitting}"):
        start, fired = ticks / FPS, []
        for frame in read_video(take.video):
            fired += recognizer.push(Frame(frame.luma, ticks / FPS))
            ticks += 1
        shifted = [replace(one, start=one.start - start, end=one.end - start) for one in fired]
        trials.append(Trial(take.video, take.labels, False, shifted, []))
    return tally(trials, model.knows)
