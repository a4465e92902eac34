"""Each model's own threshold, and what `train` says about commands, unknown words and decoys."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp

from lipwire.model.tables import NAT
from lipwire.names import DECOY
from lipwire.scoring.fusion import new_scorer
from lipwire_host.recordings.find import find_recordings
from lipwire_host.summary import command_figures
from lipwire_host.synthetic import write_take
from lipwire_host.training.cache import Cache
from lipwire_host.training.calibration.advice import decoy_advice
from lipwire_host.training.calibration.impostors import without_states
from lipwire_host.training.calibration.threshold import strictest_threshold, threshold_range
from lipwire_host.training.recipe import Recipe
from lipwire_host.training.train import train
from lipwire_host.trials import tally

QUICK = Recipe(augmented_frames=8000, network_steps=120, hidden_units=96, folds=3)
WORDS = ["open", "faster", "you", "move up"]


@pytest.fixture(scope="module")
def trained_with(tmp_path_factory):
    """Trains on three takes of WORDS and one more "open", with the labels that `names` gives each take."""
    folder, cache = tmp_path_factory.mktemp("takes"), Cache(tmp_path_factory.mktemp("features"))
    for seed in range(3):
        write_take(folder / f"{seed}.mp4", [*WORDS, "open"], seed)

    def trained(*names):
        takes = [
            replace(take, labels=tuple(one._replace(text=n) for one, n in zip(take.labels, own, strict=True)))
            for take, own in zip(find_recordings([folder]), names, strict=False)
        ]
        return train(takes, QUICK, cache)

    return trained


@pytest.fixture(scope="module")
def good(trained_with):
    return trained_with(*[[*WORDS, "open"]] * 3)


def test_a_model_that_was_validated_badly_or_never_keeps_the_strictest_threshold(trained_with, good):
    said = [*WORDS, "open"]
    for worse in (trained_with(said), trained_with(said, said[1:] + said[:1], said[2:] + said[:2])):
        assert worse.model.manifest.threshold == round(strictest_threshold(worse.model.first_rest))
    assert good.model.manifest.threshold <= round(strictest_threshold(good.model.first_rest))


def test_only_a_list_of_long_phrases_with_low_impostors_needs_less_evidence():
    def highest(impostor_nats, lengths):
        return threshold_range(4.4 * NAT, impostor_nats * NAT, lengths)[0] / NAT

    assert highest(2, [50] * 8) < 3
    assert highest(2, [15] * 8) == highest(2, [12, 14, 15, 50, 50, 50, 50, 50]) == 4.4
    assert highest(np.inf, [50] * 8) == 4.4 > highest(4.4, [50] * 8) > highest(2, [50] * 8)


def test_two_commands_that_are_one_word_raise_the_expected_share_of_unknown_words(trained_with, good):
    twins = trained_with(*[[*WORDS, "twin"]] * 3).model
    assert twins.manifest.training.unknown_accepted > 0.3 > good.model.manifest.training.unknown_accepted


def test_states_that_are_taken_out_leave_their_posterior_to_the_others(model):
    size = model.tables.gaussians.axes.weights.shape[1]
    features = np.random.default_rng(0).integers(-30, 30, (20, size), np.int8)
    whole = new_scorer(model).score(features).evidence / NAT
    out = np.unique(whole.argmax(1))
    kept, priors = np.setdiff1d(np.arange(whole.shape[1]), out), model.tables.network.log_priors / NAT
    lost = np.exp(logsumexp(whole[:, out] + priors[out], axis=1, keepdims=True))
    masked = new_scorer(without_states(model, out)).score(features).evidence / NAT
    unsure = lost[:, 0] < 0.8  # where 1 - lost is known precisely
    assert unsure.any() and masked[:, out].max() < -5
    assert masked[unsure][:, kept] == pytest.approx(
        (whole[:, kept] - np.log1p(-lost.clip(max=0.8)))[unsure], abs=0.15
    )


def test_each_command_has_its_figures(good):
    rows = list(command_figures(good.model, tally(good.trials, good.model.knows)))[1:]
    assert [row.split(maxsplit=3) for row in rows] == [
        [count, count, "0", word] for word in sorted(WORDS) for count in ["6" if word == "open" else "3"]
    ]


def test_a_decoy_that_costs_a_command_its_recall_is_named(trained_with, good):
    assert trained_with(*[[*WORDS, DECOY]] * 3).lost_to_decoys.keys() == {"open"}
    assert not good.lost_to_decoys
    (line,) = decoy_advice({"open": 3, "you": 1}, tested=100)
    assert '"open" (3)' in line and "you" not in line
    assert '"you" (1)' in decoy_advice({"open": 3, "you": 1}, tested=20)[0]
    assert decoy_advice({"you": 1}, tested=20) == []
