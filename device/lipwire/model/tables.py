"""The integer half of a model: lookup tables, and the fixed-point units that they share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lipwire.arrays import Int8s, Int16s, Int32s

NAT = 64  # costs and evidence are in 1/64 nat
GAIN_BITS = 24  # a gain g multiplies by g / 2**24
RAW_LIMIT = (1 << 14) - 1  # raw features are int16 within this bound
FEATURE_UNIT = 24  # an int8 feature of 24 is one standard deviation
LOGIT_UNIT = 6  # the network's int8 outputs are in 1/6 nat
# No int32 sum can overflow: 127 * 2 * RAW_LIMIT * MAX_RAW_FEATURES < 2**31,
# and so is 127 * 255**2 * MAX_GAUSSIAN_AXES.
MAX_RAW_FEATURES, MAX_GAUSSIAN_AXES = 512, 256
MAX_GAIN = (1 << 31) - 1
MAX_BIAS = 1 << 28

TEMPLATE_SHAPE = (26, 52)  # of a new model's mouth templates, at half the picture's resolution
HOG_BINS = 8
MOMENTS = 49  # Zernike's, up to order 12
WINDOWS_A_TICK = 3  # of sound: 11 ms apart, at 30 Hz
CEPSTRA = 13  # the energy and 12 MFCCs
WHOLE_WEIGHT = 64  # the sound's weight and the lips' add up to this

MAX_SELF_TEST_FRAMES = 64
NO_WORD = -1  # and -2 - n is a decoy word, said in the place of word n
JUNCTION = -1  # the emission of a node that takes no frame
START = 0  # the graph's first node

NodeRow = tuple[int, int, int]  # emission, weight, final
ArcRow = tuple[int, int, int, int]  # target, source, cost, word


@dataclass(frozen=True)
class Linear:
    """`out[i] = (weights[i] @ x) * gains[i] / 2**24 + bias[i]`."""

    weights: Int8s
    gains: Int32s
    bias: Int32s


@dataclass(frozen=True)
class Gaussians:
    """Diagonal Gaussians on `axes @ features`; `precisions` turns squared distances into a cost."""

    axes: Linear
    means: Int8s
    precisions: Linear


@dataclass(frozen=True)
class Network:
    """One or two hidden ReLU layers. As LiteRT defines it, a layer's bias is added before its gain."""

    hidden: Linear
    output: Linear
    log_priors: Int32s
    middle: Linear | None = None

    @property
    def layers(self) -> tuple[Linear, ...]:
        return (self.hidden, self.middle, self.output) if self.middle else (self.hidden, self.output)


@dataclass(frozen=True)
class Graph:
    """What may be said. Node j is entered by arcs `first_arc[j]` up to `first_arc[j + 1]`.

    `emission` is the column of costs that a node pays, and `final` is 1 where a phrase is complete.
    A node's evidence counts by its `weight`. An arc carries a word, or `NO_WORD`.
    A `JUNCTION` joins the words of a sentence; it comes after all its sources, whose arcs carry no word.
    """

    emission: Int32s
    weight: Int32s
    final: Int32s
    first_arc: Int32s
    source: Int32s
    cost: Int32s
    word: Int32s

    @classmethod
    def of(cls, nodes: Sequence[NodeRow], arcs: Sequence[ArcRow]) -> "Graph":
        emission, weight, final = np.array(nodes, np.int32).T.copy()
        target, source, cost, word = np.array(sorted(arcs), np.int32).T.copy()
        first_arc = np.searchsorted(target, np.arange(len(emission) + 1)).astype(np.int32)
        return cls(emission, weight, final, first_arc, source, cost, word)

    def rows(self) -> tuple[list[NodeRow], list[ArcRow]]:
        """The inverse of `of`."""
        nodes = np.column_stack([self.emission, self.weight, self.final])
        arcs = np.column_stack([self.target, self.source, self.cost, self.word])
        return list(map(tuple, nodes.tolist())), list(map(tuple, arcs.tolist()))

    @property
    def target(self) -> Int32s:
        """The node that each arc enters."""
        return np.repeat(np.arange(len(self.emission), dtype=np.int32), np.diff(self.first_arc))


@dataclass(frozen=True)
class Fusion:
    """The sound's own scorer. The graph's column c stands for the (sound, lips) states `pairs[c]`."""

    gaussians: Gaussians
    network: Network
    pairs: Int32s


@dataclass(frozen=True)
class AudioTables:
    """Without `fusion`, the model's one scorer takes the sound's features."""

    projection: Linear
    fusion: Fusion | None = None


@dataclass(frozen=True)
class Tables:
    """`host` holds, by name, whatever the extractor of a host's method has learnt."""

    mean: Int16s
    projection: Linear
    gaussians: Gaussians
    graph: Graph
    zernike: Int8s | None = None
    mouths: Int16s | None = None
    network: Network | None = None
    hearing: AudioTables | None = None
    host: Mapping[str, NDArray[Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class SelfTest:
    """Drawn `frames`, whose bytes are unsigned grey levels, and what the trainer's computer made of them.

    `guess` is the start and end of the best phrase, and then its words.
    """

    frames: Int8s
    features: Int8s
    costs: Int32s
    evidence: Int32s
    guess: Int32s


def named_tables(group: Any, prefix: str = "") -> dict[str, NDArray[Any]]:
    """The arrays in a dataclass such as `Tables`, under dotted names."""
    named: dict[str, NDArray[Any]] = {}
    for name, value in ((part.name, getattr(group, part.name)) for part in fields(group)):
        if is_dataclass(value):
            named |= named_tables(value, f"{prefix}{name}.")
        elif value is not None:
            named |= value if isinstance(value, Mapping) else {prefix + name: value}
    return named
