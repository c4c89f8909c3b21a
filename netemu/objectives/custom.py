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
    operator: bool = False  # then it may give the vector alone

    def over(self, x: Vector, features: Rows, labels: Labels) -> tuple[float, Vector]:
        returned = self.function(_read_only(x), _read_only(features), _read_only(labels))
        value, gradient = _checked(returned, x, self.operator)
        return len(labels) * value, len(labels) * gradient


@dataclass(frozen=True, eq=False)
class AgentFunction(Loss):
    """`function(x, agent)` gives f_i and its gradient. The labels are the agents' positions."""

    function: Callable[..., Any]
    operator: bool = False  # then it may give the vector alone

    def over(self, x: Vector, features: Rows, labels: Labels) -> tuple[float, Vector]:
        returned = (self.function(_read_only(x), agent) for agent in labels.tolist())
        pairs = [_checked(result, x, self.operator) for result in returned]
        values, gradients = zip(*pairs, strict=True)
        return sum(values), sum(gradients, np.zeros(len(x)))


def _read_only(array: Any) -> Any:
    """A view through which a user's function cannot change the iterate or the data."""
    if isinstance(array, np.ndarray):
        array = array.view()
        array.flags.writeable = False
    return array


def _checked(result: Any, x: Vector, operator: bool) -> tuple[float, Vector]:
    """What a user's function returned, as a float and a float64 array of x's shape."""
    if operator and (isinstance(result, np.ndarray) or all(map(np.isscalar, result))):
        result = 0.0, result
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise TypeError(
            "an objective must return the pair (value, gradient), "
            "or a vector alone with problem.operator = true"
        )
    value, gradient = result
    gradient = np.asarray(gradient, np.float64)
    if gradient.shape != x.shape:
        raise ValueError(
            f"the gradient has shape {gradient.shape} and x has {x.shape}; "
            "problem.parameters sets the length of x"
        )
    return float(value), gradient
