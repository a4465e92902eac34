"""The choices that training makes. One set serves every wearer; durations are in seconds."""

from typing import Annotated, Any

from pydantic import AllowInfNan, JsonValue

from lipwire.errors import SettingError
from lipwire.model.grammar import Grammar
from lipwire.model.manifest import Audio, Motion
from lipwire.model.settings import AcceptanceSettings, FrontEndSettings, Section
from lipwire_host.language.lexicon import Lexicon
from lipwire_host.methods.registry import METHODS
from lipwire_host.training.data.locate import Mouth

Roi = tuple[int, int, int, int]  # x, y, width and height, in pixels of the first recording
PAUSE_SECONDS, WAIT_SECONDS = 1.2, 0.8


class Recipe(Section):
    """A value that is not given comes from `sizing`, or else from the method, or else from here."""

    method: str = "default"
    seed: int = 0
    roi: Roi | None = None
    mouth: Mouth | None = None  # the wearer's oval, which wins over the face networks
    grammar: Grammar | None = None
    word_places: dict[str, str] = {}  # noqa: RUF012 (where each word is in its file, for messages)
    lexicon: Lexicon | None = None  # with one, words are chains of visemes
    spelled: tuple[str, ...] = ()  # commands that have no recording
    audio: Audio | None = None
    audio_weight: Annotated[float, AllowInfNan()] | None = None  # fixed; `check_audio` checks its range

    # Features. `streams` gives the principal components kept of each.
    front_end: FrontEndSettings = FrontEndSettings()
    streams: dict[str, int] = {"appearance": 40, "flow": 28, "moments": 28}  # noqa: RUF012 (pydantic copies it)
    change_thresholds: tuple[float, ...] = (0.4,)  # of the normalised crop; training keeps the best
    template_seconds: float = 0.167
    context_seconds: tuple[float, ...] = (0, 0.067, 0.133, 0.2)
    whitening: float | None = (
        0.15  # components are scaled by their variance to minus this power; None is no PCA
    )

    # Augmentation: distorted copies are made until there are about this many frames.
    augmented_frames: int = 50_000
    copies: int = 0
    after_rest_share: float = 0.25  # of the copies, whose running mean starts from a resting mouth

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
    pause_seconds: float = PAUSE_SECONDS  # the longest between two words of a sentence
    wait_seconds: float = WAIT_SECONDS  # of rest after a sentence that could go on

    # Scoring.
    discriminant_axes: int = 48  # of LDA, for each stream; 0 is no LDA
    shrinkage: float = 0.3
    gaussian_weight: float = 0.04
    hidden_units: int = 288  # with none, the Gaussians score alone
    middle_units: int = 0  # of a second hidden layer
    network_steps: int = 320
    sequence_steps: int = 0
    learning_rate: float = 0.007
    input_noise: float = 0.35
    mean_noise: float = 0.0  # the same for all stacked frames, like an error of the running mean

    folds: int = 5
    fold_steps_share: float = 1.0  # of `network_steps`, for the network of a fold
    acceptance: AcceptanceSettings = AcceptanceSettings()

    def model_post_init(self, _: object) -> None:
        method = METHODS[self.method]
        # Written directly, so that these do not count as given.
        for name, value in {**method.recipe, "front_end": FrontEndSettings(**method.front_end)}.items():
            if name not in self.model_fields_set:
                self.__dict__[name] = value

    def changed(self, **values: Any) -> "Recipe":
        return self.model_copy(update=values)

    def sized(self, **values: Any) -> "Recipe":
        """With those of `values` that were not given."""
        return self.changed(**{name: values[name] for name in values.keys() - self.model_fields_set})

    def record(self) -> dict[str, JsonValue]:
        """For the model's manifest, which holds the rest elsewhere."""
        elsewhere = {"grammar", "word_places", "lexicon", "front_end", "acceptance"}
        lexicon = {"lexicon": self.lexicon.digest} if self.lexicon else {}
        return self.model_dump(mode="json", exclude=elsewhere) | lexicon

    def motions(self, rate_hz: int) -> list[Motion]:
        window_frames = round(self.template_seconds * rate_hz)
        return [Motion(threshold=level, window_frames=window_frames) for level in self.change_thresholds]


def recipe_for(method: str, only: str | None = None, **choices: Any) -> Recipe:
    """Refuses options that do not go together. With `only`, that stream of the method's is used alone."""
    recipe = Recipe(method=method, **choices)
    too_few_states = recipe.lexicon and recipe.fixed_states == 1
    if recipe.front_end.whole_utterance and (recipe.grammar or recipe.spelled or too_few_states):
        raise SettingError(f"{method} matches whole utterances and cannot chain words. Use another --method.")
    if only and only not in recipe.streams:
        raise SettingError(f"--features {only} is a choice of --method shape-model. Give that too.")
    return recipe.changed(streams={only: recipe.streams[only]}) if only else recipe
