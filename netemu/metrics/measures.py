"""Measuring the agents' x at one moment, by every metric of the registry."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from netemu.metrics.registry import METRICS
from netemu.vectors import Vector

if TYPE_CHECKING:
    from netemu.metrics.estimate import Estimate
    from netemu.objectives import Problem

Measures = dict[str, float | None]  # by the name of the metric
NAMES = tuple(METRICS)


@dataclass(frozen=True)
class Snapshot:
    """`x` has one row an agent, NaN for a dead one. `parts` are the lasting groups."""

    x: Vector
    parts: list[list[int]]


class _Evaluation(NamedTuple):
    value: float | None = None
    gradient: Vector | None = None


class PartState:
    """What a metric may read of one part of the network.

    `x` has a row for each of its living agents. Whatever takes a pass over the data is worked out
    when it is first read, and only once: exactly, or else by the `estimate`.
    """

    def __init__(
        self, problem: Problem, agents: list[int], x: Vector, estimate: Estimate | None = None
    ) -> None:
        self.problem = problem
        self.agents = agents
        self.x = x[~np.isnan(x[:, 0])]
        self._data = estimate or problem

    @cached_property
    def mean(self) -> Vector:
        """x̄."""
        mean: Vector = self.x.mean(axis=0)
        return mean

    @cached_property
    def optimum(self) -> Vector | None:
        """The part's own x*, if that is known."""
        return self.problem.optimum(self.agents)

    @property
    def value(self) -> float | None:
        """f(x̄), unless the rows stay on the agents' hosts."""
        return self._evaluation.value

    @property
    def gradient(self) -> Vector | None:
        """∇f(x̄), unless the rows stay on the agents' hosts."""
        return self._evaluation.gradient

    @cached_property
    def accuracy(self) -> float | None:
        """Of x̄, if there are test rows."""
        return self._data.accuracy(self.mean)

    @cached_property
    def _evaluation(self) -> _Evaluation:
        if not self.problem.known:
            return _Evaluation()
        values, gradients = self._data.evaluate(self.mean[None], self.agents)
        return _Evaluation(float(values[0]), gradients[0])


def part_states(
    problem: Problem, snapshot: Snapshot, estimate: Estimate | None = None
) -> list[PartState]:
    """One for each part. Nothing is measured yet."""
    return [PartState(problem, part, snapshot.x[part], estimate) for part in snapshot.parts]


def measure(part: PartState, names: Sequence[str] = NAMES) -> Measures:
    """Nothing applies to a part whose agents are all down."""
    if not len(part.x):
        return dict.fromkeys(names)
    with np.errstate(all="ignore"):  # a diverging run is reported by its values
        return {name: METRICS[name].measure(part) for name in names}


def combine(parts: Sequence[PartState], measures: Sequence[Measures]) -> Measures:
    """The worst part's errors, and the parts' other measures averaged over the agents."""
    living = [index for index, part in enumerate(parts) if len(part.x)]
    if len(living) == 1:
        return measures[living[0]]
    sizes = [len(parts[index].agents) for index in living]
    combined: Measures = {}
    for name in measures[0] if measures else NAMES:
        values = [value for index in living if (value := measures[index][name]) is not None]
        # A part with no known optimum must not hide behind the others' distances.
        if not living or len(values) < len(living):
            combined[name] = None
        elif METRICS[name].is_error:
            combined[name] = max(values)
        else:
            combined[name] = float(np.average(values, weights=sizes))
    return combined
