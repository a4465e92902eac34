"""The kernels check no index, so a model's shapes and indices are all checked once, on loading."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lipwire.model.manifest import MAX_PICTURE_SIDE, Audio, Manifest
from lipwire.model.tables import (
    CEPSTRA,
    JUNCTION,
    MAX_BIAS,
    MAX_GAUSSIAN_AXES,
    MAX_SELF_TEST_FRAMES,
    MOMENTS,
    NO_WORD,
    RAW_LIMIT,
    START,
    WINDOWS_A_TICK,
    Gaussians,
    Graph,
    Linear,
    Network,
    SelfTest,
    Tables,
)
from lipwire.names import is_printable, name_key

MAX_ARC_COST = 1 << 16
MAX_ASPECT_RATIO = 32
MAX_MOUTHS, MIN_TEMPLATE_SIDE, MAX_TEMPLATE_SIDE = 64, 8, 80
MAX_TRELLIS_CELLS = 1 << 25


def check_consistency(manifest: Manifest, tables: Tables) -> None:
    """Raise `ValueError`, naming the part, unless the tables fit each other and the manifest."""
    _expect(manifest.format >= 1, "format")
    _check_names(manifest)
    _check_front_end(manifest, tables)
    inputs = len(tables.projection.gains) * len(manifest.features.context_frames)
    states = len(tables.gaussians.means)
    word_states = states - manifest.states.rest - manifest.states.decoy
    _expect(word_states > 0, "states")
    inputs, columns = _check_audio(manifest, tables, inputs, word_states)
    _check_scorer(tables.gaussians, tables.network, inputs, states)
    _check_graph(tables.graph, columns, len(manifest.commands))
    _expect(
        manifest.horizon_frames * max(states, columns, len(tables.graph.emission)) <= MAX_TRELLIS_CELLS,
        "horizon",
    )
    _expect(all(set(pair) <= set(manifest.commands) for pair in manifest.look_alikes), "look_alikes")
    _expect(not manifest.grammar or manifest.grammar.words == manifest.commands, "grammar")
    _expect(all(max(unit.states) < word_states for unit in manifest.visemes), "visemes")
    _expect(not manifest.training or len(manifest.training.examples) == len(manifest.commands), "training")


def _check_scorer(gaussians: Gaussians, network: Network | None, inputs: int, states: int) -> None:
    axes = len(gaussians.axes.gains)
    _expect(0 < axes <= MAX_GAUSSIAN_AXES, "gaussians.axes")
    _check_linear(gaussians.axes, axes, inputs, "gaussians.axes")
    _check(gaussians.means, np.int8, (states, axes), "gaussians.means")
    _check_linear(gaussians.precisions, states, axes, "gaussians.precisions")
    if network:
        _check(network.log_priors, np.int32, (states + 1,), "network.log_priors", -MAX_ARC_COST, 0)
        for layer in network.layers:
            outputs = states + 1 if layer is network.output else len(layer.gains)
            _check_linear(layer, outputs, inputs, "network")
            inputs = outputs
            _expect(layer.gains.size > 0 and layer.gains.min() > 0, "network")


def _check_audio(manifest: Manifest, tables: Tables, lip_inputs: int, word_states: int) -> tuple[int, int]:
    """Returns how many inputs the first scorer has, and how many columns the words have."""
    if not (manifest.hearing and tables.hearing):
        _expect(not (manifest.hearing or tables.hearing), "hearing")
        return lip_inputs, word_states
    mode, features, fusion = manifest.hearing.mode, manifest.hearing.features, tables.hearing.fusion
    size = sum(stream.size for stream in features.streams)
    _check_linear(tables.hearing.projection, size, WINDOWS_A_TICK * CEPSTRA, "hearing.projection")
    sound_inputs = size * len(features.context_frames)
    _expect(sound_inputs and mode.has_two_scorers == bool(fusion), "hearing")
    if not fusion:
        return sound_inputs + lip_inputs * (mode is Audio.EARLY), word_states
    _check_scorer(fusion.gaussians, fusion.network, sound_inputs, len(tables.gaussians.means))
    _check(fusion.pairs, np.int32, (len(fusion.pairs), 2), "hearing.fusion.pairs", 0, word_states - 1)
    return lip_inputs, len(fusion.pairs)


def _check_names(manifest: Manifest) -> None:
    """They are printed, and looked up in any spelling."""
    names = [manifest.method, *manifest.commands, *(stream.name for stream in manifest.features.streams)]
    names += [text for tag in (manifest.grammar.tags if manifest.grammar else ()) for text in tag if text]
    names += [manifest.training.lipwire_version] if manifest.training else []
    _expect(all(map(is_printable, names)), "a name")
    _expect(len(set(map(name_key, manifest.commands))) == len(manifest.commands), "commands")


def _check_front_end(manifest: Manifest, tables: Tables) -> None:
    view, sides = manifest.geometry, (manifest.camera.width, manifest.camera.height)
    _expect(max(sides) <= min(MAX_ASPECT_RATIO * min(sides), 1 << 16), "camera")
    _expect(view.left < view.right and view.top < view.bottom, "geometry")
    settings, mouths = manifest.front_end, tables.mouths
    _expect((mouths is None) == (settings.tracker is None), "mouths")
    if mouths is not None:
        _expect(mouths.dtype == np.int16 and mouths.ndim == 3 and 0 < len(mouths) <= MAX_MOUTHS, "mouths")
        _expect(all(MIN_TEMPLATE_SIDE <= side <= MAX_TEMPLATE_SIDE for side in mouths.shape[1:]), "mouths")
    pixels = settings.crop.height * settings.crop.width if settings.tracker else view.height * view.width
    rows = [MOMENTS * (1 if stream.signed else 2) for stream in settings.streams if stream.kind == "zernike"]
    _expect(pixels <= 1 << 16 and (tables.zernike is None) == (not rows), "zernike")
    if tables.zernike is not None:
        _check(tables.zernike, np.int8, (max(rows), pixels), "zernike")
    raw = settings.size
    _check(tables.mean, np.int16, (raw,), "mean", -RAW_LIMIT, RAW_LIMIT)
    sizes = [stream.size for stream in manifest.features.streams]
    _expect(min(sizes) > 0, "features")
    _check_linear(tables.projection, sum(sizes), raw, "projection")


def _check_graph(graph: Graph, word_states: int, words: int) -> None:
    nodes, arcs = len(graph.emission), len(graph.source)
    _check(graph.emission, np.int32, (nodes,), "graph.emission", JUNCTION, word_states)
    _check(graph.weight, np.int32, (nodes,), "graph.weight", 0, 255)
    _check(graph.final, np.int32, (nodes,), "graph.final", 0, 1)
    _check(graph.first_arc, np.int32, (nodes + 1,), "graph.first_arc", 0, arcs)
    _expect(graph.final.any() and (np.diff(graph.first_arc) > 0).all(), "graph")
    _check(graph.source, np.int32, (arcs,), "graph.source", 0, nodes - 1)
    _check(graph.cost, np.int32, (arcs,), "graph.cost", 0, MAX_ARC_COST)
    _check(graph.word, np.int32, (arcs,), "graph.word", NO_WORD - words, words - 1)
    _expect(graph.first_arc[0] == 0 and graph.first_arc[-1] == arcs, "graph")
    target, junction = graph.target, graph.emission == JUNCTION
    joining = (graph.source > START) & (graph.source < target) & (graph.word == NO_WORD)
    _expect(joining[junction[target]].all() and not graph.final[junction].any(), "graph")


def _check_linear(linear: Linear, rows: int, columns: int, name: str) -> None:
    _check(linear.weights, np.int8, (rows, columns), name, -127)
    _check(linear.gains, np.int32, (rows,), name, 0)
    _check(linear.bias, np.int32, (rows,), name, -MAX_BIAS, MAX_BIAS)


def _check(
    table: NDArray[Any],
    dtype: type,
    shape: tuple[int, ...],
    name: str,
    low: float = -np.inf,
    high: float = np.inf,
) -> None:
    _expect(table.dtype == dtype and table.shape == shape and ((low <= table) & (table <= high)).all(), name)


def _expect(holds: object, part: str) -> None:
    if not holds:
        raise ValueError(f"{part} does not fit the rest")


def check_self_test_shapes(self_test: SelfTest) -> None:
    """Only its frames and features reach a kernel, and the features only if their shape is the model's."""
    frames = self_test.frames
    sizes = ((2, MAX_SELF_TEST_FRAMES), (16, MAX_PICTURE_SIDE), (16, MAX_PICTURE_SIDE))
    fits = frames.ndim == 3 and all(
        low <= n <= high for n, (low, high) in zip(frames.shape, sizes, strict=True)
    )
    if not (fits and frames.dtype == self_test.features.dtype == np.int8):
        raise ValueError("the self-test has the wrong shape or type")
