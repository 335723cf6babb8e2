"""Yu's second classifier: a small backpropagation network on the two fractal dimensions."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from fastiris.checks import Array, whole_number
from fastiris.coarse.estimator import Estimator
from fastiris.coarse.fractal import CATEGORY_NAMES, accuracy, checked_labels, dimensions_of
from fastiris.errors import InputError
from fastiris.eye.strip import StripLike

MOMENTUM = 0.9


def _with_bias(values: Array) -> Array:
    return np.hstack([values, np.ones((len(values), 1))])


class FractalNetwork(Estimator):
    """One hidden layer of tanh units and four softmax outputs, trained on categories that you supply.

    It takes strips, uint8 arrays, or an (n, 2) array of dimensions. `transform` gives each category's probability.

    Parameters
    ----------
    n_hidden : int
        The units of the hidden layer.
    epochs : int
        The steps of gradient descent, each on all the strips.
    rate : float
        The size of a step.
    random_state : int or None
        The seed of the first weights.

    Examples
    --------
    >>> dimensions = [(2.18, 2.20), (2.26, 2.26), (2.19, 2.26), (2.22, 2.23)]
    >>> network = FractalNetwork().fit(dimensions, [1, 2, 3, 4]).set_output(transform="default")
    >>> network.predict([(2.27, 2.26)]).tolist(), network.score(dimensions, [1, 2, 3, 4])
    ([2], 1.0)
    >>> network.get_feature_names_out()[network.transform(dimensions).argmax(axis=1)].tolist()
    ['net', 'silky', 'linen', 'hessian']
    """

    def __init__(self, n_hidden: int = 8, epochs: int = 2000, rate: float = 0.3, random_state: int | None = 0) -> None:
        self.n_hidden = n_hidden
        self.epochs = epochs
        self.rate = rate
        self.random_state = random_state

    def _forward(self, pairs: Array) -> tuple[Array, Array, Array]:
        """The values of the input, the hidden and the output layer."""
        inputs = _with_bias((pairs - self.mean_) / self.scale_)
        hidden = _with_bias(np.tanh(inputs @ self.weights_[0]))
        logits = hidden @ self.weights_[1]
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return inputs, hidden, odds / odds.sum(axis=1, keepdims=True)

    def fit(self, X: Iterable[StripLike], y: ArrayLike | None = None) -> "FractalNetwork":
        """Minimise the cross-entropy of `X` against its categories `y`, 1 to 4, by gradient descent with momentum."""
        if y is None:
            raise InputError("the network needs a category for each strip; without labels, use FractalClassifier")
        pairs = dimensions_of(X)
        targets = np.eye(4)[checked_labels(y, len(pairs)) - 1]
        n_hidden = whole_number(self.n_hidden, "n_hidden")
        self.mean_ = pairs.mean(axis=0)
        self.scale_ = pairs.std(axis=0) + 1e-9

        rng = np.random.default_rng(self.random_state)
        hidden_weights = rng.normal(0, 0.7, (3, n_hidden))
        output_weights = rng.normal(0, 0.3, (n_hidden + 1, 4))
        self.weights_ = [hidden_weights, output_weights]
        velocities = [np.zeros_like(weights) for weights in self.weights_]
        for _ in range(self.epochs):
            inputs, hidden, outputs = self._forward(pairs)
            error = (outputs - targets) / len(pairs)
            tanh_slope = 1 - hidden**2
            hidden_error = error @ output_weights.T * tanh_slope
            hidden_error = hidden_error[:, :-1]  # the last column is the bias, which has no inputs
            gradients = [inputs.T @ hidden_error, hidden.T @ error]
            for weights, velocity, gradient in zip(self.weights_, velocities, gradients, strict=True):
                velocity[:] = MOMENTUM * velocity - self.rate * gradient
                weights += velocity
        return self

    def _features(self, X: Iterable[StripLike]) -> Array:
        self._require_fit("weights_")
        _, _, probabilities = self._forward(dimensions_of(X))
        return probabilities

    def _feature_names(self) -> list[str]:
        return list(CATEGORY_NAMES)

    def predict(self, X: Iterable[StripLike]) -> Array:
        """The category, 1 to 4, of each strip of `X`."""
        return self._features(X).argmax(axis=1) + 1

    def score(self, X: Iterable[StripLike], y: ArrayLike) -> float:
        """The share of the strips `X` that get the category `y`."""
        return accuracy(self.predict(X), y)
