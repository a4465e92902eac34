"""The parts of a recipe that follow from the recordings: how much was said, and how fast.

A value that the caller gave is never changed. The model records the result.
"""

import math

import numpy as np

from lipwire.model.manifest import Geometry
from lipwire.model.settings import Adaptation, CropSettings
from lipwire_host.training.features.takes import Take
from lipwire_host.training.recipe import Recipe

MIN_COPIES, USUAL_COPIES, MAX_COPIES = 3, 9, 32
MOST_FRAMES, MOST_SENTENCE_FRAMES = 600_000, 400_000  # of copies, where that allows MIN_COPIES
# A recipe's own network suits this much speech, which is about twenty commands five times.
USUAL_SECONDS, PLENTY_SECONDS = 100, 500
WITH_INTENSITY = {"moments": 12, "intensity": 48}  # for sentences; for commands it only adds noise
RUNNING_EFFORT, MOST_STEPS = 1.25, 6000
# A word may take two frames. With more context, the network would memorise its neighbours.
RUNNING_SPEECH = {
    "context_seconds": (0, 0.033, 0.067, 0.133),
    "label_lag_seconds": 0.067,
    "states_a_second": 30,
    "stay_cost": 0.15,
    "skip_cost": 0.5,
    "gaussian_weight": 0.01,
    "discriminant_axes": 24,
}
LARGE_NETWORK = {"hidden_units": 256, "middle_units": 160, "learning_rate": 0.003, "input_noise": 0.25}
VISEMES = {"context_seconds": (0, 0.033, 0.067), "input_noise": 0.5}  # unrecorded words have new contexts
# On five wearers' command lists, half the steps in each fold left the cross-validated figures as they were.
QUICK_FOLDS = {"fold_steps_share": 0.5}
# A picture this high, in its own pixels, has room for a crop that takes in the chin and the cheeks.
ROOMY_HEIGHTS, WIDE_CROP = (64, 76), CropSettings(pixel=1.4, drop=7)
# Commands mostly follow rest, and a slow mean keeps the resting mouth as the reference for the whole word.
COMMAND_ADAPTATION, COMMAND_AFTER_REST_SHARE = Adaptation(mean_seconds=2.5), 0.7


def size_front_end(recipe: Recipe, geometry: Geometry) -> Recipe:
    """Sets the crop and the running mean of the device's own front end, for whole words."""
    usual = recipe.front_end
    if recipe.lexicon or usual.on_host or not usual.tracker:
        return recipe
    pixel, drop = (
        float(np.interp(geometry.height, ROOMY_HEIGHTS, ends))
        for ends in ((usual.crop.pixel, WIDE_CROP.pixel), (usual.crop.drop, WIDE_CROP.drop))
    )
    changes = {"crop": CropSettings(pixel=pixel, drop=drop), "adaptation": COMMAND_ADAPTATION}
    return recipe.sized(front_end=usual.model_copy(update=changes), after_rest_share=COMMAND_AFTER_REST_SHARE)


def size_augmentation(recipe: Recipe, frames: float) -> Recipe:
    """Sets how many distorted copies to make of recordings with so many frames in all."""
    wanted = np.clip(recipe.augmented_frames / max(frames, 1), USUAL_COPIES, MAX_COPIES)
    most = MOST_SENTENCE_FRAMES if _levels_off(recipe) else MOST_FRAMES
    copies = int(max(min(wanted, most / max(frames, 1)), MIN_COPIES))
    return recipe.sized(copies=copies if recipe.augmented_frames else 0)


def size_model(recipe: Recipe, takes: list[Take], rate_hz: int) -> Recipe:
    """Sets the sizes of the HMM and the network."""
    if not recipe.hidden_units:
        return recipe
    spans = [span for take in takes for span in take.layout.spans]
    seconds = sum(len(span.guess) for span in spans) / rate_hz
    running = recipe.grammar is not None and np.median([len(span.label.text.split()) for span in spans]) > 1
    effort = max(seconds / USUAL_SECONDS, 1) * (RUNNING_EFFORT if running else 1)
    if running and _levels_off(recipe):
        effort *= math.sqrt(PLENTY_SECONDS / max(seconds, PLENTY_SECONDS))
    recipe = recipe.sized(network_steps=min(round(recipe.network_steps * effort), MOST_STEPS))
    values: dict[str, object] = {**RUNNING_SPEECH} if running else {}
    if not (recipe.grammar or recipe.lexicon or recipe.audio or recipe.front_end.on_host):
        values |= QUICK_FOLDS
    if not (recipe.grammar or recipe.lexicon) and recipe.front_end.adaptation:
        # The fewer the examples, the less they show of how the resting mouth varies.
        values["mean_noise"] = 2 / (1 + len(spans) / len({span.label.text for span in spans}))
    if running and recipe.streams == Recipe().streams:
        values["streams"] = recipe.streams | WITH_INTENSITY
    if seconds >= PLENTY_SECONDS:
        values |= LARGE_NETWORK
        # Sequence training would teach the network that a word with no examples is never said.
        if running and not recipe.lexicon:
            values["sequence_steps"] = recipe.network_steps // 6
    return recipe.sized(**values | (VISEMES if recipe.lexicon else {}))


def _levels_off(recipe: Recipe) -> bool:
    """Whether steps grow only with the square root of plentiful speech, and copies are fewer.

    On GRID's held-out training sentences, a third less of each cost nothing. Visemes and sound are untried.
    """
    return recipe.grammar is not None and not (recipe.lexicon or recipe.audio)
