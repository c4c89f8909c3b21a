"""A fully connected ReLU network with softmax cross-entropy, computed in float32."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from netemu.objectives.loss import Labels, Loss, Rows
from netemu.vectors import Vector, to_single

Single = NDArray[np.float32]


class _Layer(NamedTuple):
    weights: Single
    biases: Single  # a row


@dataclass(frozen=True, eq=False)
class Mlp(Loss):
    """x holds each layer's weights, as inputs by outputs, and then its biases."""

    widths: tuple[int, ...]

    dtype = np.float32
    difference = 1e-2  # float32 needs a longer one

    @property
    def dimension(self) -> int:
        """The number of weights and biases."""
        return sum((inputs + 1) * outputs for inputs, outputs in pairwise(self.widths))

    def draw(self, rng: np.random.Generator) -> Vector:
        """He's initial weights, and zero biases."""
        x = np.zeros(self.dimension, np.float32)
        for weights, _ in self._layers(x):
            weights[:] = rng.normal(0, np.sqrt(2 / len(weights)), weights.shape)
        return x.astype(np.float64)

    def over(self, x: Vector, features: Rows, labels: Labels) -> tuple[float, Vector]:
        value, gradient = self.backpropagate(x, features, labels)
        return float(value), gradient

    def backpropagate(self, x: Vector, features: Rows, labels: Labels) -> tuple[Vector, Vector]:
        """As `over`. For several networks at once, all three have further axes in front."""
        layers = self._layers(to_single(x))
        *inputs, logits = _forward(layers, features)
        value, delta = _cross_entropy(logits, labels)
        gradient = np.empty(x.shape, np.float32)
        for k, (weights, biases) in reversed(list(enumerate(self._layers(gradient)))):
            weights[:] = _transposed(inputs[k]) @ delta
            delta.sum(axis=-2, keepdims=True, out=biases)
            if k:
                delta = delta @ layers[k].weights.mT
                delta *= inputs[k] > 0
        return value, gradient.astype(np.float64)

    def logits(self, x: Vector) -> Single:
        """For each row, the score of each class."""
        return _forward(self._layers(to_single(x)), self.features)[-1]

    def accuracy(self, x: Vector) -> float:
        return float((self.logits(x).argmax(axis=1) == self.labels).mean())

    def _layers(self, flat: Single) -> list[_Layer]:
        """Each layer's weights and biases, as views of `flat`."""
        layers, start = [], 0
        for inputs, outputs in pairwise(self.widths):
            end = start + (inputs + 1) * outputs
            block = flat[..., start:end].reshape(*flat.shape[:-1], inputs + 1, outputs)
            layers.append(_Layer(block[..., :-1, :], block[..., -1:, :]))
            start = end
        return layers


def _transposed(rows: Rows) -> Rows:
    """Sparse rows have no further axes, and no `mT`."""
    return rows.T if rows.ndim == 2 else rows.mT


def _forward(layers: list[_Layer], features: Rows) -> list[Single]:
    """Every layer's input, and then the logits."""
    signals = [features]
    for k, (weights, biases) in enumerate(layers, 1):
        output = signals[-1] @ weights
        output += biases
        signals.append(np.maximum(output, 0, out=output) if k < len(layers) else output)
    return signals


def _cross_entropy(logits: Single, labels: Labels) -> tuple[Vector, Single]:
    """The summed loss, and its derivative in the logits."""
    shape = logits.shape
    if len(shape) > 2:
        logits, labels = logits.reshape(-1, shape[-1]), np.broadcast_to(labels, shape[:-1]).ravel()
    truth = np.arange(len(labels)), labels
    logits -= logits.max(axis=1, keepdims=True)
    # Odds below e^-40 change nothing, and as subnormal numbers they would slow every product.
    delta = np.exp(np.maximum(logits, -40))
    totals = delta.sum(axis=1)
    delta /= totals[:, None]
    delta[truth] -= 1
    losses = (np.log(totals) - logits[truth]).reshape(shape[:-1])
    return losses.sum(axis=-1, dtype=np.float64), delta.reshape(shape)
