"""The measures of one sample, with x̄ the agents' mean and x* the central solver's optimum."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from netemu.objectives import Problem
from netemu.vectors import Vector

Measures = dict[str, float | None]
NAMES = (
    "objective",
    "grad_norm",
    "distance",
    "mean_distance",
    "consensus_error",
    "test_accuracy",
)
_WORST = ("grad_norm", "distance", "mean_distance", "consensus_error")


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
                max(values) if name in _WORST else float(np.average(values, weights=sizes))
            )
    return combined


def optimum_objective(problem: Problem, part: Sequence[int]) -> float | None:
    optimum = problem.optimum(part)
    return None if optimum is None else float(problem.evaluate(optimum[None], part)[0][0])


def _measure(problem: Problem, part: Sequence[int], stacks: list[Vector]) -> list[Measures]:
    stacks = [x[~np.isnan(x[:, 0])] for x in stacks]
    means = np.array([x.mean(0) if len(x) else np.zeros(x.shape[1]) for x in stacks])
    values, gradients = problem.evaluate(means, part)
    optimum = problem.optimum(part)
    return [
        {
            "objective": float(value) if problem.known else None,
            "grad_norm": _norm(gradient) if problem.known else None,
            "distance": None if optimum is None else float(_squares(x - optimum).max() ** 0.5),
            "mean_distance": None if optimum is None else _norm(mean - optimum),
            "consensus_error": float(_squares(x - mean).mean() ** 0.5),
            "test_accuracy": problem.accuracy(mean),
        }
        if len(x)
        else dict.fromkeys(NAMES)
        for x, mean, value, gradient in zip(stacks, means, values, gradients, strict=True)
    ]


def _squares(rows: Vector) -> Vector:
    squares: Vector = np.einsum("ij,ij->i", rows, rows)
    return squares


def _norm(vector: Vector) -> float:
    return float(vector.dot(vector) ** 0.5)
