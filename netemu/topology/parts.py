"""The strongly connected parts of a graph that is given as arrays of edges."""

import numpy as np
from numpy.typing import ArrayLike

from netemu.components import strong_components
from netemu.vectors import Indices

_WORTH_SCIPY = 500_000  # edges; below this, importing SciPy takes longer than the search


def strong_parts(size: int, senders: ArrayLike, receivers: ArrayLike) -> list[list[int]]:
    """The strongly connected parts, each sorted: the largest first, then by their first node."""
    tails, heads = np.asarray(senders, np.int64), np.asarray(receivers, np.int64)
    search = _with_scipy if len(tails) > _WORTH_SCIPY else _in_python
    parts = [sorted(part) for part in search(size, tails, heads)]
    return sorted(parts, key=lambda part: (-len(part), part[0]))


def _in_python(size: int, senders: Indices, receivers: Indices) -> list[list[int]]:
    listeners: dict[int, list[int]] = {node: [] for node in range(size)}
    for sender, receiver in zip(senders.tolist(), receivers.tolist(), strict=True):
        listeners[sender].append(receiver)
    return strong_components(listeners)


def _with_scipy(size: int, senders: Indices, receivers: Indices) -> list[list[int]]:
    from scipy.sparse import csgraph, csr_array

    adjacency = csr_array((np.ones(len(senders)), (senders, receivers)), shape=(size, size))
    count, labels = csgraph.connected_components(adjacency, connection="strong")
    parts: list[list[int]] = [[] for _ in range(count)]
    for node, label in enumerate(labels.tolist()):
        parts[label].append(node)
    return parts
