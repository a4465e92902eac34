"""Fits the scorer to all of an aligned corpus, or to a part of it, and makes a model of it."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import log_softmax

from lipwire.arrays import Doubles, Flags, Floats, Int8s, Int64s
from lipwire.errors import SettingError
from lipwire.model import Model
from lipwire.model.consistency import MAX_TRELLIS_CELLS
from lipwire.model.manifest import Manifest
from lipwire.model.settings import ScoringSettings
from lipwire.model.tables import Graph, Tables
from lipwire_host.training.acoustic.mmi import train_on_sequences
from lipwire_host.training.acoustic.network import FloatNetwork, train_network
from lipwire_host.training.acoustic.quantize import quantize_gaussians, quantize_network
from lipwire_host.training.alignment.forced import BACKOFF_SHARE, Alignment, fit_gaussians
from lipwire_host.training.alignment.gaussians import FloatGaussians
from lipwire_host.training.data.spans import MAX_PHRASE_SECONDS
from lipwire_host.training.features.augment import BROKEN, UNUSED
from lipwire_host.training.features.corpus import Corpus
from lipwire_host.training.features.setup import Setup
from lipwire_host.training.recipe import Recipe
from lipwire_host.training.strategies import task_of, units_of

# How often the network is shown each kind of frame, however much of it was recorded.
WORD_SHARE, REST_SHARE, DECOY_SHARE, BROKEN_SHARE = 0.58, 0.24, 0.2, 0.18
VARIATION = 0.5  # the most that a frame moves, as a share of its distance to another of its state
PRIOR_FRAMES = 100  # for each state
HORIZON_SECONDS_BEYOND = 1.5  # traceback reaches twice the longest example, and this


class Fitted(NamedTuple):
    """A model, whose threshold is still to be set, and the parameters that it was rounded from."""

    model: Model
    gaussians: FloatGaussians
    network: FloatNetwork | None


@dataclass(frozen=True)
class Fitter:
    recipe: Recipe
    setup: Setup
    corpus: Corpus
    alignment: Alignment

    def stacked(self, frames: slice) -> Int8s:
        """What the scorer of a fitted model takes."""
        return self.corpus.stacked(frames)

    def following(self, recipe: Recipe) -> Self:
        """With the same corpus and alignment."""
        return replace(self, recipe=recipe)

    def muted(self) -> "Fitter":
        """With the sound at weight zero. The threshold must suit a wearer who mouths in silence."""
        return self

    def fit(self, allowed: Flags | None = None) -> Fitted:
        """For a fold, `allowed` marks the original frames that may be learnt from, with their copies."""
        corpus, recipe, (framing, features) = self.corpus, self.recipe, self.setup
        if allowed is None:
            allowed = np.ones(len(corpus.decoy), bool)
        else:
            recipe = recipe.changed(network_steps=round(recipe.network_steps * recipe.fold_steps_share))
        gaussians = fit_gaussians(corpus, self.alignment, allowed, recipe)
        network = self._network(allowed, recipe) if recipe.hidden_units else None
        graph = self._graph(gaussians.means)
        if network and units_of(recipe).shared_states:
            self._equalise_priors(network, allowed)
        if network and task_of(recipe).sentences and recipe.sequence_steps:
            random = np.random.default_rng(recipe.seed)
            train_on_sequences(network, graph, corpus, self.alignment, allowed, recipe.sequence_steps, random)
        manifest = Manifest(
            method=recipe.method,
            commands=corpus.vocabulary.commands,
            grammar=recipe.grammar,
            visemes=self.alignment.visemes,
            camera=framing.camera,
            geometry=framing.geometry,
            front_end=features.settings,
            motion=features.motion,
            features=corpus.layout,
            scoring=ScoringSettings(),
            states=self.alignment.background,
            horizon_frames=self._horizon_frames(),
            threshold=0,
            acceptance=recipe.acceptance,
            enrolment=corpus.enrolment,
        )
        typical = corpus.features(slice(None, None, len(corpus.frames) // 2000 + 1))
        tables = Tables(
            zernike=features.zernike,
            mean=corpus.mean,
            projection=corpus.projection,
            gaussians=quantize_gaussians(gaussians, recipe.gaussian_weight),
            graph=graph,
            mouths=framing.mouths,
            host=features.host_tables,
            network=quantize_network(network, typical) if network else None,
        )
        return Fitted(Model(manifest, tables), gaussians, network)

    def check_size(self, model: Model | None = None) -> None:
        """Refuse a graph that could not be loaded: that of `model`, or else the one to come."""
        graph = model.tables.graph if model else self._graph(np.zeros((self.alignment.first_rest, 1)))
        nodes, most = len(graph.emission), MAX_TRELLIS_CELLS // self._horizon_frames()
        if nodes > most:
            raise SettingError(
                f"The decoder would need {nodes} nodes, and the limit is {most}. "
                "Use fewer or shorter sentences, or let them share their beginnings and endings."
            )

    def _horizon_frames(self) -> int:
        recipe, rate_hz = self.recipe, self.setup.rate_hz
        longest = max(len(example.span.reach) for example in self.corpus.examples)
        if task_of(recipe).sentences or recipe.spelled:  # what will be said may be longer than any example
            longest = max(longest, MAX_PHRASE_SECONDS * rate_hz // 2)
        return 2 * longest + round(HORIZON_SECONDS_BEYOND * rate_hz)

    def _graph(self, means: Doubles) -> Graph:
        chains, rest = self.alignment.word_states, self.alignment.first_rest
        return task_of(self.recipe).graph(self.corpus.vocabulary, chains, rest, means, self.setup.rate_hz)

    def _equalise_priors(self, network: FloatNetwork, allowed: Flags) -> None:
        """Moves each state's prior until its frames get the mean evidence.

        Context-independent visemes score lower than the others, so an unrecorded word would always lose.
        """
        corpus, rest = self.corpus, self.alignment.first_rest
        frames = np.flatnonzero(corpus.whole(allowed))
        frames = frames[:: len(frames) // (PRIOR_FRAMES * rest) + 1]
        occupancy = self.alignment.occupancy[corpus.source[frames]][:, :rest]
        evidence = log_softmax(network.logits(corpus.features(frames)), axis=1) - network.log_priors
        totals = occupancy.multiply(evidence[:, :rest]).sum(0)
        usual = totals.sum() / occupancy.sum()
        priors = network.log_priors[:rest]
        priors[:] = np.minimum(priors + (totals + usual) / (occupancy.sum(0) + 1) - usual, 0)

    def _network(self, allowed: Flags, recipe: Recipe) -> FloatNetwork:
        corpus, states = self.corpus, self.alignment.occupancy.shape[1]
        frames = np.flatnonzero((corpus.role != UNUSED) & allowed[corpus.source])
        classes = self.alignment.likeliest[corpus.source[frames]]
        luck = np.random.default_rng(recipe.seed).random(len(frames))
        for share in (BACKOFF_SHARE, BACKOFF_SHARE**2):
            classes = np.where(luck < share, self.alignment.backoff[classes], classes)
        classes[corpus.role[frames] == BROKEN] = states
        random = np.random.default_rng(recipe.seed)
        counts, by_class = np.bincount(classes), np.argsort(classes, kind="stable")
        firsts, varied = np.cumsum(counts) - counts, classes < self.alignment.first_rest

        def vary(drawn: Int64s) -> tuple[Int8s, Int8s, Floats]:
            """Each is moved toward or away from another frame of its state, to imitate a new utterance."""
            others = by_class[firsts[classes[drawn]] + random.integers(counts[classes[drawn]])]
            share = random.uniform(-VARIATION, VARIATION, len(drawn)) * varied[drawn]
            return corpus.stacked(frames[drawn]), corpus.stacked(frames[others]), share.astype(np.float32)

        chances, context = self._chances(classes, states), corpus.history.shape[1]
        return train_network(vary, classes, chances, states + 1, context, recipe, random)

    def _chances(self, classes: Int64s, states: int) -> Doubles:
        """Every state of every word is drawn equally often, however many examples it has."""
        first_rest = self.alignment.first_rest
        first_decoy = first_rest + self.alignment.background.rest
        groups = np.minimum(classes, first_rest) + (classes >= first_decoy) + (classes == states)
        shares = np.array([*[WORD_SHARE / first_rest] * first_rest, REST_SHARE, DECOY_SHARE, BROKEN_SHARE])
        chances = shares[groups] / np.bincount(groups)[groups]
        return np.asarray(chances / chances.sum(), np.float64)
