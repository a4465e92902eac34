"""Measures lipwire on real recordings and prints Markdown tables.

    python benchmarks/run.py [PART...] [--shared FOLDER]

With no PART it runs them all, which takes about an hour and a half. FOLDER holds `corpora/` and `tools/`.
The speed part needs ffmpeg, pocketsphinx, mahotas and hmmlearn, and an otherwise idle machine.
LIPWIRE_BASELINE may name the `lipwire` program of another release, to compare training and the service.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import asking
import cross_validation
import cutting
import false_wakes
import flawed_stops
import fusion
import learning
import likeness
import methods
import protocols
import retraining
import rounding
import sentences
import service
import speed
import talk
import trust
from bench import Bench

PARTS = {
    "protocols": protocols.run,
    "wearers": protocols.run_wearers,
    "disturbances": protocols.run_disturbances,
    "sentences": sentences.run,
    "asking": asking.run,
    "visemes": sentences.run_visemes,
    "methods": methods.run,
    "speed": speed.run,
    "service": service.run,
    "first-start": service.run_first_start,
    "cores": retraining.run_cores,
    "grid-training": retraining.run_grid,
    "rounding": rounding.run,
    "trust": trust.run,
    "false-wakes": false_wakes.run,
    "learning": learning.run,
    "learning-wakes": learning.run_false_wakes,
    "recorder-cpu": learning.run_cpu,
    "flawed-stops": flawed_stops.run,
    "cross-validation": cross_validation.run,
    "ablation": cross_validation.run_ablation,
    "cutting": cutting.run,
    "talk": talk.run,
    "fusion": fusion.run,
    "fusion-commands": fusion.run_commands,
    "likeness": likeness.run,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--shared", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()!r}")
    if not (args.shared / "corpora").is_dir():
        parser.error(f"{args.shared} holds no corpora; give --shared")
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["LIPWIRE_CACHE"] = str(Path(scratch, "cache"))
        bench = Bench(args.shared.resolve(), Path(scratch))
        for part in args.parts or PARTS:
            print(f"\n## {part}\n", flush=True)
            PARTS[part](bench)


if __name__ == "__main__":
    main()
