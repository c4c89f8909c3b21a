"""The edges of the seeded families."""

import numpy as np
from numpy.random import Generator

from netemu.topology.graph import make_map
from netemu.topology.shapes import cycle
from netemu.vectors import Vector
from netemu.weights import Map

LONGEST_RANGE = 1.5  # of a geometric graph's nodes, as a multiple of the shortest


def erdos_renyi(n: int, probability: float, rng: Generator) -> Map:
    """Each one-way edge is there with this probability."""
    pairs = n * (n - 1)
    chosen = rng.choice(pairs, rng.binomial(pairs, probability), replace=False, shuffle=False)
    # A pair's number holds its sender, and how far round from there its receiver lies.
    senders = chosen % n
    return make_map(n, senders, (senders + 1 + chosen // n) % n)


def cycle_with_extras(n: int, extras: int, rng: Generator) -> Map:
    """The cycle with its weights, and distinct one-way edges between nodes not side by side."""
    base = cycle(n)
    chosen = rng.choice(n * max(n - 3, 0), extras, replace=False, shuffle=False)
    senders = chosen % n
    return make_map(
        n,
        np.append(base.senders, senders),
        np.append(base.receivers, (senders + 2 + chosen // n) % n),
        np.append(base.mix, np.ones(extras)),
    )


def geometric(n: int, radius: float, rng: Generator) -> tuple[Map, Vector]:
    """Radios in the unit square, numbered from left to right. Unequal ranges make one-way links."""
    x, y = np.sort(rng.random(n)), rng.random(n)
    reach = radius * rng.uniform(1, LONGEST_RANGE, n)
    # Only the nodes in a vertical strip about a sender can be in its range.
    lefts, rights = np.searchsorted(x, x - reach), np.searchsorted(x, x + reach, "right")
    heard_by = []
    for i, (left, right) in enumerate(zip(lefts, rights, strict=True)):
        squared_distances = (x[left:right] - x[i]) ** 2 + (y[left:right] - y[i]) ** 2
        heard_by.append(left + np.flatnonzero(squared_distances <= reach[i] * reach[i]))
    senders = np.repeat(np.arange(n), [len(nodes) for nodes in heard_by])
    return make_map(n, senders, np.concatenate(heard_by)), np.column_stack([x, y])
