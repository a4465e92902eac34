"""The choices that training makes. One set serves every wearer; durations are in seconds."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from lipwire.errors import SettingError
from lipwire.frontend.streams import RAW_STREAMS
from lipwire.model.grammar import Grammar
from lipwire.model.manifest import Audio, Method, Motion
from lipwire.model.tables import GEOMETRY_SIZE, SHAPE_MODES
from lipwire_host.language.lexicon import Lexicon

Roi = tuple[int, int, int, int]  # x, y, width and height, in pixels of the first recording


@dataclass(frozen=True)
class Recipe:
    method: Method = Method.DEFAULT
    seed: int = 0
    roi: Roi | None = None
    grammar: Grammar | None = None
    word_places: Mapping[str, str] = field(default_factory=dict, repr=False)  # in its file, for messages
    lexicon: Lexicon | None = None  # with one, words are chains of visemes
    spelled: tuple[str, ...] = ()  # commands that have no recording
    audio: Audio | None = None
    audio_weight: float | None = None  # in place of one that follows the noise

    # Features. `streams` gives the principal components kept of each.
    streams: dict[str, int] = field(default_factory=lambda: {"appearance": 40, "flow": 28, "moments": 28})
    columns: dict[str, slice] = field(default_factory=RAW_STREAMS.copy)  # of the raw features
    change_thresholds: tuple[float, ...] = (0.4,)  # of the standardised crop; training keeps the best
    template_seconds: float = 0.167
    context_seconds: tuple[float, ...] = (0, 0.067, 0.133, 0.2)
    whitening: float = 0.15  # components are scaled by their variance to minus this power

    # Augmentation: distorted copies are made until there are about this many frames.
    augmented_frames: int = 50_000

    # The HMM. A word has `fixed_states`, or else `states_a_second` of its median length.
    fixed_states: int | None = None
    states_a_second: float = 22.5
    label_lag_seconds: float = 0.0  # features look back, so a word is best recognised a little after it
    rest_states: int = 10
    decoy_states: int = 12
    em_rounds: int = 3
    entry_cost: float = 5.0
    stay_cost: float = 1.0
    skip_cost: float | None = 2.0
    hold_seconds: float = 0.067  # of rest after a word, before it is complete
    pause_seconds: float = 1.2  # the longest between two words of a sentence
    wait_seconds: float = 0.8  # of rest after a sentence that could go on

    # Scoring.
    discriminant_axes: int = 48
    shrinkage: float = 0.3
    gaussian_weight: float = 0.04
    hidden_units: int = 288  # with none, the Gaussians score alone
    middle_units: int = 0  # of a second hidden layer
    network_steps: int = 320
    sequence_steps: int = 0
    learning_rate: float = 0.007
    input_noise: float = 0.35

    folds: int = 5

    @property
    def published(self) -> bool:
        """The plain recipe of `stt-zernike`: no steadying, no PCA, no discriminants."""
        return self.method in (Method.STT_ZERNIKE, Method.STT_ZERNIKE_CLIP)

    def motions(self, rate_hz: int) -> list[Motion]:
        window_frames = round(self.template_seconds * rate_hz)
        return [Motion(threshold=level, window_frames=window_frames) for level in self.change_thresholds]


STT_ZERNIKE = Recipe(
    streams={"magnitudes": 49},
    change_thresholds=(4, 8, 16),  # grey levels
    template_seconds=0.4,
    context_seconds=(0,),
    augmented_frames=0,
    fixed_states=3,
    rest_states=1,
    decoy_states=3,
    em_rounds=6,
    stay_cost=0,
    skip_cost=None,
    gaussian_weight=1.0,
    hidden_units=0,
)
RECIPES = {
    Method.DEFAULT: Recipe(),
    Method.STT_ZERNIKE: STT_ZERNIKE,
    Method.STT_ZERNIKE_CLIP: STT_ZERNIKE,
    Method.LIP_GEOMETRY: Recipe(
        streams={"geometry": GEOMETRY_SIZE // 2, "deltas": GEOMETRY_SIZE // 2},
        columns={"geometry": slice(GEOMETRY_SIZE // 2), "deltas": slice(GEOMETRY_SIZE // 2, None)},
        whitening=0.3,
        shrinkage=0.1,
        input_noise=0.2,
    ),
    Method.SHAPE_MODEL: Recipe(
        streams={"shape": SHAPE_MODES, "intensity": 20},
        gaussian_weight=0.07,
        input_noise=0.45,
        columns={"shape": slice(SHAPE_MODES), "intensity": slice(SHAPE_MODES, None)},
    ),
    Method.FLOW_PCA: Recipe(
        streams={"flow": 16},
        columns={"flow": slice(None)},
        context_seconds=(0,),
        fixed_states=1,
        rest_states=1,
        em_rounds=1,
        shrinkage=0.6,
        gaussian_weight=0.5,
        hidden_units=0,
    ),
}


def recipe_for(
    method: Method, seed: int = 0, roi: Roi | None = None, only: str | None = None, **choices: Any
) -> Recipe:
    """With `only`, that stream of the method's is used alone."""
    recipe = replace(RECIPES[method], method=method, seed=seed, roi=roi, **choices)
    if (method.takes_whole and (recipe.grammar or recipe.spelled)) or (
        method is Method.FLOW_PCA and recipe.lexicon
    ):
        raise SettingError(f"{method} matches whole utterances and cannot chain words. Use another --method.")
    if only and only not in recipe.streams:
        raise SettingError(f"--features {only} is a choice of --method {Method.SHAPE_MODEL}. Give that too.")
    return replace(recipe, streams={only: recipe.streams[only]}) if only else recipe
