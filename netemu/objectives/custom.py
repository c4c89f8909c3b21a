"""Losses that a user wrote as a function."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from netemu.objectives.loss import Labels, Loss, Rows
from netemu.vectors import Vector


@dataclass(frozen=True, eq=False)
class RowFunction(Loss):
    """`function(x, features, labels)` gives the mean loss of those rows and its gradient."""

    function: Callable[..., Any]

    def over(self, x: Vector, features: Rows, labels: Labels) -> tuple[float, Vector]:
        value, gradient = _checked(self.function(_locked(x), _locked(features), _locked(labels)), x)
        return len(labels) * value, len(labels) * gradient


@dataclass(frozen=True, eq=False)
class AgentFunction(Loss):
    """`function(x, agent)` gives f_i and its gradient. The labels are the agents' positions."""

    function: Callable[..., Any]

    def over(self, x: Vector, features: Rows, labels: Labels) -> tuple[float, Vector]:
        results = [_checked(self.function(_locked(x), agent), x) for agent in labels.tolist()]
        values, gradients = zip(*results, strict=True)
        return sum(values), sum(gradients, np.zeros(len(x)))


def _locked(array: Any) -> Any:
    """A view through which a user's function cannot change the iterate or the data."""
    if isinstance(array, np.ndarray):
        array = array.view()
        array.flags.writeable = False
    return array


def _checked(result: Any, x: Vector) -> tuple[float, Vector]:
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise TypeError("an objective must return the pair (value, gradient)")
    gradient = np.asarray(result[1], np.float64)
    if gradient.shape != x.shape:
        raise ValueError(
            f"the gradient has shape {gradient.shape} and x has {x.shape}; "
            "problem.parameters sets the length of x"
        )
    return float(result[0]), gradient
