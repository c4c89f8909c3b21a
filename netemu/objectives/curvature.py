"""The few numbers about a problem from which the automatic step is chosen."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from netemu.objectives.loss import Hessian
from netemu.objectives.objective import Objective
from netemu.vectors import Vector

_SOFT_SHARE = 0.01  # of `stiff`, where neither an optimum nor a Hessian says how flat f is
_DIFFERENCED_ROWS = 2000
_NOISE_AGENTS, _NOISE_DRAWS = 64, 16


@dataclass(frozen=True, eq=False)
class Curvatures:
    """Each array has one value an agent. Without an optimum, x0 takes its place."""

    start: Vector  # the largest eigenvalue of f_i's Hessian at x0
    stiff: Vector  # the same at the optimum
    soft: Vector  # f_i's curvature along f's flattest direction at the optimum
    far: float  # the share of f's curvature that is left far from there, at most 1
    noise: float  # the agents' mean of E‖sampled gradient − gradient‖² at the optimum


def measure(whole: Objective, agents: Sequence[Objective], optimum: Vector | None) -> Curvatures:
    x = whole.x0 if optimum is None else optimum
    probe = np.random.default_rng(0).standard_normal(len(x))
    start = np.array([_largest(_hessian(f, f.x0), probe) for f in agents])
    noise = _noise(agents, x)
    if optimum is None and not whole.loss.exact_hessian:
        return Curvatures(start, start, _SOFT_SHARE * start, 1.0, noise)
    central = _hessian(whole, x)
    flattest = _flattest(central, probe)
    stiff, soft = np.empty((2, len(agents)))
    for i, f in enumerate(agents):
        hessian = _hessian(f, x)
        stiff[i] = _largest(hessian, probe)
        soft[i] = flattest @ _times(hessian, flattest)
    return Curvatures(start, stiff, np.maximum(soft, 0), _far(whole, central, x, probe), noise)


def _hessian(f: Objective, x: Vector) -> Hessian:
    return (f if f.loss.exact_hessian else f.thinned(_DIFFERENCED_ROWS)).hessian(x)


def _times(hessian: Hessian, v: Vector) -> Vector:
    return hessian(v) if callable(hessian) else hessian @ v


def _far(f: Objective, hessian: Hessian, x: Vector, probe: Vector) -> float:
    leap = 1e4 * (1 + np.abs(x).max()) * probe
    share = 1.0
    with np.errstate(all="ignore"), suppress(ArithmeticError, ValueError):  # a user's f may refuse
        near, far = f.evaluate(np.array([x, x + leap]))[1]
        share = float(np.linalg.norm(far - near) / np.linalg.norm(_times(hessian, leap)))
    return share if share < 1 else 1.0


def _largest(hessian: Hessian, probe: Vector) -> float:
    matrix = _krylov(hessian, probe, 12)[0] if callable(hessian) else hessian
    return float(np.abs(np.linalg.eigvalsh(matrix)).max())


def _flattest(hessian: Hessian, probe: Vector) -> Vector:
    """The flattest direction in which f is not constant."""
    matrix, basis = _krylov(hessian, probe, 40) if callable(hessian) else (hessian, None)
    values, vectors = np.linalg.eigh(matrix)
    flattest = vectors[:, np.argmax(values > 1e-12 * values[-1])]
    direction: Vector = flattest if basis is None else flattest @ basis
    return direction


def _krylov(product: Callable[[Vector], Vector], v: Vector, steps: int) -> tuple[Vector, Vector]:
    """Lanczos: the Hessian within an orthonormal basis that holds its extreme eigenvectors."""
    steps = min(steps, len(v))
    matrix, basis = np.zeros((steps, steps)), np.empty((steps, len(v)))
    for k in range(steps):
        basis[k] = v / np.linalg.norm(v)
        known = basis[: k + 1]
        v = product(basis[k])
        matrix[k, : k + 1] = matrix[: k + 1, k] = known @ v
        v = v - matrix[k, : k + 1] @ known
        v -= known @ v @ known
        if np.linalg.norm(v) <= 1e-8 * np.abs(matrix).max():
            break
    return matrix[: k + 1, : k + 1], known


def _noise(agents: Sequence[Objective], x: Vector) -> float:
    rng = np.random.default_rng(0)
    variances = []
    for f in agents[:: -(-len(agents) // _NOISE_AGENTS)]:
        if not f.stochastic:
            variances.append(0.0)
            continue
        sample, exact = f.sampler(rng), f.evaluate(x[None])[1][0]
        variances.append(np.mean([np.sum((sample(x) - exact) ** 2) for _ in range(_NOISE_DRAWS)]))
    return float(np.mean(variances))
