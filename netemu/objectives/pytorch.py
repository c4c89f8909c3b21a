"""A PyTorch module as a loss. Only runs that use one import this file, and torch with it.

Agents take their gradients in training mode, through `TorchObjective.sampler`. Everything else
(values, exact gradients, accuracy) is a measurement, made in evaluation mode.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
import torch

from netemu.objectives.loss import BLOCK_ROWS, Gradient, Labels, Loss, Rows
from netemu.objectives.objective import Objective
from netemu.objectives.oracle import RowOracle
from netemu.objectives.torch_model import (
    Model,
    Module,
    Tensor,
    as_tensor,
    flattened,
    isolated,
    load,
    trainable,
)
from netemu.vectors import Vector

# About as many rows as PyTorch's own running statistics remember, with batches of 32.
_CALIBRATION_ROWS = 512


@dataclass(frozen=True, eq=False)
class _ModuleLoss(Loss):
    """Cross-entropy for integer labels, and ½ (output − y)² for real ones."""

    dtype = np.float32

    def blocks(self, size: int) -> Iterator[tuple[Rows, Labels]]:
        """Blocks of equal size, since batch norm would fail on a last block of one row."""
        count = -(-len(self) // size)
        edges = [len(self) * k // count for k in range(count + 1)]
        for start, end in pairwise(edges):
            yield self.features[start:end], self.labels[start:end]


@dataclass(frozen=True, eq=False)
class TorchLoss(_ModuleLoss):
    """The loss as it is measured, with running statistics fitted to x on some training rows.

    Those are a sample of its own rows, so that an agent's loss holds no one else's. Only the loss
    on the test rows is given `calibration_rows`.
    """

    model: Model
    calibration_rows: Rows | None = None

    difference = 1e-2

    @property
    def modules(self) -> tuple[str, ...]:
        return (*super().modules, "torch")

    @property
    def least_batch(self) -> int:
        return 1 if self.model.trains_on_one_row else 2

    def held_out(self, training_rows: int) -> Self:
        training = self.take(slice(training_rows))
        return replace(super().held_out(training_rows), calibration_rows=training._calibration())

    def module_at(self, x: Vector) -> Module:
        """The module that measures x."""
        return self.model.for_measuring(x, self._calibration())

    def over(self, x: Vector, features: Rows, labels: Labels) -> tuple[float, Vector]:
        return _value_and_gradient(self.module_at(x), features, labels, seed=0)

    def evaluate(self, xs: Vector) -> tuple[Vector, Vector]:
        values, gradients = np.zeros(len(xs)), np.zeros(xs.shape)
        for k, x in enumerate(xs):
            module = self.module_at(x)  # once for all the blocks
            for features, labels in self.blocks(BLOCK_ROWS):
                value, gradient = _value_and_gradient(module, features, labels, seed=0)
                values[k] += value
                gradients[k] += gradient
        return values, gradients

    def accuracy(self, x: Vector) -> float | None:
        if self.labels.dtype.kind == "f":
            return None
        return float((outputs_of(self.module_at(x), self.features).argmax(1) == self.labels).mean())

    def network(self) -> dict[str, Any]:
        """What `module_of` needs. It names no class of netemu's, so its pickle outlives them."""
        return {"model": vars(self.model), "calibration_rows": self._calibration().copy()}

    def _calibration(self) -> Rows:
        if self.calibration_rows is not None:
            return self.calibration_rows
        if not self.model.stateful:
            return self.features[:0]
        # Not the first rows, nor evenly spaced ones: a file may be sorted, or cycle through labels.
        count = min(len(self), _CALIBRATION_ROWS)
        return self.features[np.random.default_rng(0).choice(len(self), count, replace=False)]


@dataclass(frozen=True, eq=False)
class _TrainingLoss(_ModuleLoss):
    """The loss as one agent trains on it: with its own `module`, seeded anew for each pass."""

    module: Module
    seeds: np.random.Generator

    def over(self, x: Vector, features: Rows, labels: Labels) -> tuple[float, Vector]:
        load(self.module, x)
        return _value_and_gradient(self.module, features, labels, int(self.seeds.integers(2**63)))


@dataclass(frozen=True, eq=False)
class TorchObjective(Objective):
    """An objective whose sampled gradients, on a minibatch or on all rows, are in training mode."""

    loss: TorchLoss

    @property
    def stochastic(self) -> bool:
        """Also where training mode alone makes a sampled gradient differ from the exact one."""
        model = self.loss.model
        return super().stochastic or model.random or bool(model.stateful)

    def sampler(self, rng: np.random.Generator) -> Gradient:
        """The stochastic gradient. Dropout draws from a child of `rng`, and the rest from `rng`."""
        return self._in_training(rng).sampler(rng)

    def oracle(self, rng: np.random.Generator) -> RowOracle:
        """Its gradients are in training mode, and its values in evaluation mode."""
        return RowOracle(self, self._in_training(rng), rng)

    def _in_training(self, rng: np.random.Generator) -> Objective:
        loss = self.loss
        [seeds] = rng.spawn(1)
        training = _TrainingLoss(loss.features, loss.labels, loss.model.for_training(), seeds)
        fields: dict[str, Any] = vars(self) | {"loss": training}
        return Objective(**fields)


def module_of(network: dict[str, Any], x: Vector) -> Module:
    """The module that measures x, from what `TorchLoss.network` gave."""
    return Model(**network["model"]).for_measuring(x, network["calibration_rows"])


def outputs_of(module: Module, rows: Rows) -> Vector:
    """A row of outputs for each of `rows`, which pass through the module a block at a time."""
    blocks = (rows[start : start + BLOCK_ROWS] for start in range(0, rows.shape[0], BLOCK_ROWS))
    with isolated(0), torch.no_grad():
        outputs = [_outputs(module, block).reshape(block.shape[0], -1) for block in blocks]
    return np.array(torch.cat(outputs).numpy(), np.float64)


def _value_and_gradient(
    module: Module, features: Rows, labels: Labels, seed: int
) -> tuple[float, Vector]:
    with isolated(seed), torch.enable_grad():
        outputs, targets = _outputs(module, features), torch.tensor(labels)
        if labels.dtype.kind == "f":
            value = (outputs[:, 0] - targets).square().sum() / 2
        else:
            value = torch.nn.functional.cross_entropy(outputs, targets, reduction="sum")
        gradients = torch.autograd.grad(value, trainable(module), materialize_grads=True)
    return value.item(), flattened(gradients)


def _outputs(module: Module, features: Rows) -> Tensor:
    return module(as_tensor(features)).reshape(features.shape[0], -1)
