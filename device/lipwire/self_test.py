"""Replays the drawn frames that a model carries, to see whether this computer scores as the trainer did."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lipwire.arrays import Bytes, Int8s
from lipwire.audio.pipeline import AudioFrontEnd, check_fit_for_device
from lipwire.decoding.spotter import best_guess
from lipwire.errors import ModelError
from lipwire.frontend.pipeline import FrontEnd
from lipwire.frontend.view import View
from lipwire.model import Model
from lipwire.model.manifest import Camera
from lipwire.model.tables import SelfTest, named_tables
from lipwire.scoring.fusion import new_scorer
from lipwire.scoring.network import NetworkRunner
from lipwire.sound import SAMPLE_RATE_HZ, Sound

# The image stages use floating point. This is their mean difference, in steps of an int8 feature.
FEATURE_TOLERANCE = 0.5
WHOLE_FRAME = {"left": 0, "top": 0, "right": 1, "bottom": 1}


def take_self_test(model: Model, frames: Int8s) -> SelfTest:
    """What this computer makes of `frames`."""
    return _scored(model, frames, _features(model, frames))


def check_self_test(model: Model) -> float:
    """Raises `ModelError` on a failure. Returns how far the features were from the trainer's."""
    FrontEnd(model)  # refuses a method that no device has
    check_fit_for_device(model)
    expected = model.self_test
    if expected is None:
        raise ModelError("The model carries no self-test. Train it again.")
    features = _features(model, expected.frames)
    if features.shape != expected.features.shape:
        raise _failure("it has another number of features")
    difference = float(np.abs(features.astype(np.int16) - expected.features).mean())
    if difference > FEATURE_TOLERANCE:
        raise _failure(f"its features are off by {difference:.2f}, where {FEATURE_TOLERANCE} is allowed")
    found = _scored(model, expected.frames, expected.features)
    if not (
        np.array_equal(found.costs, expected.costs) and np.array_equal(found.evidence, expected.evidence)
    ):
        raise _failure("its scores differ")
    if not np.array_equal(found.guess, expected.guess):
        raise _failure("it decodes another path")
    return difference


def porting_vectors(model: Model, test: SelfTest) -> dict[str, NDArray[Any]]:
    """The self-test's tables, and what lies between them, so that a port can check each integer stage."""
    front_end = FrontEnd(model)
    raw, matches = front_end.clip_raw(_pictures(model, test.frames))
    between: dict[str, NDArray[Any]] = {"raw": raw, "stacked": front_end.clip_features(raw, matches).features}
    if network := model.tables.network:
        inputs = test.features[:, : network.hidden.weights.shape[1]]
        between["logits"] = NetworkRunner(network).logits(inputs).astype(np.int8)
    return named_tables(test, "self_test.") | {f"self_test.{name}": table for name, table in between.items()}


def _pictures(model: Model, frames: Int8s) -> Bytes:
    camera = Camera(width=frames.shape[2], height=frames.shape[1], fps=model.camera.fps)
    view = View(camera, model.manifest.geometry.model_copy(update=WHOLE_FRAME))
    return np.stack([view.picture(frame) for frame in frames.view(np.uint8)])


def _features(model: Model, frames: Int8s) -> Int8s:
    seen = FrontEnd(model).whole_clip(_pictures(model, frames))
    return (AudioFrontEnd(model).whole_clip(seen, [_buzz()], 0) if model.hears else seen).features


def _buzz() -> Sound:
    """A second of faint noise, over which a rising buzz sets in. Integers make it the same everywhere."""
    count = np.arange(SAMPLE_RATE_HZ, dtype=np.int64)
    noise, saw = count**3 % 1_000_003 % 257 - 128, (count * (count + 30_000) // 100) % 32768 - 16384
    return Sound((noise + saw * (count > SAMPLE_RATE_HZ // 4)).astype(np.int16), 0)


def _scored(model: Model, frames: Int8s, features: Int8s) -> SelfTest:
    scores = new_scorer(model).score(features)
    guess = best_guess(model, scores, novelty=0)
    # Not its evidence: the rules of acceptance may improve, and stored models must still pass.
    summary = np.array([guess.start, guess.end, *guess.words], np.int32)
    return SelfTest(frames, features, scores.costs, scores.evidence, summary)


def _failure(cause: str) -> ModelError:
    return ModelError(f"The model fails its self-test: {cause}. Train it again with this version of lipwire.")
