"""A model in plain words."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from lipwire.model import Model
from lipwire.model.tables import NAT, named_tables
from lipwire.names import name_key
from lipwire_host.trials import Tally

MOST_WRONG_PERCENT, LEAST_RIGHT_PERCENT = 10, 30


def summary(model: Model, path: Path) -> Iterator[str]:
    manifest, camera, view = model.manifest, model.camera, model.manifest.geometry
    kilobytes = path.stat().st_size / 1000
    known = (
        f"a grammar of {len(model.commands)} words" if model.grammar else f"{len(model.commands)} commands"
    )
    units = " in visemes" if manifest.visemes else ""
    yield f"{path}: {known}{units}, method {manifest.method}, {kilobytes:.0f} kB"
    x, y = round(view.left * camera.width), round(view.top * camera.height)
    width, height = round(view.right * camera.width) - x, round(view.bottom * camera.height) - y
    sensor = f", sensor mode {camera.sensor_mode}" if camera.sensor_mode else ""
    roi = f"{x},{y},{width},{height}"
    yield f"Camera: {camera.width}x{camera.height} at {camera.fps:g} fps{sensor}; ROI {roi}"
    if hearing := manifest.hearing:
        fixed = "" if hearing.fixed_weight is None else f", at a fixed weight of {hearing.fixed_weight:g}"
        yield f"Sound: {hearing.mode}{fixed}. Cross-validation uses the sound as it was recorded."
    if manifest.training and (held := manifest.training.validation):
        right, wrong, nearest = (
            100 * n / held.examples for n in (held.right, held.wrong, held.nearest_right)
        )
        yield (
            f"Cross-validated on {held.examples} examples: {right:.0f}% right, {wrong:.0f}% wrong; "
            f"best guess right in {nearest:.0f}%"
        )
        if wrong > MOST_WRONG_PERCENT:
            yield "That is too many wrong to move a machine. Record more examples, or change the look-alikes."
        elif right < LEAST_RIGHT_PERCENT:
            yield "It is seldom sure enough to fire. Record more examples, or change the look-alikes."
    elif model.grammar:
        yield "Not cross-validated: that needs sentences of the grammar, and each word twice. Record more."
    else:
        yield "Not cross-validated: that needs two examples of a command. Record five of each."
    if manifest.training and (share := manifest.training.unknown_accepted) is not None:
        yield f"Unknown words: an estimated {100 * share:.0f}% would fire a command. Decoys lower that."


def command_counts(model: Model) -> str:
    counts = model.manifest.training.examples if model.manifest.training else ()
    return "Examples: " + ", ".join(f"{name} ({n})" for name, n in zip(model.commands, counts, strict=False))


def command_figures(model: Model, counts: Tally) -> Iterator[str]:
    """Each command's held-out examples. A grammar's sentences are too many to list."""
    if model.grammar or not counts.known:
        return
    yield "  tested  right  wrong  command"
    for name in model.commands:
        own = [outcome for outcome in counts.known if name_key(outcome.label.text) == name_key(name)]
        right, fired = sum(one.right for one in own), sum(bool(one.fired) for one in own)
        yield f"  {len(own):6}  {right:5}  {fired - right:5}  {name}"


def details(model: Model) -> Iterator[str]:
    manifest, view = model.manifest, model.manifest.geometry
    streams = ", ".join(f"{stream.name} {stream.size}" for stream in manifest.features.streams)
    yield f"Format {manifest.format}; picture {view.width}x{view.height} at {view.rate_hz} Hz"
    yield f"Features: {streams}"
    yield f"{len(model.tables.gaussians.means)} states; threshold {manifest.threshold / NAT:.2f} nats"
    sizes = Counter[str]()
    for name, table in named_tables(model.tables).items():
        sizes[name.split(".")[0]] += table.nbytes
    yield "Tables: " + ", ".join(f"{name} {size / 1000:.1f} kB" for name, size in sizes.most_common())
    if training := manifest.training:
        yield (
            f"Trained by lipwire {training.lipwire_version} with seed {training.seed}, "
            f"on {training.recordings} recordings with {training.decoy_seconds:g} s of decoys"
        )
    if model.grammar and model.grammar.slot_names:
        yield f"Slots: {', '.join(model.grammar.slot_names)}"
    yield "Words:" if model.grammar else "Commands:"
    for number, command in enumerate(model.commands):
        alike = [other for pair in model.look_alikes if command in pair for other in pair if other != command]
        examples = f"  ({training.examples[number]} recorded)" if training else ""
        yield f"  {command}{examples}" + (f"  looks like: {', '.join(alike)}" if alike else "")
