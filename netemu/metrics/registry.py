"""The built-in metrics, with x̄ the agents' mean and x* the central solver's optimum.

To add one, write its function here and list it in `METRICS`. That gives it a column in metrics.csv,
a key in the summary, a place in sweeps, and a name that plots accept. Let it work along the last
axes, since a part may hold several moments.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from netemu.metrics.part import PartState
from netemu.vectors import Vector


@dataclass(frozen=True)
class Metric:
    """One number that is measured of each part of the network.

    label: its name on a plot.
    measure: gives a number for each moment, or None where the metric does not apply.
    is_error: it falls to zero as a run converges. An error is drawn on a logarithmic axis, and a
        split network's is its worst part's. Any other metric is averaged over the agents.
    """

    name: str
    label: str
    measure: Callable[[PartState], Vector | None]
    is_error: bool = False


def objective(part: PartState) -> Vector | None:
    """f(x̄)."""
    return part.value


def suboptimality(part: PartState) -> Vector | None:
    """f(x̄) − f(x*). An operator has no f."""
    least = part.problem.least_value(part.agents)
    if least is None or part.value is None or part.problem.whole.operator:
        return None
    return part.value - least


def grad_norm(part: PartState) -> Vector | None:
    """‖∇f(x̄)‖."""
    return None if part.gradient is None else _norms(part.gradient)


def distance(part: PartState) -> Vector | None:
    """The largest ‖x_i − x*‖."""
    if part.optimum is None:
        return None
    largest: Vector = _norms(part.x - part.optimum).max(axis=-1)
    return largest


def mean_distance(part: PartState) -> Vector | None:
    """‖x̄ − x*‖."""
    return None if part.optimum is None else _norms(part.mean - part.optimum)


def consensus_error(part: PartState) -> Vector:
    """The root mean square of ‖x_i − x̄‖."""
    gaps = part.x - part.mean[..., None, :]
    error: Vector = np.sqrt(np.vecdot(gaps, gaps).sum(axis=-1) / part.living)
    return error


def accuracy(part: PartState) -> Vector | None:
    """The share of the test rows that x̄ gets right."""
    return part.accuracy


METRICS = {
    metric.name: metric
    for metric in (
        Metric("objective", "objective", objective),
        Metric("grad_norm", "norm of the gradient", grad_norm, is_error=True),
        Metric("distance", "furthest agent's distance to the optimum", distance, is_error=True),
        Metric("mean_distance", "the mean's distance to the optimum", mean_distance, is_error=True),
        Metric("consensus_error", "consensus error", consensus_error, is_error=True),
        Metric("test_accuracy", "test accuracy", accuracy),
        Metric("suboptimality", "f − f*", suboptimality, is_error=True),
    )
}
# Runs are compared by the first of these that all of them have, under this heading.
COMPARED_BY = {
    "distance": "distance",
    "grad_norm": "gradient's norm",
    "consensus_error": "consensus",
}


def _norms(vectors: Vector) -> Vector:
    norms: Vector = np.sqrt(np.vecdot(vectors, vectors))
    return norms
