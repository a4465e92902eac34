"""Format 1 did not record its settings. These are the values that it was released with: never change one.

A setting that is added later gets the value here that leaves those models as they were.
"""

from typing import Any

TRACKER = {"fine_sigma": 0.7, "coarse_sigma": 3.2, "edge_across": 20, "edge_down": 3}
TRACKER |= {"position_gain": 0.7, "scale_gain": 0.04, "angle_gain": 0.1}
TRACKER |= {"max_log_scale": 0.5, "max_angle": 0.4, "search_log_scale": 0.25}
TRACKER |= {"search_below_match": 0.55, "search_every_frames": 6, "search_must_gain": 0.1}
TRACKER |= {"face_pixel": 0, "face_scale_gain": 0.0, "search_below_face_match": 0.0}
TRACKER |= {"face_after_drop": 1.0, "search_after_drop": 1.0}
CROP = {"height": 36, "width": 64, "pixel": 1.1, "drop": 3.5}
CROP |= {"skin_above": 6, "skin_below": 4, "usual_contrast": 0.18}
ADAPTATION = {"mean_seconds": 1.1, "level_floor": 288, "level_gain": 29, "novelty_seconds": 3.3}
MFCC = {"smooth_seconds": 0.1, "floor_seconds": 2.4, "floor_bias": 1.6, "least_floor": 100.0}
MFCC |= {"level_fall_db_a_second": 10.0, "least_level": 6.0}
MFCC |= {"kept_noise": 0.1, "added_noise": 1e-3, "audible_db": 4.0}
ACCEPTANCE: dict[str, float] = {"part_nodes": 14, "part_slack": 64, "short_word_slack": 14}
ACCEPTANCE |= {"margin_penalty": 96, "clear_margin": 1280, "confidence_slope": 25.6, "latest_seconds": 0.5}
ACCEPTANCE |= {"novelty_bonus": 45, "usual_novelty": 30, "novelty_range": 100}
FUSION = {"audible_db": (0.3, 1.0, 4.0), "weights": (0.0, 0.6, 0.7), "hold_seconds": 0.3}
FUSION |= {"most_cost": 256, "neutral": 64, "most_harm": 32, "most_help": 96, "disagreement": 256}

STREAMS = (
    {"kind": "hog", "name": "appearance", "cells": (6, 8), "unit": 2048},
    {"kind": "flow", "name": "flow", "cells": (6, 8), "unit": 1024, "damping": 0.03, "knee": 30 / 7},
    {"kind": "zernike", "name": "moments", "signed": True, "unit": 512},
    {"kind": "intensity", "name": "intensity", "block": (3, 2), "unit": 1024},
)
MAGNITUDES = ({"kind": "zernike", "name": "magnitudes", "signed": False, "unit": 512},)
COMMON = {"colour": False, "whole_utterance": False, "tracker": TRACKER, "crop": CROP, "adaptation": None}
COMMON |= {"flicker": None}


def _on_host(**sizes: int) -> dict[str, Any]:
    streams = [{"kind": "host", "name": name, "size": size} for name, size in sizes.items()]
    return {"streams": streams, "adaptation": ADAPTATION | {"novelty_stream": None}}


FRONT_ENDS: dict[str, dict[str, Any]] = {
    "default": {"streams": STREAMS, "adaptation": ADAPTATION | {"novelty_stream": "appearance"}},
    "stt-zernike": {"streams": MAGNITUDES, "tracker": None},
    "stt-zernike-clip": {"streams": MAGNITUDES, "tracker": None, "whole_utterance": True},
    "lip-geometry": _on_host(geometry=8, deltas=8) | {"colour": True},
    "shape-model": _on_host(shape=6, intensity=162),
    "flow-pca": _on_host(flow=96) | {"adaptation": None, "whole_utterance": True},
}


def from_format_1(manifest: dict[str, Any]) -> dict[str, Any]:
    added: dict[str, Any] = {"front_end": COMMON | FRONT_ENDS[str(manifest["method"])]}
    added["scoring"] = {"network_divisor": 2}
    added["acceptance"] = ACCEPTANCE
    if isinstance(hearing := manifest.get("hearing"), dict):
        added["hearing"] = hearing | {"mfcc": MFCC, "fusion": FUSION}
    return manifest | added
