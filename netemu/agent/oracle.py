"""What an agent can ask of its f_i beyond one stochastic gradient: chosen rows, values, a prox."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol as Interface
from typing import runtime_checkable

import numpy as np

from netemu.errors import ProtocolError
from netemu.vectors import Indices, Vector


class Oracle(Interface):
    """An estimate from some rows is unbiased where every row is equally likely to be among them."""

    @property
    def rows(self) -> int:
        """How many the agent has."""

    @property
    def batch(self) -> int:
        """The rows of one minibatch."""

    def gradient(self, x: Vector, rows: Indices) -> Vector:
        """An estimate of ∇f_i(x), as a fresh array."""

    def value(self, x: Vector, rows: Indices | None) -> float:
        """An estimate of f_i(x), or with no rows f_i(x) itself. It has no non-smooth term."""

    def prox(self, v: Vector, step: float) -> Vector:
        """The proximal point of `step` times the non-smooth term."""


@runtime_checkable
class _HasRows(Interface):
    """An objective that is made of rows."""

    def oracle(self, rng: np.random.Generator) -> Oracle:
        """Its gradients draw their noise from `rng`."""


@dataclass(frozen=True)
class _OneRow:
    """The oracle of an objective that is only a smooth function's gradient."""

    sampler: Callable[[Vector], Vector]
    rows: int = 1
    batch: int = 1

    def gradient(self, x: Vector, rows: Indices) -> Vector:
        return self.sampler(x)

    def value(self, x: Vector, rows: Indices | None) -> float:
        raise ProtocolError("it reads f_i's value, and this objective has only a gradient")

    def prox(self, v: Vector, step: float) -> Vector:
        return v.copy()


def oracle_of(
    objective: object, rng: np.random.Generator, sampler: Callable[[Vector], Vector]
) -> Oracle:
    """The objective's own, or else one that has a single row, whose gradient is `sampler`."""
    if isinstance(objective, _HasRows):
        return objective.oracle(rng)
    return _OneRow(sampler)
