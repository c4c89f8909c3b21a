"""The row-only paper's quantities, closed forms and bounds.

Each function takes a graph as `netemu.run` does (a name, a file or a NetworkX graph), or the
`Metrics` of one, which keeps what has been computed. `z` has one row, or one number, an agent.
"""

import math
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from netemu.errors import InputError
from netemu.topology import load_graph
from netemu.topology.metrics import Metrics
from netemu.topology.spectrum import TooCostly
from netemu.vectors import Vector

__all__ = [
    "Metrics",
    "TooCostly",
    "column_sum_bound",
    "gossips",
    "lower_bound",
    "metrics",
    "pull_diag",
    "pull_diag_bound",
    "pull_sum",
    "pull_sum_bound",
    "warmup",
]


def metrics(graph: object, **settings: Any) -> Metrics:
    """κ, β, θ_A, θ and the rest. The settings are `seed` and the keys of [topology]."""
    return graph if isinstance(graph, Metrics) else Metrics(load_graph(graph, **settings).map)


def pull_sum(graph: object, z: ArrayLike, steps: int) -> Vector:
    """Pull-Sum's closed form A^k C_k⁻¹ z, for k from 0 to `steps` along the first axis."""
    m = metrics(graph)
    vectors = _vectors(m, z)
    return np.array([(p / p.sum(axis=0)) @ vectors for p in islice(_powers(m), steps + 1)])


def pull_diag(graph: object, z: ArrayLike, steps: int) -> Vector:
    """Pull-Diag's closed form A^k (n D_k)⁻¹ z, for k from 0 to `steps` along the first axis."""
    m = metrics(graph)
    if not m.map.hears_itself:
        raise InputError("Pull-Diag divides by D_k, which has zeros on this graph; use pull_sum")
    vectors = _vectors(m, z) / m.nodes
    return np.array([(p / p.diagonal()) @ vectors for p in islice(_powers(m), steps + 1)])


def pull_diag_bound(graph: object, k: ArrayLike) -> Vector:
    """Proposition 1: Pull-Diag errs by at most min(1 + θ_A, 2 θ_A κ^1.5 β^k) ‖z‖."""
    m = metrics(graph)
    return np.minimum(1 + m.theta_a, 2 * m.theta_a * _decay(m, k))


def column_sum_bound(graph: object) -> float:
    """Proposition 2: ‖C_k⁻¹‖₂ ≤ κ for every k."""
    return metrics(graph).kappa


def pull_sum_bound(graph: object, k: ArrayLike) -> Vector:
    """Lemma 9: Pull-Sum errs by at most min(1 + nκ, κ^1.5 β^k) ‖z‖."""
    m = metrics(graph)
    return np.minimum(1 + m.nodes * m.kappa, _decay(m, k))


def lower_bound(
    graph: object, exchanges: int, *, smoothness: float, initial_gap: float, sigma: float = 0
) -> float:
    """Theorem 1's order of E‖∇f‖², with no constant: σ√(LΔ/(nK)) + q_A LΔ/K.

    Δ is the `initial_gap` f(x_0) − min f, and σ² is the gradient's variance.
    """
    m = metrics(graph)
    rate = smoothness * initial_gap / exchanges
    return sigma * math.sqrt(rate / m.nodes) + m.q_a * rate


def warmup(graph: object, exchanges: int, *, smoothness: float) -> int:
    """Theorem 3's ℓ₀ = ⌈(4 + ln(L K n² κ²) − ln(1 − β))/(1 − β)⌉, or 0 if that is negative."""
    m = metrics(graph)
    gap = _gap(m)
    logarithm = math.log(smoothness * exchanges) + 2 * math.log(m.nodes * m.kappa)
    return max(math.ceil((4 + logarithm - math.log(gap)) / gap), 0)


def gossips(graph: object) -> int:
    """Lemma 17's M = ⌈(1 + 2 ln κ + 2 ln n)/(1 − β)⌉."""
    m = metrics(graph)
    return math.ceil((1 + 2 * math.log(m.kappa * m.nodes)) / _gap(m))


def _gap(m: Metrics) -> float:
    """1 − β, which must not be 0."""
    if math.isinf(m.q_a):
        raise InputError("β is 1 on this graph, so no number will do; give self-loops some mix")
    return 1 - m.beta


def _decay(m: Metrics, k: ArrayLike) -> Vector:
    """κ^1.5 β^k, in an order that overflows only if the result does."""
    with np.errstate(over="ignore"):
        return np.asarray(m.beta ** np.asarray(k) * m.kappa * math.sqrt(m.kappa))


def _vectors(m: Metrics, z: ArrayLike) -> Vector:
    vectors = np.asarray(z, np.float64)
    if vectors.shape[:1] != (m.nodes,) or vectors.ndim > 2:
        raise InputError(
            f"z has the shape {vectors.shape}; give a row for each of {m.nodes} agents"
        )
    return vectors


def _powers(m: Metrics) -> Iterator[Vector]:
    """I, A, A² and so on, dense."""
    power = np.eye(m.nodes)
    while True:
        yield power
        power = m.a @ power
