"""EM for the two chains of each word, first apart and then coupled."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array

from lipwire.arrays import Doubles, Int64s
from lipwire_host.training.acoustic.fit import Fitter
from lipwire_host.training.alignment.forced import Alignment, fit_gaussians, word_frames
from lipwire_host.training.alignment.gaussians import FloatGaussians
from lipwire_host.training.audio.boyen_koller import LIPS, SOUND, expect
from lipwire_host.training.features.corpus import Corpus

MAX_LAG = 1  # states, between the two chains
LAGS = 2 * MAX_LAG + 1
ROUNDS = 2
FIRST_MOVES = (0.35, 0.6, 0.05)
PRIOR_MOVES = 10  # a state's own moves count against so many of the usual ones
# Neighbouring frames share most of their context, so each one's likelihood counts for less.
LIKELIHOOD_SCALE, MOST_COST = 0.25, 15.0


class Coupling(NamedTuple):
    """`transitions[chain, state of the lips, MAX_LAG + the sound's lead in states, move]` are chances."""

    sound: Alignment
    lips: Alignment
    transitions: Doubles


class Coupler:
    """The alignment of `sound` says where each word begins and ends, for both chains."""

    def __init__(self, sound: Fitter, lips: Fitter) -> None:
        self._fitters, self._start = (sound, lips), sound.alignment
        self._everything = np.ones(len(lips.corpus.decoy), bool)
        gaussians = fit_gaussians(sound.corpus, self._start, self._everything, sound.recipe)
        self._words = word_frames(sound.corpus, self._start, gaussians, sound.recipe)

    def separate(self) -> Coupling:
        """Two HMMs whose moves do not depend on each other, nor on how far apart they are."""
        first = np.tile(FIRST_MOVES, (2, self._start.first_rest, LAGS, 1))
        return self._round(Coupling(self._start, self._start, first), None)._replace(transitions=first)

    def coupled(self) -> Coupling:
        coupling = self.separate()
        for _ in range(ROUNDS):
            coupling = self._round(coupling, MAX_LAG)
        return coupling

    def _round(self, coupling: Coupling, max_lag: int | None) -> Coupling:
        scorers = [
            (fitter.corpus, fit_gaussians(fitter.corpus, alignment, self._everything, fitter.recipe))
            for fitter, alignment in zip(self._fitters, (coupling.sound, coupling.lips), strict=True)
        ]
        counts, claimed = np.zeros(coupling.transitions.shape), []
        for states, frames in self._words:
            places = np.arange(len(states))
            lags = np.clip(places[:, None] - places, -MAX_LAG, MAX_LAG) + MAX_LAG
            expected = expect(
                np.stack([_likelihoods(*scorer, states, frames) for scorer in scorers]),
                np.ascontiguousarray(coupling.transitions[:, states, lags]),
                max_lag or len(states),
            )
            if expected.log_likelihood > -np.inf:
                for chain in (SOUND, LIPS):
                    np.add.at(counts[chain], (states, lags), expected.moves[chain])
                claimed.append((states, frames, expected.occupancy))
        usual = counts.sum(1, keepdims=True) + FIRST_MOVES
        counts += PRIOR_MOVES * usual / usual.sum(-1, keepdims=True)
        sound, lips = (self._realigned(claimed, chain) for chain in (SOUND, LIPS))
        return Coupling(sound, lips, counts / counts.sum(-1, keepdims=True))

    def _realigned(self, claimed: list[tuple[Int64s, slice, Doubles]], chain: int) -> Alignment:
        """Frames outside the words keep their states."""
        kept, none = np.ones(len(self._everything), np.float32), np.zeros(0, np.int64)
        rows, columns, shares = [none], [none], [np.zeros(0)]
        for states, frames, occupancy in claimed:
            frame, place = np.nonzero(occupancy[chain] > 0.01)
            rows.append(frames.start + frame)
            columns.append(states[place])
            shares.append(occupancy[chain, frame, place])
            kept[frames] = 0
        places = np.concatenate(rows), np.concatenate(columns)
        own = csr_array((np.concatenate(shares).astype(np.float32), places), self._start.occupancy.shape)
        return replace(self._start, occupancy=csr_array(diags_array(kept) @ self._start.occupancy + own))


def _likelihoods(corpus: Corpus, gaussians: FloatGaussians, states: Int64s, frames: slice) -> Doubles:
    costs = LIKELIHOOD_SCALE * gaussians.costs(corpus.features(frames), states)
    return np.asarray(np.exp(-np.minimum(costs - costs.min(1, keepdims=True), MOST_COST)), np.float64)
