"""The common workload: dsgt on cycle:20, with dense logistic regression of the shape of a9a."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.bench import Failed
from benchmarks.peers.task import Vector

AGENTS = 20
ROWS = 1628  # an agent: a9a's 32,561, shared out
DIMENSION = 123
BATCH = 200
L2 = 0.01
STEP = 0.05
ITERATIONS = 3000
_STRIDE = 5  # iterations that the central descent takes in one step, to be quick
_LAG = 1.15  # how far a network may trail central descent in f − f*
_NOISE_FLOOR = 1e-3  # of f − f*, with this step and batch


@dataclass(frozen=True, eq=False)
class Workload:
    """`folder` has all the rows in rows.npz, and for the peers each agent's in its own file."""

    name: str
    folder: Path
    signed: Vector  # each row times its label

    def settings(self, iterations: int) -> dict[str, Any]:
        """The workload as netemu is asked for it."""
        return {
            "protocol": "dsgt",
            "topology": f"cycle:{AGENTS}",
            "data": str(self.folder / "rows.npz"),
            "split": "order",
            "l2": L2,
            "batch": BATCH,
            "step": STEP,
            "iterations": iterations,
        }

    def evaluate(self, x: Vector) -> tuple[float, Vector]:
        """f and its gradient, by code that is independent of netemu's."""
        margins = self.signed @ x
        value = np.logaddexp(0, -margins).mean() + L2 / 2 * x @ x
        return float(value), L2 * x - expit(-margins) @ self.signed / len(margins)

    def excess(self, xs: Vector, iterations: int) -> float:
        """The worst agent's f − f*, which must keep up with central descent at the same step."""
        excess = float(np.max([self.evaluate(x)[0] for x in xs])) - _optimum(self)
        allowed = _NOISE_FLOOR + _LAG * (_descent(self, iterations) - _optimum(self))
        if not excess <= allowed:
            raise Failed(f"it did not converge: f − f* is {excess:.2g}, above {allowed:.2g}")
        return excess

    def mean_excess(self, xs: Vector, iterations: int) -> float:
        """The same for the agents' mean, where a larger step leaves each agent noisy."""
        return self.excess(xs.mean(axis=0, keepdims=True), iterations)


@cache
def make_workload(folder: Path, a9a: Path | None) -> Workload:
    """Write the rows to `folder`: those of a9a, or else rows of the same shape."""
    rng = np.random.default_rng(0)
    features, labels = _read(a9a) if a9a else _generate(rng)
    kept = rng.permutation(len(labels))[: AGENTS * ROWS]
    features, labels = features[kept], labels[kept]
    np.savez(folder / "rows.npz", X=features, y=labels)
    for agent, rows in enumerate(np.split(np.arange(len(labels)), AGENTS)):
        np.savez(folder / f"{agent}.npz", X=features[rows], y=labels[rows])
    return Workload("a9a" if a9a else "synthetic rows", folder, features * labels[:, None])


def _read(path: Path) -> tuple[Vector, Vector]:
    from sklearn.datasets import load_svmlight_file

    features, labels = load_svmlight_file(str(path), n_features=DIMENSION)
    return features.toarray(), labels


def _generate(rng: np.random.Generator) -> tuple[Vector, Vector]:
    """Like a9a's, a row is zeros with about 14 ones."""
    features = (rng.random((AGENTS * ROWS, DIMENSION)) < 14 / DIMENSION).astype(np.float64)
    scores = features @ rng.normal(0, 0.5, DIMENSION)
    return features, np.where(rng.logistic(size=len(scores)) < scores, 1.0, -1.0)


@cache
def _optimum(workload: Workload) -> float:
    start, options = np.zeros(DIMENSION), {"ftol": 1e-14, "gtol": 1e-9}
    return float(
        minimize(workload.evaluate, start, method="L-BFGS-B", jac=True, options=options).fun
    )


@cache
def _descent(workload: Workload, iterations: int) -> float:
    """In a few long strides, which follow nearly the same path."""
    x = np.zeros(DIMENSION)
    for _ in range(iterations // _STRIDE):
        x -= _STRIDE * STEP * workload.evaluate(x)[1]
    return workload.evaluate(x)[0]
