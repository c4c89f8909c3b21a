"""Where to draw each node."""

import numpy as np

from netemu.topology.graph import Graph
from netemu.vectors import Vector

_MOST_FOR_STRESS = 400  # nodes; Kamada and Kawai's layout holds a distance for every pair
_MOSTLY_FULL = 0.6  # of all pairs; with so many edges, distances tell nodes apart no more
# In a picture of few nodes each is a large disc, and in one of many only a dot.
_MOST_DISCS = 40
_TOUCHING = 0.16  # the distance below which two discs and their names overlap
_MOST_TOUCHING = 0.25  # of the discs
_FEWEST_DISTINCT = 0.9  # of the dots
_STRESS_STEPS = 100
_NUDGE = 0.1  # hops
_LEAST_SQUARE = 1e-12  # of a distance that is divided by
_MOST_AGENTS, _MOST_LINKS = 2000, 100_000  # on the live page


def is_drawable(agents: int, links: int) -> bool:
    """Whether one could still pick out an agent in a live picture of such a graph."""
    return agents <= _MOST_AGENTS and links <= _MOST_LINKS


def layout(graph: Graph) -> Vector:
    """A point for each node, within a square of side 2 about the origin."""
    if graph.positions is not None and not _crowded(graph.positions):
        return _scaled(graph.positions)
    return _circle(graph.map.size) if _is_round(graph) else _scaled(_by_distances(graph))


def _crowded(points: Vector) -> bool:
    """Whether many nodes would hide others, as cities' neighbours do on a map of the world."""
    if len(points) > _MOST_DISCS:
        return len(np.unique(points, axis=0)) < _FEWEST_DISTINCT * len(points)
    scaled = _scaled(points)
    gaps = np.linalg.norm(scaled[:, None] - scaled, axis=2) + np.eye(len(points))
    return bool((gaps.min(axis=1) < _TOUCHING).mean() > _MOST_TOUCHING)


def _is_round(graph: Graph) -> bool:
    """A circle suits a ring with chords, a graph that is mostly full, and a very large one."""
    edges, n = graph.map, graph.map.size
    steps = (edges.receivers - edges.senders) % n
    ring = (steps == 1).sum() == n or (steps == n - 1).sum() == n
    return bool(ring or len(steps) > _MOSTLY_FULL * n * n or n > _MOST_FOR_STRESS)


def _circle(n: int) -> Vector:
    """Clockwise from the top, but two nodes lie side by side."""
    angles = 2 * np.pi * np.arange(n) / n - (np.pi / 2 if n == 2 else 0)
    return _scaled(np.column_stack([np.sin(angles), np.cos(angles)]))


def _by_distances(graph: Graph) -> Vector:
    """Kamada and Kawai's layout, in which distances follow the hops between nodes.

    It is found by stress majorization (SMACOF) from classical scaling. NetworkX takes seconds over
    200 nodes, which the live page would take from the run that it shows.
    """
    n = graph.map.size
    hops = _hops(graph)
    if np.isinf(hops).any():
        return _circle(n)
    pulls = np.divide(1, hops, out=np.zeros((n, n)), where=hops > 0)
    # Adding a constant makes the Laplacian invertible, and moves no centred point.
    solve = np.linalg.inv(_laplacian(pulls**2) + 1 / n)
    # A little of the circle parts the nodes that scaling puts on one spot, as a star's leaves.
    points = _classical_scaling(hops) + _NUDGE * _circle(n)
    for _ in range(_STRESS_STEPS):
        squares = (points**2).sum(axis=1)
        gaps = np.sqrt(
            np.maximum(squares[:, None] + squares - 2 * points @ points.T, _LEAST_SQUARE)
        )
        points = solve @ (_laplacian(pulls / gaps) @ points)
    return points


def _hops(graph: Graph) -> Vector:
    """Between every two nodes, along links in either direction (Floyd and Warshall)."""
    edges = graph.map
    hops = np.full((edges.size, edges.size), np.inf)
    hops[edges.senders, edges.receivers] = hops[edges.receivers, edges.senders] = 1
    np.fill_diagonal(hops, 0)
    for via in range(edges.size):
        np.minimum(hops, hops[:, [via]] + hops[via], out=hops)
    return hops


def _classical_scaling(distances: Vector) -> Vector:
    centring = np.eye(len(distances)) - 1 / len(distances)
    values, vectors = np.linalg.eigh(-centring @ distances**2 @ centring / 2)
    return np.asarray(vectors[:, [-1, -2]] * np.sqrt(np.abs(values[[-1, -2]])))


def _laplacian(weights: Vector) -> Vector:
    return np.asarray(np.diag(weights.sum(axis=1)) - weights)


def _scaled(points: Vector) -> Vector:
    """Centred, with the longer side from -1 to 1."""
    low, high = points.min(axis=0), points.max(axis=0)
    return np.asarray((2 * points - low - high) / (float((high - low).max()) or 1))
