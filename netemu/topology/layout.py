"""Where to draw each node."""

import numpy as np

from netemu.topology.graph import Graph
from netemu.vectors import Vector

_MOST_FOR_STRESS = 400


def layout(graph: Graph) -> Vector:
    """A point for each node, within a square of side 2 about the origin."""
    if graph.positions is not None and not _crowded(graph.positions):
        return _scaled(graph.positions)
    return _circle(graph.map.size) if _is_round(graph) else _scaled(_by_distances(graph))


def _crowded(points: Vector) -> bool:
    """Whether many nodes would hide others, as cities' neighbours do on a map of the world."""
    if len(points) > 40:
        return len(np.unique(points, axis=0)) < 0.9 * len(points)
    scaled = _scaled(points)
    gaps = np.linalg.norm(scaled[:, None] - scaled, axis=2) + np.eye(len(points))
    return bool((gaps.min(axis=1) < 0.16).mean() > 0.25)


def _is_round(graph: Graph) -> bool:
    """A circle suits a ring with chords, a graph that is mostly full, and a very large one."""
    edges, n = graph.map, graph.map.size
    steps = (edges.receivers - edges.senders) % n
    ring = (steps == 1).sum() == n or (steps == n - 1).sum() == n
    return bool(ring or len(steps) > 0.6 * n * n or n > _MOST_FOR_STRESS)


def _circle(n: int) -> Vector:
    angles = 2 * np.pi * np.arange(n) / n - (np.pi / 2 if n == 2 else 0)
    return _scaled(np.column_stack([np.sin(angles), np.cos(angles)]))


def _by_distances(graph: Graph) -> Vector:
    import networkx

    links = networkx.Graph(graph.edges)
    if len(links) < graph.map.size or not networkx.is_connected(links):
        return _circle(graph.map.size)
    points = networkx.kamada_kawai_layout(links)
    return np.array([points[node] for node in range(graph.map.size)])


def _scaled(points: Vector) -> Vector:
    low, high = points.min(axis=0), points.max(axis=0)
    return np.asarray((2 * points - low - high) / (float((high - low).max()) or 1))
