"""A video as timed MPEG-4 visemes: the decoder on a graph in which any viseme may follow any other."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np

from lipwire.arrays import Int32s, Int64s
from lipwire.decoding.viterbi import Decoder
from lipwire.errors import ModelError
from lipwire.events import Frame
from lipwire.frontend.face_view import view_of
from lipwire.frontend.pipeline import FrontEnd
from lipwire.frontend.resample import FrameResampler
from lipwire.model import Model
from lipwire.model.tables import START, Graph
from lipwire.scoring.fusion import new_scorer
from lipwire_host.methods.extractor import host_extractor
from lipwire_host.training.graph.builder import GraphBuilder
from lipwire_host.training.recipe import Recipe

NEUTRAL = 0  # MPEG-4's number for a mouth at rest
VISEME_COST, REST_COST = 0.5, 2.0  # in nats, for each change to one
BLOCK_FRAMES = 600


class Shown(NamedTuple):
    viseme: int
    start: float
    end: float


def viseme_stream(model: Model, frames: Iterable[Frame]) -> Iterator[Shown]:
    """Without gaps, from the first frame to the last. Equal neighbours are joined."""
    if not model.manifest.visemes or model.hears:
        raise ModelError(
            "The model has no visemes of the lips alone. Train one with --units visemes, and no --audio."
        )
    manifest, clock = model.manifest, FrameResampler(model.manifest.geometry.rate_hz)
    view, front_end, scorer = (
        view_of(model),
        FrontEnd(model, extractor=host_extractor(model)),
        new_scorer(model),
    )
    pictures = (due for frame in frames for due in clock.push(view.of(frame), frame.seconds))
    blocks = iter(lambda: list(islice(pictures, BLOCK_FRAMES)), [])
    costs = (scorer.score(front_end.push(np.stack(block)).features).costs for block in blocks)
    # Features look back, so a state is recognised about half their context after it is shown.
    tick = -max(manifest.features.context_frames) // 2
    for viseme, run in groupby(number for block in costs for number in viseme_of_each(model, block).tolist()):
        start, tick = max(tick, 0), tick + sum(1 for _ in run)
        if tick > start:
            yield Shown(viseme, clock.seconds(start), clock.seconds(tick))


def viseme_of_each(model: Model, costs: Int32s) -> Int64s:
    """The viseme number of each frame of `costs`."""
    graph, numbers = _loop(model)
    decoder, shown = Decoder(graph, model.first_rest, len(costs)), np.full(len(costs), NEUTRAL)
    for frame in costs:
        decoder.advance(frame)
    if path := decoder.path_to(decoder.cheapest_final()):
        shown[path.start : path.end] = numbers[path.nodes]
    return shown


def _loop(model: Model) -> tuple[Graph, Int64s]:
    """With the viseme that each node belongs to."""
    builder, rest, free = GraphBuilder(), model.first_rest, Recipe(stay_cost=0, skip_cost=None)
    builder.arc(builder.node(rest), START)
    builder.arc(pause := builder.node(rest), pause)
    chains = [builder.word(viseme.states, free) for viseme in model.manifest.visemes]
    between = builder.junction([pause, *(last for _, last in chains)])
    builder.arc(between, pause, REST_COST)
    numbers = np.full(between + 1, NEUTRAL)
    for viseme, (first, last) in zip(model.manifest.visemes, chains, strict=True):
        builder.arc(START, first, VISEME_COST + REST_COST, viseme.number)
        builder.arc(between, first, VISEME_COST)
        numbers[first : last + 1] = viseme.number
    graph = builder.build()
    return replace(graph, final=(np.arange(len(numbers)) != between).astype(np.int32)), numbers
