"""The measures of one sample, with x̄ the agents' mean and x* the central solver's optimum."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from netemu.metrics.registry import METRICS
from netemu.objectives import Problem
from netemu.vectors import Vector

Measures = dict[str, float | None]
NAMES = tuple(METRICS)


@dataclass(frozen=True)
class PartState:
    """What a metric may read of one part of the network."""

    x: Vector
    mean: Vector
    optimum: Vector | None
    value: float | None
    gradient: Vector | None
    accuracy: float | None


@dataclass(frozen=True)
class Snapshot:
    """`x` has one row an agent, NaN for a dead one. `parts` are the lasting groups."""

    x: Vector
    parts: list[list[int]]


def measure_parts(problem: Problem, snapshots: Sequence[Snapshot]) -> list[list[Measures]]:
    """For each snapshot, the measures of each of its parts. They all have the same parts."""
    by_part = [
        _measure(problem, part, [s.x[part] for s in snapshots]) for part in snapshots[0].parts
    ]
    return [[measures[k] for measures in by_part] for k in range(len(snapshots))]


def combine(parts: Sequence[Sequence[int]], measures: Sequence[Measures]) -> Measures:
    """The worst part's errors, and the parts' objectives and accuracies averaged over agents."""
    if len(measures) == 1:
        return measures[0]
    combined: Measures = dict.fromkeys(NAMES)
    for name in NAMES:
        known = [
            (v, len(p)) for p, m in zip(parts, measures, strict=True) if (v := m[name]) is not None
        ]
        # A part with no known optimum must not hide behind the others' distances.
        if known and len(known) == sum(m["objective"] is not None for m in measures):
            values, sizes = zip(*known, strict=True)
            combined[name] = (
                max(values) if METRICS[name].is_error else float(np.average(values, weights=sizes))
            )
    return combined


def optimum_objective(problem: Problem, part: Sequence[int]) -> float | None:
    optimum = problem.optimum(part)
    return None if optimum is None else float(problem.evaluate(optimum[None], part)[0][0])


def _measure(problem: Problem, part: Sequence[int], stacks: list[Vector]) -> list[Measures]:
    stacks = [x[~np.isnan(x[:, 0])] for x in stacks]
    means = np.array([x.mean(0) if len(x) else np.zeros(x.shape[1]) for x in stacks])
    values, gradients = problem.evaluate(means, part)
    found = []
    for x, mean, value, gradient in zip(stacks, means, values, gradients, strict=True):
        state = PartState(x, mean, problem.optimum(part), None, None, problem.accuracy(mean))
        if problem.known:
            state = replace(state, value=float(value), gradient=gradient)
        found.append({name: m.measure(state) if len(x) else None for name, m in METRICS.items()})
    return found
