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
    """Kamada and Kawai's layout, in which distances follow the hops between nodes."""
    import networkx

    links = networkx.Graph(graph.edges)
    if len(links) < graph.map.size or not networkx.is_connected(links):
        return _circle(graph.map.size)
    points = networkx.kamada_kawai_layout(links)
    return np.array([points[node] for node in range(graph.map.size)])


def _scaled(points: Vector) -> Vector:
    """Centred, with the longer side from -1 to 1."""
    low, high = points.min(axis=0), points.max(axis=0)
    return np.asarray((2 * points - low - high) / (float((high - low).max()) or 1))
