"""Random graphs and the papers' definitions in dense NumPy, as oracles for the sparse code."""

import numpy as np
from hypothesis import strategies as st

from netemu.weights import Map


@st.composite
def mix_matrices(draw, two_way=False, weighted=True, least=1):
    """Raw weights of a strongly connected graph with self-loops, in which a row receives."""
    n = draw(st.integers(least, 9))
    order = draw(st.permutations(range(n)))
    nodes = st.integers(0, n - 1)
    mix = np.eye(n)
    mix[order, np.roll(order, 1)] = 1
    for receiver, sender in draw(st.lists(st.tuples(nodes, nodes), max_size=2 * n)):
        mix[receiver, sender] = 1
    if two_way:
        mix = np.maximum(mix, mix.T)
    if weighted and draw(st.booleans()):
        mix *= np.random.default_rng(draw(st.integers(0, 1000))).uniform(0.1, 2, (n, n))
    return mix


def map_of(mix):
    receivers, senders = np.nonzero(mix + np.eye(len(mix)))
    return Map(senders, receivers, mix[receivers, senders])


def row_stochastic(mix):
    return mix / mix.sum(axis=1, keepdims=True)


def right_perron(matrix):
    values, vectors = np.linalg.eig(matrix)
    vector = vectors[:, np.argmax(values.real)].real
    return vector / vector.sum()
