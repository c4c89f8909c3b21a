"""How sharply an objective bends, and how noisy its gradient is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from netemu.objectives.objective import Objective
from netemu.vectors import Vector

_DIFFERENCED_ROWS = 2000  # the most rows on which a Hessian is found by differences
_LANCZOS_VECTORS = 8  # enough for a largest eigenvalue, and each costs a gradient
_LANCZOS_TOLERANCE = 0.02  # a curvature only sets a scale
_NOISE_AGENTS = 64
_NOISE_DRAWS = 16


@dataclass(frozen=True, eq=False)
class Curvatures:
    """A problem's scale, as its agents see it."""

    start: Vector  # for each agent, the largest eigenvalue of f_i's Hessian at x0
    noise: float  # the agents' mean of E‖sampled gradient − gradient‖², at the optimum or at x0


def measure(whole: Objective, agents: Sequence[Objective], optimum: Vector | None) -> Curvatures:
    """The curvatures of the agents whose mean is `whole`."""
    start = np.array([largest_curvature(f, f.x0) for f in agents])
    return Curvatures(start, _noise(agents, whole.x0 if optimum is None else optimum))


def largest_curvature(f: Objective, x: Vector) -> float:
    """The largest magnitude among the eigenvalues of f's Hessian at x."""
    if not f.loss.exact_hessian:
        f = f.thinned(_DIFFERENCED_ROWS)
    hessian = f.hessian(x)
    if callable(hessian) and len(x) <= _LANCZOS_VECTORS:
        hessian = np.array([hessian(axis) for axis in np.eye(len(x))])
    if not callable(hessian):
        return float(np.abs(np.linalg.eigvalsh(hessian)).max())

    from scipy.sparse.linalg import LinearOperator, eigsh  # agents import this module too

    probe = hessian(np.random.default_rng(0).standard_normal(len(x)))
    if not probe.any():
        return 0.0
    operator = LinearOperator((len(x), len(x)), hessian, dtype=np.float64)
    values, _ = eigsh(operator, k=1, v0=probe, ncv=_LANCZOS_VECTORS, tol=_LANCZOS_TOLERANCE)
    return float(abs(values[0]))


def _noise(agents: Sequence[Objective], x: Vector) -> float:
    rng = np.random.default_rng(0)
    stride = -(-len(agents) // _NOISE_AGENTS)
    return float(np.mean([_variance(f, x, rng) for f in agents[::stride]]))


def _variance(f: Objective, x: Vector, rng: np.random.Generator) -> float:
    if not f.stochastic:
        return 0.0
    sample = f.sampler(rng)
    _, (exact,) = f.evaluate(x[None])
    return float(np.mean([np.sum((sample(x) - exact) ** 2) for _ in range(_NOISE_DRAWS)]))
