"""Each `--method` is one entry. It is plain data, so `--help` lists them without loading a library."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Method(NamedTuple):
    """The values in which its `Recipe` and its `FrontEndSettings` differ from the default's.

    `extractor` names its `HostExtractor` class, unless the device's extractor makes its features.
    """

    recipe: Mapping[str, Any] = {}
    front_end: Mapping[str, Any] = {}
    extractor: str | None = None


def _on_host(**sizes: int) -> dict[str, Any]:
    streams = [{"kind": "host", "name": name, "size": size} for name, size in sizes.items()]
    return {"streams": streams, "adaptation": {"novelty_stream": None}}


STT_ZERNIKE = {
    "streams": {"magnitudes": 49},
    "change_thresholds": (4, 8, 16),  # grey levels
    "template_seconds": 0.4,
    "context_seconds": (0,),
    "whitening": None,
    "augmented_frames": 0,
    "fixed_states": 3,
    "rest_states": 1,
    "decoy_states": 3,
    "em_rounds": 6,
    "stay_cost": 0,
    "skip_cost": None,
    "discriminant_axes": 0,
    "gaussian_weight": 1.0,
    "hidden_units": 0,
}
MAGNITUDES = {"kind": "zernike", "name": "magnitudes", "signed": False}
UNTRACKED = {"streams": [MAGNITUDES], "tracker": None, "adaptation": None}
TEMPLATES = {"context_seconds": (0,), "fixed_states": 1, "rest_states": 1, "em_rounds": 1, "hidden_units": 0}

METHODS = {
    "default": Method(),
    "stt-zernike": Method(STT_ZERNIKE, UNTRACKED),
    "stt-zernike-clip": Method(STT_ZERNIKE, UNTRACKED | {"whole_utterance": True}),
    "lip-geometry": Method(
        {"streams": {"geometry": 8, "deltas": 8}, "whitening": 0.3, "shrinkage": 0.1, "input_noise": 0.2},
        _on_host(geometry=8, deltas=8) | {"colour": True},
        "lipwire_host.methods.lip_geometry:GeometryExtractor",
    ),
    "shape-model": Method(
        {"streams": {"shape": 6, "intensity": 20}, "gaussian_weight": 0.07, "input_noise": 0.45},
        _on_host(shape=6, intensity=162),
        "lipwire_host.methods.shape_model:ShapeExtractor",
    ),
    "flow-pca": Method(
        TEMPLATES | {"streams": {"flow": 16}, "shrinkage": 0.6, "gaussian_weight": 0.5},
        _on_host(flow=96) | {"adaptation": None, "whole_utterance": True},
        "lipwire_host.methods.flow_pca:FlowExtractor",
    ),
}
