"""An objective on rows that a protocol chooses."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from netemu.vectors import Indices, Vector

if TYPE_CHECKING:
    from netemu.objectives.objective import Evaluation, Objective


@dataclass(frozen=True, eq=False)
class RowOracle:
    """An agent's `Oracle`. Gradients are those of `training`, and values those of `f`.

    The two differ only for a PyTorch module, which has a mode for each.
    """

    f: Objective
    training: Objective
    rng: np.random.Generator

    @property
    def rows(self) -> int:
        return len(self.f.loss)

    @property
    def batch(self) -> int:
        return self.f.batch_rows

    def gradient(self, x: Vector, rows: Indices) -> Vector:
        gradient: Vector = _estimate(self.training, x, rows).gradients[0]
        if self.f.noise:
            gradient += self.rng.normal(0, self.f.noise, len(x))
        return gradient

    def value(self, x: Vector, rows: Indices | None) -> float:
        found = self.f.evaluate(x[None]) if rows is None else _estimate(self.f, x, rows)
        return float(found.values[0])

    def prox(self, v: Vector, step: float) -> Vector:
        return soft_threshold(v, step * self.f.l1)


def soft_threshold(v: Vector, by: Vector | float) -> Vector:
    """The proximal point of `by` · ‖·‖₁: each entry moved so far towards 0, and no further."""
    return v - np.minimum(np.maximum(v, -by), by)


def _estimate(f: Objective, x: Vector, rows: Indices) -> Evaluation:
    value, gradient = f.loss.over(x, f.loss.features[rows], f.loss.labels[rows])
    weight = f.weight * len(f.loss) / len(rows)
    return f.regularised(x[None], np.array([weight * value]), weight * gradient[None])
