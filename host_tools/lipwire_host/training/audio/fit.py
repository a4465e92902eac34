"""Fits the scorer of a model with sound: to sound alone, to joined features, or to each stream apart."""

from dataclasses import dataclass, replace

import numpy as np

from lipwire.arrays import Doubles, Flags, Int8s
from lipwire.audio.pipeline import side_by_side
from lipwire.audio.weighting import StreamWeighting
from lipwire.errors import RecordingError, SettingError
from lipwire.model.manifest import Audio, AudioSettings
from lipwire.model.settings import FusionSettings
from lipwire.model.tables import AudioTables, Fusion, Tables
from lipwire.soundtrack import read_sound
from lipwire_host.progress import Progress
from lipwire_host.recordings.find import Recording
from lipwire_host.training.acoustic.fit import Fitted, Fitter
from lipwire_host.training.alignment.forced import align
from lipwire_host.training.audio.corpus import MFCC, JoinedCorpus, build_audio_corpus
from lipwire_host.training.audio.coupling import Coupler
from lipwire_host.training.audio.product import coupled_graph, late_graph
from lipwire_host.training.recipe import Recipe

NETWORK_STEPS = 800  # at the least, for there are many kinds of noise to learn
KEPT_FOR_LIPS = ("method", "front_end", "discriminant_axes", "acceptance")


@dataclass(frozen=True, kw_only=True)
class AudioVisualFitter(Fitter):
    """`corpus` is the lips'. `sound` fits the sound's scorer, on both streams if `early`."""

    hearing: AudioSettings
    sound: Fitter
    weights: Int8s  # of the sound in each original frame
    transitions: Doubles | None

    def stacked(self, frames: slice) -> Int8s:
        sound = self.sound.corpus.stacked(frames)
        if not self.hearing.mode.has_two_scorers:
            return sound
        return side_by_side(self.hearing.mode, self.corpus.stacked(frames), sound, self.weights[frames])

    def muted(self) -> Fitter:
        return replace(self, weights=0 * self.weights) if self.hearing.mode.has_two_scorers else self

    def fit(self, allowed: Flags | None = None) -> Fitted:
        recipe = self.sound.recipe.changed(grammar=self.recipe.grammar)
        fitted = self.sound.following(recipe).fit(allowed)
        if self.hearing.mode.has_two_scorers:
            sound_tables, fitted = fitted.model.tables, super().fit(allowed)
            tables = self._fused(fitted.model.tables, sound_tables)
        else:
            hearing = AudioTables(self.sound.corpus.projection)
            tables = replace(fitted.model.tables, projection=self.corpus.projection, hearing=hearing)
        model = fitted.model.amended(
            method=self.recipe.method, features=self.corpus.layout, hearing=self.hearing
        )
        return fitted._replace(model=replace(model, tables=tables))

    def _fused(self, lip_tables: Tables, sound_tables: Tables) -> Tables:
        graph, rest = lip_tables.graph, self.alignment.first_rest
        pairs = np.arange(rest, dtype=np.int32)[:, None].repeat(2, axis=1)
        if self.hearing.mode is Audio.COUPLED:
            assert self.transitions is not None
            graph, pairs = coupled_graph(graph, rest, self.transitions)
        elif self.hearing.mode is Audio.LATE:
            graph, pairs = late_graph(graph, rest)
        assert sound_tables.network
        hearing = AudioTables(
            sound_tables.projection, Fusion(sound_tables.gaussians, sound_tables.network, pairs)
        )
        return replace(lip_tables, graph=graph, hearing=hearing)


def check_audio(recordings: list[Recording], recipe: Recipe) -> None:
    """Refuse what cannot work, before the pictures are read."""
    if recipe.audio_weight is not None:
        if not (recipe.audio and recipe.audio.has_two_scorers):
            raise SettingError(
                "--audio-weight weighs two streams. Give --audio late, multistream or coupled."
            )
        if not 0 <= recipe.audio_weight <= 1:
            raise SettingError(f"--audio-weight {recipe.audio_weight} is out of range. Give one from 0 to 1.")
    if recipe.audio and recipe.front_end.whole_utterance:
        raise SettingError(f"--method {recipe.method} has no frames to join sound to. Choose another.")
    if recipe.audio and not any(next(read_sound(recording.video), None) for recording in recordings):
        raise RecordingError(
            f"{recordings[0].video} has no sound, nor has any other recording. "
            "Record them aloud, or train without the voice."
        )


def with_audio(lips: Fitter, mode: Audio, progress: Progress) -> AudioVisualFitter:
    fixed_weight, rate_hz = lips.recipe.audio_weight, lips.setup.rate_hz
    lip_recipe, recipe = _recipes(lips.recipe)
    lips = lips.following(lip_recipe)
    random = np.random.default_rng(recipe.seed)
    audio = build_audio_corpus(lips.corpus, recipe, rate_hz, random, progress)
    progress("Aligning sound", 0, 1)
    # Sound gives a far more exact forced alignment than the lips do, so both streams use it.
    alignment = align(audio.corpus, recipe, rate_hz, random, lips.corpus)
    corpus = JoinedCorpus.of(lips.corpus, audio.corpus) if mode is Audio.EARLY else audio.corpus
    sound, transitions = Fitter(recipe, lips.setup, corpus, alignment), None
    if mode in (Audio.LATE, Audio.COUPLED):
        coupler = Coupler(sound, lips)
        coupling = coupler.separate() if mode is Audio.LATE else coupler.coupled()
        sound, alignment = replace(sound, alignment=coupling.sound), coupling.lips
        transitions = coupling.transitions
    hearing = AudioSettings(
        mode=mode,
        features=corpus.layout,
        lag_frames=audio.lag_frames,
        fixed_weight=fixed_weight,
        mfcc=MFCC,
        fusion=FusionSettings(),
    )
    return AudioVisualFitter(
        recipe=lips.recipe,
        setup=lips.setup,
        corpus=lips.corpus,
        alignment=alignment,
        hearing=hearing,
        sound=sound,
        weights=StreamWeighting(hearing, rate_hz).push(audio.audible_db),
        transitions=transitions,
    )


def _recipes(given: Recipe) -> tuple[Recipe, Recipe]:
    """Of the lips and of the sound. The published method keeps its features, but is scored as any other."""
    usual = given
    if not given.front_end.tracker:  # three states are too few for sound, and give overconfident scores
        usual = Recipe(seed=given.seed, grammar=given.grammar, lexicon=given.lexicon, spelled=given.spelled)
    steps = max(usual.network_steps, NETWORK_STEPS)
    sound = usual.changed(network_steps=steps, mean_noise=0, acceptance=given.acceptance)
    return usual.changed(**{name: getattr(given, name) for name in KEPT_FOR_LIPS}), sound
