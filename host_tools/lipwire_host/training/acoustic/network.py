"""The neural scorer: one or two hidden layers, trained by AdamW with mixup and input noise."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from lipwire.arrays import Doubles, Floats, Int8s, Int64s, image_kernel
from lipwire.model.tables import FEATURE_UNIT
from lipwire_host.training.parallel import cancellable
from lipwire_host.training.recipe import Recipe

BATCH = 256
WARM_UP_STEPS = 20
WEIGHT_DECAY = 0.05
MIXUP = 0.2
LOG_AMPLITUDE = 0.15
STATES_FOR_BASE_STEPS = 400  # more states than this get more steps


@dataclass(frozen=True)
class FloatNetwork:
    weights: list[Floats]
    biases: list[Floats]
    log_priors: Doubles

    def layers(self, features: Floats) -> list[Floats]:
        """The features, each hidden layer, and last the logits."""
        layers = [features]
        for weights, bias in zip(self.weights, self.biases, strict=True):
            layer = layers[-1] @ weights
            layer += bias
            layers.append(layer if weights is self.weights[-1] else np.maximum(layer, 0, out=layer))
        return layers

    def logits(self, features: Floats) -> Floats:
        return self.layers(features)[-1]

    def gradients(self, features: Floats, targets: Floats) -> list[Floats]:
        """Of the summed cross-entropy, for the weights and then the biases."""
        *inputs, error = self.layers(features)
        error -= error.max(1, keepdims=True)
        np.exp(np.maximum(error, -30, out=error), out=error)  # denormal numbers are slow
        error /= error.sum(1, keepdims=True)
        return self.backward(inputs, np.subtract(error, targets, out=error))

    def backward(self, inputs: list[Floats], error: Floats) -> list[Floats]:
        """The gradients, from each layer's input and the gradient for the logits."""
        errors = [error]
        for hidden, weights in zip(inputs[:0:-1], self.weights[:0:-1], strict=True):
            errors.insert(0, errors[0] @ weights.T)
            errors[0] *= hidden > 0
        return [*(a.T @ b for a, b in zip(inputs, errors, strict=True)), *(error.sum(0) for error in errors)]


class Optimiser:
    """AdamW, with a rate that warms up and then falls to nothing over `steps`."""

    def __init__(self, network: FloatNetwork, rate: float, steps: int) -> None:
        self._parameters = [parameter.ravel() for parameter in (*network.weights, *network.biases)]
        self._moments = [np.zeros((2, parameter.size), np.float32) for parameter in self._parameters]
        self._rate, self._steps, self._done = rate, steps, 0

    def step(self, gradients: list[Floats]) -> None:
        rate = self._rate * min((self._done + 1) / WARM_UP_STEPS, 1 - self._done / self._steps)
        for parameter, gradient, moment in zip(self._parameters, gradients, self._moments, strict=True):
            _adamw(parameter, gradient.ravel(), moment[0], moment[1], rate, self._done)
        self._done += 1


def train_network(
    vary: Callable[[Int64s], tuple[Int8s, Int8s, Floats]],
    classes: Int64s,
    chances: Doubles,
    outputs: int,
    context: int,
    recipe: Recipe,
    random: np.random.Generator,
) -> FloatNetwork:
    """Frame i has class `classes[i]`, and is drawn with probability `chances[i]`.

    `vary` gives the features of the drawn frames, those of other frames, and how far to move toward these.
    The features are those of `context` stacked frames.
    """
    inputs = vary(np.arange(1))[0].shape[1]
    sizes = [size for size in (inputs, recipe.hidden_units, recipe.middle_units, outputs) if size]
    priors = np.bincount(classes, chances, outputs)
    network = FloatNetwork(
        [
            random.standard_normal(shape, np.float32) / np.float32(shape[0] ** 0.5)
            for shape in pairwise(sizes)
        ],
        [np.zeros(size, np.float32) for size in sizes[1:]],
        np.log(np.where(priors > 0, priors, 1)),  # a class that was never seen has no evidence
    )
    network.weights[-1] *= np.float32(0.3)
    noise = random.standard_normal((8 * BATCH, inputs), np.float32) * np.float32(recipe.input_noise)
    if recipe.mean_noise:
        noise += np.tile(random.normal(0, recipe.mean_noise, (len(noise), inputs // context)), context)
    steps = round(recipe.network_steps * max(outputs / STATES_FOR_BASE_STEPS, 1) ** 0.5)
    rows, optimiser = np.arange(BATCH), Optimiser(network, recipe.learning_rate, steps)
    for drawn in cancellable(random.choice(len(classes), (steps, BATCH), p=chances)):
        share, varied = np.float32(random.beta(MIXUP, MIXUP)), vary(drawn)
        gains = np.exp(random.standard_normal(BATCH, np.float32) * np.float32(LOG_AMPLITUDE)) / FEATURE_UNIT
        batch = _mixed(*varied, np.outer(gains, (share, 1 - share)), noise[random.integers(7 * BATCH) :])
        targets = np.zeros((BATCH, outputs), np.float32)
        targets[rows, classes[drawn]] = share
        targets[rows, classes[drawn[::-1]]] += 1 - share
        optimiser.step(network.gradients(batch, targets))
    return network


@image_kernel
def _mixed(own: Int8s, other: Int8s, moves: Floats, gains: Floats, noise: Floats) -> Floats:
    """Mixup: each moved frame and the one at the opposite place in the batch, by its two `gains`."""
    batch = np.empty(own.shape, np.float32)
    for i in range(len(batch)):
        k, mine, theirs = len(batch) - 1 - i, gains[i, 0], gains[i, 1]
        for j in range(own.shape[1]):
            first = np.float32(own[i, j]) + moves[i] * (np.float32(other[i, j]) - np.float32(own[i, j]))
            second = np.float32(own[k, j]) + moves[k] * (np.float32(other[k, j]) - np.float32(own[k, j]))
            batch[i, j] = mine * first + theirs * second + noise[i, j]
    return batch


@image_kernel
def _adamw(
    parameter: Floats, gradient: Floats, first: Floats, second: Floats, rate: float, step: int
) -> None:
    keep, stride = np.float32(1 - rate * WEIGHT_DECAY), np.float32(rate * np.sqrt(1 - 0.99 ** (step + 1)))
    for i in range(len(parameter)):
        first[i] = np.float32(0.9) * first[i] + np.float32(0.1) * gradient[i] + np.float32(1e-20)
        second[i] = (
            np.float32(0.99) * second[i] + np.float32(0.01) * gradient[i] * gradient[i] + np.float32(1e-16)
        )
        parameter[i] = parameter[i] * keep - stride * first[i] / np.sqrt(second[i])
