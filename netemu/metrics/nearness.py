"""Whether the agents have arrived, by a bar that the units of the data cannot move.

Each coordinate is weighed by its own scale, and the error is compared with the way that there was
to go from a cold start. So a warm start is held to the same bar as the run that it continues.
"""

from collections.abc import Sequence

import numpy as np

from netemu.metrics.evidence import Evidence
from netemu.objectives import Problem
from netemu.objectives.scaling import coordinate_scales
from netemu.vectors import Vector

TOLERANCE = 1e-6  # of the way that there was to go
_OF_RESIDUAL = 1e-2  # of √f(x*), which keeps f within about 1e-4 of f(x*)
_OF_DISCORD = 1e-9  # of the agents' pulls at x*, which cancel only up to rounding
_ROUNDING = 1e-12  # of x*: a few thousand roundings of float64
_AGENTS_ASKED = 16  # enough for an order of magnitude
_ROWS_ASKED = 2000  # of each, for the same reason
_WORTH_A_LOOK = 1e-3  # of the largest gradient so far


def has_arrived(run: Evidence) -> bool:
    """Whether every part is at its optimum or, if none is known, agrees on a stationary point."""
    with np.errstate(all="ignore"):
        return all(_part_has_arrived(run, part) for part in run.parts)


def _part_has_arrived(run: Evidence, part: Sequence[int]) -> bool:
    x = run.x[part]
    x = x[~np.isnan(x[:, 0])]
    if not len(x):
        return True  # nobody is left in it
    optimum = run.problem.optimum(part)
    if optimum is None:
        return _agrees_on_stationary_point(run, part, x)
    whole = run.problem.whole
    scales = coordinate_scales(whole.thinned(_ROWS_ASKED) if run.estimate else whole)
    return _longest((x - optimum) * scales) <= _bar(run, part, optimum, scales)


def _bar(run: Evidence, part: Sequence[int], optimum: Vector, scales: Vector) -> float:
    """How far from the optimum an agent may be, in the coordinates' scales."""
    problem = run.problem
    starts = np.array([problem.objectives[agent].x0 for agent in some_agents(part)])
    bar = TOLERANCE * _longest((starts - optimum) * scales)
    rounding = _ROUNDING * _longest(optimum * scales)
    # One huge term of x*, such as an intercept, must not hide the others' errors.
    residual = abs(problem.least_value(part) or 0.0) ** 0.5
    if residual > rounding:
        bar = min(bar, _OF_RESIDUAL * residual)
    # Where x* is the cold start there was no way to go, and other lengths must serve.
    discord = _OF_DISCORD * _longest(own_gradients(problem, part, optimum) / scales)
    warm_start = TOLERANCE * (run.rows[0]["distance"] or 0.0) * float(scales.min())
    return max(bar, rounding, discord) or warm_start


def _agrees_on_stationary_point(run: Evidence, part: Sequence[int], x: Vector) -> bool:
    """Each entry of ∇f is compared with the agents' own pulls on that coordinate."""
    problem = run.problem
    # Beside minibatches the passes below are dear, and a noisy run seldom gets this far.
    slopes = [row["grad_norm"] for row in run.rows if row["grad_norm"] is not None]
    if problem.stochastic and slopes[-1] > _WORTH_A_LOOK * max(slopes):
        return False
    mean, cold = x.mean(axis=0), problem.whole.x0
    pulls = np.vstack([own_gradients(problem, part, cold), own_gradients(problem, part, mean)])
    scales = np.sqrt(np.mean(pulls**2, axis=0))
    if problem.whole.operator:  # the agents may share a coordinate's equation, and never pull on it
        scales[:] = scales.max()
    scales[scales == 0] = scales.max() or 1.0
    gradient = problem.with_l1(mean[None], problem.evaluate(mean[None], part)).gradients[0]
    if not np.sqrt(np.mean((gradient / scales) ** 2)) <= TOLERANCE:
        return False
    if _longest((x - mean) * scales) <= TOLERANCE * _longest(np.array([mean, cold]) * scales):
        return True
    # At x = 0 only their earlier disagreement gives a length.
    widest = max(row["consensus_error"] or 0.0 for row in run.rows)
    return bool(_longest(x - mean) <= TOLERANCE * widest)


def own_gradients(problem: Problem, part: Sequence[int], x: Vector) -> Vector:
    """The gradients at x of the f_i of `some_agents`, one a row."""
    objectives = (problem.objectives[agent].thinned(_ROWS_ASKED) for agent in some_agents(part))
    return np.array([f.evaluate(x[None]).gradients[0] for f in objectives])


def some_agents(part: Sequence[int]) -> Sequence[int]:
    """A few of them, evenly spaced."""
    return part[:: -(-len(part) // _AGENTS_ASKED)]


def _longest(vectors: Vector) -> float:
    return float(np.linalg.norm(vectors, axis=-1).max())
