"""Tries models that are well formed and pass their checksums, but hold extreme values, under tight limits.

    python hostile_models.py MODEL SCRATCH_FOLDER SEED COUNT

It first tries the .lipwire files in the folder, and prints a line for each model.
Anything but a result or one line of refusal ends the process.
For a deeper search, set NUMBA_BOUNDSCHECK=1 and a NUMBA_CACHE_DIR of its own.
"""

import hashlib
import json
import resource
import sys
import zipfile
from pathlib import Path

import numpy as np

from lipwire import ClipRecognizer, Frame, Recognizer, load_model
from lipwire.errors import LipwireError
from lipwire.self_test import check_self_test

SPARE_BYTES, SECONDS_EACH = 400 << 20, 3
NUMBERS = [0, 1, 2, -1, 16, 64, 120, 320, 1000, 2400, 1 << 20, 1 << 31, 1 << 70, 1e-300, 0.5, 1e300]
OTHERS = [None, "", "\x1b[2J\n", [], {}, True]


def unpacked(path):
    with zipfile.ZipFile(path) as archive:
        manifest = json.loads(archive.read("manifest.json"))
        return manifest, {
            name: np.frombuffer(archive.read(f"{name}.bin"), entry["dtype"]).reshape(entry["shape"])
            for name, entry in manifest.pop("tables").items()
        }


def pack(path, manifest, tables):
    entries = {
        name: {"dtype": str(t.dtype), "shape": t.shape, "sha256": hashlib.sha256(t.tobytes()).hexdigest()}
        for name, t in tables.items()
    }
    text = json.dumps(manifest | {"tables": entries})
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("manifest.json", text)
        archive.writestr("manifest.sha256", hashlib.sha256(text.encode()).hexdigest())
        for name, table in tables.items():
            archive.writestr(f"{name}.bin", table.tobytes())


def pick(random, choices):
    return choices[random.integers(len(choices))]


def spoil_field(random, holder):
    key = pick(random, list(holder) if isinstance(holder, dict) else range(len(holder)))
    if holder[key] and isinstance(holder[key], dict | list) and random.random() < 0.95:
        return f"{key}.{spoil_field(random, holder[key])}"
    holder[key] = pick(random, NUMBERS if random.random() < 0.85 else OTHERS)
    return f"{key}={holder[key]!r}"


def spoil_table(random, tables):
    table = tables[name := pick(random, list(tables))].copy()
    limits = np.iinfo(table.dtype)
    value = pick(
        random, [0, 1, -1, 127, -127, limits.min, limits.max, table.min(initial=0), table.max(initial=0)]
    )
    match way := pick(random, ["fill", "fill", "some", "some", "shuffle", "shuffle", "reshape", "drop"]):
        case "fill":
            table[...] = value
        case "some":
            table[random.random(table.shape) < 0.1] = value
        case "shuffle":
            random.shuffle(table.reshape(-1))
        case "reshape":
            table = pick(random, [table[:0], table[1:], table.ravel(), table[None], table.astype(np.int16)])
    tables[name] = table
    if way == "drop":
        del tables[name]
    return f"{name}:{way}({value})"


def use(path, frames):
    model = load_model(path)
    assert all(command.isprintable() for command in model.commands)
    recognizer = Recognizer(model, sensitivity=1)
    recognizer.warm_up()
    assert 0 <= ClipRecognizer(model).recognize(frames).confidence <= 1
    for frame in frames:
        assert all(0 <= command.confidence <= 1 for command in recognizer.push(frame))
    check_self_test(model)


def cap(kind, limit):
    resource.setrlimit(kind, (limit, resource.getrlimit(kind)[1]))


def cap_memory():
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    cap(resource.RLIMIT_AS, pages * resource.getpagesize() + SPARE_BYTES)


def attempt(name, path, frames):
    print(name, end=" -> ", flush=True)
    cap(resource.RLIMIT_CPU, round(sum(resource.getrusage(resource.RUSAGE_SELF)[:2])) + SECONDS_EACH)
    try:
        use(path, frames)
        print("used")
    except LipwireError as error:
        assert str(error).isprintable()
        print(error)


def main(source, scratch, seed, count):
    random, (manifest, tables) = np.random.default_rng(int(seed)), unpacked(source)
    pictures = tables["self_test.frames"].view(np.uint8)
    frames = [Frame(picture, number / 30) for number, picture in enumerate(pictures)]
    use(source, frames)  # the kernels are compiled outside the limits
    cap_memory()
    for path in sorted(Path(scratch).glob("*.lipwire")):
        attempt(path.name, path, frames)
    for _ in range(int(count)):
        fields, arrays = json.loads(json.dumps(manifest)), dict(tables)
        changes = [
            spoil_field(random, fields) if random.random() < 0.4 else spoil_table(random, arrays)
            for _ in range(pick(random, [1, 1, 2]))
        ]
        pack(path := Path(scratch, "spoilt"), fields, arrays)
        attempt(" ".join(changes), path, frames)


if __name__ == "__main__":
    main(*sys.argv[1:])
