"""The parts of a recipe that follow from the recordings: how much was said, and how fast."""

from dataclasses import replace

import numpy as np

from lipwire_host.training.features.takes import Take
from lipwire_host.training.recipe import Recipe

MIN_COPIES, USUAL_COPIES, MAX_COPIES = 3, 9, 32
MOST_FRAMES = 600_000  # of copies, where that allows MIN_COPIES
# A recipe's own network suits this much speech, which is about twenty commands five times.
USUAL_SECONDS, PLENTY_SECONDS = 100, 500
WITH_INTENSITY = {"moments": 12, "intensity": 48}  # with few examples it only adds noise
RUNNING_EFFORT, MOST_STEPS = 1.25, 6000


def copies_for(recipe: Recipe, frames: float) -> int:
    """How many distorted copies to make of recordings with so many frames in all."""
    if not recipe.augmented_frames:
        return 0
    wanted = np.clip(recipe.augmented_frames / max(frames, 1), USUAL_COPIES, MAX_COPIES)
    return int(max(min(wanted, MOST_FRAMES / max(frames, 1)), MIN_COPIES))


def suited(recipe: Recipe, takes: list[Take], rate_hz: int) -> Recipe:
    if not recipe.hidden_units:
        return recipe
    spans = [span for take in takes for span in take.layout.spans]
    seconds = sum(len(span.guess) for span in spans) / rate_hz
    running = recipe.grammar is not None and np.median([len(span.label.text.split()) for span in spans]) > 1
    effort = max(seconds / USUAL_SECONDS, 1) * (RUNNING_EFFORT if running else 1)
    recipe = replace(recipe, network_steps=min(round(recipe.network_steps * effort), MOST_STEPS))
    if running:
        recipe = _for_running_speech(recipe)
    if seconds >= PLENTY_SECONDS:
        recipe = replace(recipe, hidden_units=256, middle_units=160, learning_rate=0.003, input_noise=0.25)
        if running and recipe.streams == Recipe().streams:
            recipe = replace(recipe, streams=recipe.streams | WITH_INTENSITY)
        # Sequence training would teach the network that a word with no examples is never said.
        if running and not recipe.lexicon:
            recipe = replace(recipe, sequence_steps=recipe.network_steps // 6)
    if recipe.lexicon:  # a word that is only spelt shows its visemes among new neighbours
        recipe = replace(recipe, context_seconds=(0, 0.033, 0.067), input_noise=0.5)
    return recipe


def _for_running_speech(recipe: Recipe) -> Recipe:
    """A word may take two frames. With more context the network would learn its neighbours by heart."""
    return replace(
        recipe,
        context_seconds=(0, 0.033, 0.067, 0.133),
        label_lag_seconds=0.067,
        states_a_second=30,
        stay_cost=0.15,
        skip_cost=0.5,
        gaussian_weight=0.01,
        discriminant_axes=24,
    )
