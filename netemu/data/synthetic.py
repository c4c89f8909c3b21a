"""Generated data, in one block of rows an agent."""

from typing import Literal

import numpy as np

from netemu.data.dataset import Dataset, Labels
from netemu.vectors import Vector

Task = Literal["vectors", "regression", "binary", "classes"]

_CLASSES = 4
_TEST_ROWS = 1000


def generate(
    name: str, task: Task, agents: int, rows: int, dimension: int, rng: np.random.Generator
) -> Dataset:
    """`rows` rows for each agent, with labels that suit the `task`."""
    features = rng.standard_normal((agents, rows, dimension))
    labels: Labels | None
    if task == "vectors":
        labels = None
    elif name == "paper-synthetic":
        labels = _signs(_scores(features, 20, rng), rng)
    elif task == "classes":
        return _clusters(name, features, rng)
    else:
        features += rng.normal(0, 0.5, (agents, 1, dimension))
        scores = _scores(features, 1, rng) / np.sqrt(dimension)
        labels = _signs(scores, rng) if task == "binary" else rng.normal(scores, 0.1)
    return Dataset(name, features.reshape(-1, dimension), labels, _place, (rows,) * agents)


def _scores(features: Vector, spread: float, rng: np.random.Generator) -> Vector:
    """z·x_i*, where each agent's x_i* is a common x* plus N(0, spread² I)."""
    agents, _, dimension = features.shape
    truths = rng.normal(rng.standard_normal(dimension), spread, (agents, 1, dimension))
    scores: Vector = np.vecdot(features, truths).ravel()
    return scores


def _signs(scores: Vector, rng: np.random.Generator) -> Vector:
    """+1 with probability sigmoid(score), else −1."""
    return np.where(rng.logistic(size=len(scores)) < scores, 1.0, -1.0)


def _clusters(name: str, noise: Vector, rng: np.random.Generator) -> Dataset:
    """One Gaussian cloud a class. Half of an agent's rows come from a class of its own."""
    agents, rows, dimension = noise.shape
    held_out = min(_TEST_ROWS, agents * rows)
    labels = rng.integers(_CLASSES, size=agents * rows + held_out)
    labels[: agents * rows].reshape(agents, rows)[:, ::2] = np.arange(agents)[:, None] % _CLASSES
    features = rng.normal(0, 3 / np.sqrt(dimension), (_CLASSES, dimension))[labels]
    features[: agents * rows] += noise.reshape(-1, dimension)
    features[agents * rows :] += rng.standard_normal((held_out, dimension))
    return Dataset(name, features, labels.astype(np.float64), _place, (rows,) * agents, held_out)


def _place(row: int) -> str:
    return f"synthetic row {row}"
