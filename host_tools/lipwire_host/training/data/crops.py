"""The crops that a model learns from, for people to look at."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile

import numpy as np
from PIL import Image

from lipwire.arrays import Bytes, Floats
from lipwire.events import GAP_SECONDS
from lipwire.frontend.extractor import FeatureSetup
from lipwire.frontend.flicker import without_flicker
from lipwire.frontend.tracker import crop_mouths
from lipwire.model import Model
from lipwire.video import read_video
from lipwire_host.locating.search import evenly
from lipwire_host.locating.sheets import sheet
from lipwire_host.recordings.find import Recording, is_decoy
from lipwire_host.recordings.labels import Label
from lipwire_host.training.cache import video_digest
from lipwire_host.training.data.framing import Framing
from lipwire_host.training.parallel import parallel_map

SHEET_EXAMPLES, SHEET_TAKES, SHEET_COLUMNS, ZOOM = 12, 2, 2, 2


def tracked_crops(model: Model, recording: Recording, until_seconds: float = math.inf) -> Floats:
    """The crop of each tick, in log grey levels; or, with no tracker, the whole ROI in grey levels."""
    setup, framing = FeatureSetup.of(model), replace(Framing.of(model), colour=False)
    frames = takewhile(lambda frame: frame.seconds <= until_seconds, read_video(recording.video))
    pictures = framing.pictures(Recording(recording.video, ()), frames)
    pictures = without_flicker(pictures, setup.settings.flicker, setup.rate_hz)
    if not setup.settings.tracker:
        return pictures.astype(np.float32)
    tracker = setup.tracker()
    if recording.is_clip:
        tracker.settle(pictures)
    return crop_mouths(pictures, tracker.track(pictures)[0], setup.settings.crop)


def example_crops(model: Model, recording: Recording, labels: Sequence[Label], count: int = 6) -> list[Bytes]:
    """For each label, `count` crops from its start to its end: shape (count, height, width)."""
    crops, manifest = tracked_crops(model, recording, labels[-1].end + GAP_SECONDS), model.manifest
    spans = np.minimum(np.multiply([one[:2] for one in labels], manifest.geometry.rate_hz), len(crops) - 1)
    shown = crops[np.rint(np.linspace(spans[:, 0], spans[:, 1], count, axis=1)).astype(int)]
    return [_stretched(np.exp(own)) if manifest.front_end.tracker else own.astype(np.uint8) for own in shown]


def crop_sheet(model: Model, recordings: Sequence[Recording]) -> bytes:
    """A PNG file with a row of crops for each of a few examples. Videos that were left out are not shown."""
    learnt = set(model.manifest.training.videos if model.manifest.training else ())
    spoken = [one for one in recordings if one.has_words and video_digest(one.video) in learnt]
    takes = [one for one in spoken if not one.is_clip]
    chosen = evenly(takes, SHEET_TAKES) + evenly([one for one in spoken if one.is_clip], SHEET_EXAMPLES)
    rows = parallel_map(partial(_rows, model, max(SHEET_EXAMPLES // len(chosen), 1)), chosen)
    return sheet([row for own in rows for row in own], SHEET_COLUMNS)


def _rows(model: Model, count: int, recording: Recording) -> list[tuple[str, Image.Image]]:
    """Of its first words, so that little of a long take is decoded again."""
    labels = [label for label in recording.labels if not is_decoy(label)][:count]
    strips = (np.hstack(list(crops)) for crops in example_crops(model, recording, labels))
    return [
        (f"{label.text} ({recording.video.name})", Image.fromarray(strip.repeat(ZOOM, 0).repeat(ZOOM, 1)))
        for label, strip in zip(labels, strips, strict=True)
    ]


def _stretched(levels: Floats) -> Bytes:
    """The model does not see the strength of the light, so neither should the picture show it."""
    low, high = np.percentile(levels, (0.5, 99.5))
    return np.asarray(np.clip((levels - low) / (high - low + 1) * 255, 0, 255), np.uint8)
