"""Strongly connected parts."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from netemu.vectors import Indices

_WORTH_SCIPY = 500_000  # edges; below this, importing SciPy takes longer than the search


def strong_parts(size: int, senders: ArrayLike, receivers: ArrayLike) -> list[list[int]]:
    """The strongly connected parts, each sorted: the largest first, then by their first node."""
    tails, heads = np.asarray(senders, np.int64), np.asarray(receivers, np.int64)
    search = _with_scipy if len(tails) > _WORTH_SCIPY else _kosaraju
    parts = [sorted(part) for part in search(size, tails, heads)]
    return sorted(parts, key=lambda part: (-len(part), part[0]))


def _kosaraju(size: int, senders: Indices, receivers: Indices) -> list[list[int]]:
    forwards: list[list[int]] = [[] for _ in range(size)]
    backwards: list[list[int]] = [[] for _ in range(size)]
    for sender, receiver in zip(senders.tolist(), receivers.tolist(), strict=True):
        forwards[sender].append(receiver)
        backwards[receiver].append(sender)
    finished = [node for tree in _depth_first(forwards, range(size)) for node in tree]
    return _depth_first(backwards, reversed(finished))


def _depth_first(neighbours: list[list[int]], roots: Iterable[int]) -> list[list[int]]:
    """The trees of a depth-first search, each in the order in which its nodes finish."""
    seen = [False] * len(neighbours)
    trees = []
    for root in roots:
        if seen[root]:
            continue
        seen[root] = True
        tree, path = [], [(root, iter(neighbours[root]))]
        while path:
            for node in path[-1][1]:
                if not seen[node]:
                    seen[node] = True
                    path.append((node, iter(neighbours[node])))
                    break
            else:
                tree.append(path.pop()[0])
        trees.append(tree)
    return trees


def _with_scipy(size: int, senders: Indices, receivers: Indices) -> list[list[int]]:
    from scipy.sparse import csgraph, csr_array

    adjacency = csr_array((np.ones(len(senders)), (senders, receivers)), shape=(size, size))
    count, labels = csgraph.connected_components(adjacency, connection="strong")
    parts: list[list[int]] = [[] for _ in range(count)]
    for node, label in enumerate(labels.tolist()):
        parts[label].append(node)
    return parts
