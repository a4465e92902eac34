import numpy as np
import pytest
from hmmlearn.hmm import GaussianHMM
from scipy.sparse import csr_array
from scipy.special import log_softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from lipwire_host.training.acoustic.network import FloatNetwork
from lipwire_host.training.alignment.forward_backward import FORBIDDEN, chain_posteriors
from lipwire_host.training.alignment.gaussians import FloatGaussians, lda_gaussians, plain_gaussians


@pytest.mark.parametrize("seed", range(3))
def test_one_round_of_em_agrees_with_hmmlearn(seed):
    random = np.random.default_rng(seed)
    centres = np.array([[0.0, 0], [2, 1], [12, -12]])
    points = np.repeat(centres, 30, axis=0) + random.normal(0, 2, (90, 2))
    hmm = GaussianHMM(3, "diag", n_iter=1, init_params="", params="mc", covars_prior=0, min_covar=0)
    hmm.startprob_, hmm.transmat_ = np.eye(3)[0], np.array([[0.5, 0.5, 0], [0, 0.5, 0.5], [0, 0, 1]])
    hmm.means_, hmm.covars_ = centres + 0.5, np.full((3, 2), 4.0)

    costs = FloatGaussians(np.eye(2), hmm.means_, np.full((3, 2), 0.25)).costs(points)
    costs[:, 2] -= np.log(2)  # staying in hmmlearn's last state is twice as likely as any other move
    posteriors = chain_posteriors(
        np.pad(costs, [(0, 0), (1, 1)], constant_values=FORBIDDEN), np.full(costs.shape[1] + 2, np.inf)
    )[:, 1:-1]
    assert posteriors == pytest.approx(hmm.predict_proba(points), abs=1e-6)

    ours, theirs = plain_gaussians(points, csr_array(posteriors)), hmm.fit(points)
    assert ours.means == pytest.approx(theirs.means_, abs=0.01)
    assert 1 / ours.precisions == pytest.approx(theirs.covars_.diagonal(axis1=1, axis2=2), rel=0.01)


def test_discriminants_agree_with_scikit_learn():
    random, classes = np.random.default_rng(0), np.repeat(np.arange(4), 500)
    points = (random.normal(size=(2000, 6)) + random.normal(size=(4, 6))[classes]) @ (np.eye(6) + 0.3)
    gaussians = lda_gaussians(points, csr_array(np.eye(4)[classes]), [np.arange(6)], 3, shrinkage=0)
    expected = LinearDiscriminantAnalysis().fit(points, classes).predict_proba(points)
    assert np.exp(log_softmax(-gaussians.costs(points), axis=1)) == pytest.approx(expected, abs=0.01)


def test_network_gradients_agree_with_finite_differences():
    random = np.random.default_rng(0)
    network = FloatNetwork(
        [random.normal(size=(3, 4)), random.normal(size=(4, 2))], [np.ones(4), np.ones(2)], None
    )
    inputs, targets = random.normal(size=(5, 3)), random.dirichlet([1, 1], 5)

    def loss():
        return -(targets * log_softmax(network.logits(inputs), axis=1)).sum()

    for parameter, gradient in zip(
        network.weights + network.biases, network.gradients(inputs, targets), strict=True
    ):
        for place in np.ndindex(parameter.shape):
            before = loss()
            parameter[place] += 1e-7
            assert (loss() - before) / 1e-7 == pytest.approx(gradient[place], abs=1e-4)
