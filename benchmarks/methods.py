"""All the visual methods side by side, on the outside scorer's protocols, with what each costs."""

import time

from bench import Bench, heading, row

from lipwire import read_video
from lipwire_host.recognizers import stream_recognizer
from lipwire_host.training.recipe import recipe_for
from lipwire_host.training.train import train

PROTOCOLS = ("letters", "strangers", "vowels", "sentences", "commands")
GREY = ("letters", "strangers", "vowels")
# Each method's options, and the protocols that it cannot take or that would take long and tell little.
METHODS = {
    "default": (),
    "stt-zernike": ("strangers",),
    "stt-zernike-clip": ("strangers", "sentences", "commands"),
    "lip-geometry": GREY,
    "shape-model": (),
    "shape-model --features shape": PROTOCOLS[1:],
    "shape-model --features intensity": PROTOCOLS[1:],
    "flow-pca": ("strangers", "sentences"),
}


def cell(bench: Bench, protocol: str, options: str) -> str:
    result = bench.score(protocol, "--", "--method", *options.split())
    return " / ".join(
        f"{result[name]['percent']:.1f}" for name in ("word_errors", "right", "wrong") if name in result
    )


def frame_milliseconds(bench: Bench, method: str) -> float:
    """The CPU time for a frame of a take that is already decoded. Making its colour picture counts."""
    enrolled, new = bench.names("enrol-a")[:2]
    recognizer = stream_recognizer(train([enrolled], recipe_for(method)).model)
    frames, runs = list(read_video(new.video)), []
    for _ in range(3):
        recognizer.reset()
        start = time.process_time()
        for frame in frames:
            recognizer.push(frame)
        runs.append(time.process_time() - start)
    return 1000 * min(runs) / len(frames)


def run(bench: Bench) -> None:
    print("Percent right; for sentences, word errors; for commands, right / wrong.\n")
    heading("`--method`", *PROTOCOLS, "ms a frame")
    for options, unfit in METHODS.items():
        cells = ["" if protocol in unfit else cell(bench, protocol, options) for protocol in PROTOCOLS]
        streams = "commands" not in unfit and " " not in options
        row(f"`{options}`", *cells, f"{frame_milliseconds(bench, options):.2f}" if streams else "")
